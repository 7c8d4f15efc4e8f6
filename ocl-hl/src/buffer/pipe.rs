//! Pipes between kernels.

use std::fmt;
use std::marker::PhantomData;

use bytemuck::Pod;
use ocl_core::{self as cl, MemFlags, Need, info};

use super::{allocation_size, element_size};
use crate::error::refuse;
use crate::memory::Memory;
use crate::{Context, Owned, Result};

/// A queue of packets that one kernel writes and a later one reads. The host cannot see inside.
///
/// Reading a pipe changes it, so both kernels take `&mut`.
pub struct Pipe<T> {
    pub(crate) memory: Memory,
    handle: cl::Mem,
    capacity: u32,
    packet: PhantomData<T>,
}

impl<T: Pod> Pipe<T> {
    /// An empty pipe with room for `capacity` packets.
    ///
    /// # Errors
    /// A device of the context has no pipes, or none with so many or such large packets.
    #[doc(alias = "clCreatePipe")]
    pub fn new(context: &Context, capacity: u32) -> Result<Self> {
        let packet = element_size::<T>();
        for device in context.devices() {
            device.require(Need::Pipes, "a Pipe")?;
            let largest = device.info(info::device::PIPE_MAX_PACKET_SIZE)?;
            if packet > largest as usize {
                refuse!(OutOfRange, "a packet takes {packet} bytes, but {device} allows {largest}");
            }
        }
        let size = allocation_size::<T>(context, capacity as usize)?;
        if size == 0 {
            refuse!(OutOfRange, "a pipe needs room for at least one packet");
        }
        let flags = MemFlags::READ_WRITE | MemFlags::HOST_NO_ACCESS;
        // SAFETY: the context is live, and the new reference is ours.
        let owned = unsafe {
            let create = || cl::create_pipe(context.as_raw(), flags, packet as u32, capacity);
            Owned::adopt(context, context.making_room(create)?)
        };
        let handle = owned.get();
        Ok(Self {
            // SAFETY: the pipe has just been made with these.
            memory: unsafe { Memory::of_object(context, owned, size, flags) },
            handle,
            capacity,
            packet: PhantomData,
        })
    }

    /// How many packets it can hold.
    #[doc(alias = "clGetPipeInfo")]
    pub fn capacity(&self) -> u32 {
        self.capacity
    }

    /// The driver's handle, valid while `self` lives.
    pub fn as_raw(&self) -> cl::Mem {
        self.handle
    }
}

impl<T> fmt::Debug for Pipe<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Pipe<{}> {{ capacity: {} }}", std::any::type_name::<T>(), self.capacity)
    }
}

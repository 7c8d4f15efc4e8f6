//! Host memory that a device can reach directly.

use std::ptr::NonNull;
use std::sync::Arc;

use ocl_core::{self as cl, Blocking, HostData, MapFlags, MemFlags, Order};

use crate::event::insist;
use crate::memory::Address;
use crate::owned::log_failure;
use crate::queue::Timeline;
use crate::{Owned, Result};

/// A buffer in host memory that stays mapped. Its contents start out undefined.
pub(crate) struct PinnedBlock {
    buffer: Owned<cl::Mem>,
    service: Arc<Timeline>,
    start: Address,
    len: usize,
}

impl PinnedBlock {
    pub(crate) fn new(service: &Arc<Timeline>, len: usize) -> Result<Self> {
        let (root, flags) = (service.root(), MemFlags::READ_WRITE | MemFlags::ALLOC_HOST_PTR);
        let access = MapFlags::READ | MapFlags::WRITE;
        // SAFETY: the handles are live, and the new reference is ours.
        unsafe {
            let buffer = cl::create_buffer(root.handle.get(), flags, len, HostData::NONE)?;
            let buffer = Owned::adopt_in(root, buffer);
            let mut mapped = NonNull::dangling();
            let mut map = |blocking, order: Order<'_>| -> Result<()> {
                let (queue, buffer) = (service.raw(), buffer.get());
                mapped =
                    cl::enqueue_map_buffer(queue, buffer, blocking, access, 0, len, order)?.cast();
                Ok(())
            };
            match service.seat() {
                Some(_seat) => map(Blocking::Yes, Order::default()),
                None => {
                    service.enqueue_and_wait(Order::default(), |order| map(Blocking::No, order))
                }
            }?;
            Ok(Self { buffer, service: service.clone(), start: Address(mapped), len })
        }
    }

    pub(crate) fn start(&self) -> *mut u8 {
        self.start.0.as_ptr()
    }

    pub(crate) fn len(&self) -> usize {
        self.len
    }
}

impl Drop for PinnedBlock {
    fn drop(&mut self) {
        let (queue, buffer) = (self.service.raw(), self.buffer.get());
        // SAFETY: the address is this buffer's one map, and its users are done.
        let unmap = || unsafe {
            cl::enqueue_unmap_mem_object(queue, buffer, self.start.0, Order::default())
        };
        log_failure(insist(unmap));
        // An exit does not wait for this queue, and Intel's runtime crashes if it is amid an unmap.
        log_failure(insist(|| match self.service.seat() {
            // SAFETY: `service` keeps the queue live.
            Some(_seat) => Ok(unsafe { cl::finish(queue) }?),
            None => self.service.finish(),
        }));
    }
}

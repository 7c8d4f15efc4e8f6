//! Intel's unified shared memory.

use std::marker::PhantomData;

use bytemuck::Pod;
use ocl_core::{self as cl, Need, UsmFlags};

use super::svm::allocate;
use crate::memory::{Address, Memory, Place};
use crate::{Queue, Result};

/// Where USM lives.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum UsmKind {
    /// On the host. Devices reach it there.
    Host,
    /// On the queue's device. It cannot be mapped.
    Device,
    /// Wherever it was last used, of the host and the queue's device.
    Shared,
}

/// An array in the memory of `cl_intel_unified_shared_memory`. It is used like [`Svm`](crate::Svm).
///
/// ```
/// use ocl_hl::{Need, Queue, Usm, UsmKind};
///
/// let queue = Queue::auto()?;
/// if queue.device().supports(Need::Usm) {
///     let values = Usm::from_slice(&queue, UsmKind::Shared, &[5u32, 6, 7])?;
///     assert_eq!(*values.map(&queue, 1..)?, [6, 7]);
/// }
/// # Ok::<(), ocl_hl::Error>(())
/// ```
#[doc(alias("clHostMemAllocINTEL", "clDeviceMemAllocINTEL", "clSharedMemAllocINTEL"))]
pub struct Usm<T> {
    memory: Memory,
    element: PhantomData<T>,
}

super::derefs_to_slice!(mut Usm);

impl<T: Pod> Usm<T> {
    /// `len` zeros.
    ///
    /// # Errors
    /// The device lacks this kind of USM, the size is past its limit, or it is out of memory.
    pub fn zeroed(queue: &Queue, kind: UsmKind, len: usize) -> Result<Self> {
        queue.device().require(Need::Usm, "Usm")?;
        let (context, device, flags) =
            (queue.context().as_raw(), queue.device().as_raw(), UsmFlags::empty());
        // SAFETY: the handles are live, and the allocation is new.
        let memory = unsafe {
            allocate::<T>(queue, len, |size, alignment| {
                let start = match kind {
                    UsmKind::Host => cl::host_mem_alloc_intel(context, flags, size, alignment),
                    UsmKind::Device => {
                        cl::device_mem_alloc_intel(context, device, flags, size, alignment)
                    }
                    UsmKind::Shared => {
                        cl::shared_mem_alloc_intel(context, Some(device), flags, size, alignment)
                    }
                }?;
                Ok(Place::Usm {
                    start: Address(start.cast()),
                    is_on_host: kind != UsmKind::Device,
                    only_on: (kind != UsmKind::Host).then_some(device),
                })
            })
        }?;
        Ok(Self { memory, element: PhantomData })
    }

    /// A copy of `data`.
    ///
    /// # Errors
    /// As for [`zeroed`](Self::zeroed).
    pub fn from_slice(queue: &Queue, kind: UsmKind, data: &[T]) -> Result<Self> {
        let mut usm = Self::zeroed(queue, kind, data.len())?;
        usm.write(queue, .., data)?;
        Ok(usm)
    }
}

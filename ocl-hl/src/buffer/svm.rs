//! Shared virtual memory.

use std::fmt;
use std::marker::PhantomData;

use bytemuck::{Pod, Zeroable};
use ocl_core::{self as cl, MemFlags, Need};

use super::{Slice, allocation_size};
use crate::error::refuse;
use crate::memory::{Address, Memory, Place, SharedBlock};
use crate::{Context, Queue, Result};

/// How closely the host and a device share SVM.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum SvmKind {
    /// A map may copy. Every device with SVM has this kind.
    Coarse,
    /// A map only waits.
    Fine,
    /// Fine, and atomic operations work across devices.
    FineWithAtomics,
}

/// An array with the same address on the host and on devices, so its elements can point to each
/// other. Its methods are those of [`Slice`], and the host reaches it through a map.
///
/// It may be dropped while commands still use it, and is freed after them.
///
/// ```
/// use ocl_hl::{Need, Queue, Svm, SvmKind, SvmPtr};
///
/// let queue = Queue::auto()?;
/// if queue.device().supports(Need::Svm) {
///     let values = Svm::from_slice(&queue, SvmKind::Coarse, &[5u32, 6, 7])?;
///     let last: SvmPtr<u32> = values.pointer_to(2)?;
///     assert_eq!(values.index_of(last), Some(2));
/// }
/// # Ok::<(), ocl_hl::Error>(())
/// ```
#[doc(alias("clSVMAlloc", "clSVMFree", "clEnqueueSVMFree"))]
pub struct Svm<T> {
    memory: Memory,
    element: PhantomData<T>,
}

super::derefs_to_slice!(mut Svm);

impl<T: Pod> Svm<T> {
    /// `len` zeros.
    ///
    /// # Errors
    /// A device of the context lacks this kind of SVM, the size is past its limit, or it is out of
    /// memory.
    pub fn zeroed(queue: &Queue, kind: SvmKind, len: usize) -> Result<Self> {
        let (need, flags) = match kind {
            SvmKind::Coarse => (Need::Svm, MemFlags::empty()),
            SvmKind::Fine => (Need::SvmFineGrain, MemFlags::SVM_FINE_GRAIN_BUFFER),
            SvmKind::FineWithAtomics => {
                (Need::SvmAtomics, MemFlags::SVM_FINE_GRAIN_BUFFER | MemFlags::SVM_ATOMICS)
            }
        };
        let context = queue.context();
        context.devices().iter().try_for_each(|device| device.require(need, "this Svm"))?;
        // SAFETY: the context is live, and the allocation is new.
        let memory = unsafe {
            allocate::<T>(queue, len, |size, alignment| {
                let start =
                    cl::svm_alloc(context.as_raw(), flags | MemFlags::READ_WRITE, size, alignment)?;
                Ok(Place::Svm { start: Address(start.cast()), is_fine: kind != SvmKind::Coarse })
            })
        }?;
        Ok(Self { memory, element: PhantomData })
    }

    /// A copy of `data`.
    ///
    /// # Errors
    /// As for [`zeroed`](Self::zeroed).
    pub fn from_slice(queue: &Queue, kind: SvmKind, data: &[T]) -> Result<Self> {
        let mut svm = Self::zeroed(queue, kind, data.len())?;
        svm.write(queue, .., data)?;
        Ok(svm)
    }
}

/// Zeroed memory for `len` elements, from `alloc`, which takes a size and an alignment.
///
/// # Safety
/// `alloc` returns a new allocation of the queue's context.
pub(super) unsafe fn allocate<T: Pod>(
    queue: &Queue,
    len: usize,
    alloc: impl Fn(usize, u32) -> cl::Result<Place>,
) -> Result<Memory> {
    /// That of `long16`, which is the default and the most that a driver has to offer.
    const ALIGNMENT: usize = 128;
    let context: &Context = queue.context();
    let size = allocation_size::<T>(context, len)?;
    if size == 0 {
        return Ok(Memory::empty(context, MemFlags::READ_WRITE));
    }
    let alignment = align_of::<T>().max(ALIGNMENT) as u32;
    // SAFETY: passed on to the caller.
    let block =
        unsafe { SharedBlock::adopt(context, context.making_room(|| alloc(size, alignment))?) };
    let mut memory = Memory::of_shared(context, block, size);
    // SAFETY: the memory holds `len` elements, and nobody else has it yet.
    unsafe { Slice::<T>::from_memory_mut(&mut memory) }.zero_new(queue)?;
    Ok(memory)
}

/// The address of an element of [`Svm`] or [`Usm`](crate::Usm), which a kernel sees as a
/// `global T*`. Store it in shared memory to link data. The host follows it with
/// [`Slice::index_of`].
#[repr(transparent)]
pub struct SvmPtr<T>(usize, PhantomData<fn() -> T>);

impl<T> SvmPtr<T> {
    /// Points nowhere.
    pub const NULL: Self = Self(0, PhantomData);

    /// Whether it points nowhere.
    pub fn is_null(self) -> bool {
        self.0 == 0
    }

    /// The address, for raw calls.
    pub fn as_raw(self) -> *mut T {
        std::ptr::with_exposed_provenance_mut(self.0)
    }
}

impl<T: Pod> Slice<T> {
    /// The address of an element.
    ///
    /// # Errors
    /// The index is out of range, or the memory is neither SVM nor USM.
    pub fn pointer_to(&self, index: usize) -> Result<SvmPtr<T>> {
        let offset = self.locate(index..=index)?.span.start;
        match self.memory().place().address() {
            Some(start) => Ok(SvmPtr(start.0.as_ptr().expose_provenance() + offset, PhantomData)),
            None => refuse!(Unsupported, "a buffer's elements have no address; use Svm or Usm"),
        }
    }

    /// The element that `pointer` points to, if it is one of these.
    pub fn index_of(&self, pointer: SvmPtr<T>) -> Option<usize> {
        let offset = pointer.0.checked_sub(self.memory().place().address()?.0.addr().get())?;
        Some(offset / size_of::<T>())
            .filter(|&index| offset % size_of::<T>() == 0 && index < self.len())
    }
}

// SAFETY: it is a number, which safe code cannot read through.
unsafe impl<T> Zeroable for SvmPtr<T> {}
// SAFETY: as for `Zeroable`.
unsafe impl<T: 'static> Pod for SvmPtr<T> {}

impl<T> Clone for SvmPtr<T> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<T> Copy for SvmPtr<T> {}

impl<T> PartialEq for SvmPtr<T> {
    fn eq(&self, other: &Self) -> bool {
        self.0 == other.0
    }
}

impl<T> Eq for SvmPtr<T> {}

impl<T> fmt::Debug for SvmPtr<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "SvmPtr({:#x})", self.0)
    }
}

//! Where bytes live, and the driver's call for each thing that is done to them there.

use std::mem::MaybeUninit;
use std::ops::Range;
use std::ptr::{self, NonNull};
use std::sync::Arc;

use ocl_core::{self as cl, Blocking, ErrorCode, MapFlags, MemFlags, MigrationFlags, Order, info};

use crate::context::Root;
use crate::error::refuse;
use crate::owned::log_failure;
use crate::queue::Timeline;
use crate::{Context, Owned, Result};

/// An address that is only handed on, never read through.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Address(pub(crate) NonNull<u8>);

// SAFETY: it is only a number. Whoever reads through it answers for that.
unsafe impl Send for Address {}
// SAFETY: as for `Send`.
unsafe impl Sync for Address {}

impl Address {
    fn span(self, offset: usize, len: usize) -> *mut [u8] {
        ptr::slice_from_raw_parts_mut(self.0.as_ptr().wrapping_add(offset), len)
    }

    fn advanced(self, bytes: usize) -> Self {
        Self(self.0.map_addr(|address| address.saturating_add(bytes)))
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Place {
    /// Empty memory, which OpenCL has no object for.
    Nowhere,
    Object(cl::Mem),
    /// A view of a buffer that has no sub-buffer.
    Part {
        parent: cl::Mem,
        offset: usize,
    },
    Svm {
        start: Address,
        is_fine: bool,
    },
    Usm {
        start: Address,
        is_on_host: bool,
        /// Other devices need not be able to reach it.
        only_on: Option<cl::Device>,
    },
}

/// Callers deal with empty memory and unlike places before they get here.
fn no_such_call() -> cl::Error {
    cl::Error::Driver { function: "an enqueue", code: ErrorCode::INVALID_MEM_OBJECT }
}

/// Every `unsafe fn` here needs live handles and ranges that lie inside the place, and host memory
/// that stays valid for the command.
impl Place {
    pub(super) fn advanced(self, bytes: usize) -> Self {
        match self {
            Self::Svm { start, is_fine } => Self::Svm { start: start.advanced(bytes), is_fine },
            Self::Usm { start, is_on_host, only_on } => {
                Self::Usm { start: start.advanced(bytes), is_on_host, only_on }
            }
            other => other,
        }
    }

    /// The buffer that commands name, and where the place starts in it.
    pub(crate) fn in_buffer(self) -> Option<(cl::Mem, usize)> {
        match self {
            Self::Object(object) => Some((object, 0)),
            Self::Part { parent, offset } => Some((parent, offset)),
            _ => None,
        }
    }

    #[inline]
    pub(crate) fn address(self) -> Option<Address> {
        match self {
            Self::Svm { start, .. } | Self::Usm { start, .. } => Some(start),
            _ => None,
        }
    }

    /// Whether one driver call can copy between the two.
    pub(crate) fn is_like(self, other: Self) -> bool {
        self.in_buffer().and(other.in_buffer()).is_some()
            || std::mem::discriminant(&self) == std::mem::discriminant(&other)
    }

    pub(crate) fn can_be_mapped(self) -> bool {
        !matches!(self, Self::Usm { is_on_host: false, .. })
    }

    pub(super) fn needs_unmap(self) -> bool {
        matches!(self, Self::Object(_) | Self::Part { .. } | Self::Svm { is_fine: false, .. })
    }

    unsafe fn enqueue_memcpy(
        self,
        queue: cl::Queue,
        blocking: Blocking,
        to: *mut [u8],
        from: *const [u8],
        order: Order<'_>,
    ) -> cl::Result<()> {
        // SAFETY: passed on to the caller.
        unsafe {
            match self {
                Self::Usm { .. } => cl::enqueue_memcpy_intel(queue, blocking, to, from, order),
                _ => cl::enqueue_svm_memcpy(queue, blocking, to, from, order),
            }
        }
    }

    pub(crate) unsafe fn enqueue_read(
        self,
        queue: cl::Queue,
        blocking: Blocking,
        offset: usize,
        host: &mut [MaybeUninit<u8>],
        order: Order<'_>,
    ) -> cl::Result<()> {
        // SAFETY: passed on to the caller.
        unsafe {
            if let Some((object, shift)) = self.in_buffer() {
                return cl::enqueue_read_buffer(
                    queue,
                    object,
                    blocking,
                    shift + offset,
                    host,
                    order,
                );
            }
            let from = self.address().ok_or_else(no_such_call)?.span(offset, host.len());
            self.enqueue_memcpy(queue, blocking, ptr::from_mut(host) as *mut [u8], from, order)
        }
    }

    pub(crate) unsafe fn enqueue_write(
        self,
        queue: cl::Queue,
        blocking: Blocking,
        offset: usize,
        host: &[u8],
        order: Order<'_>,
    ) -> cl::Result<()> {
        // SAFETY: passed on to the caller.
        unsafe {
            if let Some((object, shift)) = self.in_buffer() {
                return cl::enqueue_write_buffer(
                    queue,
                    object,
                    blocking,
                    shift + offset,
                    host,
                    order,
                );
            }
            let to = self.address().ok_or_else(no_such_call)?.span(offset, host.len());
            self.enqueue_memcpy(queue, blocking, to, host, order)
        }
    }

    /// Copies `range` of this place to `offset` in one that [`is_like`](Self::is_like) it.
    pub(crate) unsafe fn enqueue_copy(
        self,
        queue: cl::Queue,
        range: Range<usize>,
        to: Self,
        offset: usize,
        order: Order<'_>,
    ) -> cl::Result<()> {
        let (start, len) = (range.start, range.len());
        // SAFETY: passed on to the caller.
        unsafe {
            if let (Some((from, read)), Some((to, written))) = (self.in_buffer(), to.in_buffer()) {
                return cl::enqueue_copy_buffer(
                    queue,
                    from,
                    to,
                    read + start,
                    written + offset,
                    len,
                    order,
                );
            }
            let (from, to) = self.address().zip(to.address()).ok_or_else(no_such_call)?;
            self.enqueue_memcpy(
                queue,
                Blocking::No,
                to.span(offset, len),
                from.span(start, len),
                order,
            )
        }
    }

    pub(super) unsafe fn enqueue_fill<P: Copy>(
        self,
        queue: cl::Queue,
        pattern: &P,
        range: Range<usize>,
        order: Order<'_>,
    ) -> cl::Result<()> {
        let (offset, len) = (range.start, range.len());
        // SAFETY: passed on to the caller.
        unsafe {
            match self {
                Self::Object(object) => {
                    cl::enqueue_fill_buffer(queue, object, pattern, offset, len, order)
                }
                Self::Part { parent, offset: shift } => {
                    cl::enqueue_fill_buffer(queue, parent, pattern, shift + offset, len, order)
                }
                Self::Svm { start, .. } => {
                    cl::enqueue_svm_mem_fill(queue, start.span(offset, len), pattern, order)
                }
                Self::Usm { start, .. } => {
                    cl::enqueue_mem_fill_intel(queue, start.span(offset, len), pattern, order)
                }
                Self::Nowhere => Err(no_such_call()),
            }
        }
    }

    pub(super) unsafe fn enqueue_map(
        self,
        timeline: &Arc<Timeline>,
        blocking: Blocking,
        flags: MapFlags,
        range: Range<usize>,
        order: Order<'_>,
    ) -> Result<NonNull<u8>> {
        let (queue, offset, len) = (timeline.raw(), range.start, range.len());
        // SAFETY: passed on to the caller.
        unsafe {
            if let Some((object, shift)) = self.in_buffer() {
                let mapped = cl::enqueue_map_buffer(
                    queue,
                    object,
                    blocking,
                    flags,
                    shift + offset,
                    len,
                    order,
                );
                return Ok(mapped?.cast());
            }
            let start = self.address().ok_or_else(no_such_call)?.advanced(offset);
            if self.needs_unmap() {
                cl::enqueue_svm_map(queue, blocking, flags, start.span(0, len), order)?;
                return Ok(start.0);
            }
            match blocking {
                Blocking::Yes => timeline.in_its_turn(order, || Ok(()))?,
                Blocking::No => timeline.enqueue_turn(order)?,
            }
            Ok(start.0)
        }
    }

    pub(super) unsafe fn enqueue_unmap(
        self,
        queue: cl::Queue,
        mapped: Address,
        order: Order<'_>,
    ) -> cl::Result<()> {
        // SAFETY: passed on to the caller.
        unsafe {
            match self {
                Self::Object(object) | Self::Part { parent: object, .. } => {
                    cl::enqueue_unmap_mem_object(queue, object, mapped.0, order)
                }
                _ => cl::enqueue_svm_unmap(queue, mapped.span(0, 1), order),
            }
        }
    }

    pub(crate) unsafe fn enqueue_migrate(
        self,
        queue: cl::Queue,
        len: usize,
        flags: MigrationFlags,
        order: Order<'_>,
    ) -> cl::Result<()> {
        // SAFETY: passed on to the caller.
        unsafe {
            match self {
                Self::Object(object) | Self::Part { parent: object, .. } => {
                    cl::enqueue_migrate_mem_objects(queue, &[object], flags, order)
                }
                Self::Svm { start, .. } => cl::enqueue_svm_migrate_mem(
                    queue,
                    &[start.span(0, len).cast_const()],
                    flags,
                    order,
                ),
                Self::Usm { start, .. } => {
                    cl::enqueue_migrate_mem_intel(queue, start.span(0, len), flags, order)
                }
                Self::Nowhere => Err(no_such_call()),
            }
        }
    }
}

/// An SVM or USM allocation, freed as soon as it is dropped.
pub(crate) struct SharedBlock {
    place: Place,
    root: Arc<Root>,
}

impl SharedBlock {
    /// # Safety
    /// `place` is the start of an allocation of `context`, which the caller gives up.
    pub(crate) unsafe fn adopt(context: &Context, place: Place) -> Self {
        Self { place, root: context.root().clone() }
    }

    pub(super) fn place(&self) -> Place {
        self.place
    }
}

impl Drop for SharedBlock {
    fn drop(&mut self) {
        let context = self.root.handle.get();
        // A free that reports an error may have happened, so it is never repeated.
        // SAFETY: the allocation is ours, and its holder has waited for its commands.
        log_failure(unsafe {
            match self.place {
                Place::Svm { start, .. } => cl::svm_free(context, start.0),
                Place::Usm { start, .. } => cl::mem_free_intel(context, start.0),
                _ => Ok(()),
            }
        });
    }
}

pub(super) fn check_view_start(context: &Context, start: usize) -> Result<()> {
    for device in context.devices() {
        let alignment = device.limits().base_alignment;
        if !start.is_multiple_of(alignment) {
            refuse!(
                Misaligned,
                "a view starts at byte {start}, but {device} needs a multiple of {alignment} bytes"
            );
        }
    }
    Ok(())
}

/// An object for `bytes` of `buffer`, which they lie inside.
pub(super) fn sub_buffer(
    context: &Context,
    buffer: &Owned<cl::Mem>,
    bytes: Range<usize>,
) -> Result<Owned<cl::Mem>> {
    // SAFETY: `buffer` keeps itself and its parent live, and the new reference is ours.
    unsafe {
        // An adopted buffer may itself be a sub-buffer, and those do not nest.
        let (parent, offset) = match cl::get_info(buffer.get(), info::mem::ASSOCIATED_MEMOBJECT)? {
            Some(parent) => (parent, cl::get_info(buffer.get(), info::mem::OFFSET)?),
            None => (buffer.get(), 0),
        };
        let create =
            || cl::create_sub_buffer(parent, MemFlags::empty(), offset + bytes.start, bytes.len());
        Ok(Owned::adopt(context, context.making_room(create)?))
    }
}

//! Ways round the commands that NVIDIA's driver gets wrong.
//!
//! Every function here needs live handles.

use std::mem::MaybeUninit;
use std::ops::Range;
use std::sync::{Mutex, PoisonError};

use crate::gate::{Subject, platform_name};
use crate::order::release_spare;
use crate::*;

pub(crate) unsafe fn drives(subject: impl Subject) -> Result<bool> {
    // SAFETY: passed on to the caller.
    Ok(unsafe { platform_name(subject) }? == "NVIDIA CUDA")
}

/// Hold the result over an allocation or a free of SVM. An allocation often fails beside a free, and
/// the driver then goes on taking that address for SVM.
pub(crate) unsafe fn alone_with_svm(context: Context) -> Option<impl Sized> {
    static ALONE: Mutex<()> = Mutex::new(());
    // SAFETY: passed on to the caller.
    unsafe { drives(context) }.unwrap_or(true).then(|| ALONE.lock())
}

/// Other frees, such as of pinned memory, may still get in an allocation's way.
pub(crate) const SVM_ATTEMPTS: usize = 4;

/// Gives `fill` a copy of `pattern` at an address that was never SVM. The driver refuses a pattern
/// that it takes for SVM, which a stack at a reused address can be.
#[cold]
pub(crate) fn with_static_copy<P: Copy, T>(pattern: &P, fill: impl FnOnce(&P) -> T) -> T {
    #[repr(align(128))]
    struct Room(MaybeUninit<[u8; 128]>);
    static ROOM: Mutex<Room> = Mutex::new(Room(MaybeUninit::uninit()));
    assert!(size_of::<P>().max(align_of::<P>()) <= size_of::<Room>());
    let mut room = ROOM.lock().unwrap_or_else(PoisonError::into_inner);
    // SAFETY: the room is ours, and has the size and alignment for a `P`.
    fill(unsafe { &mut *room.0.as_mut_ptr().cast::<MaybeUninit<P>>() }.write(*pattern))
}

impl Order<'_> {
    /// Has `enqueue` make a command that may have nothing to move. NVIDIA completes such a one at
    /// once, ahead of its wait list and its queue, so there a marker behind it keeps the order.
    #[inline]
    pub(crate) unsafe fn enforce<T>(
        self,
        queue: Queue,
        blocking: Blocking,
        enqueue: impl FnOnce(Order<'_>) -> Result<T>,
    ) -> Result<T> {
        let is_observed =
            !self.wait.is_empty() || self.event.is_some() || blocking == Blocking::Yes;
        // SAFETY: the caller keeps the handles live, and the command's event is ours.
        unsafe {
            if !is_observed || !drives(queue)? {
                return enqueue(self);
            }
            let flags = get_info(queue, info::queue::PROPERTIES)?;
            let mut own = None;
            let event = flags.contains(QueueFlags::OUT_OF_ORDER).then_some(&mut own);
            let result = enqueue(Order { wait: self.wait, event })?;
            let wait = &[self.wait, own.as_slice()].concat();
            let mut marker = None;
            let mut ordered =
                enqueue_marker_with_wait_list(queue, Order::after(wait).signal(&mut marker));
            if blocking == Blocking::Yes {
                ordered = ordered.and_then(|()| wait_for_events(marker.as_slice()));
            }
            if let (Ok(()), Some(slot)) = (&ordered, self.event) {
                *slot = marker.take();
            }
            own.into_iter().chain(marker).for_each(|event| release_spare(event));
            ordered.map(|()| result)
        }
    }

    /// Like [`enforce`](Self::enforce), for a map, which moves nothing if it discards the contents.
    #[inline]
    pub(crate) unsafe fn enforce_map<T>(
        self,
        queue: Queue,
        blocking: Blocking,
        flags: MapFlags,
        enqueue: impl FnOnce(Order<'_>) -> Result<T>,
    ) -> Result<T> {
        match flags.contains(MapFlags::WRITE_INVALIDATE_REGION) {
            // SAFETY: passed on to the caller.
            true => unsafe { self.enforce(queue, blocking, enqueue) },
            false => enqueue(self),
        }
    }
}

/// A fill counts its patterns from the buffer's start in 32 bits. Past that it writes elsewhere,
/// faults or never ends.
pub(crate) const MOST_PATTERNS: usize = 1 << 30;

/// Has `fill` cover a short buffer, and copies that over `bytes`. Sub-buffers would need no copies,
/// but the driver crashes if they overlap any of the caller's.
#[cold]
pub(crate) unsafe fn fill_by_copies(
    queue: Queue,
    buffer: Mem,
    bytes: Range<usize>,
    order: Order<'_>,
    fill: impl Fn(Mem, Range<usize>, Order<'_>) -> Result<()>,
) -> Result<()> {
    let len = bytes.len().min(32 << 20);
    // SAFETY: passed on to the caller, and the spare buffer is ours.
    unsafe {
        let fits = bytes.end <= get_info(buffer, info::mem::SIZE)?;
        check::agree("clEnqueueFillBuffer", fits, "the range must lie inside the buffer")?;
        let context = get_info(buffer, info::mem::CONTEXT)?;
        let spare = create_buffer(context, MemFlags::READ_WRITE, len, HostData::NONE)?;
        let steps = [None].into_iter().chain(bytes.clone().step_by(len).map(Some));
        let filled = order.split(steps, |step, order| match step {
            None => fill(spare, 0..len, order),
            Some(at) => {
                enqueue_copy_buffer(queue, spare, buffer, 0, at, len.min(bytes.end - at), order)
            }
        });
        release_spare(spare);
        filled
    }
}

/// Whether a rectangle that lies inside `buffer` would be refused: the driver wants room for the gaps
/// behind its last row and slice too. The pitches are resolved.
pub(crate) unsafe fn refuses_rect(buffer: Mem, rect: Rect, size: [usize; 3]) -> Result<bool> {
    let reach =
        |axis: usize, pitch| rect.origin[axis].saturating_add(size[axis]).saturating_mul(pitch);
    let wanted = reach(1, rect.pitch.row).max(reach(2, rect.pitch.slice));
    let needed = rect.span(size).map_or(wanted, |span| span.end);
    // SAFETY: passed on to the caller.
    unsafe {
        Ok(needed < wanted
            && drives(buffer)?
            && (needed..wanted).contains(&get_info(buffer, info::mem::SIZE)?))
    }
}

/// `copy` as parts whose gaps all lie before its end: the front slices, the front rows of the last
/// slice, and its last row. It has been checked, and its pitches are resolved.
pub(crate) fn without_last_gaps(copy: RectCopy) -> impl Iterator<Item = RectCopy> {
    let [bytes, rows, slices] = copy.size;
    let parts = [
        ([0, 0], [bytes, rows, slices - 1]),
        ([0, slices - 1], [bytes, rows - 1, 1]),
        ([rows - 1, slices - 1], [bytes, 1, 1]),
    ];
    parts.into_iter().filter(|(_, size)| !size.contains(&0)).map(move |([down, back], size)| {
        let place = |Rect { origin: [x, y, z], pitch }: Rect| {
            let start = x + (y + down) * pitch.row + (z + back) * pitch.slice;
            let row = if size[1..] == [1, 1] { bytes } else { pitch.row };
            let slice = if size[2] == 1 { row * size[1] } else { pitch.slice };
            Rect { origin: [start, 0, 0], pitch: Pitch { row, slice } }
        };
        RectCopy { from: place(copy.from), to: place(copy.to), size }
    })
}

/// Whether a copy between a buffer and this region would be refused: of a 1D array, only the first
/// layer can be reached.
pub(crate) unsafe fn refuses_layers(queue: Queue, image: Mem, region: ImageRegion) -> Result<bool> {
    // SAFETY: passed on to the caller.
    unsafe {
        Ok((region.origin[1], region.size[1]) != (0, 1)
            && drives(queue)?
            && get_info(image, info::mem::TYPE)? == MemType::IMAGE1D_ARRAY)
    }
}

/// What a copy reads.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Source {
    Buffer,
    Image,
}

/// Copies between a buffer and a 1D array, by way of an array with one layer.
#[cold]
pub(crate) unsafe fn copy_layer_by_layer(
    queue: Queue,
    source: Source,
    (image, region): (Mem, ImageRegion),
    (buffer, offset): (Mem, usize),
    order: Order<'_>,
) -> Result<()> {
    let ([x, first, _], [width, layers, _]) = (region.origin, region.size);
    let row = ImageRegion::whole([width, 1, 1]);
    // SAFETY: passed on to the caller, and the spare image is ours.
    unsafe {
        let (context, format) =
            (get_info(image, info::mem::CONTEXT)?, get_info(image, info::image::FORMAT)?);
        let row_bytes = width * get_info(image, info::image::ELEMENT_SIZE)?;
        let desc = ImageDesc::new(MemType::IMAGE1D_ARRAY, row.size);
        let spare = create_image(context, MemFlags::READ_WRITE, format, desc, HostData::NONE)?;
        let steps = (0..layers).flat_map(|layer| [(layer, true), (layer, false)]);
        let copied = order.split(steps, |(layer, is_first), order| {
            let (origin, at) = ([x, first + layer, 0], offset + layer * row_bytes);
            match (source, is_first) {
                (Source::Buffer, true) => {
                    enqueue_copy_buffer_to_image(queue, buffer, spare, at, row, order)
                }
                (Source::Buffer, false) => {
                    enqueue_copy_image(queue, spare, image, row, origin, order)
                }
                (Source::Image, true) => enqueue_copy_image(
                    queue,
                    image,
                    spare,
                    ImageRegion { origin, ..row },
                    [0; 3],
                    order,
                ),
                (Source::Image, false) => {
                    enqueue_copy_image_to_buffer(queue, spare, buffer, row, at, order)
                }
            }
        });
        release_spare(spare);
        copied
    }
}

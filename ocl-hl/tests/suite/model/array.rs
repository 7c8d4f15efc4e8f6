//! An array on the device, beside what it should hold.

use std::ops::{DerefMut, Range};

use ocl_hl::{
    Buffer, Context, Need, PageAligned, Queue, Result, Slice, Svm, SvmKind, Usm, UsmKind,
};
use ocl_testkit::{Rng, exclude_unsupported};

use super::selection::range_in;

/// An element. It is `None` if it comes from a command behind a user event that fails.
pub(super) type Cell = Option<u32>;

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Storage {
    Buffer,
    OverHost,
    Svm(SvmKind),
    Usm(UsmKind),
}

impl Storage {
    pub(super) fn offered_by(context: &Context) -> Vec<Self> {
        let mut offered = vec![Self::OverHost];
        // The other kinds belong to one device.
        let usm = |kind| Self::Usm(if context.devices().len() > 1 { UsmKind::Host } else { kind });
        for (storage, need) in [
            (Self::Svm(SvmKind::Coarse), Need::Svm),
            (Self::Svm(SvmKind::Fine), Need::SvmFineGrain),
            (usm(UsmKind::Shared), Need::Usm),
            (usm(UsmKind::Device), Need::Usm),
        ] {
            if context.devices().iter().all(|device| device.supports(need)) {
                offered.push(storage);
            } else {
                exclude_unsupported(format_args!("{need:?}"));
            }
        }
        offered.extend(vec![Self::Buffer; 2 * offered.len()]);
        offered
    }

    pub(super) fn is_object(self) -> bool {
        matches!(self, Self::Buffer | Self::OverHost)
    }

    /// Whether a copy between the two stays on the device, and so does not block.
    pub(super) fn is_like(self, other: Self) -> bool {
        (self.is_object() && other.is_object())
            || std::mem::discriminant(&self) == std::mem::discriminant(&other)
    }
}

pub(super) struct Array {
    pub(super) device: Box<dyn DerefMut<Target = Slice<u32>>>,
    pub(super) storage: Storage,
    pub(super) cells: Vec<Cell>,
    /// Whether a use may be refused. The library tracks whole views, and the model each element.
    pub(super) is_suspect: bool,
}

impl Array {
    /// Zeros, or `data` if it has as many elements.
    pub(super) fn new(queue: &Queue, storage: Storage, len: usize, data: &[u32]) -> Result<Self> {
        let is_given = data.len() == len;
        let values = if is_given { data.to_vec() } else { vec![0; len] };
        let device: Box<dyn DerefMut<Target = Slice<u32>>> = match (storage, is_given) {
            (Storage::Buffer, true) => Box::new(Buffer::from_slice(queue, data)?),
            (Storage::Buffer, false) => Box::new(Buffer::zeroed(queue, len)?),
            (Storage::Svm(kind), true) => Box::new(Svm::from_slice(queue, kind, data)?),
            (Storage::Svm(kind), false) => Box::new(Svm::zeroed(queue, kind, len)?),
            (Storage::Usm(kind), true) => Box::new(Usm::from_slice(queue, kind, data)?),
            (Storage::Usm(kind), false) => Box::new(Usm::zeroed(queue, kind, len)?),
            (Storage::OverHost, _) => {
                Box::new(Buffer::over(queue.context(), PageAligned::from_slice(&values)?)?)
            }
        };
        let cells = values.into_iter().map(Some).collect();
        Ok(Self { device, storage, cells, is_suspect: false })
    }

    /// All of the array, or a part that a view can show.
    pub(super) fn window(&self, rng: &mut Rng) -> Range<usize> {
        let len = self.cells.len();
        let part = if rng.u8(..3) == 0 { range_in(rng, len) } else { 0..len };
        part.start - part.start % self.device.view_step()..part.end
    }
}

/// A length near one of a few, so that the pool finds buffers to reuse.
pub(super) fn random_len(rng: &mut Rng) -> usize {
    let near = [0, 4, 60, 300, 300, 1000, 1000, 2500, 2500][rng.usize(..9)];
    near - rng.usize(..=near / 4)
}

//! Random ranges and rectangles, with the elements that they stand for.

use std::array::from_fn;
use std::ops::Range;

use ocl_hl::Rect;
use ocl_testkit::Rng;

#[derive(Clone, Debug)]
pub(super) enum Shape {
    Run(Range<usize>),
    Rect(Rect<3>),
}

/// Evaluates `$body` with the selection's range or rectangle as `$region`.
macro_rules! with_region {
    ($selection:expr, |$region:ident| $body:expr) => {
        match $selection.shape.clone() {
            $crate::model::selection::Shape::Run($region) => $body,
            $crate::model::selection::Shape::Rect($region) => $body,
        }
    };
}
pub(super) use with_region;

pub(super) struct Selection {
    pub(super) shape: Shape,
    /// The index of each element in the view.
    pub(super) device: Vec<usize>,
    /// The index of each element in host memory of `host_len` elements.
    pub(super) host: Vec<usize>,
    pub(super) host_len: usize,
}

impl Selection {
    pub(super) fn of(range: Range<usize>) -> Self {
        let (device, host) = (range.clone().collect(), (0..range.len()).collect());
        Self { host_len: range.len(), shape: Shape::Run(range), device, host }
    }

    /// Some of `len` elements.
    pub(super) fn random(rng: &mut Rng, len: usize, has_rects: bool, has_host: bool) -> Self {
        if !has_rects || len < 8 || rng.u8(..4) != 0 {
            return Self::of(if rng.bool() { 0..len } else { range_in(rng, len) });
        }
        let slices = rng.usize(1..=3);
        let rows = rng.usize(1..=(len / slices).min(24));
        let shape = [len / slices / rows, rows, slices];
        let size = shape.map(|side| if rng.bool() { side } else { rng.usize(1..=side) });
        let origin: [usize; 3] = from_fn(|axis| rng.usize(..=shape[axis] - size[axis]));
        let mut rect = Rect::new(shape, from_fn(|axis| origin[axis]..origin[axis] + size[axis]));
        let (mut host_shape, mut host_origin) = (size, [0; 3]);
        if has_host && rng.bool() {
            host_origin = from_fn(|_| rng.usize(..3));
            host_shape = from_fn(|axis| host_origin[axis] + size[axis] + rng.usize(..3));
            rect = rect.in_host(host_shape, host_origin);
        }
        Self {
            shape: Shape::Rect(rect),
            device: indices(shape, origin, size),
            host: indices(host_shape, host_origin, size),
            host_len: host_shape.iter().product(),
        }
    }

    /// A range of as many of `len` elements as `self` has, if they fit.
    pub(super) fn counterpart(&self, rng: &mut Rng, len: usize) -> Option<Self> {
        let start = rng.usize(..=len.checked_sub(self.device.len())?);
        Some(Self::of(start..start + self.device.len()))
    }
}

fn indices(shape: [usize; 3], [left, top, front]: [usize; 3], size: [usize; 3]) -> Vec<usize> {
    let rows = (front..front + size[2]).flat_map(|z| (top..top + size[1]).map(move |y| (y, z)));
    let starts = rows.map(|(y, z)| left + shape[0] * (y + shape[1] * z));
    starts.flat_map(|start| start..start + size[0]).collect()
}

/// Short ranges are as common as long ones, since each size takes another path.
pub(super) fn range_in(rng: &mut Rng, len: usize) -> Range<usize> {
    let most = len.min([4, 64, len][rng.usize(..3)]);
    let count = rng.usize(..=most);
    let start = rng.usize(..=len - count);
    start..start + count
}

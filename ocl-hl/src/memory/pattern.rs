//! What a driver can fill memory with.

use std::ops::Range;

use ocl_core::{self as cl, Order};

use super::Place;

const LONGEST: usize = 128;
/// An H100 fills with this width three times as fast as with 1 byte or with 32.
const FASTEST_ON_A_GPU: usize = 8;

/// A power of two of bytes.
#[derive(Clone, Copy)]
#[repr(C, align(128))]
pub(crate) struct Pattern {
    bytes: [u8; LONGEST],
    len: usize,
}

impl Pattern {
    /// The fastest pattern that tiles `range` as `value` does. `None` if `value` repeats at no
    /// power of two.
    pub(crate) fn of(value: &[u8], range: &Range<usize>, on_a_cpu: bool) -> Option<Self> {
        let divides = |len: usize| range.start.is_multiple_of(len) && range.end.is_multiple_of(len);
        let repeats = |len: usize| {
            value.len().is_multiple_of(len) && value[len..] == value[..value.len() - len]
        };
        let lens = || (0..=LONGEST.ilog2()).map(|power| 1 << power);
        let period = lens().find(|&len| repeats(len) && divides(len))?;
        let len = if on_a_cpu {
            // One byte becomes a `memset`. Otherwise the longest pattern means the fewest steps.
            let own = value.len().min(LONGEST);
            let fits = |&len: &usize| len.is_power_of_two() && len >= period && divides(len);
            [1, LONGEST, own].into_iter().find(fits).unwrap_or(period)
        } else {
            lens().rfind(|&len| len <= FASTEST_ON_A_GPU.max(period) && divides(len))?
        };
        Some(Self { bytes: std::array::from_fn(|at| value[at & (period - 1)]), len })
    }

    pub(crate) fn len(&self) -> usize {
        self.len
    }

    /// # Safety
    /// The handles are live, and `range` lies inside `place`.
    pub(crate) unsafe fn enqueue_fill(
        &self,
        queue: cl::Queue,
        place: Place,
        range: Range<usize>,
        order: Order<'_>,
    ) -> cl::Result<()> {
        macro_rules! by_len {
            ($($len:literal)*) => {
                match self.len {
                    $($len => place.enqueue_fill(queue, &*self.bytes.as_ptr().cast::<[u8; $len]>(), range, order),)*
                    _ => place.enqueue_fill(queue, &self.bytes, range, order),
                }
            };
        }
        // SAFETY: passed on to the caller, and each array is a prefix of `bytes`.
        unsafe { by_len!(1 2 4 8 16 32 64) }
    }
}

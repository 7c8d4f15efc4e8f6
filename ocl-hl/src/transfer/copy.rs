//! Copying and allocating host memory at the speed that a bus can take it.

use std::ptr;

use bytemuck::Zeroable;

use crate::Result;
use crate::error::refuse;

/// Where a copy leaves its bytes.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Stores {
    /// In this core's cache, as usual.
    Cached,
    /// In main memory. That saves reading the destination first, and a device reads main memory
    /// twice as fast as another core's cache.
    Streaming,
}

impl Stores {
    pub(super) fn streaming_if(streams: bool) -> Self {
        if streams { Self::Streaming } else { Self::Cached }
    }

    /// # Safety
    /// As for [`ptr::copy_nonoverlapping`]. [`publish`](Self::publish) comes before any use of the
    /// destination.
    #[inline]
    pub(super) unsafe fn copy(self, from: *const u8, to: *mut u8, len: usize) {
        #[cfg(target_arch = "x86_64")]
        if self == Self::Streaming && len >= 1024 {
            // SAFETY: passed on to the caller.
            return unsafe { stream(from, to, len) };
        }
        // SAFETY: passed on to the caller.
        unsafe { ptr::copy_nonoverlapping(from, to, len) }
    }

    /// Orders the copies before whatever this thread does next.
    pub(super) fn publish(self) {
        #[cfg(target_arch = "x86_64")]
        if self == Self::Streaming {
            // SAFETY: every x86-64 processor has SSE.
            unsafe { std::arch::x86_64::_mm_sfence() }
        }
    }
}

/// # Safety
/// As for [`Stores::copy`], with at least 64 bytes.
#[cfg(target_arch = "x86_64")]
unsafe fn stream(from: *const u8, to: *mut u8, len: usize) {
    use std::arch::x86_64::{_mm_loadu_si128, _mm_stream_si128};
    const LINE: usize = 64;
    let head = to.addr().wrapping_neg() % LINE;
    let tail = len - (len - head) % LINE;
    // SAFETY: the three parts tile the range, and the middle one's destination is aligned.
    unsafe {
        ptr::copy_nonoverlapping(from, to, head);
        for line in (head..tail).step_by(LINE) {
            let quarters = [0, 16, 32, 48].map(|at| _mm_loadu_si128(from.add(line + at).cast()));
            for (index, quarter) in quarters.into_iter().enumerate() {
                _mm_stream_si128(to.add(line + 16 * index).cast(), quarter);
            }
        }
        ptr::copy_nonoverlapping(from.add(tail), to.add(tail), len - tail);
    }
}

/// An empty vector with room for `len` elements, which are about to be written all at once.
pub(super) fn vec_to_fill<T>(len: usize) -> Result<Vec<T>> {
    let mut vec = Vec::<T>::new();
    prepared(vec.try_reserve_exact(len).ok().map(|()| vec), len)
}

/// Like [`vec_to_fill`], for a transfer that has to own a whole vector.
pub(crate) fn zeroed_vec<T: Zeroable>(len: usize) -> Result<Vec<T>> {
    prepared(bytemuck::allocation::try_zeroed_vec(len).ok(), len)
}

fn prepared<T>(allocated: Option<Vec<T>>, len: usize) -> Result<Vec<T>> {
    let Some(mut vec) = allocated else {
        refuse!(OutOfMemory, "the host cannot allocate {len} elements of {} bytes", size_of::<T>());
    };
    prefer_huge_pages(vec.as_mut_ptr().cast(), len * size_of::<T>());
    Ok(vec)
}

/// Faulting in small pages takes several times as long as the transfer that fills them.
#[cfg(target_os = "linux")]
fn prefer_huge_pages(start: *mut u8, len: usize) {
    // Declared here, since `libc` would add a second to a clean build.
    unsafe extern "C" {
        fn madvise(start: *mut std::ffi::c_void, len: usize, advice: i32) -> i32;
    }
    const MADV_HUGEPAGE: i32 = 14;
    const HUGE: usize = 2 << 20;
    if len >= 2 * HUGE {
        let skipped = start.addr().wrapping_neg() % HUGE;
        let pages = (len - skipped) / HUGE * HUGE;
        // SAFETY: this advice changes no contents and no access rights, of any range.
        unsafe { madvise(start.wrapping_add(skipped).cast(), pages, MADV_HUGEPAGE) };
    }
}

#[cfg(not(target_os = "linux"))]
fn prefer_huge_pages(_: *mut u8, _: usize) {}

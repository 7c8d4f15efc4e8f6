//! Checks of arguments. Each takes the name of the function that it speaks for.

use std::ffi::CString;

use crate::{MapFlags, MemFlags, Need, Problem, Result};

#[inline]
fn ensure(function: &'static str, holds: bool, problem: impl FnOnce() -> Problem) -> Result<()> {
    if holds { Ok(()) } else { Err(problem().at(function)) }
}

#[inline]
pub(crate) fn agree(function: &'static str, holds: bool, conflict: &'static str) -> Result<()> {
    ensure(function, holds, || Problem::Conflict(conflict))
}

#[inline]
pub(crate) fn not_empty(function: &'static str, what: &'static str, empty: bool) -> Result<()> {
    ensure(function, !empty, || Problem::Empty(what))
}

#[inline]
pub(crate) fn same_len(
    function: &'static str,
    what: &'static str,
    given: usize,
    expected: usize,
) -> Result<()> {
    ensure(function, given == expected, || Problem::LengthMismatch { what, given, expected })
}

#[inline]
pub(crate) fn host_len(function: &'static str, needed: usize, given: usize) -> Result<()> {
    ensure(function, needed <= given, || Problem::HostTooShort { needed, given })
}

/// Drivers add the two unchecked, and a sum that wraps passes their bounds test.
#[inline]
pub(crate) fn range(function: &'static str, offset: usize, size: usize) -> Result<()> {
    ensure(function, offset.checked_add(size).is_some(), || Problem::Overflow("end of the range"))
}

pub(crate) fn copy_ranges(
    function: &'static str,
    from: usize,
    to: usize,
    size: usize,
) -> Result<()> {
    range(function, from.max(to), size)
}

/// A slice as C takes it: a count, and a pointer that is null when the count is 0. The pointer is
/// to the C type `R`, which `T` must be laid out as.
#[inline]
pub(crate) fn array<T, R>(function: &'static str, items: &[T]) -> Result<(u32, *const R)> {
    const { assert!(size_of::<T>() == size_of::<R>()) };
    let count = u32::try_from(items.len()).map_err(|_| Problem::Overflow("list").at(function))?;
    Ok((count, if count == 0 { std::ptr::null() } else { items.as_ptr().cast() }))
}

/// Like [`array`], for a list that must hold something.
pub(crate) fn filled_array<T, R>(
    function: &'static str,
    what: &'static str,
    items: &[T],
) -> Result<(u32, *const R)> {
    not_empty(function, what, items.is_empty())?;
    array(function, items)
}

/// The size in bytes of a slice that the host may not be able to read.
#[inline]
pub(crate) fn byte_len<T>(function: &'static str, items: *const [T]) -> Result<usize> {
    items.len().checked_mul(size_of::<T>()).ok_or_else(|| Problem::Overflow("size").at(function))
}

/// The size in bytes of a copy between two slices, which must be equally long.
pub(crate) fn copy_len<T>(function: &'static str, to: *mut [T], from: *const [T]) -> Result<usize> {
    same_len(function, "source", from.len(), to.len())?;
    byte_len(function, from)
}

pub(crate) fn c_string(
    function: &'static str,
    what: &'static str,
    text: impl Into<Vec<u8>>,
) -> Result<CString> {
    CString::new(text)
        .map_err(|nul| Problem::InteriorNul { what, position: nul.nul_position() }.at(function))
}

#[inline]
pub(crate) fn fill<T>(function: &'static str, offset: usize, size: usize) -> Result<()> {
    let pattern = size_of::<T>();
    let tiles =
        pattern.is_power_of_two() && pattern <= 128 && (offset | size).is_multiple_of(pattern);
    ensure(function, tiles, || Problem::FillPattern { pattern, offset, size })?;
    range(function, offset, size)
}

/// Like [`fill`], for the whole of a slice. Gives its size in bytes.
pub(crate) fn fill_slice<T, P>(function: &'static str, items: *mut [T]) -> Result<usize> {
    let size = byte_len(function, items)?;
    fill::<P>(function, items.addr(), size).map(|()| size)
}

pub(crate) fn mem_flags(function: &'static str, flags: MemFlags) -> Result<()> {
    use MemFlags as F;
    let at_most_one =
        |group: F, text| agree(function, (flags & group).bits().count_ones() < 2, text);
    at_most_one(
        F::READ_WRITE | F::READ_ONLY | F::WRITE_ONLY,
        "give only one of READ_WRITE, READ_ONLY and WRITE_ONLY",
    )?;
    at_most_one(
        F::HOST_READ_ONLY | F::HOST_WRITE_ONLY | F::HOST_NO_ACCESS,
        "give only one of HOST_READ_ONLY, HOST_WRITE_ONLY and HOST_NO_ACCESS",
    )?;
    at_most_one(F::USE_HOST_PTR | F::ALLOC_HOST_PTR, "USE_HOST_PTR excludes ALLOC_HOST_PTR")?;
    at_most_one(F::USE_HOST_PTR | F::COPY_HOST_PTR, "USE_HOST_PTR excludes COPY_HOST_PTR")?;
    let atomics_alone = flags.contains(F::SVM_ATOMICS) && !flags.contains(F::SVM_FINE_GRAIN_BUFFER);
    agree(function, !atomics_alone, "SVM_ATOMICS needs SVM_FINE_GRAIN_BUFFER")
}

/// Also gives the version that has these flags.
pub(crate) fn map_flags(function: &'static str, flags: MapFlags) -> Result<Need> {
    if !flags.contains(MapFlags::WRITE_INVALIDATE_REGION) {
        return Ok(Need::V1_0);
    }
    let alone = !flags.intersects(MapFlags::READ | MapFlags::WRITE);
    agree(function, alone, "WRITE_INVALIDATE_REGION excludes READ and WRITE").map(|()| Need::V1_2)
}

pub(crate) fn allocation(function: &'static str, size: usize, alignment: u32) -> Result<()> {
    not_empty(function, "size", size == 0)?;
    agree(function, alignment.count_ones() < 2, "the alignment must be 0 or a power of two")
}

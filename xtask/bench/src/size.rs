//! Sizes, and how large they may be on a device.

use std::fmt;
use std::ops::Range;

use anyhow::Result;
use ocl_hl::{Device, info};

pub const KIB: usize = 1 << 10;
pub const MIB: usize = 1 << 20;
pub const GIB: usize = 1 << 30;

/// Bytes that start at the same offset on the host and on the device.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Span {
    pub offset: usize,
    pub bytes: usize,
}

impl Span {
    pub const fn of(bytes: usize) -> Self {
        Self { offset: 0, bytes }
    }

    pub fn end(self) -> usize {
        self.offset + self.bytes
    }

    pub fn range(self) -> Range<usize> {
        self.offset..self.end()
    }
}

/// The exact size, in the largest unit that divides it.
impl fmt::Display for Span {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut units = [(GIB, "GiB"), (MIB, "MiB"), (KIB, "KiB")].into_iter();
        let (unit, name) =
            units.find(|(unit, _)| self.bytes.is_multiple_of(*unit)).unwrap_or((1, "B"));
        write!(f, "{} {name}", self.bytes / unit)?;
        if self.offset != 0 {
            write!(f, " at offset {}", self.offset)?;
        }
        Ok(())
    }
}

/// The largest power of two of which `buffers` fit the device at once.
pub fn largest(device: &Device, buffers: u64, quick: bool) -> Result<usize> {
    // Such a device also holds the host's side of a case, and is slow to move a gibibyte.
    let shares = device.shares_host_memory();
    let room = device.info(info::device::GLOBAL_MEM_SIZE)? / (buffers + if shares { 4 } else { 1 });
    let mut bytes = room.min(device.info(info::device::MAX_MEM_ALLOC_SIZE)?);
    if quick && shares {
        bytes = bytes.min(64 * MIB as u64);
    }
    Ok(1 << bytes.clamp(1, isize::MAX as u64 / 4).ilog2())
}

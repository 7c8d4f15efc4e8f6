//! Any region of any of `ocl-hl`'s arrays, as a store.

use std::ops::{DerefMut, Range};

use anyhow::Result;
use ocl_hl::{Queue, Region, Slice};

use super::{Copies, Fills, Maps};
use crate::size::Span;
use crate::trials::transfers::Store;

pub struct Part<'a, A, R> {
    pub queue: &'a Queue,
    pub array: A,
    pub region: R,
    pub span: Span,
}

impl<'a, A> Part<'a, A, Range<usize>> {
    pub fn new(queue: &'a Queue, array: A, span: Span) -> Self {
        Self { queue, array, region: span.range(), span }
    }
}

impl<A: DerefMut<Target = Slice<u8>>, R: Region + Clone> Store for Part<'_, A, R> {
    fn span(&self) -> Span {
        self.span
    }

    fn write(&mut self, data: &[u8]) -> Result<()> {
        Ok(self.array.write(self.queue, self.region.clone(), data)?)
    }

    fn read(&self, into: &mut [u8]) -> Result<()> {
        Ok(self.array.read(self.queue, self.region.clone(), into)?)
    }

    fn finish(&self) -> Result<()> {
        Ok(self.queue.finish()?)
    }
}

impl<A: DerefMut<Target = Slice<u8>>, R: Region + Clone> Fills for Part<'_, A, R> {
    fn fill(&mut self, byte: u8) -> Result<()> {
        Ok(self.array.fill(self.queue, self.region.clone(), byte)?)
    }
}

impl<A: DerefMut<Target = Slice<u8>>, R: Region + Clone> Copies for Part<'_, A, R> {
    fn copy_from(&mut self, other: &Self) -> Result<()> {
        Ok(self.array.copy_from(
            self.queue,
            self.region.clone(),
            &other.array,
            other.region.clone(),
        )?)
    }
}

impl<A: DerefMut<Target = Slice<u8>>> Maps for Part<'_, A, Range<usize>> {
    fn write_mapped(&mut self, data: &[u8]) -> Result<()> {
        let mut map = self.array.map_mut(self.queue, self.span.range())?;
        map.copy_from_slice(data);
        Ok(map.unmap()?)
    }

    fn read_mapped(&self, into: &mut [u8]) -> Result<()> {
        into.copy_from_slice(&self.array.map(self.queue, self.span.range())?);
        Ok(())
    }
}

//! The host memory that all libraries share, so that none gets better placed pages.

use anyhow::{Result, bail, ensure};
use bytemuck::{cast_slice, cast_slice_mut};
use rayon::prelude::*;

use crate::size::Span;

/// The least that is worth a thread, in bytes.
const CHUNK: usize = 1 << 20;

/// Ordinary vectors, with every page touched.
#[derive(Default)]
pub struct Host {
    /// A pattern with no short period, which never changes.
    pub source: Vec<u32>,
    pub sink: Vec<u32>,
}

impl Host {
    pub fn grow_to(&mut self, bytes: usize) {
        let new = || (self.sink.len()..bytes.div_ceil(4)).into_par_iter();
        let word = |index| ((index as u64 + 1).wrapping_mul(0x9E37_79B9_7F4A_7C15) >> 32) as u32;
        let (words, zeros) = (new().map(word), new().map(|_| 0));
        self.source.par_extend(words);
        self.sink.par_extend(zeros);
    }

    pub fn source(&self, span: Span) -> &[u8] {
        &cast_slice(&self.source)[span.range()]
    }

    /// The span in the source and in the sink.
    pub fn both(&mut self, span: Span) -> (&[u8], &mut [u8]) {
        (&cast_slice(&self.source)[span.range()], &mut cast_slice_mut(&mut self.sink)[span.range()])
    }
}

pub fn clear(bytes: &mut [u8]) {
    bytes.par_chunks_mut(CHUNK).for_each(|chunk| chunk.fill(0));
}

pub fn check_same(found: &[u8], wanted: &[u8]) -> Result<()> {
    ensure!(found.len() == wanted.len(), "{} bytes came back, not {}", found.len(), wanted.len());
    if found.par_chunks(CHUNK).zip(wanted.par_chunks(CHUNK)).all(|(a, b)| a == b) {
        return Ok(());
    }
    check_each(found, |index| wanted[index])
}

pub fn check_each<T>(found: &[T], wanted: impl Fn(usize) -> T + Sync) -> Result<()>
where
    T: PartialEq + Sync + std::fmt::Display,
{
    let first_wrong = found.par_chunks(CHUNK).enumerate().find_map_first(|(number, chunk)| {
        (number * CHUNK..).zip(chunk).find(|&(index, value)| *value != wanted(index))
    });
    match first_wrong {
        Some((index, value)) => bail!("element {index} is {value}, not {}", wanted(index)),
        None => Ok(()),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn one_wrong_byte_is_found_in_any_chunk() {
        let wanted = vec![7; 2 * CHUNK + 3];
        check_same(&wanted, &wanted).unwrap();
        for index in [0, CHUNK, 2 * CHUNK + 2] {
            let mut found = wanted.clone();
            found[index] = 8;
            let error = check_same(&found, &wanted).unwrap_err();
            assert_eq!(error.to_string(), format!("element {index} is 8, not 7"));
        }
    }
}

//! Moving data to and from a device.

use std::ops::DerefMut;

use anyhow::Result;

use crate::host::{Host, check_same, clear};
use crate::library::Library;
use crate::measure::{Lap, Trial};
use crate::size::Span;

/// Some bytes on a device: part of a buffer, a rectangle, an image.
pub trait Store {
    /// How many there are, and where their copy lies on the host.
    fn span(&self) -> Span;
    fn write(&mut self, data: &[u8]) -> Result<()>;
    fn read(&self, into: &mut [u8]) -> Result<()>;
    /// Waits until the device has done everything.
    fn finish(&self) -> Result<()>;

    fn filled_from(mut self, host: &Host) -> Result<Self>
    where
        Self: Sized,
    {
        self.write(host.source(self.span()))?;
        self.finish()?;
        Ok(self)
    }
}

/// A span of a buffer.
pub struct Linear<'a, L: Library> {
    pub library: &'a L,
    pub buffer: L::Buffer<u8>,
    pub span: Span,
}

impl<'a, L: Library> Linear<'a, L> {
    pub fn new(library: &'a L, span: Span) -> Result<Self> {
        Ok(Self { library, buffer: library.zeroed(span.end())?, span })
    }
}

impl<L: Library> Store for Linear<'_, L> {
    fn span(&self) -> Span {
        self.span
    }

    fn write(&mut self, data: &[u8]) -> Result<()> {
        self.library.write(&mut self.buffer, self.span.offset, data)
    }

    fn read(&self, into: &mut [u8]) -> Result<()> {
        self.library.read(&self.buffer, self.span.offset, into)
    }

    fn finish(&self) -> Result<()> {
        self.library.finish()
    }
}

/// `put` gets the host's source into the store. It is timed until the device has the data.
pub fn up<'a, S: Store + 'a>(
    mut store: S,
    mut put: impl FnMut(&mut S, &[u8]) -> Result<()> + 'a,
) -> Result<Trial<'a>> {
    Ok(Box::new(move |lap, host| {
        let (source, sink) = host.both(store.span());
        if lap.is_checked {
            clear(sink);
            store.write(sink)?;
            store.finish()?;
        }
        lap.time(|| put(&mut store, source).and_then(|()| store.finish()))?;
        if lap.is_checked {
            store.read(sink)?;
            check_same(sink, source)?;
        }
        Ok(())
    }))
}

/// Like [`up`], from `memory` in place of the host's source.
pub fn up_from<'a, S: Store + 'a, M: DerefMut<Target = [u8]> + 'a>(
    store: S,
    host: &Host,
    mut memory: M,
    put: impl Fn(&mut S, &mut M) -> Result<()> + 'a,
) -> Result<Trial<'a>> {
    memory.copy_from_slice(host.source(store.span()));
    up(store, move |store, _| put(store, &mut memory))
}

/// `get` copies the store to the host's sink.
pub fn down<'a, S: Store + 'a>(
    store: S,
    host: &Host,
    get: impl Fn(&S, &mut [u8]) -> Result<()> + 'a,
) -> Result<Trial<'a>> {
    let store = store.filled_from(host)?;
    Ok(Box::new(move |lap, host| {
        let (source, mut sink) = host.both(store.span());
        fetch(lap, &mut sink, source, |sink| get(&store, sink))
    }))
}

/// Like [`down`], into `memory` in place of the host's sink.
pub fn down_into<'a, S: Store + 'a, M: DerefMut<Target = [u8]> + 'a>(
    store: S,
    host: &Host,
    mut memory: M,
    get: impl Fn(&S, &mut M) -> Result<()> + 'a,
) -> Result<Trial<'a>> {
    let store = store.filled_from(host)?;
    Ok(Box::new(move |lap, host| {
        fetch(lap, &mut memory, host.source(store.span()), |memory| get(&store, memory))
    }))
}

fn fetch<M: DerefMut<Target = [u8]>>(
    lap: &mut Lap,
    memory: &mut M,
    wanted: &[u8],
    get: impl FnOnce(&mut M) -> Result<()>,
) -> Result<()> {
    if lap.is_checked {
        clear(memory);
    }
    lap.time(|| get(memory))?;
    if lap.is_checked { check_same(memory, wanted) } else { Ok(()) }
}

/// Allocating the vector is timed, and freeing it is not.
pub fn to_vec<'a, L: Library>(library: &'a L, host: &Host, bytes: usize) -> Result<Trial<'a>> {
    let store = Linear::new(library, Span::of(bytes))?.filled_from(host)?;
    Ok(Box::new(move |lap, host| {
        let vec = lap.time(|| library.to_vec(&store.buffer, bytes))?;
        if lap.is_checked { check_same(&vec, host.source(store.span)) } else { Ok(()) }
    }))
}

//! The bytes of OpenGL buffers, lent to the host through maps.

use std::cell::Cell;
use std::ops::Range;
use std::ptr::{self, NonNull};

use ocl_hl::extend::{Memory, refuse};
use ocl_hl::{Queue, Result};

use super::Current;
use super::constants::*;
use super::scratch::Scratch;

/// Up to this many bytes, a second copy on the host costs less than another wait for a device.
const SMALL: usize = 128 << 10;

/// A buffer for each direction, for what cannot be mapped itself. Each is made on first need, and
/// grows to the largest object.
#[derive(Default)]
pub(super) struct Staging {
    from_gl: Cell<u32>,
    to_gl: Cell<u32>,
    pub(super) host: Scratch,
}

/// A buffer's storage, as it was found.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Store {
    name: u32,
    /// The part to copy.
    pub(crate) bytes: Range<usize>,
    /// The storage's flags, as far as they can be used now.
    flags: u32,
    is_persistently_mapped: bool,
}

impl Current<'_> {
    pub(crate) fn store(self, name: u32) -> Result<Store> {
        // SAFETY: the context is current.
        if unsafe { (self.api.IsBuffer)(name) } == 0 {
            refuse!(
                InvalidInput,
                "{name} is not an OpenGL buffer of this context: it was deleted, or never bound"
            );
        }
        let mut changes = self.changes();
        changes.bind_buffer(COPY_READ_BUFFER, name);
        let ask = |parameter| self.buffer_parameter(COPY_READ_BUFFER, parameter);
        let is_mapped = ask(BUFFER_MAPPED) != 0;
        if is_mapped && ask(BUFFER_ACCESS_FLAGS) as u32 & MAP_PERSISTENT_BIT == 0 {
            refuse!(Mapped, "OpenGL buffer {name} is mapped: call glUnmapBuffer first");
        }
        let flags = match (is_mapped, self.api.has_immutable_buffers) {
            (true, _) => 0,
            (_, true) => ask(BUFFER_STORAGE_FLAGS) as u32,
            _ => MAP_READ_BIT | MAP_WRITE_BIT | DYNAMIC_STORAGE_BIT,
        };
        Ok(Store { name, bytes: 0..ask(BUFFER_SIZE), flags, is_persistently_mapped: is_mapped })
    }

    /// Shows `take` the store's bytes.
    pub(crate) fn read_store(
        self,
        store: &Store,
        queue: &Queue,
        take: impl FnOnce(&[u8]) -> Result<()>,
    ) -> Result<()> {
        let Store { name, bytes, .. } = store;
        if bytes.is_empty() {
            return Ok(());
        }
        if store.flags & MAP_READ_BIT != 0 {
            return self.read_mapped(*name, bytes.clone(), take);
        }
        if let Some(desktop) = self.api.desktop.as_ref().filter(|_| bytes.len() <= SMALL)
            && let Some(mut host) = self.staging.host.take(queue, bytes.len())
        {
            let mut changes = self.changes();
            changes.bind_buffer(COPY_READ_BUFFER, *name);
            let [start, len] = [bytes.start, host.len()].map(usize::cast_signed);
            // SAFETY: the context is current, and `host` has room for `len` bytes.
            unsafe {
                (desktop.GetBufferSubData)(COPY_READ_BUFFER, start, len, host.as_mut_ptr().cast())
            };
            return take(&host);
        }
        let fill = |staging| {
            self.copy_bytes(*name, bytes.clone(), staging, 0);
            Ok(())
        };
        self.read_staged(bytes.len(), fill, take)
    }

    /// Has `give` write all of the store's bytes, which come from `source`.
    pub(crate) fn write_store(
        self,
        store: &Store,
        queue: &Queue,
        source: &Memory,
        give: impl FnOnce(&mut [u8]) -> Result<()>,
    ) -> Result<()> {
        let Store { name, bytes, .. } = store;
        if bytes.is_empty() {
            return Ok(());
        }
        if store.flags & MAP_WRITE_BIT != 0 && bytes.len() > SMALL {
            // The old contents are given up only for results that are known to be good.
            source.wait()?;
            return self.write_mapped(*name, bytes.clone(), MAP_INVALIDATE_RANGE_BIT, give);
        }
        if (store.flags & DYNAMIC_STORAGE_BIT != 0 && bytes.len() <= SMALL)
            && let Some(mut host) = self.staging.host.take(queue, bytes.len())
        {
            give(&mut host)?;
            let mut changes = self.changes();
            changes.bind_buffer(COPY_WRITE_BUFFER, *name);
            let [start, len] = [bytes.start, host.len()].map(usize::cast_signed);
            // SAFETY: the context is current, and `host` holds `len` bytes.
            unsafe {
                (self.api.BufferSubData)(COPY_WRITE_BUFFER, start, len, host.as_ptr().cast())
            };
            return Ok(());
        }
        let staging = self.write_staged(bytes.len(), give)?;
        self.copy_bytes(staging, 0..bytes.len(), *name, bytes.start);
        if store.is_persistently_mapped {
            // A read through the application's pointer is not ordered after OpenGL's commands.
            self.await_shader_stores();
            self.finish();
        }
        Ok(())
    }

    /// Has `fill` put `len` bytes into the buffer that it is given, and shows them to `take`.
    pub(super) fn read_staged(
        self,
        len: usize,
        fill: impl FnOnce(u32) -> Result<()>,
        take: impl FnOnce(&[u8]) -> Result<()>,
    ) -> Result<()> {
        let staging = self.reserve(&self.staging.from_gl, len, STREAM_READ)?;
        fill(staging)?;
        self.read_mapped(staging, 0..len, take)
    }

    /// A buffer that starts with the `len` bytes that `give` writes.
    pub(super) fn write_staged(
        self,
        len: usize,
        give: impl FnOnce(&mut [u8]) -> Result<()>,
    ) -> Result<u32> {
        let staging = self.reserve(&self.staging.to_gl, len, STREAM_DRAW)?;
        self.write_mapped(staging, 0..len, MAP_INVALIDATE_BUFFER_BIT, give)?;
        Ok(staging)
    }

    pub(super) fn delete_staging(self) {
        let names = [self.staging.from_gl.take(), self.staging.to_gl.take()];
        // SAFETY: the context is current, there are two names, and zero is ignored.
        unsafe { (self.api.DeleteBuffers)(2, names.as_ptr()) }
    }

    fn reserve(self, slot: &Cell<u32>, len: usize, usage: u32) -> Result<u32> {
        if slot.get() == 0 {
            // SAFETY: the context is current, and there is room for one name.
            unsafe { (self.api.GenBuffers)(1, slot.as_ptr()) };
        }
        let mut changes = self.changes();
        changes.bind_buffer(COPY_READ_BUFFER, slot.get());
        let is_too_small = || self.buffer_parameter(COPY_READ_BUFFER, BUFFER_SIZE) < len;
        if is_too_small() {
            // SAFETY: the context is current, and null asks for no copy.
            unsafe {
                (self.api.BufferData)(COPY_READ_BUFFER, len.cast_signed(), ptr::null(), usage)
            };
            if is_too_small() {
                refuse!(OutOfMemory, "OpenGL has no room for a staging buffer of {len} bytes");
            }
        }
        Ok(slot.get())
    }

    fn copy_bytes(self, from: u32, bytes: Range<usize>, to: u32, at: usize) {
        let mut changes = self.changes();
        changes.bind_buffer(COPY_READ_BUFFER, from);
        changes.bind_buffer(COPY_WRITE_BUFFER, to);
        let [start, at, len] = [bytes.start, at, bytes.len()].map(usize::cast_signed);
        // SAFETY: the context is current, and OpenGL checks the ranges.
        unsafe { (self.api.CopyBufferSubData)(COPY_READ_BUFFER, COPY_WRITE_BUFFER, start, at, len) }
    }

    fn read_mapped(
        self,
        name: u32,
        bytes: Range<usize>,
        take: impl FnOnce(&[u8]) -> Result<()>,
    ) -> Result<()> {
        // SAFETY: the map is readable until the closure returns.
        self.with_map(name, bytes, MAP_READ_BIT, |map| take(unsafe { map.as_ref() }))
    }

    fn write_mapped(
        self,
        name: u32,
        bytes: Range<usize>,
        invalidation: u32,
        give: impl FnOnce(&mut [u8]) -> Result<()>,
    ) -> Result<()> {
        let access = MAP_WRITE_BIT | invalidation;
        // SAFETY: the map is writable and ours until the closure returns, and `give` only writes.
        self.with_map(name, bytes, access, |mut map| give(unsafe { map.as_mut() }))
    }

    fn with_map(
        self,
        name: u32,
        bytes: Range<usize>,
        access: u32,
        body: impl FnOnce(NonNull<[u8]>) -> Result<()>,
    ) -> Result<()> {
        let (api, is_intact) = (self.api, Cell::new(true));
        let mut changes = self.changes();
        changes.bind_buffer(COPY_READ_BUFFER, name);
        let [start, len] = [bytes.start, bytes.len()].map(usize::cast_signed);
        // SAFETY: the context is current, and OpenGL checks the range.
        let address = unsafe { (api.MapBufferRange)(COPY_READ_BUFFER, start, len, access) };
        let Some(address) = NonNull::new(address.cast()) else {
            refuse!(OutOfMemory, "OpenGL could not map {len} bytes of buffer {name}");
        };
        // SAFETY: the context is current, and the buffer is still bound and mapped then.
        changes.afterwards(|| is_intact.set(unsafe { (api.UnmapBuffer)(COPY_READ_BUFFER) } != 0));
        body(NonNull::slice_from_raw_parts(address, bytes.len()))?;
        drop(changes);
        if !is_intact.get() {
            refuse!(Driver, "OpenGL lost the contents of buffer {name} while it was mapped");
        }
        Ok(())
    }

    fn buffer_parameter(self, target: u32, parameter: u32) -> usize {
        let mut value = 0;
        // SAFETY: the context is current, and each of a buffer's parameters has one value.
        unsafe { (self.api.GetBufferParameteri64v)(target, parameter, &mut value) };
        usize::try_from(value).unwrap_or(0)
    }
}

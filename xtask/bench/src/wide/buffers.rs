//! Ranges of buffers.

use std::mem;
use std::ops::Range;
use std::ptr::NonNull;

use anyhow::Result;
use ocl_core::{self as cl, Blocking, HostData, MapFlags, MemFlags, Order};
use ocl_hl::Buffer;

use super::part::Part;
use super::{Copies, Fills, Maps, Wide, compare, copy, fill, moving};
use crate::host::check_each;
use crate::library::core::{Held, event_of, wait};
use crate::library::{Core, Hl, Library};
use crate::measure::Trial;
use crate::size::{GIB, Span};
use crate::trials::transfers::{Linear, Store, down, down_into, to_vec, up, up_from};

pub(super) fn run(wide: &mut Wide<'_>) -> Result<()> {
    for span in wide.spans(usize::MAX) {
        compare!(wide, moving("write", span), |library, _| up(library.range(span)?, Store::write));
        compare!(wide, moving("read", span), |library, host| down(
            library.range(span)?,
            host,
            Store::read
        ));
        compare!(wide, moving("fill", span), |library, _| fill(library.range(span)?));
        compare!(wide, moving("copy", span), |library, host| copy(host, || library.range(span)));
    }
    for span in wide.spans(GIB).map(|span| Span::of(span.bytes)) {
        compare!(wide, moving("to_vec", span), |library, host| to_vec(library, host, span.bytes));
    }
    for span in wide.moderate_spans() {
        let words = Span::of(span.bytes.next_multiple_of(4));
        compare!(wide, moving("from_slice and first use", words), |library, _| {
            from_slice(library, words.bytes / 4, |data| library.buffer_of(data))
        });
        compare!(wide, moving("async write", span), |library, host| {
            up_from(library.range(span)?, host, vec![0; span.bytes], Owns::write_owned)
        });
        compare!(wide, moving("async read", span), |library, host| {
            down_into(library.range(span)?, host, vec![0; span.bytes], Owns::read_owned)
        });
        compare!(wide, moving("map and write", span), |library, _| up(
            library.range(span)?,
            Maps::write_mapped
        ));
        compare!(wide, moving("map and read", span), |library, host| {
            down(library.range(span)?, host, Maps::read_mapped)
        });
    }
    Ok(())
}

/// A new buffer that holds the data, up to its first use: a driver may keep its copy on the host
/// until then. Dropping it is not timed.
fn from_slice<'a, L: Library>(
    library: &'a L,
    len: usize,
    create: impl Fn(&[u32]) -> Result<L::Buffer<u32>> + 'a,
) -> Result<Trial<'a>> {
    let add = library.kernel(&library.program()?, "add")?;
    Ok(Box::new(move |lap, host| {
        let source = &host.source[..len];
        let buffer = lap.time(|| {
            let mut buffer = create(source)?;
            // SAFETY: the one work-item touches the first element.
            unsafe { library.launch(&add, 1, &mut buffer, 0) }?;
            library.finish().map(|()| buffer)
        })?;
        if lap.is_checked {
            check_each(&library.to_vec(&buffer, len)?, |at| source[at])
        } else {
            Ok(())
        }
    }))
}

/// A store with transfers that do not block. Each method starts one, and waits for it.
trait Owns {
    fn write_owned(&mut self, memory: &mut Vec<u8>) -> Result<()>;
    fn read_owned(&self, memory: &mut Vec<u8>) -> Result<()>;
}

type HlRange<'a> = Part<'a, Buffer<u8>, Range<usize>>;

impl Hl {
    fn range(&self, span: Span) -> Result<HlRange<'_>> {
        Ok(Part::new(&self.queue, self.zeroed(span.end())?, span))
    }

    fn buffer_of(&self, data: &[u32]) -> Result<Buffer<u32>> {
        Ok(Buffer::from_slice(&self.queue, data)?)
    }
}

impl Owns for HlRange<'_> {
    fn write_owned(&mut self, memory: &mut Vec<u8>) -> Result<()> {
        *memory =
            self.array.write_async(self.queue, self.span.range(), mem::take(memory))?.wait()?;
        Ok(())
    }

    fn read_owned(&self, memory: &mut Vec<u8>) -> Result<()> {
        *memory =
            self.array.read_async(self.queue, self.span.range(), mem::take(memory))?.wait()?;
        Ok(())
    }
}

impl Core {
    fn range(&self, span: Span) -> Result<Linear<'_, Self>> {
        Linear::new(self, span)
    }

    fn buffer_of(&self, data: &[u32]) -> Result<Held<cl::Mem>> {
        // SAFETY: the handles are held.
        unsafe {
            let (flags, host) = (MemFlags::READ_WRITE, HostData::copy(data));
            Ok(Held(cl::create_buffer(self.context.0, flags, size_of_val(data), host)?))
        }
    }
}

impl Linear<'_, Core> {
    fn parts(&self) -> (cl::Queue, cl::Mem, usize, usize) {
        (self.library.queue.0, self.buffer.0, self.span.offset, self.span.bytes)
    }

    fn mapped(&self, flags: MapFlags, visit: impl FnOnce(NonNull<[u8]>)) -> Result<()> {
        let (queue, buffer, offset, bytes) = self.parts();
        // SAFETY: the handles are held, and the map blocks.
        unsafe {
            let map = cl::enqueue_map_buffer(
                queue,
                buffer,
                Blocking::Yes,
                flags,
                offset,
                bytes,
                Order::default(),
            )?;
            visit(map);
            Ok(cl::enqueue_unmap_mem_object(queue, buffer, map.cast(), Order::default())?)
        }
    }
}

impl Owns for Linear<'_, Core> {
    fn write_owned(&mut self, memory: &mut Vec<u8>) -> Result<()> {
        let (queue, buffer, offset, _) = self.parts();
        wait(event_of(|order| {
            // SAFETY: the handles are held, and the memory is borrowed until the wait ends.
            Ok(unsafe {
                cl::enqueue_write_buffer(queue, buffer, Blocking::No, offset, memory, order)
            }?)
        })?)
    }

    fn read_owned(&self, memory: &mut Vec<u8>) -> Result<()> {
        let (queue, buffer, offset, _) = self.parts();
        wait(event_of(|order| {
            // SAFETY: the handles are held, and the memory is borrowed until the wait ends.
            Ok(unsafe {
                cl::enqueue_read_buffer(queue, buffer, Blocking::No, offset, memory, order)
            }?)
        })?)
    }
}

impl Fills for Linear<'_, Core> {
    fn fill(&mut self, byte: u8) -> Result<()> {
        let (queue, buffer, offset, bytes) = self.parts();
        // SAFETY: the handles are held.
        Ok(unsafe {
            cl::enqueue_fill_buffer(queue, buffer, &byte, offset, bytes, Order::default())
        }?)
    }
}

impl Copies for Linear<'_, Core> {
    fn copy_from(&mut self, other: &Self) -> Result<()> {
        let ((queue, to, offset, bytes), from) = (self.parts(), other.buffer.0);
        // SAFETY: the handles are held.
        Ok(unsafe {
            cl::enqueue_copy_buffer(queue, from, to, offset, offset, bytes, Order::default())
        }?)
    }
}

impl Maps for Linear<'_, Core> {
    fn write_mapped(&mut self, data: &[u8]) -> Result<()> {
        // SAFETY: the bytes are mapped for writing, and were initialised when the buffer was made.
        self.mapped(MapFlags::WRITE, |mut map| unsafe { map.as_mut() }.copy_from_slice(data))
    }

    fn read_mapped(&self, into: &mut [u8]) -> Result<()> {
        // SAFETY: the bytes are mapped for reading.
        self.mapped(MapFlags::READ, |map| into.copy_from_slice(unsafe { map.as_ref() }))
    }
}

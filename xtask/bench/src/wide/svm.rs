//! Coarse shared virtual memory.

use std::ptr::{self, NonNull};

use anyhow::Result;
use ocl_core::{self as cl, Blocking, MapFlags, MemFlags, Need, Order};
use ocl_hl::{Svm, SvmKind};

use super::part::Part;
use super::{Fills, Maps, Wide, compare, fill, moving};
use crate::library::{Core, Hl, Library};
use crate::size::Span;
use crate::trials::transfers::{Store, down, up};

pub(super) fn run(wide: &mut Wide<'_>) -> Result<()> {
    if !wide.offers(Need::Svm) {
        return Ok(());
    }
    for span in wide.moderate_spans().into_iter().step_by(2) {
        compare!(wide, moving("SVM write", span), |library, _| up(
            library.svm(span)?,
            Store::write
        ));
        compare!(wide, moving("SVM read", span), |library, host| down(
            library.svm(span)?,
            host,
            Store::read
        ));
        compare!(wide, moving("SVM fill", span), |library, _| fill(library.svm(span)?));
        compare!(wide, moving("SVM map and write", span), |library, _| up(
            library.svm(span)?,
            Maps::write_mapped
        ));
        compare!(wide, moving("SVM map and read", span), |library, host| {
            down(library.svm(span)?, host, Maps::read_mapped)
        });
    }
    Ok(())
}

impl Hl {
    fn svm(&self, span: Span) -> Result<impl Fills + Maps> {
        Ok(Part::new(&self.queue, Svm::zeroed(&self.queue, SvmKind::Coarse, span.end())?, span))
    }
}

impl Core {
    fn svm(&self, span: Span) -> Result<impl Fills + Maps> {
        // SAFETY: the context is held.
        let start = unsafe { cl::svm_alloc(self.context.0, MemFlags::READ_WRITE, span.end(), 0) }?;
        let mut svm = PlainSvm { core: self, start: start.cast(), span };
        svm.fill(0)?;
        Ok(svm)
    }
}

struct PlainSvm<'a> {
    core: &'a Core,
    start: NonNull<u8>,
    span: Span,
}

impl PlainSvm<'_> {
    fn range(&self) -> *mut [u8] {
        ptr::slice_from_raw_parts_mut(
            self.start.as_ptr().wrapping_add(self.span.offset),
            self.span.bytes,
        )
    }

    fn mapped(&self, flags: MapFlags, visit: impl FnOnce(*mut [u8])) -> Result<()> {
        let queue = self.core.queue.0;
        // SAFETY: the range is ours, and the map blocks.
        unsafe {
            cl::enqueue_svm_map(queue, Blocking::Yes, flags, self.range(), Order::default())?;
            visit(self.range());
            Ok(cl::enqueue_svm_unmap(queue, self.range(), Order::default())?)
        }
    }
}

impl Store for PlainSvm<'_> {
    fn span(&self) -> Span {
        self.span
    }

    fn write(&mut self, data: &[u8]) -> Result<()> {
        // SAFETY: the range is ours, and the call blocks.
        Ok(unsafe {
            cl::enqueue_svm_memcpy(
                self.core.queue.0,
                Blocking::Yes,
                self.range(),
                data,
                Order::default(),
            )
        }?)
    }

    fn read(&self, into: &mut [u8]) -> Result<()> {
        // SAFETY: the range is ours, and the call blocks.
        Ok(unsafe {
            cl::enqueue_svm_memcpy(
                self.core.queue.0,
                Blocking::Yes,
                into,
                self.range(),
                Order::default(),
            )
        }?)
    }

    fn finish(&self) -> Result<()> {
        self.core.finish()
    }
}

impl Fills for PlainSvm<'_> {
    fn fill(&mut self, byte: u8) -> Result<()> {
        // SAFETY: the range is ours, and is freed only after the queue has finished.
        Ok(unsafe {
            cl::enqueue_svm_mem_fill(self.core.queue.0, self.range(), &byte, Order::default())
        }?)
    }
}

impl Maps for PlainSvm<'_> {
    fn write_mapped(&mut self, data: &[u8]) -> Result<()> {
        // SAFETY: the bytes are initialised, and mapped for writing.
        self.mapped(MapFlags::WRITE, |map| unsafe { &mut *map }.copy_from_slice(data))
    }

    fn read_mapped(&self, into: &mut [u8]) -> Result<()> {
        // SAFETY: the bytes are initialised, and mapped for reading.
        self.mapped(MapFlags::READ, |map| into.copy_from_slice(unsafe { &*map }))
    }
}

impl Drop for PlainSvm<'_> {
    fn drop(&mut self) {
        if self.finish().is_ok() {
            // SAFETY: the allocation is ours, and no command uses it any more.
            let _ = unsafe { cl::svm_free(self.core.context.0, self.start) };
        }
    }
}

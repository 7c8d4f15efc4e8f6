//! Pinned host memory for small objects, which OpenGL copies faster than it stages them.

use std::cell::{RefCell, RefMut};

use ocl_hl::{Pinned, Queue};

/// Past this, OpenGL fills a buffer of its own faster.
const LARGEST: usize = 4 << 20;

/// It is made on first need, and grows.
#[derive(Default)]
pub(super) struct Scratch(RefCell<Option<Pinned<u8>>>);

impl Scratch {
    /// `None` if `len` is too large, or so much cannot be pinned.
    pub(super) fn take(&self, queue: &Queue, len: usize) -> Option<RefMut<'_, [u8]>> {
        let mut memory = self.0.try_borrow_mut().ok().filter(|_| len <= LARGEST)?;
        if memory.as_ref().is_none_or(|memory| memory.len() < len) {
            *memory = Pinned::zeroed(queue, len.next_power_of_two())
                .inspect_err(|error| log::debug!("cannot pin memory for a copy: {error}"))
                .ok();
        }
        RefMut::filter_map(memory, |memory| memory.as_mut()?.get_mut(..len)).ok()
    }
}

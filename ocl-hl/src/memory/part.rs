//! A part of an allocation, and the sub-buffer that each driver can give it.

use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use ocl_core::{self as cl, info};

use super::{Allocation, Memory, OVERLAPPING_VIEW, Place, Storage, new_id, place};
use crate::context::POCL;
use crate::error::refuse;
use crate::{Owned, Result};

impl Memory {
    /// The part at `bytes`, counted from the start of this memory and lying inside it.
    pub(crate) fn part(&self, bytes: Range<usize>) -> Result<Self> {
        let inside = self.bytes.start + bytes.start..self.bytes.start + bytes.end;
        if inside == self.bytes {
            return Ok(self.clone());
        }
        let mut part = Self { id: new_id(), bytes: inside.clone(), view: None, ..self.clone() };
        part.place = match &self.allocation.storage {
            _ if inside.is_empty() => Place::Nowhere,
            Storage::Object { handle, capacity } => {
                let in_parent = Place::Part { parent: handle.get(), offset: inside.start };
                part.view = self.allocation.sub_buffer(handle, *capacity, inside)?;
                part.view.as_ref().map_or(in_parent, |view| Place::Object(view.get()))
            }
            _ => self.place.advanced(bytes.start),
        };
        Ok(part)
    }
}

impl Allocation {
    /// `None` if commands have to name the buffer itself.
    fn sub_buffer(
        &self,
        buffer: &Owned<cl::Mem>,
        capacity: usize,
        bytes: Range<usize>,
    ) -> Result<Option<Arc<Owned<cl::Mem>>>> {
        let context = &self.context;
        place::check_view_start(context, bytes.start)?;
        let create = |bytes| place::sub_buffer(context, buffer, bytes).map(Arc::new);
        let is_pocl = context.is_of(POCL)?;
        if !is_pocl && !context.root().is_nvidia {
            return create(bytes).map(Some);
        }
        // The pool's next owner would know nothing of the sub-buffers that are kept.
        self.reusable.store(false, Relaxed);
        if is_pocl {
            return self.views.lock().get_or_create(bytes, capacity, create).map(Some);
        }
        // SAFETY: `buffer` keeps itself live.
        let view = match unsafe { cl::get_info(buffer.get(), info::mem::ASSOCIATED_MEMOBJECT) }? {
            // An adopted sub-buffer overlaps each of its own views.
            Some(_) => None,
            None => self.disjoint_views.lock().get_or_create(bytes, create)?,
        };
        // Two devices that each named the whole buffer could undo each other's writes.
        if view.is_none() && context.devices().len() > 1 {
            refuse!(Unsupported, "in a context of several devices: {OVERLAPPING_VIEW}");
        }
        Ok(view)
    }
}

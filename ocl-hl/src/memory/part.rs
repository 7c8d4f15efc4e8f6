//! A part of an allocation, and the sub-buffer that each driver can give it.

use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use ocl_core::{self as cl, info};

use super::{Allocation, Memory, Place, Storage, new_id, place};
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
        let context = self.context();
        part.place = match &self.allocation.storage {
            _ if inside.is_empty() => Place::Nowhere,
            Storage::Object { handle, .. } => {
                place::check_view_start(context, inside.start)?;
                // NVIDIA's sub-buffers crash. But two devices that each named the whole buffer
                // could undo each other's writes.
                if context.root().is_nvidia && context.devices().len() == 1 {
                    Place::Part { parent: handle.get(), offset: inside.start }
                } else {
                    Place::Object(part.view.insert(self.allocation.sub_buffer(inside)?).get())
                }
            }
            _ => self.place.advanced(bytes.start),
        };
        Ok(part)
    }

    /// The driver's own object for this memory, which `what` cannot do without.
    ///
    /// # Errors
    /// It has none.
    pub fn require_object(&self, what: &str) -> Result<cl::Mem> {
        let Place::Part { .. } = self.place else { return Ok(self.require_buffer(what)?.0) };
        // The allocation keeps it.
        let view = self.allocation.sub_buffer(self.bytes.clone());
        Ok(view.map_err(|error| error.during(what))?.get())
    }
}

impl Allocation {
    fn sub_buffer(&self, bytes: Range<usize>) -> Result<Arc<Owned<cl::Mem>>> {
        let (context, Storage::Object { handle, capacity }) = (&self.context, &self.storage) else {
            refuse!(Unsupported, "only a buffer has sub-buffers");
        };
        let create = |bytes| place::sub_buffer(context, handle, bytes).map(Arc::new);
        let is_pocl = context.is_of(POCL)?;
        if !is_pocl && !context.root().is_nvidia {
            return create(bytes);
        }
        // The pool's next owner would know nothing of the sub-buffers that are kept.
        self.reusable.store(false, Relaxed);
        if is_pocl {
            return self.views.lock().get_or_create(bytes, *capacity, create);
        }
        // SAFETY: `handle` keeps itself live.
        if unsafe { cl::get_info(handle.get(), info::mem::ASSOCIATED_MEMOBJECT) }?.is_some() {
            refuse!(
                Unsupported,
                "on NVIDIA an adopted sub-buffer can have none of its own, which would overlap it"
            );
        }
        self.disjoint_views.lock().get_or_create(bytes, create)
    }
}

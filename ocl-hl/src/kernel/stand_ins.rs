//! Launches with views that have no sub-buffer, for which copies stand in.

use ocl_core::AddressQualifier;

use super::WorkSize;
use super::binding::{Binding, Value};
use super::launch::Launcher;
use crate::memory::{Memory, Place};
use crate::{Buffer, Event, Queue, Result, Slice};

struct StandIn {
    view: Memory,
    copy: Buffer<u8>,
    is_written: bool,
}

impl Launcher {
    /// The views that need a stand-in. One from the start can go as its whole buffer, except to
    /// `constant` memory, whose size is limited.
    pub(super) fn lacking_objects<'a, 'b>(
        &self,
        bindings: &'b [Binding<'a>],
    ) -> impl Iterator<Item = &'b Binding<'a>> {
        let is_global = |index: usize| {
            let param = self.signature.params().and_then(|params| params.get(index));
            param.is_some_and(|param| param.address_space() == AddressQualifier::GLOBAL)
        };
        bindings.iter().enumerate().filter_map(move |(index, binding)| {
            let Value::Memory(memory, _) = binding.value else { return None };
            let Place::Part { offset, .. } = memory.place() else { return None };
            (offset > 0 || !is_global(index)).then_some(binding)
        })
    }

    /// # Safety
    /// As for [`launch`](Self::launch).
    #[cold]
    pub(super) unsafe fn launch_on_copies(
        &self,
        queue: &Queue,
        size: WorkSize,
        bindings: &[Binding<'_>],
        are_checked: bool,
        wants_event: bool,
    ) -> Result<Option<Event>> {
        let mut stand_ins = Vec::<StandIn>::new();
        for binding in self.lacking_objects(bindings) {
            let Value::Memory(view, access) = binding.value else { continue };
            binding.check(queue.context())?;
            match stand_ins.iter_mut().find(|known| known.view.id() == view.id()) {
                Some(known) => known.is_written |= access.writes(),
                None => {
                    // SAFETY: it is part of a buffer, and the binding holds its borrow.
                    let copy = unsafe { Slice::from_memory(view) }.to_buffer(queue)?;
                    stand_ins.push(StandIn {
                        view: view.clone(),
                        copy,
                        is_written: access.writes(),
                    });
                }
            }
        }
        let replace = |binding| {
            let copy_of = |view: &Memory| stand_ins.iter().find(|it| it.view.id() == view.id());
            match binding {
                Binding { kind, value: Value::Memory(view, access), linked, .. } => copy_of(view)
                    .map_or(binding, |it| {
                        Binding::memory(kind, it.copy.memory(), access).linking(linked)
                    }),
                _ => binding,
            }
        };
        let replaced: Vec<_> = bindings.iter().copied().map(replace).collect();
        // SAFETY: the kinds and the contents are the same, and the copies are ours.
        let launched = unsafe { self.launch(queue, size, &replaced, are_checked, wants_event) }?;
        stand_ins.retain(|stand_in| stand_in.is_written);
        let is_last = stand_ins.is_empty();
        let mut copy_back = |queue: &Queue| {
            stand_ins.iter_mut().try_for_each(|StandIn { view, copy, .. }| {
                // SAFETY: it is part of a buffer, and the binding holds its mutable borrow.
                unsafe { Slice::from_memory_mut(view) }.copy_from(queue, .., copy, ..)
            })
        };
        match launched {
            Some(_) if !is_last => queue.event_of(copy_back).map(Some),
            _ => copy_back(queue).map(|()| launched),
        }
    }
}

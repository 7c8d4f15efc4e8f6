//! The steps that map memory, and what each does to the model.

use std::mem;
use std::ops::Range;

use anyhow::Result;
use ocl_hl::{ErrorKind, PendingMap, Queue, UserEvent, UsmKind};

use super::array::{Array, Storage};
use super::commands::Spot;
use super::run::{Risk, Run, Via, compare};
use super::selection::{Shape, range_in};
use crate::rig::block_on;

#[derive(Clone, Copy, Debug, PartialEq)]
enum Way {
    Block,
    Wait,
    Await,
}

impl Way {
    fn end<G>(self, pending: ocl_hl::Result<PendingMap<'_, G>>) -> ocl_hl::Result<G> {
        if self == Self::Await { block_on(pending?) } else { pending?.wait() }
    }
}

/// Puts the queue's next commands behind `gate`, if there is one and the queue is in order.
fn hold_up(queue: &Queue, gate: Option<&UserEvent>) -> Result<Queue> {
    let held = queue.after(gate.map(UserEvent::event));
    if gate.is_some() {
        Risk::Suspect.started(held.marker())?;
    }
    Ok(held)
}

impl Run<'_> {
    fn plan_map(&mut self, verb: &str) -> Option<(Spot, Range<usize>, Via, Risk)> {
        let spot = self.spot(false, false);
        let Shape::Run(range) = spot.selection.shape.clone() else { return None };
        if self.arrays[spot.array].storage == Storage::Usm(UsmKind::Device) {
            return None;
        }
        self.announce(verb, &spot);
        let via = self.via();
        let risk = self.risk(&via, &[&spot], None);
        Some((spot, range, via, risk))
    }

    pub(super) fn map(&mut self) -> Result<()> {
        let way = self.rng.choice([Way::Block, Way::Block, Way::Wait, Way::Await]).unwrap();
        let (writes, forgets) = (self.rng.bool(), self.forgets());
        let is_held_up = self.stage.is_concurrent && !forgets && self.rng.u8(..4) == 0;
        let verb = format!(
            "map ({way:?}, to write: {writes}, forgotten: {forgets}, unmap held up: {is_held_up})"
        );
        let Some((spot, range, via, risk)) = self.plan_map(&verb) else { return Ok(()) };
        let gate = is_held_up.then(|| UserEvent::new(&self.stage.context)).transpose()?;
        let (expected, values) = (self.load(&spot), self.values(range.len()));
        let other = self.queues[self.rng.usize(..self.queues.len())].0.clone();
        let array = &self.arrays[spot.array];
        let copies = array.storage.is_object() && !array.is_suspect && self.rng.bool();
        let second = (!array.is_suspect && self.rng.bool()).then(|| {
            let (cells, some) =
                (&array.cells[spot.window.clone()], range_in(&mut self.rng, spot.window.len()));
            let start = if self.rng.bool() { range.start.min(some.end) } else { some.start };
            (start..some.end, cells[start..some.end].to_vec())
        });
        let (mut view, mut copy) = (self.view(&spot)?, None);
        if writes {
            let map = match way {
                Way::Block => view.map_mut(&via.queue, range),
                _ => way.end(view.map_mut_async(&via.queue, range)),
            };
            let Some(mut map) = risk.ended(map)? else { return Ok(()) };
            compare(&map, &expected)?;
            map.copy_from_slice(&values);
            hold_up(&via.queue, gate.as_ref())?;
            if forgets { mem::forget(map) } else { map.unmap()? }
        } else {
            let map = match way {
                Way::Block => view.map(&via.queue, range.clone()),
                _ => way.end(view.map_async(&via.queue, range.clone())),
            };
            let Some(map) = risk.ended(map)? else { return Ok(()) };
            compare(&view.read_vec(&other, range)?, &expected)?;
            if let Some((range, expected)) = second {
                compare(&view.map(&other, range)?, &expected)?;
            }
            compare(&map, &expected)?;
            let held = hold_up(&via.queue, gate.as_ref())?;
            // The unmap must not be taken for the end of this reader.
            copy =
                (copies && via.risk == Risk::Sound).then(|| view.to_buffer(&held)).transpose()?;
            if forgets {
                mem::forget(map);
            }
        }
        drop(view);
        self.gate = gate.map(|gate| (gate, false));
        if let Some(copy) = copy {
            let cells = self.arrays[spot.array].cells[spot.window.clone()].to_vec();
            let next = (spot.array + 1) % self.arrays.len();
            self.note(format_args!("array {next} is a copy of the view, made under the map"));
            let (device, storage) = (Box::new(copy), Storage::Buffer);
            self.arrays[next] = Array { device, storage, cells, is_suspect: false };
        }
        if forgets && !spot.is_empty() {
            let refusal = self.arrays[spot.array].device.fill(&other, .., 0).unwrap_err();
            assert_eq!(refusal.kind(), ErrorKind::Mapped);
            self.arrays[spot.array] = self.new_array()?;
        } else if writes {
            self.store(&spot, risk, values.into_iter().map(Some));
        }
        Ok(())
    }

    /// Starts a map, and drops it before it is there.
    pub(super) fn abandon_map(&mut self) -> Result<()> {
        let writes = self.rng.bool();
        let verb = format!("abandon a map (to write: {writes}) of");
        let Some((spot, range, via, risk)) = self.plan_map(&verb) else { return Ok(()) };
        let mut view = self.view(&spot)?;
        let result = match writes {
            true => view.map_mut_async(&via.queue, range).map(drop),
            false => view.map_async(&via.queue, range).map(drop),
        };
        drop(view);
        risk.started(result)?;
        self.arrays[spot.array].is_suspect |= writes && risk != Risk::Sound;
        Ok(())
    }
}

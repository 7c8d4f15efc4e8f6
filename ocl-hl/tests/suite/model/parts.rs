//! The step in which threads work on the parts of one array at the same time.

use std::thread;

use anyhow::Result;
use ocl_hl::{Buffer, Queue, Slice, UsmKind};
use ocl_testkit::Rng;

use super::array::{Cell, Storage};
use super::run::{Run, compare};
use crate::strain::Mix;

#[derive(Clone, Copy, Debug)]
enum Action {
    Fill,
    Write,
    Read,
    Launch,
    Map,
    MapMut,
}

impl Action {
    /// Those that map come last.
    const ALL: [Self; 6] =
        [Self::Fill, Self::Write, Self::Read, Self::Launch, Self::Map, Self::MapMut];

    fn apply(
        self,
        (queue, mix): (&Queue, &Mix),
        part: &mut Slice<u32>,
        cells: &mut [Cell],
        rng: &mut Rng,
    ) -> Result<()> {
        let mut values: Vec<_> = (rng.u32(..1 << 31)..).take(cells.len()).collect();
        match self {
            Self::Read => return compare(&part.to_vec(queue)?, cells),
            Self::Map => return compare(&part.map(queue, ..)?, cells),
            Self::Fill => {
                let value = rng.u32(..);
                part.fill(queue, .., value)?;
                values.fill(value);
            }
            Self::Write => part.write(queue, .., &values)?,
            Self::Launch => {
                mix.launch(queue, part, &Buffer::from_slice(queue, &values)?, 0)?;
                let pairs = values.iter_mut().zip(&*cells);
                pairs.for_each(|(value, cell)| *value = Mix::of(cell.unwrap(), *value));
            }
            Self::MapMut => {
                let mut map = part.map_mut(queue, ..)?;
                compare(&map, cells)?;
                thread::yield_now();
                map.copy_from_slice(&values);
            }
        }
        cells.iter_mut().zip(values).for_each(|(cell, value)| *cell = Some(value));
        Ok(())
    }
}

impl Run<'_> {
    pub(super) fn work_on_parts(&mut self) -> Result<()> {
        let (index, count) = (self.rng.usize(..self.arrays.len()), self.rng.usize(2..5));
        let (storage, is_suspect) = (self.arrays[index].storage, self.arrays[index].is_suspect);
        if is_suspect || !self.stage.is_concurrent {
            return Ok(());
        }
        let offered = &Action::ALL[..if storage == Storage::Usm(UsmKind::Device) { 4 } else { 6 }];
        let mut draw = || (*self.rng.choice(offered).unwrap(), self.rng.usize(..self.queues.len()));
        let plans: Vec<_> = (0..count).map(|_| [draw(), draw()]).collect();
        self.note(format_args!(
            "on the parts of {storage:?} {index}, with these queues: {plans:?}"
        ));
        let (array, queues, mix) = (&mut self.arrays[index], &self.queues, &self.stage.mix);
        let (parts, mut rest) = (array.device.split_mut(count)?, &mut array.cells[..]);
        thread::scope(|scope| {
            let mut threads = Vec::new();
            for (mut part, plan) in parts.into_iter().zip(plans) {
                let (cells, mut rng) = (rest.split_off_mut(..part.len()).unwrap(), self.rng.fork());
                threads.push(scope.spawn(move || {
                    plan.into_iter().try_for_each(|(action, queue)| {
                        action.apply((&queues[queue].0, mix), &mut part, cells, &mut rng)
                    })
                }));
            }
            threads.into_iter().try_for_each(|thread| thread.join().unwrap())
        })
    }
}

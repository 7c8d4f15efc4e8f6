//! The steps that work on the device, and what each does to the model.

use std::mem;
use std::ops::Range;

use anyhow::Result;
use ocl_hl::{Need, Queue, ViewMut};

use super::array::Cell;
use super::run::{Awaited, Risk, Run, Via};
use super::selection::{Selection, with_region};
use crate::strain::Mix;

/// Some elements of a view of an array.
pub(super) struct Spot {
    pub(super) array: usize,
    pub(super) window: Range<usize>,
    pub(super) selection: Selection,
}

impl Spot {
    pub(super) fn is_empty(&self) -> bool {
        self.selection.device.is_empty()
    }

    fn indices(&self) -> impl Iterator<Item = usize> {
        self.selection.device.iter().map(|index| self.window.start + index)
    }
}

impl Run<'_> {
    pub(super) fn spot(&mut self, has_rects: bool, has_host: bool) -> Spot {
        let array = self.rng.usize(..self.arrays.len());
        let window = self.arrays[array].window(&mut self.rng);
        let has_rects = has_rects && self.arrays[array].storage.is_object();
        let selection = Selection::random(&mut self.rng, window.len(), has_rects, has_host);
        Spot { array, window, selection }
    }

    pub(super) fn announce(&self, verb: &str, Spot { array, window, selection }: &Spot) {
        let storage = self.arrays[*array].storage;
        self.note(format_args!(
            "{verb} {:?} of {window:?} of {storage:?} {array}",
            selection.shape
        ));
    }

    pub(super) fn view(&mut self, spot: &Spot) -> Result<ViewMut<'_, u32>> {
        Ok(self.arrays[spot.array].device.view_mut(spot.window.clone())?)
    }

    fn views(&mut self, spots: [&Spot; 2]) -> Result<[ViewMut<'_, u32>; 2]> {
        let [first, second] = self.arrays.get_disjoint_mut(spots.map(|spot| spot.array))?;
        let [one, other] = spots.map(|spot| spot.window.clone());
        Ok([first.device.view_mut(one)?, second.device.view_mut(other)?])
    }

    pub(super) fn load(&self, spot: &Spot) -> Vec<Cell> {
        spot.indices().map(|index| self.arrays[spot.array].cells[index]).collect()
    }

    /// The risk of a command that reads `read` and writes `written`. Its queue inherits it.
    pub(super) fn risk(&mut self, via: &Via, read: &[&Spot], written: Option<&Spot>) -> Risk {
        let kept = written.filter(|spot| !self.is_everything(spot));
        let is_suspect = read.iter().chain(&kept).any(|spot| self.arrays[spot.array].is_suspect);
        let is_lost = read.iter().any(|spot| self.load(spot).contains(&None));
        let mut risk = via.risk.max(if is_lost { Risk::Lost } else { Risk::of(is_suspect) });
        if read.iter().chain(&written).any(|spot| spot.is_empty()) {
            risk = risk.min(Risk::Suspect);
        }
        self.queues[via.index].1 |= risk != Risk::Sound;
        risk
    }

    fn is_everything(&self, spot: &Spot) -> bool {
        spot.selection.device.len() == self.arrays[spot.array].cells.len()
    }

    pub(super) fn store(&mut self, spot: &Spot, risk: Risk, cells: impl IntoIterator<Item = Cell>) {
        let array = &mut self.arrays[spot.array];
        // The risk includes the array's own, unless all of it is overwritten.
        array.is_suspect = risk != Risk::Sound;
        for (index, cell) in spot.indices().zip(cells) {
            array.cells[index] = cell.filter(|_| risk != Risk::Lost);
        }
    }

    /// Enqueues what writes `cells` to `target`, with or without asking for its event.
    fn command(
        &mut self,
        read: &[&Spot],
        target: &Spot,
        cells: Vec<Cell>,
        enqueue: impl FnOnce(&mut Self, &Queue) -> Result<ocl_hl::Result<()>>,
    ) -> Result<()> {
        let via = self.via();
        let risk = self.risk(&via, read, Some(target));
        let (mut setup, mut event) = (Ok(()), None);
        let wants_event = self.rng.u8(..4) == 0;
        let call = |queue: &Queue| {
            enqueue(self, queue).unwrap_or_else(|error| {
                setup = Err(error);
                Ok(())
            })
        };
        let result = match wants_event {
            true => via.queue.event_of(call).map(|its| event = Some(its)),
            false => call(&via.queue),
        };
        setup?;
        if risk.started(result)?.is_some() {
            self.store(target, risk, cells);
        }
        event.into_iter().for_each(|event| self.wait_later(Awaited::Event(event), risk));
        Ok(())
    }

    pub(super) fn fill(&mut self) -> Result<()> {
        let (spot, value) = (self.spot(true, false), self.rng.u32(..));
        self.announce("fill", &spot);
        let (cells, forgets) = (vec![Some(value); spot.selection.device.len()], self.forgets());
        self.command(&[], &spot, cells, |run, queue| {
            let mut view = run.view(&spot)?;
            let result = with_region!(spot.selection, |region| view.fill(queue, region, value));
            if forgets {
                mem::forget(view);
            }
            Ok(result)
        })
    }

    /// Two spots of as many elements, in two arrays, or `None` if chance gave no such pair.
    fn pair(&mut self) -> Option<(Spot, Spot)> {
        let (first, mut second) = (self.spot(true, false), self.spot(false, false));
        second.selection = first.selection.counterpart(&mut self.rng, second.window.len())?;
        let [one, other] = [&first, &second].map(|spot| self.arrays[spot.array].storage);
        let is_possible = first.array != second.array && (one.is_like(other) || self.may_block());
        is_possible.then(|| if self.rng.bool() { (first, second) } else { (second, first) })
    }

    pub(super) fn copy(&mut self) -> Result<()> {
        let Some((from, to)) = (0..4).find_map(|_| self.pair()) else { return Ok(()) };
        self.announce("copy", &from);
        self.announce("to", &to);
        self.command(&[&from], &to, self.load(&from), |run, queue| {
            let [source, mut target] = run.views([&from, &to])?;
            Ok(with_region!(from.selection, |from| {
                with_region!(to.selection, |to| target.copy_from(queue, to, &source, from))
            }))
        })
    }

    pub(super) fn copy_within(&mut self) -> Result<()> {
        let from = self.spot(true, false);
        // SVM that overlaps itself goes through the host.
        if !self.arrays[from.array].storage.is_object() && !self.may_block() {
            return Ok(());
        }
        let selection = from.selection.counterpart(&mut self.rng, from.window.len()).unwrap();
        let to = Spot { array: from.array, window: from.window.clone(), selection };
        let (from, to) = if self.rng.bool() { (from, to) } else { (to, from) };
        self.announce("copy within", &from);
        self.announce("to", &to);
        self.command(&[&from], &to, self.load(&from), |run, queue| {
            let mut view = run.view(&from)?;
            Ok(with_region!(from.selection, |from| {
                with_region!(to.selection, |to| view.copy_within(queue, from, to))
            }))
        })
    }

    /// What a launch on views of two arrays touches, and what it writes.
    fn operands(&self, views: [(usize, Range<usize>); 2]) -> ([Spot; 2], Vec<Cell>) {
        let len = views[0].1.len().min(views[1].1.len());
        let [to, from] =
            views.map(|(array, window)| Spot { array, window, selection: Selection::of(0..len) });
        self.announce("mix", &from);
        self.announce("into", &to);
        let pairs = self.load(&to).into_iter().zip(self.load(&from));
        ([to, from], pairs.map(|(to, from)| Some(Mix::of(to?, from?))).collect())
    }

    fn two_arrays(&mut self) -> [usize; 2] {
        let (first, count) = (self.rng.usize(..self.arrays.len()), self.arrays.len());
        [first, (first + self.rng.usize(1..count)) % count]
    }

    fn delay(&mut self) -> u32 {
        if self.rng.bool() { 0 } else { self.rng.u32(..self.stage.longest_delay) }
    }

    pub(super) fn launch(&mut self) -> Result<()> {
        let views = self.two_arrays().map(|at| (at, self.arrays[at].window(&mut self.rng)));
        let ([to, from], cells) = self.operands(views);
        let (mix, delay) = (&self.stage.mix, self.delay());
        let is_native =
            self.stage.context.devices().iter().all(|d| d.supports(Need::NativeKernels))
                && [&to, &from].iter().all(|spot| self.arrays[spot.array].storage.is_object())
                && self.rng.u8(..8) == 0;
        self.note(format_args!("natively: {is_native}"));
        self.command(&[&to, &from], &to, cells, |run, queue| {
            let [mut to, from] = run.views([&to, &from])?;
            if !is_native {
                return Ok(mix.launch(queue, &mut to, &from, delay));
            }
            let event = queue.native((&mut to, &from), |(to, from)| {
                to.iter_mut().zip(from).for_each(|(to, &from)| *to = Mix::of(*to, from));
            });
            Ok(event.map(drop))
        })
    }

    /// Launches on each part of an array while all the parts exist, each on its own queue.
    pub(super) fn launch_on_parts(&mut self) -> Result<()> {
        let ([target, source], delay) = (self.two_arrays(), self.delay());
        let vias: Vec<_> = (0..self.rng.usize(2..5)).map(|_| self.via()).collect();
        self.note(format_args!("mix array {source} into the parts of array {target}"));
        let [to, from] = self.arrays.get_disjoint_mut([target, source])?;
        let mut parts = to.device.split_mut(vias.len())?;
        let launch = |(part, via): (&mut ViewMut<'_, u32>, &Via)| {
            (part.len(), self.stage.mix.launch_async(&via.queue, part, &from.device, delay))
        };
        let launches: Vec<_> = parts.iter_mut().zip(&vias).map(launch).collect();
        drop(parts);
        let (mut start, all) = (0, 0..from.cells.len());
        for ((len, result), via) in launches.into_iter().zip(&vias) {
            let views = [(target, start..start + len), (source, all.clone())];
            let ([to, from], cells) = self.operands(views);
            let risk = self.risk(via, &[&to, &from], Some(&to));
            if let Some(event) = risk.started(result)? {
                self.store(&to, risk, cells);
                self.wait_later(Awaited::Event(event), risk);
            }
            start += len;
        }
        Ok(())
    }

    pub(super) fn migrate(&mut self) -> Result<()> {
        let (mut spot, to_host) = (self.spot(false, false), self.rng.bool());
        if !self.arrays[spot.array].storage.is_object() {
            return Ok(());
        }
        spot.selection = Selection::of(0..spot.window.len());
        self.announce(if to_host { "migrate to the host" } else { "migrate" }, &spot);
        self.command(&[&spot], &spot, self.load(&spot), |run, queue| {
            let mut view = run.view(&spot)?;
            Ok(if to_host { view.migrate_to_host(queue) } else { view.migrate(queue) })
        })
    }
}

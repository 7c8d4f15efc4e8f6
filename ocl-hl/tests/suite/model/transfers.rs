//! The steps that involve host memory, and what each does to the model.

use anyhow::Result;
use ocl_hl::Pinned;

use super::array::Cell;
use super::commands::Spot;
use super::run::{Awaited, Host, Risk, Run, Via, compare};
use super::selection::{Selection, with_region};

fn cells_of(host: &Host) -> Vec<Cell> {
    host.as_ref().iter().copied().map(Some).collect()
}

impl Run<'_> {
    /// A spot and a queue, with host memory that holds something else.
    fn plan(&mut self, verb: &str) -> Result<(Spot, Via, Host)> {
        let spot = self.spot(true, true);
        self.announce(verb, &spot);
        let (via, values) = (self.via(), self.values(spot.selection.host_len));
        let host = match self.rng.u8(..12) {
            0 => Host(Box::new(Pinned::from_slice(&via.queue, &values)?)),
            _ => Host(Box::new(values)),
        };
        Ok((spot, via, host))
    }

    /// What `host` holds once `spot` has been read into it.
    fn after_read(&self, spot: &Spot, host: &Host) -> Vec<Cell> {
        let mut cells = cells_of(host);
        spot.selection.host.iter().zip(self.load(spot)).for_each(|(&at, cell)| cells[at] = cell);
        cells
    }

    fn store_from(&mut self, spot: &Spot, risk: Risk, host: &[Cell]) {
        self.store(spot, risk, spot.selection.host.iter().map(|&at| host[at]));
    }

    pub(super) fn write(&mut self) -> Result<()> {
        let (spot, via, mut host) = self.plan("write")?;
        let risk = self.risk(&via, &[], Some(&spot));
        let mut view = self.view(&spot)?;
        let result = with_region!(spot.selection, |at| view.write(&via.queue, at, host.as_ref()));
        drop(view);
        let cells = cells_of(&host);
        host.as_mut().fill(0xdead);
        risk.started(result)?.inspect(|()| self.store_from(&spot, risk, &cells));
        Ok(())
    }

    pub(super) fn read(&mut self) -> Result<()> {
        let (spot, via, mut host) = self.plan("read")?;
        let (risk, expected) = (self.risk(&via, &[&spot], None), self.after_read(&spot, &host));
        let view = self.view(&spot)?;
        let result = with_region!(spot.selection, |at| view.read(&via.queue, at, host.as_mut()));
        risk.ended(result)?.map_or(Ok(()), |()| compare(host.as_ref(), &expected))
    }

    pub(super) fn read_all(&mut self, array: usize) -> Result<()> {
        let window = 0..self.arrays[array].cells.len();
        let spot = Spot { array, window: window.clone(), selection: Selection::of(window) };
        self.announce("read", &spot);
        let via = self.via();
        let risk = self.risk(&via, &[&spot], None);
        let values = risk.ended(self.arrays[array].device.to_vec(&via.queue))?;
        values.map_or(Ok(()), |values| compare(&values, &self.load(&spot)))
    }

    pub(super) fn write_async(&mut self) -> Result<()> {
        let (spot, via, host) = self.plan("start to write")?;
        let (risk, cells) = (self.risk(&via, &[], Some(&spot)), cells_of(&host));
        let mut view = self.view(&spot)?;
        let result = with_region!(spot.selection, |at| view.write_async(&via.queue, at, host));
        drop(view);
        if let Some(transfer) = risk.started(result)? {
            self.store_from(&spot, risk, &cells);
            self.wait_later(Awaited::Transfer(Box::new(transfer), cells), risk);
        }
        Ok(())
    }

    pub(super) fn read_async(&mut self) -> Result<()> {
        let (spot, via, host) = self.plan("start to read")?;
        let (risk, expected) = (self.risk(&via, &[&spot], None), self.after_read(&spot, &host));
        let view = self.view(&spot)?;
        let result = with_region!(spot.selection, |at| view.read_async(&via.queue, at, host));
        drop(view);
        if let Some(transfer) = risk.started(result)? {
            self.wait_later(Awaited::Transfer(Box::new(transfer), expected), risk);
        }
        Ok(())
    }

    pub(super) fn scope(&mut self) -> Result<()> {
        let count = self.rng.usize(1..6);
        let mut plans = (0..count).map(|_| self.plan("in a scope")).collect::<Result<Vec<_>>>()?;
        let (mut expected, mut verdict) = (Vec::new(), Ok(()));
        ocl_hl::scope(|scope| {
            verdict = plans.iter_mut().try_for_each(|(spot, via, host)| -> Result<()> {
                let (queue, writes) = (&via.queue, self.rng.bool());
                self.announce(if writes { "write" } else { "read" }, spot);
                let (risk, cells) = match writes {
                    true => (self.risk(via, &[], Some(spot)), cells_of(host)),
                    false => (self.risk(via, &[spot], None), self.after_read(spot, host)),
                };
                let mut view = self.view(spot)?;
                let result = with_region!(spot.selection, |at| match writes {
                    true => view.write_scoped(scope, queue, at, (*host).as_ref()),
                    false => view.read_scoped(scope, queue, at, host.as_mut()),
                });
                drop(view);
                // No user event is unset, so whatever is cancelled is refused at once.
                let is_started = risk.ended(result)?.is_some();
                if is_started && writes {
                    self.store_from(spot, risk, &cells);
                }
                expected.push(is_started.then_some(cells));
                Ok(())
            });
            Ok(())
        })?;
        verdict?;
        let started = plans.iter().zip(expected).filter_map(|(plan, cells)| Some((plan, cells?)));
        started.into_iter().try_for_each(|((_, _, host), cells)| compare(host.as_ref(), &cells))
    }
}

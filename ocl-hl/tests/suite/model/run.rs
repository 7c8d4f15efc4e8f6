//! One random program: its queues, its user events and what it still has to wait for.

use std::sync::mpsc;
use std::time::Duration;
use std::{fmt, mem, thread};

use anyhow::{Context as _, Result, bail};
use ocl_hl::{ErrorKind, Event, Queue, Transfer, UserEvent};
use ocl_testkit::Rng;

use super::Stage;
use super::array::{Array, Cell, random_len};
use super::program::Program;
use crate::rig::block_on;
use crate::strain::Trace;

/// The library's answer differs from the model's.
#[derive(Debug)]
pub(super) struct Mismatch(String);

impl fmt::Display for Mismatch {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

impl std::error::Error for Mismatch {}

/// How a command stands to the user events that fail.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Risk {
    /// It must succeed.
    Sound,
    /// It may be cancelled.
    Suspect,
    /// It must be cancelled, at once or when it is waited for.
    Lost,
}

impl Risk {
    pub(super) fn of(is_suspect: bool) -> Self {
        if is_suspect { Self::Suspect } else { Self::Sound }
    }

    /// Judges a call that only enqueues. `None` if it was rightly refused.
    pub(super) fn started<T>(
        self,
        result: Result<T, impl Into<ocl_hl::Error>>,
    ) -> Result<Option<T>> {
        match result.map_err(Into::into) {
            Err(error) if error.kind() == ErrorKind::Cancelled && self != Self::Sound => Ok(None),
            other => Ok(Some(other?)),
        }
    }

    /// Judges a call that waits.
    pub(super) fn ended<T>(self, result: Result<T, impl Into<ocl_hl::Error>>) -> Result<Option<T>> {
        if result.is_ok() && self == Self::Lost {
            bail!(Mismatch("it succeeded, but depends on a user event that failed".into()));
        }
        self.started(result)
    }
}

pub(super) fn compare(actual: &[u32], expected: &[Cell]) -> Result<()> {
    assert_eq!(actual.len(), expected.len());
    if let Some(at) = (0..actual.len()).find(|&at| Some(actual[at]) != expected[at]) {
        bail!(Mismatch(format!("element {at} is {}, not {:?}", actual[at], expected[at])));
    }
    Ok(())
}

/// Host memory of any kind.
pub(super) struct Host(pub(super) Box<dyn std::ops::DerefMut<Target = [u32]> + Send>);

impl AsRef<[u32]> for Host {
    fn as_ref(&self) -> &[u32] {
        &self.0
    }
}

impl AsMut<[u32]> for Host {
    fn as_mut(&mut self) -> &mut [u32] {
        &mut self.0
    }
}

pub(super) enum Awaited {
    Event(Event),
    /// With what the host memory holds afterwards.
    Transfer(Box<Transfer<Host>>, Vec<Cell>),
}

/// A queue with its wait list, for one step.
pub(super) struct Via {
    pub(super) queue: Queue,
    pub(super) index: usize,
    pub(super) risk: Risk,
}

pub(super) struct Run<'a> {
    pub(super) stage: &'a Stage,
    pub(super) rng: Rng,
    pub(super) trace: Trace,
    /// Each with whether its next finish may report a failure.
    pub(super) queues: Vec<(Queue, bool)>,
    pub(super) arrays: Vec<Array>,
    /// Each with the number of the step that started it.
    pending: Vec<(Awaited, Risk, usize)>,
    /// An unset user event, and whether it is going to fail. No step blocks while there is one.
    pub(super) gate: Option<(UserEvent, bool)>,
    step: usize,
}

impl<'a> Run<'a> {
    pub(super) fn play(stage: &'a Stage, program: &Program) -> Result<()> {
        let rng = Rng::with_seed(program.start);
        let (queues, arrays, pending, trace) = (Vec::new(), Vec::new(), Vec::new(), Trace::new());
        let mut run = Self { stage, rng, trace, queues, arrays, pending, gate: None, step: 0 };
        run.all_steps(program).with_context(|| run.trace.to_string())
    }

    fn all_steps(&mut self, program: &Program) -> Result<()> {
        for _ in 0..4 {
            let queue = self.new_queue()?;
            self.queues.push((queue, false));
        }
        for _ in 0..4 {
            let array = self.new_array()?;
            self.arrays.push(array);
        }
        for (step, &seed) in program.steps.iter().enumerate() {
            (self.step, self.rng) = (step, Rng::with_seed(seed));
            self.random_step()?;
        }
        self.rng = Rng::with_seed(program.end);
        self.settle_gate()?;
        while !self.pending.is_empty() {
            self.conclude()?;
        }
        // The other half end with work pending.
        if self.rng.bool() {
            (0..self.arrays.len()).try_for_each(|index| self.read_all(index))?;
        }
        Ok(())
    }

    fn random_step(&mut self) -> Result<()> {
        match self.rng.u8(..if self.may_block() { 42 } else { 25 }) {
            0..3 => self.fill(),
            3..6 => self.copy(),
            6 => self.copy_within(),
            7..11 => self.launch(),
            11 => self.launch_on_parts(),
            12 => self.migrate(),
            13..16 => self.write_async(),
            16..19 => self.read_async(),
            19 => self.abandon_map(),
            20 => self.replace_array(),
            21 => self.steer_queue(),
            22 => self.abandon(),
            23..25 if !self.may_block() => self.settle_gate(),
            23..26 => self.open_gate(),
            26..29 => self.write(),
            29..33 => self.read(),
            33..37 => self.map(),
            37 => self.scope(),
            38 => self.work_on_parts(),
            _ => self.conclude(),
        }
    }

    pub(super) fn may_block(&self) -> bool {
        self.gate.is_none()
    }

    pub(super) fn note(&self, what: fmt::Arguments<'_>) {
        self.trace.add(format!("{}: {what}", self.step));
    }

    pub(super) fn forgets(&mut self) -> bool {
        self.stage.forgets && self.rng.u8(..3) == 0
    }

    pub(super) fn values(&mut self, len: usize) -> Vec<u32> {
        let first = self.rng.u32(..1 << 31);
        (first..).take(len).collect()
    }

    /// Any queue, sometimes behind the unset user event or an earlier command's event.
    pub(super) fn via(&mut self) -> Via {
        let index = self.rng.usize(..self.queues.len());
        let (mut queue, mut risk) = (self.queues[index].0.clone(), Risk::Sound);
        let mut text = format!("on queue {index}");
        if let Some((gate, fails)) = self.gate.as_ref().filter(|_| self.rng.u8(..3) == 0) {
            queue = queue.after([gate.event()]);
            risk = if *fails { Risk::Lost } else { Risk::Sound };
            text += " after the user event";
        }
        if let Some((earlier, its_risk, step)) = self.pending.get(self.rng.usize(..32)) {
            queue = queue.after([match earlier {
                Awaited::Event(event) => event,
                Awaited::Transfer(transfer, _) => transfer.event(),
            }]);
            risk = risk.max(*its_risk);
            text += &format!(" after step {step}");
        }
        self.note(format_args!("{text}"));
        Via { queue, index, risk }
    }

    pub(super) fn wait_later(&mut self, awaited: Awaited, risk: Risk) {
        self.pending.push((awaited, risk, self.step));
    }

    fn new_queue(&mut self) -> Result<Queue> {
        let context = &self.stage.context;
        let builder = Queue::builder(context, self.rng.choice(context.devices()).unwrap());
        let wanted =
            if self.rng.u8(..3) == 0 { builder.clone().out_of_order() } else { builder.clone() };
        let queue = match wanted.build() {
            Err(error) if error.kind() == ErrorKind::Unsupported => builder.build(),
            other => other,
        }?;
        let device = context.devices().iter().position(|device| device == queue.device());
        self.note(format_args!("new {queue:?} of device {device:?}"));
        Ok(queue)
    }

    pub(super) fn new_array(&mut self) -> Result<Array> {
        let storage = *self.rng.choice(&self.stage.storages).unwrap();
        let (len, queue) = (random_len(&mut self.rng), self.rng.usize(..self.queues.len()));
        let data = if self.may_block() && self.rng.bool() { self.values(len) } else { Vec::new() };
        self.note(format_args!("new {storage:?} of {len}, {} given, on queue {queue}", data.len()));
        Ok(Array::new(&self.queues[queue].0, storage, len, &data)?)
    }

    fn replace_array(&mut self) -> Result<()> {
        let (index, forgets) = (self.rng.usize(..self.arrays.len()), self.forgets());
        self.note(format_args!("give up array {index}, forgetting it: {forgets}"));
        let old = self.arrays.remove(index);
        if forgets {
            mem::forget(old.device)
        } else {
            drop(old)
        }
        let new = self.new_array()?;
        self.arrays.insert(index, new);
        Ok(())
    }

    fn steer_queue(&mut self) -> Result<()> {
        let index = self.rng.usize(..self.queues.len());
        let (queue, risk) = (self.queues[index].0.clone(), Risk::of(self.queues[index].1));
        let choice = self.rng.choice(["finish", "barrier", "marker", "replace", "flush", "trim"]);
        self.note(format_args!("{choice:?} on queue {index}"));
        match choice.unwrap() {
            "finish" if self.may_block() => {
                risk.ended(queue.finish())?;
                self.queues[index].1 = false;
            }
            // After a failure, a barrier would cancel every later command.
            "barrier" if risk == Risk::Sound => {
                self.wait_later(Awaited::Event(queue.barrier()?), risk)
            }
            "replace" => self.queues[index] = (self.new_queue()?, false),
            "flush" => queue.flush()?,
            "trim" => drop(self.stage.context.trim_pool()),
            _ => {
                if let Some(marker) = risk.started(queue.marker())? {
                    self.wait_later(Awaited::Event(marker), risk);
                }
            }
        }
        Ok(())
    }

    fn open_gate(&mut self) -> Result<()> {
        if self.stage.is_concurrent {
            let fails = self.rng.u8(..3) == 0;
            self.note(format_args!("new user event, which will fail: {fails}"));
            self.gate = Some((UserEvent::new(&self.stage.context)?, fails));
        }
        Ok(())
    }

    fn settle_gate(&mut self) -> Result<()> {
        let Some((gate, fails)) = self.gate.take() else { return Ok(()) };
        self.note(format_args!("set the user event"));
        if self.rng.bool() {
            // Lets any command run that wrongly does not wait.
            self.queues.iter().try_for_each(|(queue, _)| queue.flush())?;
            thread::sleep(Duration::from_micros(300));
        }
        match (fails, self.rng.bool()) {
            (false, _) => gate.complete()?,
            (true, true) => gate.fail("the program says so")?,
            (true, false) => drop(gate),
        }
        Ok(())
    }

    fn take_pending(&mut self, verb: &str) -> Option<(Awaited, Risk)> {
        let at = self.rng.choice(0..self.pending.len())?;
        let (awaited, risk, step) = self.pending.swap_remove(at);
        self.note(format_args!("{verb} step {step}, which is {risk:?}"));
        Some((awaited, risk))
    }

    /// Drops or forgets a future, unpolled or midway.
    fn abandon(&mut self) -> Result<()> {
        let Some((mut awaited, risk)) = self.take_pending("abandon") else { return Ok(()) };
        if self.stage.is_concurrent && self.rng.bool() {
            let mut task = std::task::Context::from_waker(std::task::Waker::noop());
            let polled = match &mut awaited {
                Awaited::Event(event) => std::pin::Pin::new(event).poll(&mut task),
                Awaited::Transfer(transfer, _) => {
                    std::pin::Pin::new(transfer).poll(&mut task).map_ok(drop).map_err(Into::into)
                }
            };
            if let std::task::Poll::Ready(result) = polled {
                risk.ended(result)?;
            }
        }
        if self.forgets() {
            mem::forget(awaited);
        }
        Ok(())
    }

    fn conclude(&mut self) -> Result<()> {
        let Some((awaited, risk)) = self.take_pending("wait for") else { return Ok(()) };
        match (awaited, self.rng.u8(..4)) {
            (Awaited::Event(event), 0) => drop(risk.ended(block_on(event))?),
            (Awaited::Event(event), 1) => drop(risk.ended(event.wait_timeout(Duration::MAX))?),
            (Awaited::Event(event), 2) if self.stage.is_concurrent => {
                let (sender, receiver) = mpsc::channel();
                event.on_complete(move |result| sender.send(result).unwrap())?;
                risk.ended(receiver.recv()?)?;
            }
            (Awaited::Event(event), _) => drop(risk.ended(event.wait())?),
            (Awaited::Transfer(transfer, expected), way) => {
                let result = if way < 2 { block_on(transfer) } else { transfer.wait() };
                assert!(result.as_ref().err().is_none_or(|failed| failed.memory.is_some()));
                if let Some(host) = risk.ended(result)? {
                    compare(host.as_ref(), &expected)?;
                }
            }
        }
        Ok(())
    }
}

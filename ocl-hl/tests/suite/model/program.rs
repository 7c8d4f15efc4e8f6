//! A random program as seeds, and how one that fails is cut down.

use std::time::{Duration, Instant};

use anyhow::Result;
use ocl_testkit::Rng;

use super::Stage;
use super::run::{Mismatch, Run};

const STEPS: usize = 80;
const TIME_TO_SHRINK: Duration = Duration::from_secs(10);

/// Each step has a seed of its own, so that it stays much the same when others are left out.
#[derive(Clone)]
pub(super) struct Program {
    pub(super) start: u64,
    pub(super) steps: Vec<u64>,
    pub(super) end: u64,
}

impl Program {
    pub(super) fn random(rng: &mut Rng) -> Self {
        let steps = (0..STEPS).map(|_| rng.u64(..)).collect();
        Self { start: rng.u64(..), steps, end: rng.u64(..) }
    }

    pub(super) fn play(&self, stage: &Stage) -> Result<()> {
        Run::play(stage, self)
    }

    /// A mismatch is reported for as few of the steps as still show one.
    pub(super) fn play_or_shrink(mut self, stage: &Stage) -> Result<()> {
        let Err(mut error) = self.play(stage) else { return Ok(()) };
        let (since, mut stride) = (Instant::now(), STEPS / 2);
        while stride > 0 && error.is::<Mismatch>() && since.elapsed() < TIME_TO_SHRINK {
            let len = self.steps.len();
            for at in (0..len).step_by(stride).rev() {
                let mut shorter = self.clone();
                shorter.steps.drain(at..self.steps.len().min(at + stride));
                if let Some(again) = shorter.play(stage).err().filter(|it| it.is::<Mismatch>()) {
                    (self, error) = (shorter, again);
                }
            }
            if self.steps.len() == len {
                stride /= 2;
            }
        }
        Err(error)
    }
}

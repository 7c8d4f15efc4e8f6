//! Waiting for one kernel.

use std::cell::Cell;
use std::time::{Duration, Instant};

use anyhow::Result;

use super::launches::check_first;
use crate::library::{Awaits, Library};
use crate::measure::Trial;

/// An argument of the kernel `spin`, with its result.
#[derive(Clone, Copy)]
pub struct Spin {
    rounds: u32,
    result: u32,
}

impl Spin {
    pub fn of(rounds: u32) -> Self {
        let round = |state: u32, round| {
            (state ^ state >> 7).wrapping_mul(2_654_435_761).wrapping_add(round)
        };
        Self { rounds, result: (0..rounds).fold(1, round) }
    }
}

/// How fast a device spins, which is measured on first need.
pub struct Pace<'a, L> {
    library: &'a L,
    rounds_per_second: Cell<Option<f64>>,
}

impl<'a, L: Library> Pace<'a, L> {
    pub fn of(library: &'a L) -> Self {
        Self { library, rounds_per_second: Cell::new(None) }
    }

    /// What keeps the device busy for about `time`.
    pub fn spin(&self, time: Duration) -> Result<Spin> {
        let pace = self.rounds_per_second.get().map_or_else(|| self.measure(), Ok)?;
        self.rounds_per_second.set(Some(pace));
        Ok(Spin::of((pace * time.as_secs_f64()) as u32))
    }

    fn measure(&self) -> Result<f64> {
        let library = self.library;
        let (kernel, mut result) =
            (library.kernel(&library.program()?, "spin")?, library.zeroed(1)?);
        let mut run = |rounds| -> Result<Duration> {
            let start = Instant::now();
            // SAFETY: the kernel writes one element.
            unsafe { library.launch(&kernel, 1, &mut result, rounds) }?;
            library.finish()?;
            Ok(start.elapsed())
        };
        let mut rounds = 1 << 10;
        loop {
            // Either run may be held up, by a late compilation for one.
            let taken = run(rounds)?.min(run(rounds)?);
            if taken >= Duration::from_millis(15) || rounds == 1 << 31 {
                return Ok(f64::from(rounds) / taken.as_secs_f64());
            }
            rounds *= 2;
        }
    }
}

pub fn case_name(time: Duration, how: &str) -> String {
    match time.as_micros() {
        micros @ ..1000 => format!("wait on a {micros} µs kernel, {how}"),
        micros => format!("wait on a {} ms kernel, {how}", micros as f64 / 1e3),
    }
}

pub fn blocking<L: Library>(library: &L, spin: Spin) -> Result<Trial<'_>> {
    waiting(library, spin, move |kernel, result| {
        // SAFETY: the kernel writes one element.
        unsafe { library.launch(kernel, 1, result, spin.rounds) }?;
        library.finish()
    })
}

pub fn awaited<L: Awaits>(library: &L, spin: Spin) -> Result<Trial<'_>> {
    waiting(library, spin, move |kernel, result| {
        // SAFETY: the kernel writes one element.
        unsafe { library.launch_and_await(kernel, result, spin.rounds) }
    })
}

fn waiting<'a, L: Library>(
    library: &'a L,
    spin: Spin,
    launch_and_wait: impl Fn(&L::Kernel, &mut L::Buffer<u32>) -> Result<()> + 'a,
) -> Result<Trial<'a>> {
    let (kernel, mut result) = (library.kernel(&library.program()?, "spin")?, library.zeroed(1)?);
    Ok(Box::new(move |lap, _| {
        if lap.is_checked {
            library.write(&mut result, 0, &[!spin.result])?;
            library.finish()?;
        }
        lap.time(|| launch_and_wait(&kernel, &mut result))?;
        if lap.is_checked { check_first(library, &result, spin.result) } else { Ok(()) }
    }))
}

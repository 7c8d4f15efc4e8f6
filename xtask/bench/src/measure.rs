//! Taking turns, and the clock.

use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use cpu_time::ProcessTime;

use crate::host::Host;
use crate::library::Name;

/// A turn lasts at least this long. Short turns spread a machine's drift evenly over the libraries.
const TURN: Duration = Duration::from_millis(2);
/// A shorter run is repeated untimed at the start of its turn, so that it does not pay for the
/// change of context, or for the caches that the last library used.
const NEEDS_LEAD_IN: Duration = Duration::from_millis(20);

/// One library's way through a case. Each call does the work once, inside [`Lap::time`].
pub type Trial<'a> = Box<dyn FnMut(&mut Lap, &mut Host) -> Result<()> + 'a>;

/// The stopwatch of one run.
#[derive(Default)]
pub struct Lap {
    /// The trial must spoil its destination before the work, and check it afterwards.
    pub is_checked: bool,
    counts_cpu: bool,
    wall: Duration,
    cpu: Duration,
}

impl Lap {
    /// Adds the time of `work` to the run.
    pub fn time<T>(&mut self, work: impl FnOnce() -> Result<T>) -> Result<T> {
        let cpu = self.counts_cpu.then(ProcessTime::now);
        let start = Instant::now();
        let result = work();
        self.wall += start.elapsed();
        self.cpu += cpu.map_or(Duration::ZERO, |cpu| cpu.elapsed());
        result
    }
}

/// The median run of one library, in seconds.
pub struct Timing {
    pub library: Name,
    pub wall: f64,
    /// Of every thread in the process. It is zero unless it was asked for.
    pub cpu: f64,
}

struct Entrant<'a> {
    library: Name,
    trial: Trial<'a>,
    counts_cpu: bool,
    laps: Vec<Lap>,
}

impl Entrant<'_> {
    fn run(&mut self, host: &mut Host, is_checked: bool) -> Result<Lap> {
        let mut lap = Lap { is_checked, counts_cpu: self.counts_cpu, ..Lap::default() };
        (self.trial)(&mut lap, host).context(self.library)?;
        Ok(lap)
    }

    fn take_turn(&mut self, host: &mut Host) -> Result<()> {
        if self.laps.last().is_some_and(|lap| lap.wall < NEEDS_LEAD_IN) {
            self.run(host, false)?;
        }
        let start = Instant::now();
        loop {
            let lap = self.run(host, false)?;
            self.laps.push(lap);
            if start.elapsed() >= TURN {
                return Ok(());
            }
        }
    }

    fn median(&self, of: fn(&Lap) -> Duration) -> f64 {
        let mut times: Vec<_> = self.laps.iter().map(of).collect();
        times.sort_unstable();
        (times[(times.len() - 1) / 2] + times[times.len() / 2]).as_secs_f64() / 2.0
    }
}

/// Warms each trial up, lets them take turns in shuffled order for about `budget`, and checks the
/// last run of each. Slow ones overrun the budget to get 5 samples, or 3 if they are very slow.
pub fn measure(
    trials: Vec<(Name, Trial<'_>)>,
    host: &mut Host,
    budget: Duration,
    counts_cpu: bool,
) -> Result<Vec<Timing>> {
    let entrant = |(library, trial)| Entrant { library, trial, counts_cpu, laps: Vec::new() };
    let mut entrants: Vec<_> = trials.into_iter().map(entrant).collect();
    for entrant in &mut entrants {
        entrant.run(host, false)?;
    }
    let start = Instant::now();
    for round in 1.. {
        fastrand::shuffle(&mut entrants);
        entrants.iter_mut().try_for_each(|entrant| entrant.take_turn(host))?;
        if round >= 4 && start.elapsed() >= budget || round >= 2 && start.elapsed() >= 2 * budget {
            break;
        }
    }
    let finish = |mut entrant: Entrant<'_>| {
        let lap = entrant.run(host, true)?;
        entrant.laps.push(lap);
        let (wall, cpu) = (entrant.median(|lap| lap.wall), entrant.median(|lap| lap.cpu));
        Ok(Timing { library: entrant.library, wall, cpu })
    };
    entrants.into_iter().map(finish).collect()
}

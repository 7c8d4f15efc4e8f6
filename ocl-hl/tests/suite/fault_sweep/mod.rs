//! Each driver call of a scenario fails in turn, in each way that a driver can fail.

mod bench;
mod fallbacks;
mod fault;
mod scenario;
mod watched;

use std::collections::BTreeSet;

use anyhow::Result;
use ocl_fault_driver::{Faults, Setup};
use ocl_hl::TransferPath;
use ocl_testkit::{LEAKS_ON_PURPOSE, exclude_unsupported, stress};

use self::bench::{Bench, Ground, Setting};
use self::fault::Fault;
use self::scenario::{SCENES, Scene};
use crate::strain::{Trace, eventually, paths};

/// A wait may poll without end. Each later poll is the same line of code again.
const MOST_POLLS: usize = 12;

#[test]
fn one_call_fails() -> Result<()> {
    sweep(Fault::Once)
}

#[test]
fn one_call_runs_out_of_memory() -> Result<()> {
    sweep(Fault::OutOfMemory)
}

#[test]
fn one_command_fails_after_it_was_accepted() -> Result<()> {
    sweep(Fault::Late)
}

#[test]
fn all_new_work_is_refused_from_one_call_on() -> Result<()> {
    sweep(Fault::Refusing)
}

#[test]
fn the_driver_will_not_say_whether_a_command_has_ended() -> Result<()> {
    sweep(Fault::Evasive)
}

#[test]
fn every_call_fails_from_one_call_on() -> Result<()> {
    sweep(Fault::Lost)
}

fn sweep(fault: Fault) -> Result<()> {
    let variables = if fault.may_leak() { &[LEAKS_ON_PURPOSE][..] } else { &[] };
    ocl_fault_driver::run(Setup { variables, ..Setup::default() }, |faults| {
        let sweep = Sweep { faults, fault, ground: Ground::new(faults)?, trace: Trace::new() };
        let (paths, mut trials) = (paths(&sweep.ground.device), 0);
        for (number, scene) in SCENES.iter().enumerate() {
            if let Some(need) = scene.need.filter(|&need| !sweep.ground.device.supports(need)) {
                exclude_unsupported(format_args!("{need:?}"));
                continue;
            }
            let paths = if scene.transfers { &paths[..] } else { &[TransferPath::Plain] };
            for setting in settings(fault, paths, number) {
                trials += sweep.scene(scene, setting)?;
            }
        }
        println!("{}: {trials} trials of {fault:?}", sweep.ground.device);
        assert!(trials > SCENES.len());
        Ok(())
    })
}

/// The long form plays them all. The quick one fails each call once on every path, and gives each
/// other fault one setting, which changes from scene to scene.
fn settings(fault: Fault, paths: &[TransferPath], scene: usize) -> Vec<Setting> {
    let on_each_path = |is_unusual| paths.iter().map(move |&path| Setting::new(path, is_unusual));
    let all: Vec<_> = on_each_path(false).chain(on_each_path(true)).collect();
    match fault {
        _ if stress() => all,
        Fault::Once => on_each_path(false).collect(),
        _ => vec![all[(scene + fault as usize) % all.len()]],
    }
}

struct Sweep {
    faults: &'static Faults,
    fault: Fault,
    ground: Ground,
    trace: Trace,
}

impl Sweep {
    /// Calls are numbered for each function, since polls and threads shift the others' places.
    fn scene(&self, scene: &Scene, setting: Setting) -> Result<usize> {
        self.trace.restart(format!("`{}` with {setting:?}, and no fault", scene.name));
        let before = self.ground.holdings();
        let mut bench = Bench::new(&self.ground, setting)?;
        let (result, calls) = self.faults.log(|| (scene.play)(&mut bench));
        result?;
        drop(bench);
        self.check_released(&before);

        let mut trials = 0;
        for function in BTreeSet::from_iter(calls).into_iter().filter(|f| self.fault.suits(f)) {
            // Any release is handled by the same line.
            let is_repetitive = function == "clGetEventInfo" || function.starts_with("clRelease");
            for nth in 1..=if is_repetitive { MOST_POLLS } else { usize::MAX } {
                let name = scene.name;
                self.trace.restart(format!("`{name}` with {setting:?}, at {function} {nth}"));
                if !self.trial(scene, setting, function, nth)? {
                    break;
                }
                trials += 1;
            }
        }
        Ok(trials)
    }

    /// Tells whether the scene got as far as that call.
    fn trial(
        &self,
        scene: &Scene,
        setting: Setting,
        function: &'static str,
        nth: usize,
    ) -> Result<bool> {
        let before = self.ground.holdings();
        let mut bench = Bench::new(&self.ground, setting)?;
        let injected = self.fault.inject(self.faults, function, nth);
        // A scene panics if it is given wrong data.
        let result = (scene.play)(&mut bench);
        let has_struck = injected.stop();
        self.trace.add(format!("gave {result:?}"));
        if let Err(error) = result {
            assert!(has_struck, "an error with no fault");
            assert!(!self.fault.is_survivable(function), "emptying the pool should have helped");
            assert!(error.code().is_some(), "the driver's code is lost");
        }
        bench.check_aftermath(self.fault);
        drop(bench);
        self.check_released(&before);
        drop(injected);
        Ok(has_struck)
    }

    fn check_released(&self, before: &bench::Holdings) {
        assert!(
            self.fault.may_leak() || eventually(watched::all_are_freed),
            "host memory is leaked"
        );
        watched::assert_none_freed_early();
        if !self.fault.may_leak() && !eventually(|| self.ground.holdings() == *before) {
            assert_eq!(self.ground.holdings(), *before, "a reference is leaked");
        }
        assert_eq!(self.faults.take_violations(), [""; 0]);
    }
}

//! Random programs give the results of a plain model on the host.

mod array;
mod commands;
mod maps;
mod parts;
mod program;
mod run;
mod selection;
mod transfers;

use std::{ptr, slice, thread};

use anyhow::Result;
use ocl_core::sys::*;
use ocl_fault_driver::{Faults, Setup};
use ocl_hl::{Context, Device, TransferPath};
use ocl_testkit::{
    Driver, LEAKS_ON_PURPOSE, Rng, TWO_DEVICES, driver_bug, in_own_process, require, seeded, stress,
};

use self::array::Storage;
use self::program::Program;
use self::run::Mismatch;
use crate::rig::driver_of;
use crate::strain::{ErrorLog, Mix, is_concurrent, paths};

/// A context, and what programs may do in it.
struct Stage {
    context: Context,
    mix: Mix,
    storages: Vec<Storage>,
    is_concurrent: bool,
    longest_delay: u32,
    forgets: bool,
}

impl Stage {
    fn new(devices: &[Device], path: TransferPath, pool: usize, polls: bool) -> Result<Self> {
        let context = Context::builder(devices)
            .transfer_path(path)
            .transfer_chunk(if polls { 1024 } else { 3000 })
            .pool_limit(pool)
            .polling_waits(polls)
            .build()?;
        let (device, driver) = (&devices[0], driver_of(&devices[0])?);
        Ok(Self {
            mix: Mix::new(&context)?,
            storages: Storage::offered_by(&context),
            is_concurrent: is_concurrent(device),
            longest_delay: if driver == Driver::Oclgrind { 100 } else { 100_000 },
            forgets: false,
            context,
        })
    }

    /// One program, or three that share the context's pool, pinned memory and kernel.
    fn play(&self, rng: &mut Rng) -> Result<()> {
        let count = if self.is_concurrent && rng.u8(..4) == 0 { 3 } else { 1 };
        let errors = ErrorLog::get();
        thread::scope(|scope| {
            let start = |program: Program| scope.spawn(move || program.play_or_shrink(self));
            let programs: Vec<_> = (0..count).map(|_| Program::random(rng)).map(start).collect();
            programs.into_iter().try_for_each(|program| program.join().unwrap())
        })?;
        errors.assert_empty();
        Ok(())
    }
}

/// Plays on a pool that often overflows and on one that never does, with both kinds of wait.
fn check(devices: &[Device], paths: &[TransferPath], forgets: bool) -> Result<()> {
    let quick = [(16 << 10, true), (1 << 20, false)];
    let long = [(0, true), (16 << 10, true), (1 << 20, true), (16 << 10, false), (1 << 20, false)];
    let (mut stages, settings) = (Vec::new(), if stress() { &long[..] } else { &quick });
    for (index, &path) in paths.iter().enumerate() {
        let share = if stress() || paths.len() == 1 { settings } else { &quick[index % 2..][..1] };
        for &(pool, polls) in share {
            stages.push(Stage { forgets, ..Stage::new(devices, path, pool, polls)? });
        }
    }
    let seeds = match (stress(), stages[0].is_concurrent) {
        (true, true) if !forgets => 1000,
        (true, _) => 200,
        (false, true) => 24,
        (false, false) => 8,
    };
    seeded(seeds, |rng| stages[rng.usize(..stages.len())].play(rng))?;
    println!("{}: {seeds} seeds on {paths:?} match the model", devices[0]);
    Ok(())
}

fn check_path(path: TransferPath) -> Result<()> {
    in_own_process(&[], || {
        let device = Device::auto()?;
        driver_bug!(!paths(&device).contains(&path), "staging takes threads and user events");
        check(&[device], &[path], false)
    })
}

#[test]
fn plain_transfers() -> Result<()> {
    check_path(TransferPath::Plain)
}

#[test]
fn staged_transfers() -> Result<()> {
    check_path(TransferPath::Staged)
}

#[test]
fn mapped_transfers() -> Result<()> {
    check_path(TransferPath::Mapped)
}

#[test]
fn forgotten_guards_futures_and_buffers() -> Result<()> {
    in_own_process(&[LEAKS_ON_PURPOSE], || {
        let device = Device::auto()?;
        check(slice::from_ref(&device), &paths(&device), true)
    })
}

/// A driver may treat every command differently once there has been a user event.
#[test]
fn without_user_events() -> Result<()> {
    in_own_process(&[], || {
        let stage = Stage::new(&[Device::auto()?], TransferPath::Plain, 16 << 10, true)?;
        let stage = Stage { is_concurrent: false, ..stage };
        seeded(if stress() { 200 } else { 12 }, |rng| stage.play(rng))
    })
}

#[test]
fn with_the_ways_round_nvidias_faults() -> Result<()> {
    ocl_fault_driver::run(Setup::default(), |faults| {
        crate::strain::pose_as_nvidia(faults);
        let device = Device::auto()?;
        driver_bug!(!is_concurrent(&device), "Oclgrind is not thread-safe");
        check(&[device], &[TransferPath::Plain, TransferPath::Staged], false)
    })
}

#[test]
fn two_devices() -> Result<()> {
    in_own_process(&[TWO_DEVICES], || {
        let devices = Device::auto()?.platform().devices()?;
        require!(devices.len() >= 2, "two devices on one platform");
        check(&devices[..2], &paths(&devices[0]), false)
    })
}

#[test]
fn it_fails_without_the_ordering_between_queues() -> Result<()> {
    ocl_fault_driver::run(Setup::default(), |faults| {
        let device = Device::auto()?;
        driver_bug!(!is_concurrent(&device), "Oclgrind's flush finishes the other queue");
        // Out of order, SVM could be freed under a kernel.
        let storages = vec![Storage::Buffer];
        let stage = Stage { storages, ..Stage::new(&[device], TransferPath::Staged, 0, false)? };
        let play = |seed| Program::random(&mut Rng::with_seed(seed)).play(&stage);

        let rule = drop_waits_for_other_queues(faults);
        let failed = (0..200).find_map(|seed| Some((seed, play(seed).err()?)));
        rule.remove();
        let (seed, error) = failed.expect("no program noticed");
        assert!(error.is::<Mismatch>(), "{error:?}");
        play(seed)
    })
}

fn drop_waits_for_other_queues(faults: &'static Faults) -> ocl_fault_driver::Rule {
    let queue_of = |event: cl_event| {
        let (mut queue, ask) = (0usize, faults.real().clGetEventInfo().unwrap());
        let (size, value) = (size_of_val(&queue), (&raw mut queue).cast());
        // SAFETY: the event is in a running call's wait list, and `value` has room for a handle.
        unsafe { ask(event, CL_EVENT_COMMAND_QUEUE, size, value, ptr::null_mut()) };
        queue
    };
    faults.intercept("clEnqueue*", move |call| {
        let Some(count @ 1..) = call.try_get::<u32>("num_events_in_wait_list") else {
            return call.forward();
        };
        // SAFETY: the caller's list has `count` events, and any part of it is a valid list.
        unsafe {
            let list = call.get::<*const cl_event>("event_wait_list");
            let mut kept = slice::from_raw_parts(list, count as usize).to_vec();
            kept.retain(|&event| [0, call.get("command_queue")].contains(&queue_of(event)));
            let list = if kept.is_empty() { ptr::null() } else { kept.as_ptr() };
            let call = call.with("num_events_in_wait_list", kept.len() as u32);
            call.with("event_wait_list", list).forward()
        }
    })
}

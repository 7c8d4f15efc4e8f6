//! Calls that move no data: queries, dynamic launches, threads, changes of queue and waits.

use std::hint::black_box;
use std::sync::Mutex;
use std::thread;
use std::time::Duration;

use anyhow::{Result, anyhow, ensure};
use ocl_core::{self as cl, Order, Query, info};
use ocl_hl::{DynArgs, Queue};

use super::{Wide, compare};
use crate::library::core::{Held, event_of};
use crate::library::{Awaits, Core, Hl, Library, Mix};
use crate::measure::Trial;
use crate::runner::Case;
use crate::trials::launches::{self, BATCH, check_first};
use crate::trials::waits::{self, Pace};

const QUERIES: u32 = 100;
const THREADS: u32 = 8;
const CHANGES: u32 = 32;

pub(super) fn run(wide: &mut Wide<'_>) -> Result<()> {
    let device = wide.hl.queue.device();
    let (name, units) =
        (device.info(info::device::NAME)?, device.info(info::device::MAX_COMPUTE_UNITS)?);
    compare!(wide, Case::new("query a device's number").per(QUERIES), |library, _| {
        query(units, || library.ask(info::device::MAX_COMPUTE_UNITS))
    });
    compare!(wide, Case::new("query a device's name").per(QUERIES), |library, _| {
        query(name.clone(), || library.ask(info::device::NAME))
    });
    compare!(wide, Case::new("launch, typed").per(BATCH), |library, _| launches::eight_arguments(
        library
    ));
    compare!(wide, Case::new("launch, dynamic").per(BATCH), |library, _| library.dynamic());
    for (is_shared, what) in [(false, "a kernel each"), (true, "one kernel")] {
        let case = Case::new(format!("launch from {THREADS} threads, {what}")).per(THREADS * BATCH);
        compare!(wide, case, |library, _| threads(library, is_shared));
    }
    for (queues, what) in [(Queues::Own, "a queue each"), (Queues::Shared, "one queue")] {
        let case =
            |how| Case::new(format!("{how} from {THREADS} threads, {what}")).per(THREADS * BATCH);
        compare!(wide, case("finish"), |library, _| finishing_threads(library, queues));
        compare!(wide, case(".await"), |library, _| awaiting_threads(library, queues));
    }
    compare!(wide, Case::new("launch with a change of queue").per(CHANGES), |library, _| {
        queue_changes(library)
    });
    let pace = Pace::of(wide.core);
    for time in [20, 1000, 2700, 10_000].map(Duration::from_micros) {
        let case = |how| Case::new(waits::case_name(time, how));
        compare!(wide, case("blocking"), |library, _| waits::blocking(library, pace.spin(time)?));
        compare!(wide, case("async"), |library, _| waits::awaited(library, pace.spin(time)?));
    }
    Ok(())
}

/// Whether each thread has a queue of its own.
#[derive(Clone, Copy, PartialEq)]
enum Queues {
    Own,
    Shared,
}

/// What these cases need beyond [`Library`].
trait Commands: Library<Kernel: Sync, Buffer<u32>: Send> + Sync {
    /// Whether threads that share a kernel must bring their own lock.
    const NEEDS_LOCK: bool;

    fn ask<T>(&self, query: Query<cl::Device, T>) -> Result<T>;

    /// Launches whose arguments are not known until run time.
    fn dynamic(&self) -> Result<Trial<'_>>;

    /// Another queue of the same context.
    fn sibling(&self) -> Result<Self>;

    /// Adds 1 to the first element with `add`, on each of the queues in turn.
    ///
    /// # Safety
    /// As for [`Library::launch`].
    unsafe fn add_in_turn(
        queues: &[&Self],
        add: &Self::Kernel,
        data: &mut Self::Buffer<u32>,
    ) -> Result<()>;
}

fn query<'a, T: PartialEq + 'a>(wanted: T, ask: impl Fn() -> Result<T> + 'a) -> Result<Trial<'a>> {
    Ok(Box::new(move |lap, _| {
        lap.time(|| (0..QUERIES).try_for_each(|_| ask().map(|answer| drop(black_box(answer)))))?;
        ensure!(!lap.is_checked || ask()? == wanted, "the answer is wrong");
        Ok(())
    }))
}

fn threads<L: Commands>(library: &L, is_shared: bool) -> Result<Trial<'_>> {
    let lock = (is_shared && L::NEEDS_LOCK).then(|| Mutex::new(()));
    on_threads(
        library,
        Queues::Own,
        if is_shared { 1 } else { THREADS },
        move |own, add, data, value| {
            let _guard = lock.as_ref().map(Mutex::lock);
            // SAFETY: there is one element. The kernel is this thread's own, or locked here or by the
            // library.
            unsafe { own.launch(add, 1, data, value) }
        },
    )
}

/// Each thread has its own buffer, and one of the `kernels`. Starting them is timed too.
fn on_threads<'a, L: Commands>(
    library: &'a L,
    queues: Queues,
    kernels: u32,
    launch: impl Fn(&L, &L::Kernel, &mut L::Buffer<u32>, u32) -> Result<()> + Sync + 'a,
) -> Result<Trial<'a>> {
    let program = library.program()?;
    let kernels = (0..kernels).map(|_| library.kernel(&program, "add"));
    let kernels = kernels.collect::<Result<Vec<_>>>()?;
    let lane = |_| {
        let own = (queues == Queues::Own).then(|| library.sibling()).transpose()?;
        Ok((own.as_ref().unwrap_or(library).zeroed::<u32>(1)?, own))
    };
    let (mut lanes, mut runs) = ((0..THREADS).map(lane).collect::<Result<Vec<_>>>()?, 0u32);
    Ok(Box::new(move |lap, _| {
        let work = |own: &L, add: &L::Kernel, data: &mut L::Buffer<u32>| {
            (0..BATCH).try_for_each(|value| launch(own, add, data, value))?;
            own.finish()
        };
        lap.time(|| {
            thread::scope(|scope| {
                let started: Vec<_> = (lanes.iter_mut().zip(kernels.iter().cycle()))
                    .map(|((data, own), add)| (own.as_ref().unwrap_or(library), add, data))
                    .map(|(own, add, data)| scope.spawn(move || work(own, add, data)))
                    .collect();
                started.into_iter().try_for_each(|thread| {
                    thread.join().map_err(|_| anyhow!("a thread panicked"))?
                })
            })
        })?;
        runs += 1;
        let total = runs.wrapping_mul((0..BATCH).sum());
        lanes
            .iter()
            .filter(|_| lap.is_checked)
            .try_for_each(|(data, _)| check_first(library, data, total))
    }))
}

/// Each thread finishes the queue after each launch.
fn finishing_threads<L: Commands>(library: &L, queues: Queues) -> Result<Trial<'_>> {
    on_threads(library, queues, THREADS, |own, add, data, value| {
        // SAFETY: there is one element, and the kernel is this thread's own.
        unsafe { own.launch(add, 1, data, value) }.and_then(|()| own.finish())
    })
}

/// Each thread awaits each launch.
fn awaiting_threads<L: Commands + Awaits>(library: &L, queues: Queues) -> Result<Trial<'_>> {
    // SAFETY: there is one element, and the kernel is this thread's own.
    on_threads(library, queues, THREADS, |own, add, data, value| unsafe {
        own.launch_and_await(add, data, value)
    })
}

/// Two queues take turns on one buffer.
fn queue_changes<L: Commands>(library: &L) -> Result<Trial<'_>> {
    let (other, add) = (library.sibling()?, library.kernel(&library.program()?, "add")?);
    let (mut data, mut total) = (library.zeroed(1)?, 0);
    library.finish()?;
    Ok(Box::new(move |lap, _| {
        let queues = [&other, library].repeat(CHANGES as usize / 2);
        lap.time(|| {
            // SAFETY: there is one element, and only this thread has the kernel.
            unsafe { L::add_in_turn(&queues, &add, &mut data) }.and_then(|()| library.finish())
        })?;
        total += CHANGES;
        if lap.is_checked { check_first(library, &data, total) } else { Ok(()) }
    }))
}

impl Commands for Hl {
    const NEEDS_LOCK: bool = false;

    fn ask<T>(&self, query: Query<cl::Device, T>) -> Result<T> {
        Ok(self.queue.device().info(query)?)
    }

    fn dynamic(&self) -> Result<Trial<'_>> {
        let kernel = self.program()?.dyn_kernel("mix8")?;
        launches::mixes(self, move |Mix { total, inputs, values }| {
            let args = inputs.into_iter().fold(DynArgs::new().then(total), DynArgs::then);
            let args = values.into_iter().fold(args, DynArgs::then);
            // SAFETY: the kernel touches the first element of each buffer, and each has one.
            Ok(unsafe { kernel.launch(&self.queue, 1, &args) }?)
        })
    }

    fn sibling(&self) -> Result<Self> {
        Ok(Self { queue: Queue::new(self.queue.context(), self.queue.device())? })
    }

    unsafe fn add_in_turn(
        queues: &[&Self],
        add: &Self::Kernel,
        data: &mut Self::Buffer<u32>,
    ) -> Result<()> {
        // SAFETY: passed on to the caller.
        queues.iter().try_for_each(|queue| unsafe { queue.launch(add, 1, data, 1) })
    }
}

impl Commands for Core {
    const NEEDS_LOCK: bool = true;

    fn ask<T>(&self, query: Query<cl::Device, T>) -> Result<T> {
        // SAFETY: the device outlives `self`.
        Ok(unsafe { cl::get_info(self.device, query) }?)
    }

    fn dynamic(&self) -> Result<Trial<'_>> {
        launches::eight_arguments(self)
    }

    fn sibling(&self) -> Result<Self> {
        // SAFETY: the context is held, and the new reference is the sibling's.
        unsafe {
            cl::retain(self.context.0)?;
            Self::in_context(Held(self.context.0), self.device)
        }
    }

    unsafe fn add_in_turn(
        queues: &[&Self],
        add: &Self::Kernel,
        data: &mut Self::Buffer<u32>,
    ) -> Result<()> {
        let mut last: Option<Held<cl::Event>> = None;
        for core in queues {
            let wait = last.as_ref().map(|event| event.0);
            // SAFETY: the event and the queue are held, and the rest is passed on to the caller.
            unsafe {
                let launch = |order: Order<'_>| {
                    core.launch_in_order(
                        add,
                        1,
                        (data, 1),
                        Order { wait: wait.as_slice(), event: order.event },
                    )
                };
                last = Some(event_of(launch)?);
                cl::flush(core.queue.0)?;
            }
        }
        Ok(())
    }
}

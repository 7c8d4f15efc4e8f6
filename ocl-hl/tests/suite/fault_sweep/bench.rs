//! What each trial starts from, and what must hold after it.

use std::collections::BTreeMap;

use ocl_core::sys::cl_context;
use ocl_fault_driver::{Faults, Kind, Reply};
use ocl_hl::{Buffer, Context, Device, ErrorKind, Program, Queue, Result, TransferPath};

use super::fault::Fault;
use super::watched::{self, JUNK};
use crate::strain::{Mix, is_concurrent};

/// Three pieces of a large transfer.
pub(super) const LEN: usize = 600;
const CHUNK: usize = 1024;

/// The live objects of each kind, and the references to the context and the program.
pub(super) type Holdings = (BTreeMap<Kind, usize>, [usize; 2]);

/// A context and a program take long to make, so all trials share the driver's.
pub(super) struct Ground {
    pub(super) device: Device,
    faults: &'static Faults,
    program: Program,
    is_concurrent: bool,
}

impl Ground {
    pub(super) fn new(faults: &'static Faults) -> Result<Self> {
        let device = Device::auto()?;
        let program = Program::build(&Context::new(&device)?, Mix::SOURCE)?;
        let (context, is_concurrent) =
            (program.context().as_raw().as_raw(), is_concurrent(&device));
        watched::watch(faults, context, is_concurrent);
        let context = context as usize;
        faults.intercept("clCreateContext", move |_| {
            // SAFETY: the program keeps its context for as long as trials run.
            unsafe { faults.real().clRetainContext().unwrap()(context as cl_context) };
            Reply::created(context as cl_context)
        });
        Ok(Self { device, faults, program, is_concurrent })
    }

    pub(super) fn holdings(&self) -> Holdings {
        let (context, program) = (self.program.context().as_raw(), self.program.as_raw());
        let contexts = self.faults.references(Kind::Context, context.as_raw());
        (self.faults.live(), [contexts, self.faults.references(Kind::Program, program.as_raw())])
    }
}

#[derive(Clone, Copy, Debug)]
pub(super) struct Setting {
    path: TransferPath,
    polls: bool,
    is_out_of_order: bool,
}

impl Setting {
    /// The usual one is that of the devices which take `path`.
    pub(super) fn new(path: TransferPath, is_unusual: bool) -> Self {
        Self {
            path,
            polls: (path == TransferPath::Staged) != is_unusual,
            is_out_of_order: is_unusual,
        }
    }
}

/// A new context, with two buffers of zeros over memory that holds junk.
pub(super) struct Bench<'a> {
    ground: &'a Ground,
    pub(super) queue: Queue,
    pub(super) other: Queue,
    pub(super) first: Buffer<u32>,
    pub(super) second: Buffer<u32>,
}

impl<'a> Bench<'a> {
    pub(super) fn new(ground: &'a Ground, setting: Setting) -> Result<Self> {
        let device = &ground.device;
        let context = Context::builder(std::slice::from_ref(device))
            .transfer_path(setting.path)
            .transfer_chunk(CHUNK)
            .polling_waits(setting.polls)
            .build()?;
        let other = Queue::new(&context, device)?;
        let queue = match setting
            .is_out_of_order
            .then(|| Queue::builder(&context, device).out_of_order().build())
        {
            Some(Err(error)) if error.kind() != ErrorKind::Unsupported => return Err(error),
            Some(Ok(queue)) => queue,
            _ => Queue::new(&context, device)?,
        };
        // The last stays in the pool, as no scene asks for its size.
        let junk = [LEN, LEN, 4 * LEN].map(|len| {
            let mut buffer = Buffer::zeroed(&other, len)?;
            buffer.fill(&other, .., JUNK).map(|()| buffer)
        });
        drop(junk.into_iter().collect::<Result<Vec<_>>>()?);
        other.finish()?;
        let (first, second) = (Buffer::zeroed(&queue, LEN)?, Buffer::zeroed(&queue, LEN)?);
        Ok(Self { ground, queue, other, first, second })
    }

    pub(super) fn is_concurrent(&self) -> bool {
        self.ground.is_concurrent
    }

    pub(super) fn mix(&self) -> Result<Mix> {
        // SAFETY: the program is live and built, and the driver's context is the same.
        Mix::from(&unsafe {
            Program::retain_raw(self.queue.context(), self.ground.program.as_raw())
        }?)
    }

    /// Once the driver has recovered, old data is refused or is the scene's, and new work succeeds.
    pub(super) fn check_aftermath(&mut self, fault: Fault) {
        for buffer in [&self.first, &self.second] {
            let values = buffer.to_vec(&self.other).unwrap_or_default();
            // Nothing tells which of the commands with no event it was that failed.
            assert!(fault == Fault::Late || !values.contains(&JUNK), "stale data can be read");
        }
        for queue in [&self.queue, &self.other] {
            queue.finish().or_else(|_| queue.finish()).expect("a failure is reported only once");
        }
        let values = Vec::from_iter(0..LEN as u32);
        for (buffer, queue) in [(&mut self.first, &self.queue), (&mut self.second, &self.other)] {
            buffer.write(queue, .., &values).unwrap();
            assert_eq!(buffer.to_vec(&self.other).unwrap(), values);
        }
        let fresh = Buffer::<u32>::zeroed(&self.queue, LEN).unwrap();
        assert_eq!(fresh.to_vec(&self.queue).unwrap(), [0; LEN]);
    }
}

//! Counts calls, and the references that the program holds.

use crate::function::Pattern;
use crate::{Call, Faults, Reply, lock};
use ocl_sys::*;
use std::collections::BTreeMap;

/// A kind of object that a program must release or free.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Kind {
    /// A sub-device. Root devices have no reference count.
    SubDevice,
    /// A context.
    Context,
    /// A command queue.
    Queue,
    /// A buffer, sub-buffer, image or pipe.
    Memory,
    /// A sampler.
    Sampler,
    /// A program.
    Program,
    /// A kernel.
    Kernel,
    /// An event.
    Event,
    /// A `cl_khr_command_buffer` command buffer.
    CommandBuffer,
    /// A `clSVMAlloc` allocation.
    Svm,
    /// A `cl_intel_unified_shared_memory` allocation.
    Usm,
}

impl Kind {
    fn of_type(name: &str) -> Option<Self> {
        Some(match name {
            "cl_device_id" => Self::SubDevice,
            "cl_context" => Self::Context,
            "cl_command_queue" => Self::Queue,
            "cl_mem" => Self::Memory,
            "cl_sampler" => Self::Sampler,
            "cl_program" => Self::Program,
            "cl_kernel" => Self::Kernel,
            "cl_event" => Self::Event,
            "cl_command_buffer_khr" => Self::CommandBuffer,
            _ => return None,
        })
    }

    /// What the call returns, if it is a new object.
    fn made_by(call: &Call) -> Option<Self> {
        match call.name() {
            "clSVMAlloc" => Some(Self::Svm),
            name if name.ends_with("MemAllocINTEL") => Some(Self::Usm),
            _ => Self::of_type(call.function.output),
        }
    }
}

/// What has happened to the objects of one kind.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Counts {
    /// Objects made.
    pub created: usize,
    /// Successful retains.
    pub retained: usize,
    /// Releases and frees.
    pub released: usize,
    /// Objects to which the program still holds a reference.
    pub live: usize,
}

#[derive(Default)]
struct Held {
    references: usize,
    bytes: usize,
}

#[derive(Default)]
pub(crate) struct Ledger {
    calls: BTreeMap<&'static str, usize>,
    log: Option<Vec<&'static str>>,
    counts: BTreeMap<Kind, Counts>,
    held: BTreeMap<(Kind, usize), Held>,
}

impl Ledger {
    fn hold(&mut self, kind: Kind, address: usize) -> (&mut Counts, &mut Held) {
        let counts = self.counts.entry(kind).or_default();
        let held = self.held.entry((kind, address)).or_default();
        counts.live += usize::from(held.references == 0);
        held.references += 1;
        (counts, held)
    }

    fn create(&mut self, kind: Kind, address: usize, bytes: usize) {
        let (counts, held) = self.hold(kind, address);
        counts.created += 1;
        held.bytes = bytes;
    }

    fn release(&mut self, kind: Kind, address: usize) -> bool {
        let Some(held) = self.held.get_mut(&(kind, address)) else { return false };
        let counts = self.counts.entry(kind).or_default();
        counts.released += 1;
        held.references -= 1;
        if held.references == 0 {
            counts.live -= 1;
            self.held.remove(&(kind, address));
        }
        true
    }

    /// The object that a `clRetain*` or `clRelease*` call is about, if it is counted.
    fn subject(&self, call: &Call, verb: &str) -> Option<(Kind, usize)> {
        let parameter = call.name().strip_prefix(verb).and(call.function.parameters.first())?;
        let subject = (Kind::of_type(parameter.type_name)?, call.get(parameter.name));
        let is_root_device = subject.0 == Kind::SubDevice && !self.held.contains_key(&subject);
        (!is_root_device).then_some(subject)
    }

    /// The reference that a call gives up at once.
    fn given_up(&self, call: &Call) -> Option<(Kind, usize)> {
        let subject = match call.name() {
            "clSVMFree" => (Kind::Svm, call.get("svm_pointer")),
            "clMemFreeINTEL" | "clMemBlockingFreeINTEL" => (Kind::Usm, call.get("ptr")),
            _ => self.subject(call, "clRelease")?,
        };
        (subject.1 != 0).then_some(subject)
    }
}

/// The size of the buffer, SVM or USM allocation that a call asks for.
pub(crate) fn bytes_asked(call: &Call) -> usize {
    Kind::made_by(call).and_then(|_| call.try_get("size")).unwrap_or(0)
}

/// Whether a call is a release or a free, after which the program has no second try.
pub(crate) fn is_release(call: &Call) -> bool {
    call.name().starts_with("clRelease") || call.name().ends_with("FreeINTEL")
}

impl Faults {
    /// Forwards a call, and records what it did.
    pub(crate) fn account_for(&self, call: &Call) -> Reply {
        let mut ledger = lock(&self.ledger);
        *ledger.calls.entry(call.name()).or_default() += 1;
        ledger.log.iter_mut().for_each(|log| log.push(call.name()));
        // Before the driver frees it: from then on another thread may be given the same address.
        if let Some((kind, address)) = ledger.given_up(call)
            && !ledger.release(kind, address)
        {
            self.violation(format!("{call:?}: the program holds no reference to this {kind:?}"));
            return Reply::status(CL_INVALID_VALUE);
        }
        drop(ledger);

        let list = match call.name() {
            "clCreateSubDevices" => Some((Kind::SubDevice, "out_devices", "num_devices_ret")),
            "clCreateKernelsInProgram" => Some((Kind::Kernel, "kernels", "num_kernels_ret")),
            _ => None,
        };
        match list {
            Some((kind, list, length)) => self.account_for_list(call, kind, list, length),
            None => self.account_for_one(call),
        }
    }

    fn account_for_one(&self, call: &Call) -> Reply {
        let reply = self.forward_if_allowed(call);
        let mut ledger = lock(&self.ledger);
        // A failed link may still return a program.
        if let Some(kind) = Kind::made_by(call).filter(|_| reply.address != 0) {
            ledger.create(kind, reply.address, bytes_asked(call));
        } else if let Some(event) = call.new_event(reply) {
            ledger.create(Kind::Event, event, 0);
        }
        if reply.status != CL_SUCCESS {
            return reply;
        }
        if let Some((kind, address)) = ledger.subject(call, "clRetain") {
            ledger.hold(kind, address).0.retained += 1;
        }
        // With a callback, it is the callback that frees.
        if call.name() == "clEnqueueSVMFree" && call.get::<usize>("pfn_free_func") == 0 {
            // SAFETY: the driver has just accepted this list.
            for &address in unsafe { call.addresses("svm_pointers", call.get("num_svm_pointers")) }
            {
                if address != 0 && !ledger.release(Kind::Svm, address) {
                    self.violation(format!("{call:?}: {address:#x} is not allocated"));
                }
            }
        }
        reply
    }

    /// For a call that creates as many objects as it stores in its `length` argument.
    fn account_for_list(&self, call: &Call, kind: Kind, list: &str, length: &str) -> Reply {
        if call.get::<usize>(list) == 0 {
            return self.forward_if_allowed(call);
        }
        let mut count: cl_uint = 0;
        // SAFETY: `length` points to a `cl_uint`, and `count` outlives the call.
        let reply =
            self.forward_if_allowed(&unsafe { call.with(length, std::ptr::from_mut(&mut count)) });
        if reply.status == CL_SUCCESS {
            // SAFETY: as above, and the driver has filled `count` entries of the list.
            let created = unsafe {
                call.write(length, count);
                call.addresses(list, count)
            };
            created.iter().for_each(|&address| lock(&self.ledger).create(kind, address, 0));
        }
        reply
    }

    /// How often these functions have been called, failures included.
    #[track_caller]
    pub fn calls(&self, functions: &str) -> usize {
        let pattern = Pattern::new(functions);
        let ledger = lock(&self.ledger);
        ledger.calls.iter().filter(|(name, _)| pattern.matches(name)).map(|(_, count)| count).sum()
    }

    /// Runs `body`, and lists the calls that any thread made meanwhile. Logs do not nest.
    pub fn log<T>(&self, body: impl FnOnce() -> T) -> (T, Vec<&'static str>) {
        lock(&self.ledger).log = Some(Vec::new());
        let result = body();
        (result, lock(&self.ledger).log.take().expect("logs do not nest"))
    }

    /// What has happened to the objects of one kind.
    pub fn counts(&self, kind: Kind) -> Counts {
        lock(&self.ledger).counts.get(&kind).copied().unwrap_or_default()
    }

    /// How many objects the program holds, for each kind of which it holds any.
    pub fn live(&self) -> BTreeMap<Kind, usize> {
        let ledger = lock(&self.ledger);
        let live = ledger.counts.iter().map(|(&kind, counts)| (kind, counts.live));
        live.filter(|&(_, live)| live > 0).collect()
    }

    /// How many references the program holds to an object. The driver's own do not count.
    pub fn references<T>(&self, kind: Kind, handle: *mut T) -> usize {
        lock(&self.ledger).held.get(&(kind, handle as usize)).map_or(0, |held| held.references)
    }

    /// The total size of the buffers, SVM and USM that the program holds.
    pub fn live_bytes(&self) -> usize {
        lock(&self.ledger).held.values().map(|held| held.bytes).sum()
    }
}

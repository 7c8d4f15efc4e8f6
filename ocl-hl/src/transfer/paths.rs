//! Which way a transfer goes, and what a context keeps for that.

use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::{Arc, OnceLock};

use ocl_core::{DeviceType, QueueFlags, Version};

use super::host::{Direction, Host};
use super::lanes::Lanes;
use super::slots::{Slot, Slots};
use super::workers;
use crate::context::Root;
use crate::lock::Lock;
use crate::queue::{Timeline, create_queue};
use crate::{Device, Queue, Result};

/// How data moves between plain host memory and a device. Each device gets the fastest by itself;
/// [`ContextBuilder::transfer_path`](crate::ContextBuilder::transfer_path) is for measuring and
/// testing.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum TransferPath {
    /// The driver's own call. NVIDIA can deadlock in it, so there plain memory is staged all the same.
    Plain,
    /// Through pinned memory, large transfers on several threads. For devices across a bus.
    Staged,
    /// Large transfers map the buffer and copy on several threads. For the host's own processor.
    Mapped,
}

impl TransferPath {
    fn of(device: &Device) -> Self {
        if device.version() < Version::V1_1 {
            Self::Plain
        } else if device.is_cpu() {
            Self::Mapped
        } else if device.kind().contains(DeviceType::CPU) || device.shares_host_memory() {
            Self::Plain
        } else {
            Self::Staged
        }
    }
}

/// A chunk's share that a slot takes, and the number of slots, for each size of slot.
const SLOT_CLASSES: [(usize, usize); 2] = [(64, 32), (4, 4)];

pub(super) enum Path {
    Direct,
    Slot(Slot),
    Lanes,
    Mapped,
}

/// A context's means of transfer, each made on first need.
pub(crate) struct Paths {
    root: Arc<Root>,
    forced: Option<TransferPath>,
    /// The largest piece. Every threshold is a share of it.
    pub(super) chunk: usize,
    pub(super) lanes: Lanes,
    slots: [OnceLock<Arc<Slots>>; SLOT_CLASSES.len()],
    /// For each device, a queue that no user event can hold up.
    services: Box<[OnceLock<Arc<Timeline>>]>,
    /// The start and end of each of the user's pinned allocations.
    pub(crate) pinned: Lock<BTreeMap<usize, usize>>,
}

impl Paths {
    pub(crate) const DEFAULT_CHUNK: usize = 4 << 20;

    pub(crate) fn new(root: &Arc<Root>, forced: Option<TransferPath>, chunk: usize) -> Self {
        Self {
            root: root.clone(),
            forced,
            chunk,
            lanes: Lanes::new(chunk),
            slots: Default::default(),
            services: root.devices.iter().map(|_| OnceLock::new()).collect(),
            pinned: Lock::default(),
        }
    }

    pub(crate) fn service(&self, device: &Device) -> Result<&Arc<Timeline>> {
        let cell = &self.services[self.root.index_of(device)?];
        get_or_try_init(cell, || {
            let handle = create_queue(&self.root, device, QueueFlags::empty())?;
            Ok(Timeline::new(handle, device, QueueFlags::empty(), None))
        })
    }

    pub(crate) fn is_service(&self, timeline: &Arc<Timeline>) -> bool {
        self.services.iter().filter_map(OnceLock::get).any(|own| Arc::ptr_eq(own, timeline))
    }

    pub(super) fn choose(
        &self,
        queue: &Queue,
        host: &Host,
        blocking: bool,
        mappable: bool,
    ) -> Path {
        match self.fastest(queue, host, blocking, mappable) {
            // With several threads, NVIDIA can deadlock while it moves plain memory.
            Path::Direct if self.root.is_nvidia && !self.is_pinned(host) => Path::Lanes,
            path => path,
        }
    }

    fn fastest(&self, queue: &Queue, host: &Host, blocking: bool, mappable: bool) -> Path {
        let (bytes, up) = (host.piece.bytes(), host.direction == Direction::Up);
        let device = queue.device();
        let class = SLOT_CLASSES.iter().position(|(share, _)| bytes <= self.chunk / share);
        let slot = || class.and_then(|class| self.slot(device, class)).map(Path::Slot);
        match self.path_of(device) {
            TransferPath::Staged if class != Some(0) && self.is_pinned(host) => Path::Direct,
            TransferPath::Staged if class.is_none() => Path::Lanes,
            // Into plain memory, a driver's read blocks whatever it is told.
            TransferPath::Staged if !blocking && !up => slot().unwrap_or(Path::Lanes),
            TransferPath::Staged => slot().unwrap_or(Path::Direct),
            TransferPath::Mapped if blocking && up && bytes < self.plain_on_a_cpu().start => {
                slot().unwrap_or(Path::Direct)
            }
            TransferPath::Mapped if blocking && mappable && bytes >= self.plain_on_a_cpu().end => {
                Path::Mapped
            }
            _ => Path::Direct,
        }
    }

    /// Whether a new buffer gets `bytes` fastest from the call that makes it, which needs no command.
    /// A timeline would then not show the transfer.
    pub(crate) fn copies_at_creation(&self, device: &Device, bytes: usize) -> bool {
        (device.is_cpu() && !crate::trace::is_on())
            && self.path_of(device) == TransferPath::Mapped
            && self.plain_on_a_cpu().contains(&bytes)
    }

    fn path_of(&self, device: &Device) -> TransferPath {
        self.forced.unwrap_or_else(|| TransferPath::of(device))
    }

    /// The sizes that are too large to copy twice, and too small to pay for a map. The fewer threads
    /// share the copy, the larger it must be.
    fn plain_on_a_cpu(&self) -> Range<usize> {
        let end = match workers::threads() {
            1 => usize::MAX,
            threads => self.chunk * workers::MOST_THREADS / threads,
        };
        self.chunk / 512 + 1..end
    }

    fn is_pinned(&self, host: &Host) -> bool {
        let wanted = host.addresses();
        self.pinned
            .lock()
            .range(..=wanted.start)
            .next_back()
            .is_some_and(|(_, &end)| wanted.end <= end)
    }

    fn slot(&self, device: &Device, class: usize) -> Option<Slot> {
        let (share, count) = SLOT_CLASSES[class];
        let make = || Slots::new(self.service(device)?, self.chunk / share, count);
        let slots = get_or_try_init(&self.slots[class], make);
        slots
            .inspect_err(|error| log::debug!("cannot pin memory for transfers: {error}"))
            .ok()?
            .take()
    }
}

fn get_or_try_init<T>(cell: &OnceLock<T>, make: impl FnOnce() -> Result<T>) -> Result<&T> {
    match cell.get() {
        Some(value) => Ok(value),
        None => make().map(|value| cell.get_or_init(|| value)),
    }
}

//! The settings of a context.

use std::sync::Arc;

use ocl_core::{self as cl, Property, info};

use super::{Context, Root, Shared};
use crate::error::refuse;
use crate::event::Callbacks;
use crate::memory::Pool;
use crate::owned::{Reference, log_failure};
use crate::transfer::Paths;
use crate::{Device, Result, TransferPath};

const NVIDIA: u32 = 0x10de;
const LARGEST_DEFAULT_POOL: u64 = 2 << 30;

/// A [`Context`] with settings of its own.
#[derive(Clone, Debug)]
#[must_use]
pub struct ContextBuilder<'a> {
    devices: &'a [Device],
    properties: Vec<Property>,
    pool_limit: Option<usize>,
    transfer_path: Option<TransferPath>,
    transfer_chunk: usize,
    polls: Option<bool>,
}

impl<'a> ContextBuilder<'a> {
    pub(super) fn new(devices: &'a [Device]) -> Self {
        Self {
            devices,
            properties: Vec::new(),
            pool_limit: None,
            transfer_path: None,
            transfer_chunk: Paths::DEFAULT_CHUNK,
            polls: None,
        }
    }

    /// How many bytes of dropped buffers to keep for reuse. Zero turns the pool off.
    ///
    /// The default is a sixteenth of the smallest device's memory, and at most 2 GiB.
    pub fn pool_limit(self, bytes: usize) -> Self {
        Self { pool_limit: Some(bytes), ..self }
    }

    /// Sends transfers by this path, whatever the device.
    pub fn transfer_path(self, path: TransferPath) -> Self {
        Self { transfer_path: Some(path), ..self }
    }

    /// The largest piece of a transfer, from 1 KiB to the default of 4 MiB. Every size at which the
    /// path changes is a share of it, and a context pins at most 17.5 times as much.
    pub fn transfer_chunk(self, bytes: usize) -> Self {
        Self { transfer_chunk: bytes, ..self }
    }

    /// Whether waits poll and sleep, or block in the driver. The default is to poll where the
    /// driver's own wait keeps a core busy, as NVIDIA's does.
    pub fn polling_waits(self, polls: bool) -> Self {
        Self { polls: Some(polls), ..self }
    }

    /// Adds properties for the driver.
    ///
    /// # Safety
    /// An address among them is valid for its property for as long as the context lives. None of
    /// them weakens what the driver guarantees.
    pub unsafe fn properties(mut self, properties: impl IntoIterator<Item = Property>) -> Self {
        self.properties.extend(properties);
        self
    }

    /// Makes the context.
    ///
    /// # Errors
    /// There is no device, the devices are of several platforms, or one is not available.
    pub fn build(self) -> Result<Context> {
        let mut devices = Vec::<Device>::new();
        for device in self.devices {
            if let Some(other) = devices.iter().find(|other| other.platform() != device.platform())
            {
                refuse!(
                    InvalidInput,
                    "{other} and {device} are of two platforms, and need a context each"
                );
            }
            if !devices.contains(device) {
                devices.push(device.clone());
            }
        }
        let handles: Vec<_> = devices.iter().map(Device::as_raw).collect();
        // SAFETY: the devices are live, `properties` vouched for its values, and the reference is ours.
        let handle = unsafe {
            Reference::adopt(cl::create_context(
                &handles,
                &self.properties,
                Some(Box::new(notify)),
            )?)
        };
        self.wrap(handle, devices)
    }

    pub(super) fn wrap(
        &self,
        handle: Reference<cl::Context>,
        devices: Vec<Device>,
    ) -> Result<Context> {
        crate::trace::start()?;
        let chunk = self.transfer_chunk;
        if !(1024..=Paths::DEFAULT_CHUNK).contains(&chunk) {
            refuse!(OutOfRange, "a transfer chunk of {chunk} bytes is not between 1 KiB and 4 MiB");
        }
        let (mut pool_limit, mut is_nvidia) = (LARGEST_DEFAULT_POOL, false);
        for device in &devices {
            pool_limit = pool_limit.min(device.info(info::device::GLOBAL_MEM_SIZE)? / 16);
            is_nvidia |= device.info(info::device::VENDOR_ID)? == NVIDIA;
        }
        let polls = self.polls.unwrap_or(is_nvidia);
        let root = Arc::new(Root::new(handle, devices.into(), polls, is_nvidia));
        let pool = Pool::new(self.pool_limit.unwrap_or(pool_limit as usize));
        let paths = Paths::new(&root, self.transfer_path, chunk);
        Ok(Context(Arc::new(Shared { pool, paths, default_queues: Default::default(), root })))
    }
}

/// A logger is the user's code, so it does not run on the driver's thread.
fn notify(message: &str, _: &[u8]) {
    if log::max_level() >= log::Level::Warn
        && let Some(callbacks) = log_failure(Callbacks::get())
    {
        let message = message.trim_end().to_owned();
        callbacks.run(move || log::warn!("the driver says: {message}"));
    }
}

//! Setting the arguments and enqueuing, as one step.

use std::ffi::c_void;
use std::iter::zip;
use std::sync::{Arc, MutexGuard, Once};

use ocl_core::{self as cl, ErrorCode, ExecInfo};

use super::WorkSize;
use super::binding::{Binding, Held, Value, check_use};
use super::work_size::Allowance;
use crate::device::is_pocl_before_7;
use crate::error::refuse;
use crate::lock::Lock;
use crate::memory::{Access, Command, Place};
use crate::{Device, Error, ErrorKind, Event, Owned, ParamKind, Program, Queue, Result, Signature};

/// A kernel without its parameter types, so that a launch is compiled once.
pub(super) struct Launcher {
    pub(super) program: Program,
    pub(super) signature: Arc<Signature>,
    allowances: Box<[Allowance]>,
    state: Lock<State>,
}

pub(super) struct State {
    pub(super) handle: Owned<cl::Kernel>,
    held: Box<[Held]>,
    /// The kinds that last passed the check, and whether it was complete.
    checked: Option<(Box<[ParamKind]>, bool)>,
    /// Whether the driver holds a list of linked SVM, and one of USM. They may be freed by now.
    has_links: [bool; 2],
    has_addresses: bool,
}

impl State {
    fn has_checked(&self, bindings: &[Binding<'_>]) -> bool {
        let kinds = bindings.iter().map(|binding| &binding.kind);
        self.checked.as_ref().is_some_and(|(known, _)| kinds.eq(known))
    }
}

impl Launcher {
    pub(super) fn new(program: &Program, name: &str) -> Result<Self> {
        let (handle, signature) = program.create_kernel(name)?;
        static FIRST_KERNEL: Once = Once::new();
        crate::exit::come_first(&FIRST_KERNEL);
        let non_uniform = program.allows_non_uniform_groups();
        // SAFETY: `handle` keeps the kernel live.
        let allowance = |device| unsafe { Allowance::of(handle.get(), device, non_uniform) };
        let allowances = program.devices().iter().map(allowance).collect::<Result<_>>()?;
        let held = vec![Held::UNKNOWN; signature.len()].into();
        let state = Lock::new(State {
            handle,
            held,
            checked: None,
            has_links: [false; 2],
            has_addresses: false,
        });
        Ok(Self { program: program.clone(), signature, allowances, state })
    }

    pub(super) fn try_clone(&self) -> Result<Self> {
        let mut clone = Self::new(&self.program, self.signature.name())?;
        clone.state.get_mut().checked = self.state.lock().checked.clone();
        Ok(clone)
    }

    pub(super) fn with_handle<T>(&self, call: impl FnOnce(cl::Kernel) -> T) -> T {
        call(self.state.lock().handle.get())
    }

    pub(super) fn is_fully_checked(&self) -> bool {
        matches!(self.state.lock().checked, Some((_, true)))
    }

    pub(super) fn check(&self, kinds: &[ParamKind]) -> Result<()> {
        let is_complete = self.program.check(&self.signature, kinds)?;
        self.state.lock().checked = Some((kinds.into(), is_complete));
        Ok(())
    }

    #[inline]
    pub(super) fn allowance(&self, device: &Device) -> Result<&Allowance> {
        match self.allowances.iter().find(|allowance| allowance.device == *device) {
            Some(allowance) => Ok(allowance),
            None => refuse!(WrongContext, "its program was not built for {device}"),
        }
    }

    /// Gives the event if it `wants_event` and there is anything to run.
    ///
    /// # Safety
    /// As for [`bind`](Self::bind), and the kernel's code is sound.
    pub(super) unsafe fn launch(
        &self,
        queue: &Queue,
        mut size: WorkSize,
        bindings: &[Binding<'_>],
        are_checked: bool,
        wants_event: bool,
    ) -> Result<Option<Event>> {
        let are_plain = bindings.iter().all(|binding| binding.is_plain);
        if !are_plain && self.lacking_objects(bindings).next().is_some() {
            // SAFETY: passed on to the caller.
            return unsafe {
                self.launch_on_copies(queue, size, bindings, are_checked, wants_event)
            };
        }
        // SAFETY: passed on to the caller.
        let state = unsafe { self.bind(queue, &mut size, bindings, are_checked, are_plain) }?;
        if size.is_empty() {
            return Ok(None);
        }
        let mut command = Command::new(queue, self.signature.name());
        command.label.is_launch = true;
        for binding in bindings {
            if let Value::Memory(memory, access) = binding.value {
                command.uses(memory, access);
            }
        }
        if !are_plain {
            add_indirect_uses(&mut command, bindings);
        }
        // SAFETY: the lock keeps the arguments as they were set, and each is a declared use.
        let submitted = unsafe {
            command.run(wants_event, |raw, order| {
                cl::enqueue_nd_range_kernel(raw, state.handle.get(), size.as_range(), order)
                    .map_err(|error| self.explain(error.into(), queue, &size))
            })
        }?;
        wants_event.then(|| submitted.event()).transpose()
    }

    /// Checks a launch and sets its arguments, which stay set while the guard is held.
    ///
    /// # Safety
    /// If `are_checked`, the bindings fit the kinds that passed [`check`](Self::check). If
    /// `are_plain`, each of them says so.
    #[inline(always)]
    pub(super) unsafe fn bind(
        &self,
        queue: &Queue,
        size: &mut WorkSize,
        bindings: &[Binding<'_>],
        are_checked: bool,
        are_plain: bool,
    ) -> Result<MutexGuard<'_, State>> {
        let allowance = self.check_size(queue, size).map_err(|error| self.named(error))?;
        // An image's type and access also depend on its format and flags, which a `Param` may not know.
        let has_images =
            !are_plain && check_unusual(allowance, bindings).map_err(|error| self.named(error))?;
        let mut state = self.state.lock();
        if (!are_checked || has_images) && !state.has_checked(bindings) {
            // The device's compiler may have to be asked, which must not hold other launches up.
            drop(state);
            self.check(&bindings.iter().map(|binding| binding.kind).collect::<Vec<_>>())?;
            state = self.state.lock();
        }
        // Once a parameter has been given an address, NVIDIA takes a buffer there for one too.
        let loses_address = |(binding, held): (&Binding<'_>, &Held)| {
            held.is_address() && !binding.held.is_address()
        };
        if state.has_addresses && zip(bindings, &state.held).any(loses_address) {
            self.renew(&mut state)?;
        }
        if state.has_links != [false; 2]
            || (!are_plain && bindings.iter().any(|it| !it.linked.is_empty()))
        {
            self.link(&mut state, bindings).map_err(|error| self.named(error))?;
        }
        let State { handle, held, has_addresses, .. } = &mut *state;
        let kernel = handle.get();
        for (index, (binding, held)) in zip(bindings, held).enumerate() {
            binding.check(queue.context()).map_err(|error| self.at(index, error))?;
            if !held.is_surely(binding.held) {
                if !are_plain
                    && let Value::Memory(memory, _) = binding.value
                    && let Some(address) = memory.place().address()
                {
                    self.program.check_alignment(&self.signature, index, address.0.addr().get())?;
                    *has_addresses = true;
                }
                *held = Held::UNKNOWN;
                // SAFETY: the lock is held, and the binding and its kind have been checked.
                unsafe { binding.set(kernel, index as u32) }
                    .map_err(|error| self.at(index, error.into()))?;
                *held = binding.held;
            }
        }
        Ok(state)
    }

    #[inline]
    fn check_size(&self, queue: &Queue, size: &mut WorkSize) -> Result<&Allowance> {
        if self.program.context() != queue.context() {
            refuse!(WrongContext, "the kernel belongs to another context than the queue");
        }
        let allowance = self.allowance(queue.device())?;
        allowance.settle(size)?;
        allowance.check_local_memory(0)?;
        Ok(allowance)
    }

    /// Replaces the kernel by one that remembers no argument.
    #[cold]
    fn renew(&self, state: &mut State) -> Result<()> {
        state.handle = self.program.create_kernel(self.signature.name())?.0;
        state.held.fill(Held::UNKNOWN);
        (state.has_links, state.has_addresses) = ([false; 2], false);
        Ok(())
    }

    /// Tells the driver which allocations the kernel reaches through pointers.
    #[cold]
    fn link(&self, state: &mut State, bindings: &[Binding<'_>]) -> Result<()> {
        let (mut svm, mut usm) = (Vec::<*const c_void>::new(), Vec::<*const c_void>::new());
        for (memory, access) in bindings.iter().flat_map(|binding| binding.linked) {
            check_use(memory, *access, self.program.context())?;
            match memory.place() {
                Place::Svm { start, .. } => svm.push(start.0.as_ptr().cast()),
                Place::Usm { start, .. } => usm.push(start.0.as_ptr().cast()),
                Place::Object(_) | Place::Part { .. } => {
                    refuse!(InvalidInput, "only Svm and Usm can be linked, not a buffer")
                }
                Place::Nowhere => {}
            }
        }
        let lists = [(&svm, ExecInfo::SvmPointers(&svm)), (&usm, ExecInfo::UsmPointers(&usm))];
        // Drivers refuse an empty list, so only a new kernel is sure to have forgotten the old one.
        if zip(state.has_links, &lists).any(|(had, (list, _))| had && list.is_empty()) {
            self.renew(state)?;
        }
        for (has_links, (list, info)) in zip(&mut state.has_links, lists) {
            if !list.is_empty() {
                *has_links = true;
                // SAFETY: the lock is held, and the borrows keep the allocations live.
                unsafe { cl::set_kernel_exec_info(state.handle.get(), info) }?;
            }
        }
        Ok(())
    }

    #[cold]
    fn named(&self, error: Error) -> Error {
        error.during(format_args!("`{}`", self.signature.name()))
    }

    #[cold]
    fn at(&self, index: usize, error: Error) -> Error {
        let error = match error.code() {
            Some(ErrorCode::INVALID_ARG_SIZE | ErrorCode::INVALID_ARG_VALUE) => {
                let message =
                    format!("the driver says that the argument is of another type ({error})");
                error.explained(ErrorKind::Signature, message)
            }
            _ => error,
        };
        self.named(error.during(self.signature.describe(index)))
    }

    #[cold]
    fn explain(&self, error: Error, queue: &Queue, size: &WorkSize) -> Error {
        use ErrorCode as Code;
        self.named(match error.code() {
            Some(
                Code::INVALID_WORK_GROUP_SIZE
                | Code::INVALID_WORK_ITEM_SIZE
                | Code::INVALID_GLOBAL_WORK_SIZE
                | Code::INVALID_GLOBAL_OFFSET,
            ) => {
                let message = format!("{} cannot run {size:?} ({error})", queue.device());
                error.explained(ErrorKind::WorkSize, message)
            }
            _ => error,
        })
    }
}

#[inline(never)]
fn add_indirect_uses<'a>(command: &mut Command<'a>, bindings: &[Binding<'a>]) {
    for binding in bindings {
        if let Some(keeper) = binding.keeper() {
            command.uses(keeper, Access::Read);
        }
        for (memory, access) in binding.linked {
            command.uses(memory, *access);
        }
    }
}

/// Checks the arguments that are not plain, and tells whether any is an image.
fn check_unusual(allowance: &Allowance, bindings: &[Binding<'_>]) -> Result<bool> {
    let local_bytes = |binding: &Binding<'_>| match binding.value {
        Value::Local { bytes } => bytes,
        _ => 0,
    };
    allowance
        .check_local_memory(bindings.iter().map(local_bytes).fold(0, usize::saturating_add))?;
    let has_images = bindings.iter().any(|it| matches!(it.kind, ParamKind::Image { .. }));
    if has_images {
        check_lone_image(&allowance.device, bindings)?;
    }
    Ok(has_images)
}

/// PoCL 3 crashes if a launch's only memory object is an image over a buffer.
fn check_lone_image(device: &Device, bindings: &[Binding<'_>]) -> Result<()> {
    let mut objects = bindings.iter().filter(
        |binding| matches!(binding.value, Value::Memory(memory, _) if memory.object().is_some()),
    );
    if let (Some(only), None) = (objects.next(), objects.next())
        && matches!(only.kind, ParamKind::Image { type_name: "image1d_buffer_t", .. })
        && is_pocl_before_7(device.platform())?
    {
        refuse!(
            Unsupported,
            "PoCL before 7 cannot launch with an image1d_buffer_t as the only memory; add a buffer parameter"
        );
    }
    Ok(())
}

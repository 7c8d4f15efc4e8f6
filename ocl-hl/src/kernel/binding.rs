//! One argument, as the driver will be given it.

use std::fmt;

use bytemuck::Pod;
use ocl_core::{self as cl, MemFlags};

use crate::error::refuse;
use crate::memory::{Access, Memory, Place};
use crate::{Context, HostType, Owned, ParamKind, Result};

/// What an [`Arg`](crate::Arg) hands to a launch.
#[derive(Clone, Copy)]
pub struct Binding<'a> {
    pub(super) kind: ParamKind,
    pub(super) value: Value<'a>,
    /// Other allocations that the kernel reaches through pointers in this one.
    pub(super) linked: &'a [(Memory, Access)],
    pub(super) held: Held,
    /// A value, or a buffer without links. A launch with only such arguments skips most checks.
    pub(super) is_plain: bool,
}

#[derive(Clone, Copy)]
pub(super) enum Value<'a> {
    Bytes(&'a [u8]),
    Memory(&'a Memory, Access),
    Null,
    Local { bytes: usize },
    Sampler(&'a Owned<cl::Sampler>, &'a Memory),
    Queue(&'a Owned<cl::Queue>, &'a Memory),
}

/// What a kernel's parameter was last set to, so that setting it again can be skipped.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) struct Held {
    word: u64,
    /// The size of a value, or one of the constants below. An enum is slower to compare.
    sort: u8,
}

impl Held {
    pub(super) const UNKNOWN: Self = Self { word: 0, sort: 0 };
    const LOCAL: u8 = 9;
    const OBJECT: u8 = 10;
    const ADDRESS: u8 = 11;

    #[inline]
    fn of(value: Value<'_>) -> Self {
        let (word, sort) = match value {
            Value::Memory(memory, _) if memory.place().address().is_some() => {
                (memory.id(), Self::ADDRESS)
            }
            Value::Memory(memory, _) => (memory.id(), Self::OBJECT),
            Value::Local { bytes } => (bytes as u64, Self::LOCAL),
            Value::Bytes(bytes) if bytes.len() <= 8 => {
                let mut word = [0; 8];
                word[..bytes.len()].copy_from_slice(bytes);
                (u64::from_ne_bytes(word), bytes.len() as u8)
            }
            _ => return Self::UNKNOWN,
        };
        Self { word, sort }
    }

    #[inline]
    pub(super) fn is_surely(self, other: Self) -> bool {
        self == other && self != Self::UNKNOWN
    }

    /// Whether it is SVM or USM.
    #[inline]
    pub(super) fn is_address(self) -> bool {
        self.sort == Self::ADDRESS
    }
}

impl<'a> Binding<'a> {
    /// A value that the kernel gets a copy of.
    #[inline]
    pub fn value<T: Pod>(value: &'a T) -> Self {
        Self::new(ParamKind::Value(HostType::of::<T>()), Value::Bytes(bytemuck::bytes_of(value)))
    }

    /// Memory of this `kind`, which the launch uses as `access` says.
    #[inline]
    pub fn memory(kind: ParamKind, memory: &'a Memory, access: Access) -> Self {
        Self::new(kind, Value::Memory(memory, access))
    }

    /// A sampler, and the memory that is [`keeping`](Memory::keeping) it: PoCL 7 reads a sampler
    /// when the kernel runs, and does not retain it until then.
    pub fn sampler(sampler: &'a Owned<cl::Sampler>, keeper: &'a Memory) -> Self {
        Self::new(ParamKind::Sampler, Value::Sampler(sampler, keeper))
    }

    #[inline]
    pub(super) fn new(kind: ParamKind, value: Value<'a>) -> Self {
        let is_plain = match (kind, value) {
            (ParamKind::Pointer(_), Value::Memory(memory, _)) => memory.object().is_some(),
            _ => matches!(value, Value::Bytes(_)),
        };
        Self { kind, value, linked: &[], held: Held::of(value), is_plain }
    }

    pub(super) fn linking(self, linked: &'a [(Memory, Access)]) -> Self {
        Self { linked, is_plain: false, ..self }
    }

    /// Each memory that the kernel can reach through this argument.
    #[inline]
    pub(super) fn uses(&self) -> impl Iterator<Item = (&'a Memory, Access)> {
        let own = match self.value {
            Value::Memory(memory, access) => Some((memory, access)),
            _ => None,
        };
        own.into_iter().chain(self.linked.iter().map(|(memory, access)| (memory, *access)))
    }

    /// What keeps the argument until a command has ended, if the driver may not.
    #[inline]
    pub(super) fn keeper(&self) -> Option<&'a Memory> {
        match self.value {
            Value::Sampler(_, keeper) | Value::Queue(_, keeper) => Some(keeper),
            _ => None,
        }
    }

    /// Drivers take a foreign handle without a word, and crash later.
    #[inline]
    pub(super) fn check(&self, context: &Context) -> Result<()> {
        let root = match self.value {
            Value::Memory(memory, access) => return check_use(memory, access, context),
            Value::Sampler(sampler, _) => sampler.root(),
            Value::Queue(queue, _) => queue.root(),
            _ => return Ok(()),
        };
        if !std::sync::Arc::ptr_eq(root, context.root()) {
            refuse!(WrongContext, "it belongs to another context than the queue");
        }
        Ok(())
    }

    /// # Safety
    /// The kernel is live and no other thread uses it. The binding has passed [`check`](Self::check)
    /// for its context, and its kind fits the parameter.
    #[inline(always)]
    pub(super) unsafe fn set(&self, kernel: cl::Kernel, index: u32) -> cl::Result<()> {
        // SAFETY: passed on to the caller, and the borrows keep the handles live.
        unsafe {
            match self.value {
                Value::Bytes(bytes) => cl::set_kernel_arg_slice(kernel, index, bytes),
                Value::Memory(memory, _) => match memory.place() {
                    Place::Object(object) | Place::Part { parent: object, offset: 0 } => {
                        cl::set_kernel_arg(kernel, index, &object)
                    }
                    Place::Part { .. } => {
                        Err(cl::Problem::Conflict("the view has no sub-buffer")
                            .at("clSetKernelArg"))
                    }
                    Place::Svm { start, .. } => {
                        cl::set_kernel_arg_svm_pointer(kernel, index, start.0.as_ptr())
                    }
                    Place::Usm { start, .. } => {
                        cl::set_kernel_arg_mem_pointer_intel(kernel, index, start.0.as_ptr())
                    }
                    Place::Nowhere => cl::set_kernel_arg(kernel, index, &None::<cl::Mem>),
                },
                Value::Null => cl::set_kernel_arg(kernel, index, &None::<cl::Mem>),
                Value::Local { bytes } => cl::set_kernel_arg_local(kernel, index, bytes),
                Value::Sampler(sampler, _) => cl::set_kernel_arg(kernel, index, &sampler.get()),
                Value::Queue(queue, _) => cl::set_kernel_arg(kernel, index, &queue.get()),
            }
        }
    }
}

/// Refuses memory that a kernel of `context` may not use in this way.
#[inline]
pub(super) fn check_use(memory: &Memory, access: Access, context: &Context) -> Result<()> {
    memory.check_context(context)?;
    let (forbidding, verb) = match access {
        Access::Read => (MemFlags::WRITE_ONLY, "read"),
        _ => (MemFlags::READ_ONLY, "write"),
    };
    if memory.flags().contains(forbidding) {
        refuse!(AccessDenied, "kernels may not {verb} memory made with {forbidding:?}");
    }
    Ok(())
}

impl fmt::Debug for Binding<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Binding").field(&self.kind).finish()
    }
}

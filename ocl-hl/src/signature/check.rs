//! Comparing what the host offers with a kernel's parameters.

use std::fmt;

use ocl_core::{self as cl, AccessQualifier, ErrorCode};

use super::device_type::{DeviceType, Layout, Role, image_type};
use super::{ParamInfo, ParamKind, Signature};
use crate::error::refuse;
use crate::types::HostType;
use crate::{Error, ErrorKind, Program, Result};

impl Program {
    /// Checks that `offered` fits the parameters of one of this program's kernels.
    ///
    /// Returns whether the check was complete. If not, the driver keeps some parameter's type to
    /// itself, and only the sort of argument and its size were checked.
    ///
    /// # Errors
    /// [`ErrorKind::Signature`], which names the parameter and both types, or lists the parameters.
    pub fn check(&self, signature: &Signature, offered: &[ParamKind]) -> Result<bool> {
        if offered.len() != signature.len {
            let (takes, given) = (signature.len, offered.len());
            let plural = if takes == 1 { "" } else { "s" };
            refuse!(Signature, "`{signature}` takes {takes} argument{plural}, but got {given}");
        }
        let mut each = offered.iter().enumerate();
        each.try_fold(
            true,
            |all, (index, &kind)| Ok(self.check_one(signature, index, kind)? && all),
        )
    }

    /// A view of SVM or USM starts at any element, which may be the middle of the kernel's vector.
    pub(crate) fn check_alignment(
        &self,
        signature: &Signature,
        index: usize,
        address: usize,
    ) -> Result<()> {
        let Some(param) = signature.param(index) else { return Ok(()) };
        let alignments = self.layouts(param)?.iter().map(|layout| layout.alignment());
        if let Some(needed) = alignments.min().filter(|&needed| !address.is_multiple_of(needed)) {
            refuse!(
                Misaligned,
                "`{}`: {} must start at a multiple of {needed} bytes, but the view is {} past one",
                signature.name,
                signature.describe(index),
                address % needed
            );
        }
        Ok(())
    }

    /// More than one where linked sources, or devices, give one name different meanings.
    fn layouts<'a>(&'a self, param: &'a ParamInfo) -> Result<&'a [Layout]> {
        Ok(match &param.element {
            DeviceType::Known(layout) => std::slice::from_ref(layout),
            DeviceType::Named(name) => self.answers()?.layouts(name),
            DeviceType::Anonymous => &[],
        })
    }

    /// Like [`check`](Self::check), for one parameter.
    pub(crate) fn check_one(
        &self,
        signature: &Signature,
        index: usize,
        offered: ParamKind,
    ) -> Result<bool> {
        if index >= signature.len {
            refuse!(Signature, "`{signature}` has no parameter {index}");
        }
        let check = Check { program: self, signature, index, offered };
        signature.param(index).map_or_else(|| check.without_info(), |param| check.against(param))
    }
}

struct Check<'a> {
    program: &'a Program,
    signature: &'a Signature,
    index: usize,
    offered: ParamKind,
}

impl Check<'_> {
    fn against(&self, param: &ParamInfo) -> Result<bool> {
        if param.role == Role::Value {
            return self.value(param);
        }
        self.require_role(param.role)?;
        match self.offered {
            ParamKind::Pointer(host) | ParamKind::Local(host) => self.elements(param, host, true),
            ParamKind::Pipe { packet, access } => {
                self.require_access(param, access)?;
                self.elements(param, packet, false)
            }
            ParamKind::Image { type_name, access } => {
                self.require_access(param, access)?;
                let own = match image_type(&param.type_name) {
                    Some(own) => Some(own),
                    None => self.program.answers()?.image_type(&param.type_name),
                };
                match own {
                    Some(own) if own != type_name => Err(self.mismatch(format_args!("an `{own}`"))),
                    _ => Ok(own.is_some()),
                }
            }
            _ => Ok(true),
        }
    }

    /// A typedef can hide a sampler or a queue in what the driver calls a value.
    fn value(&self, param: &ParamInfo) -> Result<bool> {
        let layouts = self.program.layouts(param)?;
        let Some(first) = layouts.first() else {
            if !matches!(self.offered, ParamKind::Sampler | ParamKind::DeviceQueue) {
                self.require_role(Role::Value)?;
            }
            return self.by_size(None);
        };
        if layouts.iter().all(|layout| layout.role() != self.offered.role()) {
            return Err(self.mismatch(first.role()));
        }
        match self.offered {
            ParamKind::Value(host) => self.elements(param, host, false),
            _ => Ok(layouts.len() == 1),
        }
    }

    fn elements(&self, param: &ParamInfo, host: HostType, in_memory: bool) -> Result<bool> {
        let Some(size) = host.size() else { return Ok(true) };
        let layouts = self.program.layouts(param)?;
        match layouts.first() {
            Some(first) if !layouts.iter().any(|layout| layout.takes(host, in_memory)) => {
                let advice = match (first, in_memory) {
                    (Layout::Composite(_), _) => {
                        "; match its fields and padding (a 3-vector is as large as a 4-vector)"
                    }
                    (_, true) => "; change one of the types, or cast the memory",
                    (_, false) => "",
                };
                let (kernel, param) = (&self.signature.name, self.signature.describe(self.index));
                let takes = if in_memory { "points to" } else { "takes" };
                refuse!(
                    Signature,
                    "`{kernel}`: {param} {takes} {first}, but got `{host}` ({size} bytes){advice}"
                );
            }
            _ => Ok(layouts.len() == 1),
        }
    }

    fn without_info(&self) -> Result<bool> {
        let role = self.program.answers()?.role(self.signature, self.index);
        role.map_or(Ok(()), |role| self.require_role(role))?;
        self.by_size(role)
    }

    /// Lets the driver judge zeros of the argument's size. They are harmless even as a handle.
    fn by_size(&self, role: Option<Role>) -> Result<bool> {
        const HANDLE: usize = size_of::<cl::Mem>();
        let (size, is_value) = match self.offered {
            ParamKind::Value(host) => (host.size(), true),
            ParamKind::Pointer(_) if role.is_none() => (Some(HANDLE), false),
            _ => (None, false),
        };
        let Some(size) = size else { return Ok(false) };
        let (name, index) = (self.signature.name(), self.index as u32);
        let trial = (name.to_owned(), self.index, self.offered);
        if self.program.passed_trials().lock().contains(&trial) {
            return Ok(false);
        }
        let kernel = self.program.create_kernel(name)?.0;
        // SAFETY: the kernel is live, ours alone and never launched, and a null handle is not read.
        let zeros = unsafe { cl::set_kernel_arg_slice(kernel.get(), index, &vec![0u8; size]) };
        match refusal(zeros)? {
            Some(ErrorCode::INVALID_ARG_SIZE) => {
                return Err(self.mismatch(format_args!("a size other than {size} bytes")));
            }
            Some(_) if is_value => return Err(self.mismatch("memory or an object")),
            _ => {}
        }
        // The driver would follow such a value as a handle. Only a pointer takes no value at all.
        if is_value && size == HANDLE && role.is_none() {
            // SAFETY: the kernel is live, ours alone and never launched.
            let nothing = unsafe { cl::set_kernel_arg_local(kernel.get(), index, size) };
            if refusal(nothing)?.is_none() {
                return Err(self.mismatch("memory or an object"));
            }
        }
        self.program.passed_trials().lock().push(trial);
        Ok(false)
    }

    fn require_role(&self, role: Role) -> Result<()> {
        if role == self.offered.role() { Ok(()) } else { Err(self.mismatch(role)) }
    }

    fn require_access(&self, param: &ParamInfo, offered: AccessQualifier) -> Result<()> {
        let any = [AccessQualifier::NONE, AccessQualifier::READ_WRITE].contains(&offered);
        if any || [offered, AccessQualifier::NONE].contains(&param.access) {
            return Ok(());
        }
        Err(self.mismatch(format_args!("`{}` access", super::kind::access_name(param.access))))
    }

    #[cold]
    fn mismatch(&self, takes: impl fmt::Display) -> Error {
        let (kernel, param) = (&self.signature.name, self.signature.describe(self.index));
        let message = format!("`{kernel}`: {param} takes {takes}, but got {}", self.offered);
        Error::new(ErrorKind::Signature, message)
    }
}

/// Tells the driver's verdict on an argument from a failure of the driver itself.
fn refusal(result: cl::Result<()>) -> Result<Option<ErrorCode>> {
    let Err(error) = result else { return Ok(None) };
    match error.code() {
        None if error.problem().is_some() => Ok(Some(ErrorCode::INVALID_ARG_SIZE)),
        code @ Some(
            ErrorCode::INVALID_ARG_SIZE
            | ErrorCode::INVALID_ARG_VALUE
            | ErrorCode::INVALID_MEM_OBJECT
            | ErrorCode::INVALID_SAMPLER
            | ErrorCode::INVALID_DEVICE_QUEUE,
        ) => Ok(code),
        _ => Err(error.into()),
    }
}

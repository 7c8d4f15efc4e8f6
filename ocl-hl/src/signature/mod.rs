//! A kernel's parameters, and whether the host's arguments fit them.

mod check;
mod device_type;
mod kind;
mod question;

use std::fmt;

use ocl_core::{self as cl, AccessQualifier, AddressQualifier, TypeQualifier, info};

use crate::Result;
use device_type::{DeviceType, Role};
pub use kind::ParamKind;
pub(crate) use question::{Answers, Question};

/// A kernel's name and parameters. It displays as OpenCL C.
///
/// ```
/// use ocl_hl::{Context, Device, Program};
///
/// let context = Context::new(&Device::auto()?)?;
/// let program = Program::build(&context, "kernel void clear(global float* y, uint n) {}")?;
/// let signature = program.signature("clear")?;
/// assert_eq!(signature.to_string(), "clear(global float* y, uint n)");
/// assert_eq!(signature.index_of("n"), Some(1));
/// # Ok::<(), ocl_hl::Error>(())
/// ```
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Signature {
    name: String,
    len: usize,
    params: Option<Vec<ParamInfo>>,
}

impl Signature {
    #[cfg(feature = "cache")]
    pub(crate) fn new(name: String, params: Vec<ParamInfo>) -> Self {
        Self { name, len: params.len(), params: Some(params) }
    }

    /// # Safety
    /// `kernel` is live.
    pub(crate) unsafe fn read(kernel: cl::Kernel, name: &str) -> Result<Self> {
        // SAFETY: the caller keeps the kernel live.
        let (len, params) = unsafe {
            let len = cl::get_info(kernel, info::kernel::NUM_ARGS)?;
            (len, (0..len).map(|index| ParamInfo::read(kernel, index)).collect())
        };
        let params = match params {
            Ok(params) => Some(params),
            Err(cl::Error::Unsupported { .. } | cl::Error::MissingFunction(_)) => None,
            Err(error) if error.code() == Some(cl::ErrorCode::KERNEL_ARG_INFO_NOT_AVAILABLE) => {
                None
            }
            Err(error) => return Err(error.into()),
        };
        // Some drivers answer for a binary, but with empty text.
        let typed =
            |params: &Vec<ParamInfo>| params.iter().all(|param| !param.type_name.is_empty());
        Ok(Self { name: name.into(), len: len as usize, params: params.filter(typed) })
    }

    /// The kernel's name.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// The number of parameters.
    pub fn len(&self) -> usize {
        self.len
    }

    /// Whether the kernel has no parameters.
    pub fn is_empty(&self) -> bool {
        self.len == 0
    }

    /// The parameters, or `None` where the driver gives no argument info.
    #[doc(alias = "clGetKernelArgInfo")]
    pub fn params(&self) -> Option<&[ParamInfo]> {
        self.params.as_deref()
    }

    /// The position of the parameter of this name. Without argument info no name is known.
    pub fn index_of(&self, name: &str) -> Option<usize> {
        self.params()?.iter().position(|param| param.name == name)
    }

    /// A parameter as a message names it: ``parameter 1 (`uint n`)``.
    pub fn describe(&self, index: usize) -> String {
        match self.param(index) {
            Some(param) => format!("parameter {index} (`{param}`)"),
            None => format!("parameter {index}"),
        }
    }

    fn param(&self, index: usize) -> Option<&ParamInfo> {
        self.params()?.get(index)
    }
}

impl fmt::Display for Signature {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let param = |index| self.param(index).map_or_else(|| "?".into(), ParamInfo::to_string);
        write!(f, "{}({})", self.name, (0..self.len).map(param).collect::<Vec<_>>().join(", "))
    }
}

/// One parameter of a kernel, as the driver reports it. It displays as OpenCL C.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ParamInfo {
    name: String,
    type_name: String,
    address_space: AddressQualifier,
    access: AccessQualifier,
    qualifiers: TypeQualifier,
    role: Role,
    /// The value's type, or what the pointer points to, or the pipe's packet.
    element: DeviceType,
}

impl ParamInfo {
    pub(crate) fn new(
        name: String,
        type_name: String,
        address_space: AddressQualifier,
        access: AccessQualifier,
        qualifiers: TypeQualifier,
    ) -> Self {
        let role = Role::of(&type_name, address_space, access, qualifiers);
        let element = DeviceType::parse(type_name.strip_suffix('*').unwrap_or(&type_name));
        Self { name, type_name, address_space, access, qualifiers, role, element }
    }

    /// # Safety
    /// `kernel` is live.
    unsafe fn read(kernel: cl::Kernel, index: u32) -> cl::Result<Self> {
        use info::kernel_arg::*;
        let param = (kernel, index);
        // SAFETY: the caller keeps the kernel live.
        unsafe {
            Ok(Self::new(
                cl::get_info(param, NAME)?,
                cl::get_info(param, TYPE_NAME)?.trim().into(),
                cl::get_info(param, ADDRESS_QUALIFIER)?,
                cl::get_info(param, ACCESS_QUALIFIER)?,
                cl::get_info(param, TYPE_QUALIFIER)?,
            ))
        }
    }

    /// The parameter's name.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// The type without qualifiers, such as `float*`. A typedef or struct comes by its name.
    pub fn type_name(&self) -> &str {
        &self.type_name
    }

    /// Where a pointer points. A value is `PRIVATE`.
    pub fn address_space(&self) -> AddressQualifier {
        self.address_space
    }

    /// How the kernel accesses an image or a pipe.
    pub fn access(&self) -> AccessQualifier {
        self.access
    }

    /// Which of `const`, `restrict`, `volatile` and `pipe` it has.
    pub fn qualifiers(&self) -> TypeQualifier {
        self.qualifiers
    }
}

impl fmt::Display for ParamInfo {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let has = |qualifier| self.qualifiers.contains(qualifier);
        let pointer = matches!(self.role, Role::Pointer | Role::Local);
        let constant = self.address_space == AddressQualifier::CONSTANT;
        let word = |word, present: bool| if present { word } else { "" };
        let words = [
            word("global", self.role == Role::Pointer && !constant),
            word("constant", constant),
            word("local", self.role == Role::Local),
            word(kind::access_name(self.access), matches!(self.role, Role::Image | Role::Pipe)),
            word("pipe", self.role == Role::Pipe),
            word("const", pointer && !constant && has(TypeQualifier::CONST)),
            word("volatile", pointer && has(TypeQualifier::VOLATILE)),
            device_type::unqualified(&self.type_name),
            word("restrict", has(TypeQualifier::RESTRICT)),
            &self.name,
        ];
        let words: Vec<_> = words.into_iter().filter(|word| !word.is_empty()).collect();
        f.write_str(&words.join(" "))
    }
}

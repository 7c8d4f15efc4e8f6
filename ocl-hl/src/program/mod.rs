//! Programs: building them, and finding their kernels.

mod ask;
mod build;
mod builder;
mod built;
#[cfg(feature = "cache")]
mod cache;
mod define;
mod diagnostic;
mod driver;
mod log;
mod object;
mod options;
mod pending;
mod source;

use std::collections::HashSet;
use std::fmt;
use std::path::Path;
use std::sync::{Arc, OnceLock};

use ocl_core::{self as cl, ErrorCode, info};

use crate::error::refuse;
use crate::lock::Lock;
use crate::signature::{Answers, Question};
use crate::{Context, Device, Owned, ParamKind, Result, Signature};
pub use builder::ProgramBuilder;
use built::{Built, Origin};
#[cfg(feature = "cache")]
pub use cache::Caching;
pub use define::DefineValue;
pub use diagnostic::{Diagnostic, Location, Severity};
use driver::{Handle, Target};
pub use log::BuildLog;
pub use object::ProgramObject;
pub use pending::PendingProgram;
use source::Unit;

/// Kernels that are built and ready to use. A clone is the same program.
///
/// ```
/// use ocl_hl::{Context, Device, Program};
///
/// let context = Context::new(&Device::auto()?)?;
/// let program = Program::builder(&context)
///     .source("kernel void fill(global REAL* y) { y[get_global_id(0)] = VALUE; }")
///     .define("REAL", "float")
///     .define("VALUE", 0.5f32)
///     .build()?;
/// assert_eq!(program.kernel_names(), ["fill"]);
/// # Ok::<(), ocl_hl::Error>(())
/// ```
#[derive(Clone)]
pub struct Program(Arc<Inner>);

struct Inner {
    built: Built,
    cached: bool,
    /// Sorted.
    names: Vec<String>,
    signatures: Vec<OnceLock<Arc<Signature>>>,
    answers: OnceLock<Answers>,
    asking: Lock<()>,
    passed_trials: Lock<Vec<(String, usize, ParamKind)>>,
}

impl Inner {
    fn new(built: Built, names: Vec<String>) -> Self {
        Self {
            built,
            cached: false,
            signatures: vec![OnceLock::new(); names.len()],
            names,
            answers: OnceLock::new(),
            asking: Lock::default(),
            passed_trials: Lock::default(),
        }
    }
}

impl Program {
    /// Builds OpenCL C for every device of `context`.
    ///
    /// # Errors
    /// As for [`ProgramBuilder::build`].
    #[doc(alias = "clCreateProgramWithSource")]
    pub fn build(context: &Context, source: &str) -> Result<Self> {
        Self::builder(context).source(source).build()
    }

    /// Builds a file of OpenCL C for every device of `context`.
    ///
    /// # Errors
    /// As for [`ProgramBuilder::build`].
    pub fn from_file(context: &Context, path: impl AsRef<Path>) -> Result<Self> {
        Self::builder(context).file(path).build()
    }

    /// Starts a program with options, or one that is not made from source.
    pub fn builder(context: &Context) -> ProgramBuilder {
        ProgramBuilder::new(context)
    }

    /// The program of kernels that are built into `devices`.
    ///
    /// # Errors
    /// A device is not in `context`, or lacks one of the kernels.
    #[doc(alias = "clCreateProgramWithBuiltInKernels")]
    pub fn built_in(context: &Context, devices: &[Device], names: &[&str]) -> Result<Self> {
        let target = Target::new(context, devices)?;
        for device in devices {
            let offered = device.info(info::device::BUILT_IN_KERNELS)?;
            let offered = split_names(&offered);
            if let Some(name) = names.iter().find(|&name| !offered.iter().any(|own| own == name)) {
                let (device, offered) = (device.name(), listed(&offered));
                refuse!(Unsupported, "{device} has no built-in kernel {name:?}; it has {offered}");
            }
        }
        // SAFETY: the handles are live, and the program is new.
        let handle = unsafe {
            target.create(|raw| cl::create_program_with_built_in_kernels(raw, &target.ids(), names))
        }?;
        Self::new(Built::new(handle, target, Origin::default(), String::new()))
    }

    fn new(built: Built) -> Result<Self> {
        let mut names = read_kernel_names(&built.handle, &built.target)?;
        names.sort_unstable();
        names.dedup();
        Ok(Self(Arc::new(Inner::new(built, names))))
    }

    /// The context that it belongs to.
    pub fn context(&self) -> &Context {
        &self.0.built.target.context
    }

    /// The devices that it was built for.
    pub fn devices(&self) -> &[Device] {
        &self.0.built.target.devices
    }

    /// The names of its kernels, sorted.
    pub fn kernel_names(&self) -> &[String] {
        &self.0.names
    }

    /// The parameters of the kernel of this name.
    ///
    /// # Errors
    /// There is no such kernel. The message lists those that there are.
    pub fn signature(&self, name: &str) -> Result<Arc<Signature>> {
        match self.0.signatures[self.index_of(name)?].get() {
            Some(known) => Ok(known.clone()),
            None => Ok(self.create_kernel(name)?.1),
        }
    }

    /// What the compiler said, warnings included.
    pub fn build_log(&self) -> &BuildLog {
        self.0.built.log()
    }

    /// Whether it was loaded from the cache on disk, and not compiled.
    pub fn is_from_cache(&self) -> bool {
        self.0.cached
    }

    /// The binary for each of [`devices`](Self::devices), for [`ProgramBuilder::binaries`]. PoCL
    /// takes seconds to make them.
    ///
    /// # Errors
    /// The driver fails.
    pub fn binaries(&self) -> Result<Vec<Vec<u8>>> {
        Ok(self.0.built.target.binaries(&self.0.built.handle)?)
    }

    /// Asks the driver one of the queries in [`info::program`].
    ///
    /// # Errors
    /// The device is too old for the query, or the driver fails.
    #[doc(alias = "clGetProgramInfo")]
    pub fn info<T>(&self, query: cl::Query<cl::Program, T>) -> Result<T> {
        // SAFETY: `self` keeps the program live.
        Ok(unsafe { cl::get_info(self.as_raw(), query) }?)
    }

    /// The handle, valid while `self` lives. The program must not be built again.
    pub fn as_raw(&self) -> cl::Program {
        self.0.built.handle.get()
    }

    /// The handle, with a reference that the caller must release.
    ///
    /// # Errors
    /// The driver refuses the reference.
    pub fn into_raw(self) -> Result<cl::Program> {
        self.0.built.handle.retained()
    }

    /// Takes over the caller's reference to a built program, even if this fails.
    ///
    /// # Errors
    /// It is built for none of the context's devices.
    ///
    /// # Safety
    /// `raw` is live, belongs to `context` and is not built again, and the caller gives up one
    /// reference. If the driver has no argument info for it, see [`ProgramBuilder::binaries`].
    pub unsafe fn adopt_raw(context: &Context, raw: cl::Program) -> Result<Self> {
        // SAFETY: passed on to the caller.
        Self::wrap(context, unsafe { Owned::adopt(context, raw) })
    }

    /// Like [`adopt_raw`](Self::adopt_raw), but takes a reference of its own.
    ///
    /// # Errors
    /// It is built for none of the context's devices.
    ///
    /// # Safety
    /// As for `adopt_raw`, except that the caller keeps its reference.
    pub unsafe fn retain_raw(context: &Context, raw: cl::Program) -> Result<Self> {
        // SAFETY: passed on to the caller.
        Self::wrap(context, unsafe { Owned::retain(context, raw) }?)
    }

    fn wrap(context: &Context, handle: Handle) -> Result<Self> {
        // SAFETY: the program is live.
        let owners = unsafe { cl::get_info(handle.get(), info::program::DEVICES) }?;
        let mut devices = Vec::new();
        for device in context.devices().iter().filter(|device| owners.contains(&device.as_raw())) {
            // SAFETY: the program and the device are live.
            let status =
                unsafe { cl::get_info((handle.get(), device.as_raw()), info::build::STATUS) };
            devices.extend((status? == cl::BuildStatus::SUCCESS).then(|| device.clone()));
        }
        if devices.is_empty() {
            refuse!(InvalidInput, "the raw program is not built for any device of the context");
        }
        let target = Target { context: context.clone(), devices };
        let log = target.log(&handle)?;
        Self::new(Built::new(handle, target, Origin::default(), log))
    }

    /// A new kernel object, and its signature.
    pub(crate) fn create_kernel(&self, name: &str) -> Result<(Owned<cl::Kernel>, Arc<Signature>)> {
        let slot = &self.0.signatures[self.index_of(name)?];
        // SAFETY: the program is live, and the new kernel's one reference is ours.
        let kernel =
            unsafe { Owned::adopt(self.context(), cl::create_kernel(self.as_raw(), name)?) };
        let signature = match slot.get() {
            Some(known) => known,
            None => {
                // SAFETY: the kernel is live.
                let read = unsafe { Signature::read(kernel.get(), name) }?;
                slot.get_or_init(|| Arc::new(read))
            }
        };
        Ok((kernel, signature.clone()))
    }

    fn index_of(&self, name: &str) -> Result<usize> {
        let Ok(index) = self.0.names.binary_search_by(|known| known.as_str().cmp(name)) else {
            let (name, known) = (name.escape_debug(), listed(&self.0.names));
            refuse!(Signature, "the program has no kernel `{name}`; it has {known}");
        };
        Ok(index)
    }

    /// False if the way that it was built forbids a local size that does not divide the global one.
    pub(crate) fn allows_non_uniform_groups(&self) -> bool {
        let allows = |unit: &Arc<Unit>| {
            let mut options = unit.options.split_whitespace();
            let language = options.clone().rev().find_map(|word| word.strip_prefix("-cl-std="));
            language.is_some_and(|name| !name.to_uppercase().starts_with("CL1."))
                && !options.any(|word| word == "-cl-uniform-work-group-size")
        };
        self.0.built.origin.units.is_empty() || self.0.built.origin.units.iter().any(allows)
    }

    /// What the compiler says of every type that the kernels leave open. It is asked on first need.
    pub(crate) fn answers(&self) -> Result<&Answers> {
        if let Some(answers) = self.0.answers.get() {
            return Ok(answers);
        }
        let _one_asker = self.0.asking.lock();
        if let Some(answers) = self.0.answers.get() {
            return Ok(answers);
        }
        let (mut questions, mut seen) = (Vec::new(), HashSet::new());
        for name in self.0.names.iter().filter(|_| !self.0.built.origin.units.is_empty()) {
            questions.extend(Question::about(&*self.signature(name)?));
        }
        questions.retain(|question| seen.insert(question.clone()));
        let answers = self.0.built.ask(&questions)?;
        Ok(self.0.answers.get_or_init(|| answers))
    }

    /// The kernel, parameter and argument of each trial that the driver has accepted.
    pub(crate) fn passed_trials(&self) -> &Lock<Vec<(String, usize, ParamKind)>> {
        &self.0.passed_trials
    }
}

impl fmt::Debug for Program {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let devices: Vec<_> = self.devices().iter().map(Device::name).collect();
        f.debug_struct("Program")
            .field("kernels", &self.0.names)
            .field("devices", &devices)
            .finish()
    }
}

fn read_kernel_names(program: &Handle, target: &Target) -> Result<Vec<String>> {
    // SAFETY: the program is live, and each new kernel's one reference is ours.
    unsafe {
        if target.context.devices().iter().all(|device| device.supports(cl::Need::V1_2)) {
            return match cl::get_info(program.get(), info::program::NUM_KERNELS) {
                // Intel's runtime says this of a good build without kernels.
                Err(e) if e.code() == Some(ErrorCode::INVALID_PROGRAM_EXECUTABLE) => Ok(Vec::new()),
                // NVIDIA crashes when it is asked for no names.
                Ok(0) => Ok(Vec::new()),
                count => {
                    count?;
                    Ok(split_names(&cl::get_info(program.get(), info::program::KERNEL_NAMES)?))
                }
            };
        }
        let kernels = cl::create_kernels_in_program(program.get())?;
        let kernels: Vec<_> =
            kernels.into_iter().map(|kernel| Owned::adopt(&target.context, kernel)).collect();
        kernels.iter().map(|k| Ok(cl::get_info(k.get(), info::kernel::FUNCTION_NAME)?)).collect()
    }
}

fn split_names(list: &str) -> Vec<String> {
    list.split(';').map(str::trim).filter(|name| !name.is_empty()).map(Into::into).collect()
}

fn listed(names: &[String]) -> String {
    if names.is_empty() { "none".into() } else { format!("`{}`", names.join("`, `")) }
}

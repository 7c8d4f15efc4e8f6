//! The one place where the driver's compiler runs.

use ocl_core as cl;

use crate::error::refuse;
use crate::{Context, Device, Owned, Result, trace};

pub(super) type Handle = Owned<cl::Program>;

/// Some or all of a context's devices, and never none.
#[derive(Clone, Debug)]
pub(super) struct Target {
    pub(super) context: Context,
    pub(super) devices: Vec<Device>,
}

pub(super) enum Step<'a> {
    Build(Handle),
    Compile(Handle),
    Link(&'a [&'a Handle]),
}

impl Target {
    pub(super) fn new(context: &Context, devices: &[Device]) -> Result<Self> {
        let is_in = |list: &[Device], device: &Device| {
            list.iter().any(|other| other.as_raw() == device.as_raw())
        };
        if devices.is_empty() {
            refuse!(InvalidInput, "a program needs at least one device");
        }
        for (index, device) in devices.iter().enumerate() {
            if !is_in(context.devices(), device) {
                refuse!(WrongContext, "{} is not a device of the program's context", device.name());
            } else if is_in(&devices[..index], device) {
                refuse!(InvalidInput, "{} is listed twice", device.name());
            }
        }
        Ok(Self { context: context.clone(), devices: devices.to_vec() })
    }

    /// One device of each name, each as a target of its own.
    pub(super) fn each_model(&self) -> Vec<Self> {
        let mut models = Vec::<Self>::new();
        for device in &self.devices {
            if models.iter().all(|known| known.devices[0].name() != device.name()) {
                models.push(Self { context: self.context.clone(), devices: vec![device.clone()] });
            }
        }
        models
    }

    pub(super) fn ids(&self) -> Vec<cl::Device> {
        self.devices.iter().map(Device::as_raw).collect()
    }

    pub(super) fn platform_name(&self) -> Result<String> {
        self.devices[0].platform().name()
    }

    pub(super) fn supports(&self, need: cl::Need) -> bool {
        self.devices.iter().all(|device| device.supports(need))
    }

    /// # Safety
    /// `make` returns a new program of the context that it is given.
    pub(super) unsafe fn create(
        &self,
        make: impl FnOnce(cl::Context) -> cl::Result<cl::Program>,
    ) -> cl::Result<Handle> {
        // SAFETY: the new program's one reference is ours.
        make(self.context.as_raw()).map(|program| unsafe { Owned::adopt(&self.context, program) })
    }

    pub(super) fn create_from_text(&self, text: &str) -> cl::Result<Handle> {
        // SAFETY: the context is live, and the program is new.
        unsafe { self.create(|context| cl::create_program_with_source(context, &[text])) }
    }

    /// # Safety
    /// There is a whole binary for each device, which that device's driver made.
    pub(super) unsafe fn create_from_binaries(
        &self,
        binaries: &[impl AsRef<[u8]>],
    ) -> cl::Result<Handle> {
        let pairs: Vec<_> =
            self.ids().into_iter().zip(binaries.iter().map(AsRef::as_ref)).collect();
        // SAFETY: the handles are live, the program is new, and the caller vouches for the bytes.
        unsafe { self.create(|context| cl::create_program_with_binary(context, &pairs)) }
    }

    /// Every build, compile and link of this crate. It blocks until the driver is done.
    pub(super) fn run(&self, step: Step<'_>, options: &str) -> cl::Result<Handle> {
        let name = match step {
            Step::Build(_) => "build",
            Step::Compile(_) => "compile",
            Step::Link(_) => "link",
        };
        trace::build(name, || self.run_untraced(step, options))
    }

    fn run_untraced(&self, step: Step<'_>, options: &str) -> cl::Result<Handle> {
        let devices = self.ids();
        // SAFETY: the handles are live. A program that is built or compiled is ours alone, and a
        // link makes a new one.
        unsafe {
            match step {
                Step::Build(program) => {
                    let build =
                        |options: &str| cl::build_program(program.get(), &devices, options, None);
                    match build(options) {
                        // NVIDIA emits broken assembly for the info of a kernel with no parameters.
                        Err(cl::Error::Build { log, .. })
                            if log.contains("Parsing error near '}'") =>
                        {
                            build(&options.replace("-cl-kernel-arg-info", ""))
                        }
                        built => built,
                    }
                    .map(|()| program)
                }
                Step::Compile(program) => {
                    cl::compile_program(program.get(), &devices, options, &[], None)
                        .map(|()| program)
                }
                Step::Link(inputs) => {
                    let inputs: Vec<_> = inputs.iter().map(|input| input.get()).collect();
                    self.create(|context| {
                        cl::link_program(context, &devices, options, &inputs, None)
                    })
                }
            }
        }
    }

    /// The devices' logs, each text once.
    pub(super) fn log(&self, program: &Handle) -> cl::Result<String> {
        // SAFETY: the program and the device are live.
        let log = |device| unsafe { cl::get_info((program.get(), device), cl::info::build::LOG) };
        let mut logs = self.ids().into_iter().map(log).collect::<cl::Result<Vec<_>>>()?;
        logs.dedup();
        Ok(logs.join("\n").trim().into())
    }

    /// The binaries, in the order of the devices.
    pub(super) fn binaries(&self, program: &Handle) -> cl::Result<Vec<Vec<u8>>> {
        // SAFETY: the program is live, and nothing builds a program after it has been shared.
        let (owners, mut binaries) = unsafe {
            let owners = cl::get_info(program.get(), cl::info::program::DEVICES)?;
            (owners, cl::get_program_binaries(program.get())?)
        };
        let take = |device| {
            let binary = binaries.get_mut(owners.iter().position(|&owner| owner == device)?)?;
            Some(std::mem::take(binary))
        };
        let binaries = self.ids().into_iter().map(take).collect::<Option<_>>();
        binaries.ok_or(cl::Error::BadReply { function: "CL_PROGRAM_BINARIES" })
    }
}

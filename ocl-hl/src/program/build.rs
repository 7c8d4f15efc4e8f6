//! Carrying out what a builder describes.

use std::sync::Arc;

use ocl_core::{self as cl, ErrorCode, Need};

use super::driver::{Handle, Step, Target};
use super::source::{Piece, Unit};
use super::{BuildLog, Built, Origin, PendingProgram, Program, ProgramBuilder, ProgramObject};
use crate::context::POCL;
use crate::error::refuse;
use crate::{Error, ErrorKind, Result};

#[derive(Clone, Copy, PartialEq)]
enum Goal {
    Program,
    Object,
}

impl ProgramBuilder {
    /// Builds the program, or links it if the input is objects.
    ///
    /// # Errors
    /// - [`ErrorKind::Build`] if it does not compile or link. The message shows the user's file, line
    ///   and column, and [`Error::cause`] has the [`BuildLog`].
    /// - [`ErrorKind::Io`] if a file cannot be read.
    /// - [`ErrorKind::InvalidInput`] for a NUL, UTF-16, a malformed define or mixed sorts of input.
    /// - [`ErrorKind::OutOfRange`] past 64 MiB of source or 65,536 includes.
    #[doc(alias = "clBuildProgram")]
    pub fn build(&self) -> Result<Program> {
        let target = self.target()?;
        let origin = self.origin(&target)?;
        let build = || Program::new(self.make(target.clone(), origin.clone(), Goal::Program)?);
        #[cfg(feature = "cache")]
        if let Some(cache) = &origin.cache {
            return cache.program(&target, &origin, build);
        }
        build()
    }

    /// Starts [`build`](Self::build) on a thread of its own, and returns at once.
    pub fn build_async(self) -> PendingProgram {
        PendingProgram::start(self)
    }

    /// Compiles without linking. If the input is objects, joins them into a library.
    ///
    /// # Errors
    /// As for [`build`](Self::build), or a device is older than OpenCL 1.2.
    #[doc(alias = "clCompileProgram")]
    pub fn compile(&self) -> Result<ProgramObject> {
        let target = self.target()?;
        let origin = self.origin(&target)?;
        Ok(ProgramObject(Arc::new(self.make(target, origin, Goal::Object)?)))
    }

    /// Checks that the settings agree, and gives the devices to build for.
    fn target(&self) -> Result<Target> {
        self.fault.clone().map_or(Ok(()), Err)?;
        let from_source = !self.sources.pieces.is_empty();
        let sorts =
            [from_source, !self.objects.is_empty(), self.binaries.is_some(), self.il.is_some()];
        if sorts.into_iter().filter(|&given| given).count() != 1 {
            refuse!(
                InvalidInput,
                "a program needs one sort of input: source, objects, binaries or IL"
            );
        }
        if !from_source && (!self.sources.defines.is_empty() || self.language.is_some()) {
            refuse!(
                InvalidInput,
                "defines and a language apply to source, not to {}",
                self.subject()
            );
        }
        if self.il.is_none() && !self.constants.is_empty() {
            refuse!(InvalidInput, "only a SPIR-V module has specialisation constants");
        }
        let usual = self.objects.first().map_or(self.context.devices(), |o| &o.0.target.devices);
        let devices = self.devices.as_deref().unwrap_or(usual);
        let target = Target::new(&self.context, devices)?;
        for object in
            self.objects.iter().filter(|o| o.0.target.context.as_raw() == self.context.as_raw())
        {
            if let Some(device) = devices.iter().find(|it| !object.0.target.devices.contains(it)) {
                refuse!(InvalidInput, "an object to link was not compiled for {device}");
            }
        }
        Ok(target)
    }

    fn driver_options(&self, target: &Target) -> String {
        let mut options = String::new();
        if self.objects.is_empty() && target.supports(Need::V1_2) {
            options += "-cl-kernel-arg-info";
        }
        if let Some(version) = self.language {
            options += &format!(" -cl-std=CL{}.{}", version.major, version.minor);
        }
        options + &self.options
    }

    fn origin(&self, target: &Target) -> Result<Origin> {
        let mut units = Vec::new();
        if !self.sources.pieces.is_empty() {
            units.push(Arc::new(Unit::assemble(&self.sources, self.driver_options(target))?));
        }
        let parts = self.objects.iter().map(|object| &object.0.origin.units);
        if parts.clone().all(|part| !part.is_empty()) {
            units.extend(parts.flatten().cloned());
        }
        Ok(Origin {
            units,
            linked: !self.objects.is_empty(),
            #[cfg(feature = "cache")]
            cache: super::cache::Cache::open(&self.cache)?,
        })
    }

    fn make(&self, target: Target, origin: Origin, goal: Goal) -> Result<Built> {
        let unit = origin.own_unit();
        let mut options = unit.map_or_else(|| self.driver_options(&target), |u| u.options.clone());
        let made = if self.objects.is_empty() {
            let handle = self.create(&target, unit)?;
            match goal {
                Goal::Program => target.run(Step::Build(handle), &options),
                Goal::Object if self.binaries.is_some() => {
                    return Ok(Built::new(handle, target, origin, String::new()));
                }
                Goal::Object => target.run(Step::Compile(handle), &options),
            }
        } else {
            let objects = || self.objects.iter().map(|object| &*object.0);
            if objects().any(|object| object.target.context.as_raw() != self.context.as_raw()) {
                refuse!(WrongContext, "an object to link belongs to another context");
            }
            // PoCL drops the objects' argument info without this, and Intel's runtime refuses it.
            if target.context.is_of(POCL)? {
                options += " -cl-kernel-arg-info";
            }
            if goal == Goal::Object {
                options += " -create-library";
            }
            target.run(Step::Link(&objects().map(|o| &o.handle).collect::<Vec<_>>()), &options)
        };
        let handle = made.map_err(|error| self.explain(error, &target, unit, &options))?;
        let log = target.log(&handle)?;
        Ok(Built::new(handle, target, origin, log))
    }

    fn create(&self, target: &Target, unit: Option<&Unit>) -> Result<Handle> {
        if let Some(unit) = unit {
            return Ok(target.create_from_text(&unit.text)?);
        }
        if let Some(binaries) = &self.binaries {
            let (given, needed) = (binaries.len(), target.devices.len());
            if given != needed {
                refuse!(LengthMismatch, "each device needs one binary, but {needed} got {given}");
            }
            // SAFETY: the caller of `binaries` vouched for them.
            return Ok(unsafe { target.create_from_binaries(binaries) }?);
        }
        let module = self.il.as_deref().unwrap_or_default();
        // SAFETY: the context is live, the program is new, and the caller of `il` vouched for it.
        let handle =
            unsafe { target.create(|context| cl::create_program_with_il(context, module)) }?;
        for (id, bytes) in &self.constants {
            specialize(&handle, *id, bytes)
                .map_err(|error| error.during(format_args!("specialisation constant {id}")))?;
        }
        Ok(handle)
    }

    fn explain(
        &self,
        error: cl::Error,
        target: &Target,
        unit: Option<&Unit>,
        options: &str,
    ) -> Error {
        let cl::Error::Build { code, log, .. } = &error else { return error.into() };
        let log = BuildLog::read(log.to_string(), target, unit);
        let mut reason = log.failure();
        match *code {
            ErrorCode::INVALID_BUILD_OPTIONS
            | ErrorCode::INVALID_COMPILER_OPTIONS
            | ErrorCode::INVALID_LINKER_OPTIONS => {
                reason = format!("the driver refuses the options `{}`\n{reason}", options.trim());
            }
            ErrorCode::LINK_PROGRAM_FAILURE if reason.is_empty() => {
                reason =
                    "the driver kept no log; look for a function defined twice or never".into();
            }
            _ if reason.is_empty() => reason = format!("the driver kept no log: {code}"),
            _ => {}
        }
        let devices: Vec<_> = target.devices.iter().map(|device| device.name()).collect();
        let (subject, devices) = (self.subject(), devices.join(", "));
        let message = format!("cannot build {subject} for {devices}:\n{}", reason.trim_end());
        Error::from(error).explained(ErrorKind::Build, message).caused_by(log)
    }

    /// The input, as a message names it.
    pub(super) fn subject(&self) -> String {
        match self.sources.pieces.last() {
            Some(Piece::Text { name, .. }) => name.clone(),
            Some(Piece::File(path)) => path.display().to_string(),
            None if self.il.is_some() => "the IL module".into(),
            None if self.binaries.is_some() => "the binaries".into(),
            None => "the objects".into(),
        }
    }
}

fn specialize(program: &Handle, id: u32, bytes: &[u8]) -> Result<()> {
    fn set<T: bytemuck::Pod>(program: &Handle, id: u32, bytes: &[u8]) -> Result<()> {
        let value: T = bytemuck::pod_read_unaligned(bytes);
        // SAFETY: the program is live, and ours alone.
        Ok(unsafe { cl::set_program_specialization_constant(program.get(), id, &value) }?)
    }
    match bytes.len() {
        1 => set::<u8>(program, id, bytes),
        2 => set::<u16>(program, id, bytes),
        4 => set::<u32>(program, id, bytes),
        8 => set::<u64>(program, id, bytes),
        size => refuse!(InvalidInput, "the value has {size} bytes, but must be a scalar"),
    }
}

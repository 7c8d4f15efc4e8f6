//! Built programs and the compiler's answers, kept on disk.

mod entry;
mod store;

use std::env;
use std::path::PathBuf;
use std::sync::Arc;

use ocl_core::{self as cl, info};

use super::driver::{Step, Target};
use super::source::Unit;
use super::{Built, Inner, Origin, Program};
use crate::Result;
use crate::context::{INTEL, NVIDIA};
use crate::error::refuse;
use crate::signature::Question;
use entry::{Fields, Key, SavedProgram};
use store::Store;

/// The starts of the variables through which drivers take compiler settings.
const DRIVER_VARIABLES: [&str; 7] =
    ["CL_CONFIG_", "POCL_", "RUSTICL_", "OCLGRIND_", "IGC_", "AMD_OCL_", "CUDA_"];

/// When built programs are kept on disk. `OCL_CACHE` sets the default: `auto`, `always` or `off`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Caching {
    /// Binaries on the drivers where they are known to load faster than the source builds, and the
    /// compiler's answers about types on all.
    Auto,
    /// Binaries on every driver. On PoCL the first build then takes seconds longer.
    Always,
    /// Nothing is read or written.
    Off,
}

/// What a builder has been told. The environment decides the rest.
#[derive(Clone, Debug, Default)]
pub(super) struct Settings {
    pub(super) caching: Option<Caching>,
    pub(super) folder: Option<PathBuf>,
}

#[derive(Clone, Debug)]
pub(super) struct Cache {
    store: Store,
    always: bool,
}

impl Cache {
    /// `None` if it is off, or the user has no cache folder.
    pub(super) fn open(settings: &Settings) -> Result<Option<Self>> {
        let variable = |name| env::var_os(name).filter(|value| !value.is_empty());
        let caching = match (settings.caching, variable("OCL_CACHE")) {
            (Some(chosen), _) => chosen,
            (None, None) => Caching::Auto,
            (None, Some(value)) => match value.to_ascii_lowercase().to_str() {
                Some("auto") => Caching::Auto,
                Some("always") => Caching::Always,
                Some("off" | "0") => Caching::Off,
                _ => refuse!(InvalidInput, "OCL_CACHE is {value:?}; use auto, always or off"),
            },
        };
        let folder = (settings.folder.clone())
            .or_else(|| variable("OCL_CACHE_DIR").map(Into::into))
            .or_else(|| Some(dirs::cache_dir()?.join("ocl-hl")))
            .filter(|_| caching != Caching::Off);
        Ok(folder
            .map(|folder| Self { store: Store::new(folder), always: caching == Caching::Always }))
    }

    /// The kept program, or else the one that `build` makes, which is then kept.
    pub(super) fn program(
        &self,
        target: &Target,
        origin: &Origin,
        build: impl FnOnce() -> Result<Program>,
    ) -> Result<Program> {
        let wins = self.always || binaries_win(target)?;
        let Some(unit) = origin.own_unit().filter(|unit| wins && unit.self_contained) else {
            return build();
        };
        let key = key("program", target, unit)?;
        if let Some(saved) = self.store.get(key).and_then(SavedProgram::decode) {
            match restore(saved, target, origin, &unit.options) {
                Ok(program) => return Ok(program),
                Err(error) => log::warn!("a cached program did not load: {error}"),
            }
        }
        let program = build()?;
        match SavedProgram::of(&program) {
            Ok(saved) => saved.into_iter().for_each(|saved| self.store.put(key, &saved.encode())),
            Err(error) => log::warn!("a program could not be cached: {error}"),
        }
        Ok(program)
    }

    /// The kept answers, or else those that `ask` gets, which are then kept.
    pub(super) fn answers(
        &self,
        target: &Target,
        unit: &Unit,
        questions: &[Question],
        ask: impl FnOnce() -> Result<Vec<String>>,
    ) -> Result<Vec<String>> {
        if !unit.self_contained {
            return ask();
        }
        let key = key(&format!("{questions:?}{}", Question::preamble(questions)), target, unit)?;
        let kept = self.store.get(key).and_then(Fields::texts);
        if let Some(answers) = kept.filter(|answers| answers.len() == questions.len()) {
            return Ok(answers);
        }
        let answers = ask()?;
        // No answer at all may be the driver's bad day, and not the truth about the program.
        if answers.iter().any(|answer| !answer.is_empty()) {
            self.store.put(key, &answers.iter().collect());
        }
        Ok(answers)
    }
}

fn restore(
    saved: SavedProgram,
    target: &Target,
    origin: &Origin,
    options: &str,
) -> Result<Program> {
    // SAFETY: this user's own process got the binaries from the same devices and driver, as the key
    // shows, and the checksum shows that they are whole.
    let handle = unsafe { target.create_from_binaries(&saved.binaries) }?;
    let handle = target.run(Step::Build(handle), options)?;
    let built = Built::new(handle, target.clone(), origin.clone(), saved.log);
    let names = saved.signatures.iter().map(|signature| signature.name().into()).collect();
    let signatures = saved.signatures.into_iter().map(Into::into).collect();
    Ok(Program(Arc::new(Inner { signatures, cached: true, ..Inner::new(built, names) })))
}

/// Most drivers have a cache of their own, which a binary cannot beat, and some take seconds to
/// make a binary. So a driver is listed here only once it has been measured.
fn binaries_win(target: &Target) -> Result<bool> {
    let are_cpus = target.devices.iter().all(|device| device.kind().contains(cl::DeviceType::CPU));
    Ok(target.context.is_of(NVIDIA)? || (are_cpus && target.context.is_of(INTEL)?))
}

fn key(topic: &str, target: &Target, unit: &Unit) -> Result<Key> {
    use info::device::{DRIVER_VERSION, EXTENSIONS, NAME, VENDOR, VERSION};
    let mut facts =
        Fields::from_iter([env!("CARGO_PKG_VERSION"), topic, &unit.options, &unit.text]);
    for device in &target.devices {
        facts.push(device.platform().name()?);
        facts.push(device.platform().info(info::platform::VERSION)?);
        for query in [NAME, VENDOR, VERSION, DRIVER_VERSION, EXTENSIONS] {
            facts.push(device.info(query)?);
        }
    }
    let mut variables: Vec<_> = env::vars_os().collect();
    variables.retain(|(name, _)| {
        DRIVER_VARIABLES.iter().any(|start| name.as_encoded_bytes().starts_with(start.as_bytes()))
    });
    variables.sort();
    facts.push(format!("{variables:?}"));
    Ok(facts.key())
}

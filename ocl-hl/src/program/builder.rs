//! Collecting a program's input and options.

use std::fmt;
use std::path::Path;

use bytemuck::NoUninit;
use ocl_core::Version;

use super::options::Options;
use super::source::{Piece, Sources, quoted};
use super::{DefineValue, ProgramObject, define};
use crate::{Context, Device, Error};

/// The input and options of a [`Program`](crate::Program). Nothing is read, and no fault is reported,
/// before [`build`](Self::build).
///
/// The input is of one sort: sources and files, or objects to link, or binaries, or one SPIR-V module.
///
/// ```
/// use ocl_hl::{Context, Device, Program};
///
/// let context = Context::new(&Device::auto()?)?;
/// let program = Program::builder(&context)
///     .header("gain.h", "#define GAIN (2 * BASE)")
///     .named_source("amplify.cl", "#include \"gain.h\"\nkernel void f(global int* y) { *y *= GAIN; }")
///     .define("BASE", 3)
///     .options("-cl-mad-enable")
///     .build()?;
/// assert_eq!(program.build_log().warnings().count(), 0);
/// # Ok::<(), ocl_hl::Error>(())
/// ```
#[derive(Clone)]
#[must_use = "a builder does nothing until it is built"]
pub struct ProgramBuilder {
    pub(super) context: Context,
    pub(super) devices: Option<Vec<Device>>,
    pub(super) sources: Sources,
    pub(super) objects: Vec<ProgramObject>,
    pub(super) binaries: Option<Vec<Vec<u8>>>,
    pub(super) il: Option<Vec<u8>>,
    pub(super) constants: Vec<(u32, Vec<u8>)>,
    pub(super) language: Option<Version>,
    pub(super) options: String,
    pub(super) fault: Option<Error>,
    #[cfg(feature = "cache")]
    pub(super) cache: super::cache::Settings,
}

impl ProgramBuilder {
    pub(super) fn new(context: &Context) -> Self {
        Self {
            context: context.clone(),
            devices: None,
            sources: Sources::default(),
            objects: Vec::new(),
            binaries: None,
            il: None,
            constants: Vec::new(),
            language: None,
            options: String::new(),
            fault: None,
            #[cfg(feature = "cache")]
            cache: Default::default(),
        }
    }

    /// Adds OpenCL C. Sources and files are compiled together, in order, each from a new line.
    /// Diagnostics call the first `<source>`, the second `<source 2>`, and so on.
    pub fn source(self, text: impl Into<String>) -> Self {
        match self.sources.pieces.len() {
            0 => self.named_source("<source>", text),
            before => self.named_source(format!("<source {}>", before + 1), text),
        }
    }

    /// Adds OpenCL C under the name that diagnostics are to use, as for `include_str!`.
    pub fn named_source(mut self, name: impl Into<String>, text: impl Into<String>) -> Self {
        self.sources.pieces.push(Piece::Text { name: name.into(), text: text.into() });
        self
    }

    /// Adds a file of OpenCL C. Its `#include "x.h"` finds a file beside it.
    pub fn file(mut self, path: impl AsRef<Path>) -> Self {
        self.sources.pieces.push(Piece::File(path.as_ref().into()));
        self
    }

    /// Offers `text` to `#include` under `name`, ahead of any file.
    pub fn header(mut self, name: &str, text: impl Into<String>) -> Self {
        self.sources.add_header(name, text.into());
        self
    }

    /// Adds a folder for `#include` to search.
    pub fn include_dir(mut self, folder: impl AsRef<Path>) -> Self {
        self.sources.folders.push(folder.as_ref().into());
        self
    }

    /// Defines a macro such as `N` or `SQUARE(x)`. The value may hold spaces and quotes.
    pub fn define(mut self, name: &str, value: impl DefineValue) -> Self {
        match define::directive(name, &value.to_source()) {
            Ok(line) => self.sources.defines += &line,
            Err(error) => _ = self.fault.get_or_insert(error),
        }
        self
    }

    /// Defines a macro as a string literal that holds exactly `text`.
    pub fn define_string(self, name: &str, text: &str) -> Self {
        self.define(name, quoted(text))
    }

    /// Chooses the version of OpenCL C. Drivers start from 1.2.
    pub fn language(mut self, version: Version) -> Self {
        self.language = Some(version);
        self
    }

    /// Adds options in the driver's own syntax, such as `-cl-fast-relaxed-math -Werror`. With
    /// objects as the input they are the linker's.
    ///
    /// `-I` is the same as [`include_dir`](Self::include_dir), and its path may be in double quotes.
    /// Any other quote, and a word that belongs to no option, is refused: drivers crash on them.
    pub fn options(mut self, options: &str) -> Self {
        match Options::parse(options) {
            Ok(Options { words, folders }) => {
                self.options += &words;
                self.sources.folders.extend(folders.into_iter().map(Into::into));
            }
            Err(error) => _ = self.fault.get_or_insert(error),
        }
        self
    }

    /// Builds for these devices of the context, and not for all.
    pub fn devices(mut self, devices: &[Device]) -> Self {
        self.devices = Some(devices.to_vec());
        self
    }

    /// Chooses whether the program is kept on disk, whatever `OCL_CACHE` says.
    #[cfg(feature = "cache")]
    pub fn caching(mut self, caching: super::Caching) -> Self {
        self.cache.caching = Some(caching);
        self
    }

    /// Chooses where the program is kept, whatever `OCL_CACHE_DIR` says.
    #[cfg(feature = "cache")]
    pub fn cache_dir(mut self, folder: impl AsRef<Path>) -> Self {
        self.cache.folder = Some(folder.as_ref().into());
        self
    }

    /// Adds a compiled source or a library to link.
    #[doc(alias = "clLinkProgram")]
    pub fn object(mut self, object: &ProgramObject) -> Self {
        self.objects.push(object.clone());
        self
    }

    /// Takes one binary for each device, as [`Program::binaries`](crate::Program::binaries) gave them.
    ///
    /// # Safety
    /// Each is whole, unaltered, and from the same device and driver: drivers crash on others.
    ///
    /// A driver may have no argument info for a binary. Where a kernel's check is then not complete,
    /// every argument that it is given must be of the sort that its parameter takes.
    #[doc(alias = "clCreateProgramWithBinary")]
    pub unsafe fn binaries(mut self, binaries: impl IntoIterator<Item: Into<Vec<u8>>>) -> Self {
        self.binaries = Some(binaries.into_iter().map(Into::into).collect());
        self
    }

    /// Takes a module in an intermediate language such as SPIR-V.
    ///
    /// # Safety
    /// The module is valid: drivers crash on others. What [`binaries`](Self::binaries) says of
    /// argument info holds here too.
    #[doc(alias("clCreateProgramWithIL", "spirv"))]
    pub unsafe fn il(mut self, module: impl Into<Vec<u8>>) -> Self {
        self.il = Some(module.into());
        self
    }

    /// Sets a specialisation constant of the SPIR-V module to a `bool`, an integer or a float.
    #[doc(alias = "clSetProgramSpecializationConstant")]
    pub fn specialize(mut self, id: u32, value: impl NoUninit) -> Self {
        self.constants.push((id, bytemuck::bytes_of(&value).into()));
        self
    }
}

impl fmt::Debug for ProgramBuilder {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("ProgramBuilder")
            .field("input", &self.subject())
            .field("defines", &self.sources.defines)
            .field("options", &self.options.trim())
            .finish_non_exhaustive()
    }
}

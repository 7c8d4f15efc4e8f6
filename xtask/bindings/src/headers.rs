//! What the headers say only in comments and `#if` lines, which bindgen never sees.

use anyhow::{Context, Result};
use std::fs;
use std::path::Path;

/// The headers that need no other SDK, and those of them that are behind the `gl` feature.
pub(crate) const PLAIN: [&str; 2] = ["cl.h", "cl_ext.h"];
pub(crate) const GL: [&str; 2] = ["cl_gl.h", "cl_egl.h"];

/// What introduced a function or a constant.
#[derive(Clone)]
pub(crate) enum Origin {
    Core { major: u8, minor: u8 },
    Extension(String),
}

impl Origin {
    pub(crate) fn doc(&self) -> String {
        match self {
            Self::Core { major, minor } => format!(" Since OpenCL {major}.{minor}."),
            Self::Extension(name) => format!(" From `{name}`."),
        }
    }
}

/// An object-like `CL_*` macro.
pub(crate) struct Define {
    pub(crate) name: String,
    pub(crate) body: String,
    /// The comment above its group, which usually names the group's type.
    pub(crate) heading: String,
    pub(crate) origin: Origin,
}

impl Define {
    pub(crate) fn is_error(&self) -> bool {
        self.heading.starts_with("Error")
    }

    pub(crate) fn is_text(&self) -> bool {
        self.name.ends_with("_EXTENSION_NAME")
    }
}

pub(crate) struct Prototype {
    pub(crate) name: String,
    pub(crate) origin: Origin,
    /// Whether the loader exports it, as it does every core function and some others.
    pub(crate) exported: bool,
}

#[derive(Default)]
pub(crate) struct Declarations {
    pub(crate) defines: Vec<Define>,
    pub(crate) prototypes: Vec<Prototype>,
}

impl Declarations {
    pub(crate) fn read<P: AsRef<Path>>(files: impl IntoIterator<Item = P>) -> Result<Self> {
        let mut all = Self::default();
        for file in files {
            let file = file.as_ref();
            all.scan(&fs::read_to_string(file).with_context(|| file.display().to_string())?);
        }
        Ok(all)
    }

    fn scan(&mut self, text: &str) {
        let mut conditions = Vec::new();
        let mut extension = None;
        let mut heading = "";
        for line in text.lines() {
            let origin = || match extension {
                Some(name) => Origin::Extension(String::from(name)),
                None => core_origin(&conditions),
            };
            if line.trim().is_empty() {
                // Only the core error codes, which have a gap, carry on after a blank line.
                if extension.is_some() || !heading.starts_with("Error") {
                    heading = "";
                }
            } else if line.starts_with("#if") {
                conditions.push(line);
            } else if line.starts_with("#endif") {
                conditions.pop();
            } else if line.starts_with("* cl_") {
                extension = line.split_whitespace().nth(1);
            } else if let Some(comment) = line.strip_prefix("/* ") {
                // A comment in the middle of a group is a remark, not a new heading.
                if heading.is_empty() || heading.starts_with("Error") {
                    heading = comment;
                }
            } else if let Some((name, body)) = constant(line) {
                if self.defines.iter().all(|define| define.name != name) {
                    let (name, body, heading) = (name.into(), body.into(), heading.into());
                    self.defines.push(Define { name, body, heading, origin: origin() });
                }
            } else if let Some(name) = function(line) {
                let exported = extension.is_none()
                    || conditions.iter().any(|line| line.contains("CL_NO_ICD_DISPATCH"));
                self.prototypes.push(Prototype { name: name.into(), origin: origin(), exported });
            }
        }
    }
}

fn core_origin(conditions: &[&str]) -> Origin {
    let version = |line: &&str| {
        let (major, minor) = line.strip_prefix("#ifdef CL_VERSION_")?.trim().split_once('_')?;
        Some((major.parse().ok()?, minor.parse().ok()?))
    };
    let (major, minor) = conditions.iter().filter_map(version).max().unwrap_or((1, 0));
    Origin::Core { major, minor }
}

fn constant(line: &str) -> Option<(&str, &str)> {
    let (name, body) = line.strip_prefix("#define ")?.split_once(char::is_whitespace)?;
    (name.starts_with("CL_") && !name.contains('(')).then(|| (name, body.trim()))
}

fn function(line: &str) -> Option<&str> {
    let name = line.split_once('(')?.0.trim();
    (name.starts_with("cl") && name.chars().all(char::is_alphanumeric)).then_some(name)
}

/// Names the release in `dir`. The headers do not state it, so it comes from the record of the
/// conda package that installed them, or from the name of the folder that Khronos ships them in.
pub(crate) fn release(dir: &Path) -> Result<String> {
    let dir = dir.canonicalize()?;
    let records = fs::read_dir(dir.join("../conda-meta")).into_iter().flatten().flatten();
    let mut names = records.map(|record| record.file_name()).chain(dir.file_name().map(Into::into));
    let number = names.find_map(|name| {
        let name = name.to_str()?.to_lowercase();
        Some(name.strip_prefix("opencl-headers-")?.split('-').next()?.to_owned())
    });
    let release = number.map_or("an unnumbered release".into(), |n| format!("release {n}"));

    let versions = Declarations::read([dir.join("CL/cl_version.h")])?.defines;
    let newest = versions.iter().filter_map(|d| d.name.strip_prefix("CL_VERSION_")).max();
    let newest = newest.context("cl_version.h defines no OpenCL version")?.replace('_', ".");
    Ok(format!("{release} (OpenCL {newest})"))
}

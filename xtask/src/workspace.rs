//! The workspace, as `cargo metadata` describes it.

use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::Result;
use serde_json::Value;

use crate::process::{self, CommandExt};

/// Cargo's arguments that select all but the bindings' generator. It is slow to build, and
/// `regenerate-bindings --check` is its test.
pub(crate) const ALL_BUT_GENERATOR: [&str; 3] = ["--workspace", "--exclude", "ocl-bindings"];

pub(crate) struct Workspace {
    pub(crate) root: PathBuf,
    pub(crate) target: PathBuf,
    pub(crate) packages: Vec<Package>,
}

impl Workspace {
    pub(crate) fn load() -> Result<Self> {
        let arguments = ["metadata", "--no-deps", "--format-version=1"];
        let metadata: Value = serde_json::from_str(&process::cargo().args(arguments).read()?)?;
        Ok(Self {
            root: text(&metadata["workspace_root"]).into(),
            target: text(&metadata["target_directory"]).into(),
            packages: list(&metadata["packages"]).cloned().map(Package).collect(),
        })
    }

    /// The published packages.
    pub(crate) fn layers(&self) -> impl Iterator<Item = &Package> {
        self.packages.iter().filter(|package| package.is_layer())
    }

    /// Cargo's arguments that select every layer.
    pub(crate) fn select_layers(&self) -> impl Iterator<Item = &str> {
        self.layers().flat_map(|layer| ["-p", layer.name()])
    }

    /// A cargo command on this workspace. It keeps the working folder, for users' relative paths.
    pub(crate) fn cargo(&self, subcommand: &str) -> Command {
        let mut cargo = process::cargo();
        cargo.args([subcommand, "--manifest-path"]);
        cargo.arg(self.root.join("Cargo.toml"));
        cargo
    }

    /// A command that runs a file of `xtask/scripts`.
    pub(crate) fn script(&self, name: &str) -> Command {
        let mut bash = Command::new("bash");
        bash.arg(self.root.join("xtask/scripts").join(name));
        bash
    }
}

pub(crate) struct Package(pub(crate) Value);

impl Package {
    pub(crate) fn name(&self) -> &str {
        text(&self.0["name"])
    }

    pub(crate) fn version(&self) -> &str {
        text(&self.0["version"])
    }

    pub(crate) fn folder(&self) -> &Path {
        let manifest = Path::new(text(&self.0["manifest_path"]));
        manifest.parent().expect("a manifest is in a folder")
    }

    pub(crate) fn is_layer(&self) -> bool {
        self.0["publish"].is_null()
    }

    /// Whether it is a layer, or a tool that is built on the lowest one.
    pub(crate) fn uses_opencl(&self) -> bool {
        let mut dependencies = list(&self.0["dependencies"]);
        self.is_layer() || dependencies.any(|dependency| dependency["name"] == "ocl-sys")
    }

    pub(crate) fn features(&self) -> impl Iterator<Item = &str> {
        let features = self.0["features"].as_object().into_iter().flatten();
        features.map(|(name, _)| name.as_str())
    }

    pub(crate) fn examples(&self) -> impl Iterator<Item = &Value> {
        list(&self.0["targets"]).filter(|target| target["kind"][0] == "example")
    }
}

/// A string of cargo's output, empty where it is null.
pub(crate) fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

/// An array of cargo's output, empty where it is null.
pub(crate) fn list(value: &Value) -> impl Iterator<Item = &Value> {
    value.as_array().into_iter().flatten()
}

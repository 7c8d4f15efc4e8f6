//! A user's crate, made outside the checkout, that uses one layer.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Duration;
use std::{env, fs};

use anyhow::{Context, Result, bail};
use serde_json::{Value, json};

use super::unpacked;
use crate::process::{self, CommandExt};
use crate::test::harness;
use crate::workspace::{Package, Workspace, list, text};

/// Where the crate gets our layers from.
pub(super) enum Source<'a> {
    /// The folder of unpacked packages.
    Packages(&'a Path),
    Git(String),
}

pub(super) struct Trial {
    name: String,
    main: PathBuf,
    arguments: Vec<String>,
    /// In the form of `cargo metadata`.
    dependencies: Vec<Value>,
}

impl Trial {
    pub(super) fn of_readme(main: PathBuf) -> Self {
        Self {
            name: "readme".into(),
            main,
            arguments: Vec::new(),
            dependencies: vec![json!({ "name": "ocl-hl" })],
        }
    }

    /// The layer's saxpy, or else its first example that takes no arguments, as packaged. A
    /// manifest can choose with `trial = ["example", "argument"]` under `[package.metadata.xtask]`.
    pub(super) fn of_layer(workspace: &Workspace, layer: &Package, package: &Path) -> Result<Self> {
        let mut words = list(&layer.0["metadata"]["xtask"]["trial"]).map(text);
        let example = match words.next() {
            Some(name) => layer.examples().find(|example| example["name"] == name),
            None => layer.examples().min_by_key(|example| {
                let code = fs::read_to_string(text(&example["src_path"])).unwrap_or_default();
                let takes_arguments = code.contains("env::args") || code.contains("clap::");
                (!text(&example["name"]).contains("saxpy"), takes_arguments)
            }),
        };
        let example =
            example.with_context(|| format!("{} lacks its trial example", layer.name()))?;
        let main =
            package.join(Path::new(text(&example["src_path"])).strip_prefix(layer.folder())?);

        // A user would add only the crates that the program names.
        let code = code_of(&main)?;
        let is_named = |dependency: &&Value| {
            code.contains(&format!("{}::", text(&dependency["name"]).replace('-', "_")))
        };
        let is_published = |dependency: &&Value| {
            dependency["path"].is_null()
                || workspace.layers().any(|layer| dependency["name"] == layer.name())
        };
        let mut dependencies =
            vec![json!({ "name": layer.name(), "features": example["required-features"] })];
        let others = list(&layer.0["dependencies"]).filter(is_named);
        dependencies.extend(others.filter(is_published).cloned());
        Ok(Self {
            name: layer.name().into(),
            main,
            arguments: words.map(String::from).collect(),
            dependencies,
        })
    }

    /// Builds and runs it, and returns the program's path.
    pub(super) fn run(&self, workspace: &Workspace, source: &Source) -> Result<PathBuf> {
        let from = match source {
            Source::Packages(_) => "the packages",
            Source::Git(_) => "a git URL",
        };
        let file = self.main.file_name().unwrap_or_default().display();
        println!("== {} ({file}) from {from}", self.name);

        let folder = tempfile::tempdir()?;
        fs::write(folder.path().join("Cargo.toml"), self.manifest(workspace, source))?;
        // With the same versions and build folder, other people's crates are not built again.
        fs::copy(workspace.root.join("Cargo.lock"), folder.path().join("Cargo.lock"))?;
        process::cargo()
            .current_dir(&folder)
            .args(["build", "--quiet", "--target-dir"])
            .arg(&workspace.target)
            .run()?;

        let file = format!("debug/try-{}{}", self.name, env::consts::EXE_SUFFIX);
        let program = workspace.target.join(file);
        let mut command = Command::new(&program);
        command.current_dir(&folder).args(&self.arguments);
        if let Some(failure) = harness::watch(command, Duration::from_secs(300))?.failure {
            bail!(
                "the program failed ({failure}). If it needs arguments, set `trial = [\"example\", \
                 \"argument\"]` under [package.metadata.xtask]"
            );
        }
        Ok(program)
    }

    /// JSON's strings and arrays of strings are TOML's too.
    fn manifest(&self, workspace: &Workspace, source: &Source) -> String {
        let mut manifest = format!(
            "[package]\nname = \"try-{0}\"\nedition = \"2024\"\n\
             [[bin]]\nname = \"try-{0}\"\npath = {1}\n\
             [workspace]\n\
             [profile.dev]\ndebug = false\nincremental = false\n\
             [dependencies]\n",
            self.name,
            json!(self.main)
        );
        let names = self.dependencies.iter().map(|entry| text(&entry["name"]));
        for name in names.collect::<BTreeSet<_>>() {
            // A crate can be a dependency and a development dependency at once.
            let uses = self.dependencies.iter().filter(|entry| entry["name"] == name);
            let uses: Vec<_> = uses.collect();
            let layer = workspace.layers().find(|layer| layer.name() == name);
            let origin = match (layer, source) {
                (Some(_), Source::Git(url)) => format!("git = {}", json!(url)),
                (Some(layer), _) => format!("version = {}", json!(layer.version())),
                (None, _) => format!("version = {}", uses[0]["req"]),
            };
            let defaults = uses.iter().any(|entry| entry["uses_default_features"] != false);
            let features: Vec<_> = uses.iter().flat_map(|entry| list(&entry["features"])).collect();
            manifest += &format!(
                "{name} = {{ {origin}, default-features = {defaults}, features = {} }}\n",
                json!(features)
            );
        }
        if let Source::Packages(folder) = source {
            manifest += "[patch.crates-io]\n";
            for layer in workspace.layers() {
                let path = json!(unpacked(folder, layer));
                manifest += &format!("{} = {{ path = {path} }}\n", layer.name());
            }
        }
        manifest
    }
}

/// An example's source, and that of the modules that it declares.
fn code_of(file: &Path) -> Result<String> {
    let code =
        fs::read_to_string(file).with_context(|| format!("cannot read {}", file.display()))?;
    let mut all = code.clone();
    for line in code.lines() {
        let module = line.strip_prefix("mod ").and_then(|rest| rest.strip_suffix(';'));
        let path = line.strip_prefix("#[path = \"").and_then(|rest| rest.strip_suffix("\"]"));
        let files =
            module.into_iter().flat_map(|name| [format!("{name}.rs"), format!("{name}/mod.rs")]);
        for name in files.chain(path.map(String::from)) {
            let module = file.with_file_name(name);
            if module.exists() {
                all += &code_of(&module)?;
            }
        }
    }
    Ok(all)
}

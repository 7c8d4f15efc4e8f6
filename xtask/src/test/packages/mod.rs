//! `cargo xtask test --packages`

mod trial;

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, ensure};

use self::trial::{Source, Trial};
use crate::process::CommandExt;
use crate::workspace::{Package, Workspace};

/// How many crates `ocl` 0.19.7 brings with it.
const OCL_CRATES: usize = 27;

pub(super) fn run(workspace: &Workspace) -> Result<()> {
    let outside = tempfile::tempdir()?;
    package(workspace, outside.path())?;
    let git = Source::Git(snapshot(workspace)?);

    for source in [&Source::Packages(outside.path()), &git] {
        for layer in workspace.layers() {
            if layer.examples().next().is_none() {
                println!("== {} has no example", layer.name());
                continue;
            }
            let trial = Trial::of_layer(workspace, layer, &unpacked(outside.path(), layer))?;
            trial.run(workspace, source)?;
        }
    }
    readme(workspace, &git, outside.path())?;
    count_crates(workspace)
}

/// Where a layer's package is unpacked.
fn unpacked(folder: &Path, layer: &Package) -> PathBuf {
    folder.join(format!("{}-{}", layer.name(), layer.version()))
}

/// Packages every layer, and unpacks it into `folder`.
fn package(workspace: &Workspace, folder: &Path) -> Result<()> {
    // The trials build the packages, so cargo need not.
    workspace
        .cargo("package")
        .args(["--allow-dirty", "--no-verify"])
        .args(workspace.select_layers())
        .run()?;
    for layer in workspace.layers() {
        let archive = unpacked(&workspace.target.join("package"), layer);
        Command::new("tar")
            .current_dir(folder)
            .arg("-xmzf")
            .arg(format!("{}.crate", archive.display()))
            .run()?;
    }
    Ok(())
}

/// Commits the working tree, as it is, to a repository of its own, and returns that one's URL.
fn snapshot(workspace: &Workspace) -> Result<String> {
    let repository = workspace.target.join("package/snapshot.git");
    let git = |arguments: &[&str]| {
        Command::new("git")
            .current_dir(&workspace.root)
            .env("GIT_DIR", &repository)
            .env("GIT_WORK_TREE", &workspace.root)
            .env("GIT_INDEX_FILE", repository.join("index"))
            .args(["-c", "user.name=xtask", "-c", "user.email=xtask@example.com"])
            .args(arguments)
            .run()
    };
    git(&["-c", "init.defaultBranch=main", "init", "--quiet"])?;
    git(&["add", "--all"])?;
    git(&["commit", "--quiet", "--allow-empty", "--no-gpg-sign", "--no-verify", "-mSnapshot"])?;
    Ok(format!("file://{}", repository.display()))
}

/// Runs the README's first program as a reader would, and again with no driver.
fn readme(workspace: &Workspace, git: &Source, folder: &Path) -> Result<()> {
    let readme = workspace.root.join("README.md");
    if !readme.exists() {
        println!("== there is no README.md");
        return Ok(());
    }
    let readme = fs::read_to_string(readme)?;
    let (_, block) = readme.split_once("```rust").context("README.md has no Rust block")?;
    let lines = block.lines().skip(1).take_while(|line| *line != "```");
    let main = folder.join("readme.rs");
    fs::write(&main, lines.collect::<Vec<_>>().join("\n"))?;
    let program = Trial::of_readme(main).run(workspace, git)?;

    if cfg!(target_os = "linux") {
        let no_drivers = tempfile::tempdir()?;
        let output = Command::new(program)
            .env("OCL_ICD_VENDORS", no_drivers.path())
            .env_remove("OCL_ICD_FILENAMES")
            .env_remove("OCL_LIBRARY")
            .output()?;
        let message = String::from_utf8_lossy(&output.stderr);
        ensure!(
            !output.status.success() && message.to_lowercase().contains("install"),
            "with no driver, the README's program must say what to install ({}): {message}",
            output.status
        );
    }
    Ok(())
}

/// Without its extras, ocl-hl has to stay lighter than `ocl`.
fn count_crates(workspace: &Workspace) -> Result<()> {
    let tree = workspace
        .cargo("tree")
        .args(["-p", "ocl-hl", "--no-default-features", "--edges=normal,build"])
        .args(["--prefix=none", "--no-dedupe"])
        .read()?;
    let count = tree.lines().collect::<BTreeSet<_>>().len();
    println!("== ocl-hl without default features is {count} crates");
    ensure!(count < OCL_CRATES, "it must be fewer than `ocl`'s {OCL_CRATES}");
    Ok(())
}

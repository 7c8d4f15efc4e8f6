//! `cargo xtask test --packages`

mod trial;

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, ensure};
use ocl_testkit::output_of;

use self::trial::{Source, Trial};
use crate::process::CommandExt;
use crate::workspace::{Package, Workspace};

/// How many crates `ocl` 0.19.7 brings with it, besides itself.
const OCL_CRATES: usize = 27;

pub(super) fn run(workspace: &Workspace) -> Result<()> {
    let outside = tempfile::tempdir()?;
    let readme = readme_program(workspace, outside.path())?;
    package(workspace, outside.path())?;
    let git = Source::Git(snapshot(workspace)?);

    for source in [&Source::Packages(outside.path()), &git] {
        for layer in workspace.layers() {
            let trial = Trial::of_layer(workspace, layer, &unpacked(outside.path(), layer))?;
            check_for_gl(layer, &trial.run(workspace, source)?)?;
        }
    }
    let program = Trial::of_readme(readme).run(workspace, &git)?;
    if cfg!(target_os = "linux") {
        run_without_drivers(&program)?;
    }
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
        check_contents(layer, &unpacked(folder, layer))?;
    }
    Ok(())
}

/// Cargo packages a crate without these, and at most warns.
fn check_contents(layer: &Package, package: &Path) -> Result<()> {
    let name = layer.name();
    for key in ["description", "license", "readme", "rust_version", "keywords", "categories"] {
        let value = &layer.0[key];
        ensure!(value.is_string() || value[0].is_string(), "{name}'s manifest has no {key}");
    }
    for file in ["README.md", "LICENSE-APACHE", "LICENSE-MIT"] {
        // Where git makes no symbolic links, it writes the target's name in the file's place.
        let original = fs::read(layer.folder().with_file_name(file))?;
        let packaged = fs::read(package.join(file)).unwrap_or_default();
        ensure!(packaged == original, "{name}'s package lacks the workspace's {file}");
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

/// A function that is loaded at run time leaves its name in the program.
fn check_for_gl(layer: &Package, program: &Path) -> Result<()> {
    let has_gl = String::from_utf8_lossy(&fs::read(program)?).contains("clCreateFromGLBuffer");
    let name = layer.name();
    ensure!(has_gl == (name == "ocl-gl"), "{name}: only ocl-gl's programs may hold OpenGL code");
    Ok(())
}

/// Saves the README's first Rust block in `folder`, as a reader would.
fn readme_program(workspace: &Workspace, folder: &Path) -> Result<PathBuf> {
    let readme = fs::read_to_string(workspace.root.join("README.md"));
    let readme = readme.context("cannot read README.md")?;
    let (_, block) = readme.split_once("```rust").context("README.md has no Rust block")?;
    let lines = block.lines().skip(1).take_while(|line| *line != "```");
    let main = folder.join("readme.rs");
    fs::write(&main, lines.collect::<Vec<_>>().join("\n"))?;
    Ok(main)
}

/// The program must return an error that says what to install: no panic, no crash and no hang.
fn run_without_drivers(program: &Path) -> Result<()> {
    let empty = tempfile::tempdir()?;
    for (missing, variable, path) in [
        ("driver", "OCL_ICD_VENDORS", empty.path()),
        ("OpenCL library", "OCL_LIBRARY", &empty.path().join("libOpenCL.so")),
    ] {
        println!("== readme with no {missing}");
        let mut command = Command::new(program);
        command.env_remove("OCL_ICD_FILENAMES").env_remove("OCL_LIBRARY").env(variable, path);
        let output = output_of(&mut command);
        let message = String::from_utf8_lossy(&output.stderr);
        print!("{message}");
        ensure!(
            output.status.code() == Some(1) && message.contains("apt install pocl-opencl-icd"),
            "with no {missing}, the README's program must fail and say what to install ({})",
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
    let count = tree.lines().skip(1).collect::<BTreeSet<_>>().len();
    println!("== ocl-hl without default features brings {count} crates");
    ensure!(count < OCL_CRATES, "it must be fewer than `ocl`'s {OCL_CRATES}");
    Ok(())
}

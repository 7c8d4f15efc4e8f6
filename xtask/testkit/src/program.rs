use std::ffi::OsString;
use std::io::{Read, Seek};
use std::path::{Path, PathBuf};
use std::process::{Command, Output, Stdio};
use std::time::{Duration, Instant};
use std::{env, fs, thread};

/// A command that runs one of the workspace's built examples on the test's own driver.
#[track_caller]
pub fn example(name: &str) -> Command {
    let test = test_program();
    let profile = test.ancestors().nth(2).expect("tests are in `deps/`");
    let file = format!("{name}{}", env::consts::EXE_SUFFIX);
    let path = profile.join("examples").join(file);
    assert!(path.exists(), "{} is missing: build it with `cargo build --examples`", path.display());
    let mut command = command(&path);
    if let Some(logs) = env::var_os(KERNEL_LOGS) {
        check_kernels(&mut command, &Path::new(&logs).join(name));
    }
    command
}

/// A command that runs a program from `PATH` on the test's own driver, if it is installed.
pub fn installed(name: &str) -> Option<Command> {
    let file = format!("{name}{}", env::consts::EXE_SUFFIX);
    let folders = env::var_os("PATH").unwrap_or_default();
    let path = env::split_paths(&folders).map(|folder| folder.join(&file)).find(|p| p.is_file());
    path.as_deref().map(command)
}

/// The variable through which `cargo xtask test --kernels` asks for Oclgrind's logs. It names a
/// folder, which gets a folder for each example.
pub const KERNEL_LOGS: &str = "OCL_TEST_KERNEL_LOGS";

/// Makes Oclgrind look for races as well as bad accesses, and log both to a new file in `folder`.
pub fn check_kernels(command: &mut Command, folder: &Path) {
    fs::create_dir_all(folder).expect("cannot make a folder for Oclgrind's logs");
    command.env("OCLGRIND_DATA_RACES", "1");
    command.env("OCLGRIND_LOG", folder.join(fastrand::u64(..).to_string()));
}

/// Like [`Command::output`], but fails the test if the program does not start, or hangs.
#[track_caller]
pub fn output_of(command: &mut Command) -> Output {
    let limit = Duration::from_secs(if crate::stress() { 3600 } else { 180 });
    // Files, unlike pipes, cannot fill up while nobody reads them.
    let files = [(); 2].map(|()| tempfile::tempfile().expect("no temporary file"));
    let mut child = command
        .stdin(Stdio::null())
        .stdout(files[0].try_clone().unwrap())
        .stderr(files[1].try_clone().unwrap())
        .spawn()
        .expect("the program did not start");

    let start = Instant::now();
    while child.try_wait().unwrap().is_none() && start.elapsed() < limit {
        thread::sleep(Duration::from_millis(2));
    }
    let hung = child.try_wait().unwrap().is_none();
    if hung {
        child.kill().unwrap();
    }
    let status = child.wait().unwrap();

    let [stdout, stderr] = files.map(|mut file| {
        let mut bytes = Vec::new();
        file.rewind().unwrap();
        file.read_to_end(&mut bytes).unwrap();
        bytes
    });
    let output = Output { status, stdout, stderr };
    assert!(!hung, "{command:?} ran past {limit:?}:\n{}", text(&output));
    output
}

/// Everything that a program printed.
pub(crate) fn text(output: &Output) -> String {
    String::from_utf8_lossy(&[&output.stdout[..], &output.stderr].concat()).into_owned()
}

/// A command that runs this program again, on the same driver.
pub fn this_program() -> Command {
    command(&test_program())
}

/// The running test program.
fn test_program() -> PathBuf {
    let path = match loader() {
        Some(_) => fs::canonicalize(env::args_os().next().expect("no program name")),
        None => env::current_exe(),
    };
    path.expect("the test program has no path")
}

/// A command that starts `program` the way this process was started.
fn command(program: &Path) -> Command {
    let mut command = match loader() {
        Some(mut loader) => {
            loader.arg(program);
            loader
        }
        None => Command::new(program),
    };
    command.envs(listed_drivers().map(|list| (DRIVER_LIST, list)));
    command
}

const DRIVER_LIST: &str = "OCL_ICD_FILENAMES";

/// The variable as this process got it. Some OpenCL loaders cut it at each colon, in place.
fn listed_drivers() -> Option<String> {
    let block = String::from_utf8_lossy(&fs::read("/proc/self/environ").ok()?).into_owned();
    let mut entries = block.split_terminator('\0');
    let first = entries.find_map(|entry| entry.strip_prefix(DRIVER_LIST)?.strip_prefix('='))?;
    let rest = entries.take_while(|entry| !entry.contains('='));
    Some(std::iter::once(first).chain(rest).collect::<Vec<_>>().join(":"))
}

/// The dynamic loader, with its options, if this process was started through one. Rusticl needs a
/// newer C library than the system's, so it is. The loader hides its own arguments from the
/// program, but Linux still lists them.
fn loader() -> Option<Command> {
    let line = fs::read_to_string("/proc/self/cmdline").ok()?;
    let words: Vec<OsString> = line.split_terminator('\0').map(Into::into).collect();
    let hidden = words.len().checked_sub(env::args_os().len())?;
    let (program, options) = words[..hidden].split_first()?;
    let mut loader = Command::new(program);
    loader.args(options);
    Some(loader)
}

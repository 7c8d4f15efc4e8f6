//! Prints every platform and device. With `--json`, prints an array with an object for each device.

use std::io::{self, Write};
use std::process::ExitCode;

use ocl_core::info::{self, Value};
use ocl_core::{DeviceType, Error, Query, get_device_ids, get_info, get_platform_ids};

type Failure = Box<dyn std::error::Error>;
type Answers = Vec<(&'static str, Result<Value, Error>)>;

fn main() -> ExitCode {
    let arguments: Vec<_> = std::env::args_os().skip(1).collect();
    let result = match &arguments[..] {
        [] => survey().and_then(print_text),
        [flag] if flag == "--json" => survey().and_then(print_json),
        _ => Err("usage: info [--json]".into()),
    };
    let closed = |error: &io::Error| error.kind() == io::ErrorKind::BrokenPipe;
    match result {
        Err(error) if !error.downcast_ref().is_some_and(closed) => {
            eprintln!("error: {error}");
            ExitCode::FAILURE
        }
        _ => ExitCode::SUCCESS,
    }
}

/// The answers of each platform, and of its devices.
fn survey() -> Result<Vec<(Answers, Vec<Answers>)>, Failure> {
    let mut platforms = Vec::new();
    for platform in get_platform_ids()? {
        // SAFETY: platforms and root devices are always live.
        unsafe {
            let devices = get_device_ids(platform, DeviceType::ALL)?;
            let devices = devices.into_iter().map(|device| ask(device, info::device::ALL));
            platforms.push((ask(platform, info::platform::ALL), devices.collect()));
        }
    }
    Ok(platforms)
}

/// Puts each query that the live `object` has the version or extension for.
unsafe fn ask<O: Copy>(object: O, queries: &[Query<O, Value>]) -> Answers {
    // SAFETY: the caller keeps the object live.
    let answers = queries.iter().map(|&query| (query.name(), unsafe { get_info(object, query) }));
    answers.filter(|(_, answer)| !matches!(answer, Err(Error::Unsupported { .. }))).collect()
}

fn print_text(platforms: Vec<(Answers, Vec<Answers>)>) -> Result<(), Failure> {
    let mut out = io::stdout().lock();
    if platforms.is_empty() {
        writeln!(out, "No OpenCL platform. Install a driver, such as PoCL.")?;
    }
    for (p, (platform, devices)) in platforms.iter().enumerate() {
        print_section(&mut out, &format!("Platform {p}"), platform)?;
        for (d, device) in devices.iter().enumerate() {
            print_section(&mut out, &format!("Platform {p}, device {d}"), device)?;
        }
    }
    Ok(())
}

fn print_section(out: &mut impl Write, title: &str, answers: &Answers) -> io::Result<()> {
    writeln!(out, "{title}")?;
    for (name, answer) in answers {
        let lines: Vec<String> = match answer {
            Ok(Value::Text(names)) if name.ends_with("_EXTENSIONS") => {
                names.split_whitespace().map(String::from).collect()
            }
            Ok(Value::List(items)) if items.len() > 3 => {
                items.iter().map(Value::to_string).collect()
            }
            Ok(value) => vec![value.to_string()],
            Err(error) => vec![format!("({error})")],
        };
        let row = format!("  {name:56}{}", lines.join(&format!("\n{:58}", "")));
        writeln!(out, "{}", row.trim_end())?;
    }
    writeln!(out)
}

fn print_json(platforms: Vec<(Answers, Vec<Answers>)>) -> Result<(), Failure> {
    let object = |answers: Answers| -> serde_json::Value {
        answers.into_iter().filter_map(|(name, answer)| Some((name, json(answer.ok()?)))).collect()
    };
    let devices: serde_json::Value = platforms.into_iter().flat_map(|p| p.1).map(object).collect();
    Ok(writeln!(io::stdout(), "{devices:#}")?)
}

fn json(value: Value) -> serde_json::Value {
    match value {
        Value::None => serde_json::Value::Null,
        Value::Bool(value) => value.into(),
        Value::Number(number) => serde_json::Number::from_i128(number).into(),
        Value::Text(text) => text.into(),
        Value::Flags { names, .. } => names.into(),
        Value::List(items) => items.into_iter().map(json).collect(),
    }
}

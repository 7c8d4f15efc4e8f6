use std::collections::HashMap;
use std::process::Command;

use ocl_core::Version;
use ocl_testkit::{example, output_of};
use serde_json::Value;

fn stdout(command: &mut Command) -> String {
    let output = output_of(command);
    assert!(output.status.success(), "{output:?}");
    String::from_utf8_lossy(&output.stdout).into_owned()
}

#[test]
fn saxpy_computes() {
    assert!(stdout(&mut example("core_saxpy")).starts_with("3 * 1 + 2 = 5 on "));
}

#[test]
fn info_lists_platforms_and_devices() {
    let text = stdout(&mut example("info"));
    assert!(
        text.starts_with("Platform 0\n") && text.contains("\nPlatform 0, device 0\n"),
        "{text}"
    );
    assert!(!output_of(example("info").arg("--jsno")).status.success());
}

/// Each device's `name value` lines, which `clinfo --raw` tags `[PLATFORM/number]`.
fn clinfo_devices(text: &str) -> Vec<HashMap<&str, &str>> {
    let mut devices = Vec::new();
    for (tag, line) in text.lines().filter_map(|line| line.split_once(']')) {
        let line = line.trim();
        let (name, value) = line.split_once(' ').unwrap_or((line, ""));
        if name == "CL_DEVICE_NAME" && tag.ends_with(|c: char| c.is_ascii_digit()) {
            devices.push(HashMap::new());
        }
        if let Some(device) = devices.last_mut() {
            device.entry(name).or_insert(value.trim());
        }
    }
    devices
}

fn number(text: &str) -> Option<u64> {
    text.strip_prefix("0x").map_or(text.parse().ok(), |hex| u64::from_str_radix(hex, 16).ok())
}

/// Whether our value is what clinfo prints in its own way: C names, and versions in hexadecimal.
fn agrees(ours: &Value, theirs: &str) -> bool {
    let version = |hex| number(hex).map(|bits| Version::from_packed(bits as u32).to_string());
    match ours {
        Value::Bool(on) => theirs == if *on { "CL_TRUE" } else { "CL_FALSE" },
        Value::Number(ours) => ours.as_u64() == number(theirs),
        Value::String(ours) => {
            let named_version = theirs
                .rsplit_once(':')
                .and_then(|(name, hex)| Some(format!("{name} {}", version(hex)?)));
            ours.trim() == theirs
                || [version(theirs), named_version].contains(&Some(ours.clone()))
                || theirs.starts_with("CL_") && theirs.contains(ours)
        }
        Value::Array(ours) => {
            let theirs = theirs.replace("OpenCL C", "OpenCL\u{A0}C").replace(" | ", " ");
            let theirs: Vec<_> =
                theirs.split_ascii_whitespace().map(|item| item.replace('\u{A0}', " ")).collect();
            // A value that one side has no name for shows as a number there.
            // clinfo also leaves one flag out of every configuration but the single-precision one.
            let unnamed = |item: &&Value| {
                item.as_str().is_some_and(|text| {
                    text.contains("0x") || text == "CORRECTLY_ROUNDED_DIVIDE_SQRT"
                })
            };
            let mut named = ours.iter().filter(|item| !unnamed(item));
            theirs.len() <= ours.len()
                && named.all(|ours| theirs.iter().any(|theirs| agrees(ours, theirs)))
        }
        _ => false,
    }
}

#[test]
fn info_agrees_with_clinfo() {
    let ours: Vec<HashMap<String, Value>> =
        serde_json::from_str(&stdout(example("info").arg("--json"))).unwrap();
    let text = stdout(ocl_testkit::installed("clinfo").arg("--raw"));
    let theirs = clinfo_devices(&text);
    assert_eq!(ours.len(), theirs.len());
    for (ours, theirs) in ours.iter().zip(theirs) {
        let both =
            ours.iter().filter_map(|(name, value)| Some((name, value, *theirs.get(&**name)?)));
        let (same, different): (Vec<_>, Vec<_>) =
            both.partition(|(_, ours, theirs)| agrees(ours, theirs));
        assert_eq!(different, []);
        assert!(same.len() > 60, "only {} values were compared", same.len());
    }
}

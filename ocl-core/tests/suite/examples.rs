use std::collections::BTreeMap;
use std::process::Command;

use ocl_core::{Need, Version, info};
use ocl_testkit::{example, installed, output_of, require};
use serde_json::Value;

/// The values of one platform or device, by their C names.
type Record = BTreeMap<String, String>;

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
fn info_refuses_an_unknown_option() {
    let output = output_of(example("info").arg("--jsno"));
    assert!(!output.status.success() && output.stderr.ends_with(b"info [--json]\n"), "{output:?}");
}

fn name_and_value(line: &str) -> (String, String) {
    let (name, value) = line.trim().split_once(' ').unwrap_or((line.trim(), ""));
    (name.into(), value.trim().into())
}

/// The platforms, then the devices, of `info`'s readable form.
fn readable() -> [Vec<Record>; 2] {
    let mut records = [Vec::new(), Vec::new()];
    let text = stdout(&mut example("info")).replace(&format!("\n{:58}", ""), " ");
    for section in text.split_terminator("\n\n") {
        let (title, rows) = section.split_once('\n').unwrap();
        records[usize::from(title.contains("device"))]
            .push(rows.lines().map(name_and_value).collect());
    }
    records
}

fn json() -> Vec<BTreeMap<String, Value>> {
    serde_json::from_str(&stdout(example("info").arg("--json"))).unwrap()
}

#[test]
fn both_forms_of_info_list_every_device() {
    let ([platforms, devices], objects) = (readable(), json());
    assert!(!platforms.is_empty() && !devices.is_empty());
    assert_eq!(devices.len(), objects.len());
    for (device, object) in devices.iter().zip(objects) {
        assert_eq!(device["CL_DEVICE_NAME"], object["CL_DEVICE_NAME"].as_str().unwrap().trim());
        assert!(object["CL_DEVICE_MAX_WORK_ITEM_SIZES"][0].is_u64());
        assert!(
            object["CL_DEVICE_GLOBAL_MEM_SIZE"].is_u64() && object["CL_DEVICE_VENDOR_ID"].is_u64()
        );
        assert!(
            object.keys().all(|key| key.starts_with("CL_DEVICE_") || key.starts_with("CL_DRIVER_"))
        );
    }
}

/// The platforms, then the devices, of `clinfo --raw`. It tags a device's lines `[PLATFORM/0]`.
fn clinfo_records(command: &mut Command) -> [Vec<Record>; 2] {
    let mut records = [Vec::new(), Vec::new()];
    for line in stdout(command.arg("--raw")).lines() {
        let (list, first, row) = match line.strip_prefix('[').and_then(|rest| rest.split_once(']'))
        {
            Some((tag, _)) if tag.ends_with('*') => continue,
            Some((_, row)) => (&mut records[1], "CL_DEVICE_NAME", row),
            None => (&mut records[0], "CL_PLATFORM_NAME", line),
        };
        let (name, value) = name_and_value(row);
        if name == first {
            list.push(Record::new());
        }
        if let Some(record) = list.last_mut() {
            record.entry(name).or_insert(value);
        }
    }
    records
}

fn number(text: &str) -> Option<u64> {
    text.strip_prefix("0x").map_or(text.parse().ok(), |hex| u64::from_str_radix(hex, 16).ok())
}

/// Whether our word is what clinfo prints in its own way: C names, and versions in hexadecimal.
fn same_word(ours: &str, theirs: &str) -> bool {
    let ours_in_c = format!("_{}_", ours.to_uppercase());
    ours == theirs
        || theirs.starts_with("CL_") && format!("{theirs}_").contains(&ours_in_c)
        // A vendor's value that we show by its number.
        || theirs.starts_with("CL_") && ours.contains("(0x")
        || number(theirs).is_some_and(|theirs| {
            number(ours) == Some(theirs) || ours == Version::from_packed(theirs as u32).to_string()
        })
}

fn agrees(name: &str, ours: &str, theirs: &str) -> bool {
    let words = |text: &str| -> Vec<String> {
        text.split([' ', ',', '|', ':']).filter(|word| !word.is_empty()).map(Into::into).collect()
    };
    let (mut ours, theirs) = (words(ours), words(theirs));
    match name {
        "CL_DEVICE_TYPE" => ours.reverse(),
        "CL_DEVICE_PCI_BUS_INFO_KHR" => ours.insert(0, "PCI-E".into()),
        // clinfo shows this flag for single precision only.
        "CL_DEVICE_DOUBLE_FP_CONFIG" | "CL_DEVICE_HALF_FP_CONFIG" => {
            ours.retain(|flag| flag != "CORRECTLY_ROUNDED_DIVIDE_SQRT");
        }
        _ => {}
    }
    ours.len() == theirs.len() && ours.iter().zip(&theirs).all(|(a, b)| same_word(a, b))
}

/// Asserts that we print each of clinfo's values that has a query, and the same value.
fn assert_agree(ours: &[Record], theirs: &[Record], queries: &[&str], at_least: usize) {
    assert_eq!(ours.len(), theirs.len());
    for (ours, theirs) in ours.iter().zip(theirs) {
        let rows = theirs.iter().filter(|(name, _)| queries.contains(&name.as_str()));
        let (same, different): (Vec<_>, Vec<_>) = rows
            .map(|(name, theirs)| (name, ours.get(name), theirs))
            .partition(|(name, ours, theirs)| ours.is_some_and(|ours| agrees(name, ours, theirs)));
        assert!(different.is_empty(), "{different:?}");
        assert!(same.len() >= at_least, "only {} values were compared", same.len());
    }
}

fn flat(value: &Value) -> String {
    match value {
        Value::String(text) => text.clone(),
        Value::Array(items) => items.iter().map(flat).collect::<Vec<_>>().join(" "),
        other => other.to_string(),
    }
}

#[test]
fn info_agrees_with_clinfo() {
    let clinfo = installed("clinfo");
    require!(clinfo.is_some(), "clinfo");
    let [their_platforms, their_devices] = clinfo_records(&mut clinfo.unwrap());
    let of_platforms = Vec::from_iter(info::platform::ALL.iter().map(|query| query.name()));
    // Their bits changed between revisions, so the revisions that we refuse are not asked.
    let of_devices = info::device::ALL.iter().filter(|query| query.need() != Need::CommandBuffers);
    let of_devices = Vec::from_iter(of_devices.map(|query| query.name()));

    let [platforms, devices] = readable();
    assert_agree(&platforms, &their_platforms, &of_platforms, 5);
    assert_agree(&devices, &their_devices, &of_devices, 60);

    let record = |object: BTreeMap<_, _>| object.into_iter().map(|(k, v)| (k, flat(&v))).collect();
    assert_agree(&Vec::from_iter(json().into_iter().map(record)), &their_devices, &of_devices, 60);
}

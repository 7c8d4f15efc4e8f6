//! Holds the crate and its tests against the lists that come from the Khronos headers.

use std::collections::BTreeMap;

use ocl_core::info::{self, Value};
use ocl_core::{Need, Query, Version, sys};

macro_rules! files {
    ($folder:literal: $($name:literal)*) => {
        &[$(($name, include_str!(concat!($folder, $name, ".rs")))),*]
    };
}

const SOURCES: &[(&str, &str)] = files!("../../src/":
    "buffer" "buffer_rect" "callback" "capabilities" "check" "command_buffer" "context" "enums" "error"
    "error_code" "event" "flags" "format" "gate" "geometry" "gl" "handle" "image" "image_copy"
    "info/mod" "kernel" "macros" "memory" "nvidia" "order" "platform" "program" "property" "queue" "sampler"
    "svm" "usm" "version"
);
/// Tests of effects, as opposed to refusals.
const ON_REAL_DRIVERS: &[(&str, &str)] = files!("":
    "buffers" "callbacks" "command_buffers" "devices" "events" "images" "kernels" "programs"
    "queries" "rig" "shared_memory"
);
const ON_THE_FAULT_DRIVER: &str = include_str!("faults.rs");
const MANUAL: &str = include_str!("../../../docs/core.md");
const CONSTANTS: &str = include_str!("../../../ocl-sys/src/generated/constants.rs");

/// Parameters that can only be set, and the binaries, which have a function of their own.
const NO_QUERIES: [&str; 4] =
    ["CL_KERNEL_EXEC_INFO_", "CL_SAMPLER_LOD_", "CL_SAMPLER_MIP_", "CL_PROGRAM_BINARIES"];
/// The headers define these for every version.
const ADDED_IN_1_1: [&str; 2] =
    ["CL_KERNEL_PREFERRED_WORK_GROUP_SIZE_MULTIPLE", "CL_KERNEL_PRIVATE_MEM_SIZE"];

/// The public functions of a file, each with the C functions in its doc aliases.
fn functions(source: &str) -> Vec<(&str, Vec<&str>)> {
    let (mut functions, mut aliases) = (Vec::new(), Vec::new());
    for line in source.lines() {
        let declared = line.strip_prefix("pub fn ").or(line.strip_prefix("pub unsafe fn "));
        // A row of a macro: `name(parameters) = clName, …`.
        let declared = declared.or(line.contains(") = cl").then_some(line.trim_start()));
        if line.trim_start().starts_with("#[doc(alias") {
            aliases.extend(line.split('"').filter(|word| word.starts_with("cl")));
        } else if let Some(rest) = declared {
            functions.push((rest.split(['(', '<']).next().unwrap(), std::mem::take(&mut aliases)));
        } else if line.is_empty() {
            aliases.clear();
        }
    }
    functions
}

fn words(text: &str) -> impl Iterator<Item = &str> {
    text.split(|c: char| !c.is_alphanumeric() && c != '_')
}

fn mentions(text: &str, name: &str) -> bool {
    words(text).any(|word| word == name)
}

#[test]
fn the_list_of_sources_is_whole() {
    let declared = include_str!("../../src/lib.rs").lines();
    let declared = declared.filter_map(|line| line.split_once("mod ")?.1.strip_suffix(';'));
    let mut declared: Vec<_> = declared.collect();
    declared.sort();
    assert_eq!(
        declared,
        Vec::from_iter(SOURCES.iter().map(|file| file.0.trim_end_matches("/mod")))
    );
}

#[test]
fn every_c_function_is_the_alias_of_its_rust_function() {
    let all: Vec<_> = SOURCES.iter().flat_map(|file| functions(file.1)).collect();
    for (name, aliases) in &all {
        match *name {
            "retain" | "release" | "get_info" => assert!(aliases.len() > 1),
            "capabilities" | "get_program_binaries" => assert_eq!(*aliases, [""; 0]),
            _ => {
                let [alias] = aliases[..] else { panic!("{name} has the aliases {aliases:?}") };
                let spelt = format!("cl{}", name.replace('_', ""));
                assert!(spelt.starts_with(&alias.to_lowercase()), "{name} is not {alias}");
            }
        }
    }

    let exported = sys::api().unwrap().functions().map(|function| function.0);
    let core: Vec<_> = exported.filter(|name| !name.contains("GL")).collect();
    assert_eq!(core.len(), 114);
    let is_c_function = |word: &&str| {
        word.strip_prefix("cl").is_some_and(|rest| rest.starts_with(char::is_uppercase))
    };
    let code = SOURCES.iter().map(|file| file.1).chain([include_str!("../../src/info/source.rs")]);
    let code = code.flat_map(str::lines);
    let called = code
        .filter(|line| !line.trim_start().starts_with("//"))
        .flat_map(words)
        .filter(is_c_function);
    let mut unaliased: Vec<_> = core.into_iter().chain(called).collect();
    unaliased.retain(|name| !all.iter().any(|(_, aliases)| aliases.contains(name)));
    assert_eq!(unaliased, [""; 0]);
}

#[test]
fn every_function_is_tested_on_real_drivers_or_the_manual_says_otherwise() {
    let (_, exceptions) = MANUAL.split_once("## What is tested without a real driver").unwrap();
    let sources = SOURCES.iter().filter(|file| file.0 != "gl");
    let mut untested: Vec<_> = sources.flat_map(|file| functions(file.1)).map(|f| f.0).collect();
    assert!(untested.len() > 100, "{untested:?}");
    untested.retain(|name| !ON_REAL_DRIVERS.iter().any(|file| mentions(file.1, name)));
    untested.retain(|name| !(mentions(ON_THE_FAULT_DRIVER, name) && mentions(exceptions, name)));
    assert_eq!(untested, [""; 0]);
}

#[test]
fn every_core_parameter_has_a_query_that_needs_its_version() {
    fn needs<O>(queries: &[Query<O, Value>]) -> Vec<(&'static str, Need)> {
        queries.iter().map(|query| (query.name(), query.need())).collect()
    }
    macro_rules! all {
        ($($module:ident)*) => { [$(needs(info::$module::ALL)),*].concat() };
    }
    let queries = BTreeMap::from_iter(all!(
        platform device context queue mem image pipe sampler program build kernel kernel_arg
        work_group sub_group sub_group_for_size sub_group_for_count event profiling
    ));

    let (mut seen, mut wrong) = (0, Vec::new());
    for item in CONSTANTS.split("/// Since ").skip(1) {
        let (since, rest) = item.split_once(".\n").unwrap();
        let (name, rest) = rest.split_once("pub const ").unwrap().1.split_once(": ").unwrap();
        let kind = words(rest).next().unwrap();
        if !kind.ends_with("_info") || NO_QUERIES.iter().any(|start| name.starts_with(start)) {
            continue;
        }
        seen += 1;
        let since =
            if ADDED_IN_1_1.contains(&name) { Version::V1_1 } else { since.parse().unwrap() };
        match queries.get(name) {
            Some(&Need::Version(version)) if version != since => wrong.push((name, since)),
            None => wrong.push((name, since)),
            Some(_) => {}
        }
    }
    assert_eq!(wrong, []);
    assert!(seen > 190, "only {seen} parameters were found");
}

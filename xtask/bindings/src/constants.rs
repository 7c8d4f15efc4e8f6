//! Gives each constant the type that it is used as, and names the error codes.

use crate::headers::{Define, Origin};
use crate::translate::{Translation, Translations};
use anyhow::{Result, bail};
use std::collections::BTreeMap;
use std::fmt::Write;

/// Types by the start of a constant's name, for those whose heading names none, or a wrong one.
const BY_PREFIX: &[(&str, &str)] = &[
    ("CL_COMMAND_EGL_", "cl_command_type"),
    ("CL_COMMAND_ACQUIRE_", "cl_command_type"),
    ("CL_COMMAND_RELEASE_", "cl_command_type"),
    ("CL_COMMAND_READ_", "cl_command_type"),
    ("CL_COMMAND_WRITE_", "cl_command_type"),
    ("CL_DEVICE_PARTITION_BY_NAMES_INTEL", "cl_device_partition_property"),
    ("CL_PARTITION_BY_NAMES_LIST_END_INTEL", "cl_device_partition_property"),
    ("CL_ICD2_TAG", "isize"),
    ("CL_IMPORT_MEMORY_WHOLE_ALLOCATION", "usize"),
    ("CL_MEM_PROTECTED_ALLOC", "cl_mem_flags"),
    ("CL_SVM_TYPE_MACRO_", "cl_svm_capabilities_khr"),
];

/// Types by the start of a heading that does not spell the type's name.
const BY_HEADING: &[(&str, &str)] = &[
    ("Error", "cl_int"),
    ("command execution status", "cl_int"),
    ("clGetProgramInfo", "cl_program_info"),
    ("cl_mem_alloc_flags_img", "cl_mem_properties"),
    ("cl_mem_alloc_info_intel", "cl_mem_info_intel"),
    ("cl_semaphore_type ", "cl_semaphore_type_khr"),
    (
        "cl_unified_shared_memory_capabilities_intel",
        "cl_device_unified_shared_memory_capabilities_intel",
    ),
];

fn type_of<'a>(define: &'a Define, value: i64, translation: &Translation) -> &'a str {
    let listed = |table: &[(&str, &'static str)], text: &str| {
        table.iter().find(|(start, _)| text.starts_with(start)).map(|&(_, ty)| ty)
    };
    let name = &define.name;
    if name.ends_with("_EXTENSION_VERSION") {
        return "cl_version";
    }
    let named = define.heading.split_whitespace().find(|word| translation.aliased(word).is_some());
    let is_length = name.contains("UID_SIZE") || name.contains("NAME_SIZE");
    listed(BY_PREFIX, name)
        .or(listed(BY_HEADING, &define.heading))
        .or(named)
        .or(is_length.then_some("usize"))
        .unwrap_or(match value {
            // The motion estimation masks are `int`s shifted into the sign bit.
            _ if name.starts_with("CL_AVC_") => "cl_uint",
            ..0 => "cl_int",
            0..=0xFFFF_FFFF => "cl_uint",
            _ => "cl_ulong",
        })
}

fn literal(value: i64, ty: &str, translation: &Translation) -> Result<String> {
    Ok(match ty {
        "i32" | "i64" | "isize" if value < 0x100 => value.to_string(),
        "u32" => format!("{:#X}", value as u32),
        "i32" | "i64" | "isize" | "u64" | "usize" => format!("{value:#X}"),
        _ => match translation.aliased(ty) {
            Some(aliased) => literal(value, &aliased, translation)?,
            None => bail!("{ty} is no integer type"),
        },
    })
}

pub(crate) fn constants(defines: &[Define], all: &Translations) -> Result<String> {
    let mut code = String::from("use crate::*;\nuse core::ffi::CStr;\n\n");
    for define in defines {
        let name = define.name.as_str();
        let mut write = |condition: &str, ty: &str, value: &str| {
            writeln!(code, "///{}", define.origin.doc())?;
            for feature in all.features(&[name, ty]) {
                writeln!(code, "#[cfg(feature = {feature:?})]")?;
            }
            writeln!(code, "{condition}pub const {name}: {ty} = {value};")
        };
        if let Some(text) = all.full.texts.get(name) {
            write("", "&CStr", &format!("c{text:?}"))?;
        } else if let Some(&value) = all.full.numbers.get(name) {
            let ty = type_of(define, value, &all.full);
            let wide = literal(value, ty, &all.full)?;
            let narrow = literal(all.full_32_bit.numbers[name], ty, &all.full)?;
            if wide == narrow {
                write("", ty, &wide)?;
            } else {
                write("#[cfg(target_pointer_width = \"64\")]\n", ty, &wide)?;
                write("#[cfg(target_pointer_width = \"32\")]\n", ty, &narrow)?;
            }
        }
    }
    Ok(code)
}

/// `defines` are those of every header: a driver returns its codes whichever features are on.
pub(crate) fn error_names(defines: &[Define]) -> Result<String> {
    let mut names = BTreeMap::new();
    for define in defines.iter().filter(|define| define.is_error()) {
        let text = define.body.split_whitespace().next().unwrap_or_default();
        let code: i32 = match text.strip_prefix("0x") {
            Some(digits) => i32::from_str_radix(digits, 16)?,
            None => text.parse()?,
        };
        names.entry(code).or_insert(&define.name);
    }
    names.remove(&0);

    let mut code = String::from(
        "/// The C name of an error code, such as `CL_INVALID_VALUE` for -30.\n\
         ///\n\
         /// Covers every extension, whichever features are on. `CL_SUCCESS` and unknown codes have none.\n\
         pub const fn error_name(code: crate::cl_int) -> Option<&'static str> {\n    \
         Some(match code {\n",
    );
    for (number, name) in names.iter().rev() {
        writeln!(code, "        {number} => {name:?},")?;
    }
    Ok(code + "        _ => return None,\n    })\n}\n")
}

/// The version that introduced each core query, for the fault driver to refuse newer ones.
pub(crate) fn query_versions(defines: &[Define], translation: &Translation) -> Result<String> {
    let mut versions = BTreeMap::new();
    for define in defines {
        if let Origin::Core { major, minor } = define.origin
            && let Some(&value) = translation.numbers.get(&define.name)
            && type_of(define, value, translation).ends_with("_info")
        {
            // A query that was renamed is as old as its first name.
            let version = versions.entry(value).or_insert((major, minor));
            *version = (major, minor).min(*version);
        }
    }
    let mut code =
        String::from("pub(crate) fn since(query: u32) -> (u8, u8) {\n    match query {\n");
    for (value, version) in versions.iter().filter(|(_, version)| **version > (1, 0)) {
        writeln!(code, "        {value:#X} => {version:?},")?;
    }
    Ok(code + "        _ => (1, 0),\n    }\n}\n")
}

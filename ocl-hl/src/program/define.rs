//! Macros that the host defines.

use super::source::{split_identifier, stands_alone};
use crate::Result;
use crate::error::refuse;

/// A value for [`ProgramBuilder::define`](crate::ProgramBuilder::define).
///
/// A number keeps its type (`1.0f32` is `1.0f`, and `1u64` is `1UL`). An `i32`, a `usize` and the
/// narrow integers are bare digits, which `##` can paste. A `bool` is 0 or 1, and text is OpenCL C
/// as it stands.
pub trait DefineValue {
    /// The value in OpenCL C.
    fn to_source(&self) -> String;
}

impl<T: DefineValue + ?Sized> DefineValue for &T {
    fn to_source(&self) -> String {
        (**self).to_source()
    }
}

macro_rules! define_values {
    ($($($type:ty),+ => |$value:ident| $source:expr;)*) => {$($(
        impl DefineValue for $type {
            fn to_source(&self) -> String {
                let $value = self;
                $source
            }
        }
    )+)*};
}

define_values! {
    str, String => |text| text.to_owned();
    bool => |flag| u8::from(*flag).to_string();
    i8, u8, i16, u16, isize, usize => |number| integer(*number as i128, "");
    i32 => |number| if *number == i32::MIN { format!("({} - 1)", i32::MIN + 1) } else { number.to_string() };
    u32 => |number| integer((*number).into(), "U");
    i64 => |number| integer((*number).into(), "L");
    u64 => |number| integer((*number).into(), "UL");
    f32 => |number| float(format!("{number:?}"), "f");
    f64 => |number| float(format!("{number:?}"), "");
}

fn integer(number: i128, suffix: &str) -> String {
    match i64::try_from(number) {
        Ok(i64::MIN) => format!("({} - 1)", i64::MIN + 1),
        Ok(_) => format!("{number}{suffix}"),
        Err(_) => format!("{number}UL"),
    }
}

fn float(digits: String, suffix: &str) -> String {
    let special = match digits.as_str() {
        "NaN" => "NAN",
        "inf" => "INFINITY",
        "-inf" => "-INFINITY",
        _ => return digits + suffix,
    };
    format!("(({}){special})", if suffix.is_empty() { "double" } else { "float" })
}

/// The `#define` line. As source, and not as an option, no driver can split the value.
pub(super) fn directive(name: &str, value: &str) -> Result<String> {
    if name.contains('\0') || value.contains('\0') {
        refuse!(InvalidInput, "cannot define {name:?} as {value:?}: remove the NUL");
    }
    let (word, params) = split_identifier(name);
    let params_ok = params.is_empty()
        || params.strip_prefix('(').and_then(|list| list.strip_suffix(')')).is_some_and(|list| {
            list.chars().all(|c| c.is_ascii_alphanumeric() || "_, .".contains(c))
        });
    if word.chars().next().is_none_or(char::is_numeric) || !params_ok {
        refuse!(InvalidInput, "cannot define {name:?}: a macro's name is like `N` or `F(a, b)`");
    }
    let line = format!("#define {name} {value}");
    if value.contains(['\n', '\r']) || value.trim_end().ends_with("??/") || !stands_alone(&line) {
        refuse!(
            InvalidInput,
            "cannot define {name} as {value:?}: a line end, a comment or a final backslash \
             would cut the value; for text, use `define_string`"
        );
    }
    Ok(line + "\n")
}

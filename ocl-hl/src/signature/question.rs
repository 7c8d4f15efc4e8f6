//! Questions to the device's compiler, each put as a type whose spelling is the answer.

use std::collections::HashMap;

use super::device_type::{self, DeviceType, Layout, Role};
use super::{ParamInfo, Signature};
use crate::types::{BuiltIn, Scalar};

/// What follows the built-in types in the numbering of `OCL_CLASS`, which starts at 1. 0 is the rest.
const SPECIAL: [(&str, &str); 3] =
    [("void", "1"), ("sampler_t", "1"), ("queue_t", "defined __opencl_c_device_enqueue")];
const ENUM: usize = 100;

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Question {
    /// The size and class of the type of this name.
    Layout(String),
    /// The same, of a type that a pointer points to. It may be `void`, which has no size.
    Pointee(String),
    /// Which image type the typedef of this name is.
    Image(String),
    /// The function type of the kernel of this name.
    Kernel(String),
}

impl Question {
    /// What the driver's argument info leaves open about a kernel.
    pub(crate) fn about(signature: &Signature) -> Vec<Self> {
        match signature.params() {
            Some(params) => params.iter().filter_map(Self::about_param).collect(),
            None => vec![Self::Kernel(signature.name.clone())],
        }
    }

    fn about_param(param: &ParamInfo) -> Option<Self> {
        let DeviceType::Named(name) = &param.element else { return None };
        match param.role {
            Role::Sampler | Role::DeviceQueue => None,
            Role::Image if device_type::image_type(name).is_some() => None,
            Role::Image => Some(Self::Image(name.clone())),
            Role::Pointer | Role::Local => Some(Self::Pointee(name.clone())),
            _ => Some(Self::Layout(name.clone())),
        }
    }

    fn name(&self) -> &str {
        let (Self::Layout(name) | Self::Pointee(name) | Self::Image(name) | Self::Kernel(name)) =
            self;
        name
    }

    /// A declaration of `declarator` as an array whose bounds are the answer, if it is numbers.
    pub(crate) fn declare(&self, declarator: &str) -> Option<String> {
        let name = self.name();
        let sized = match self {
            Self::Layout(_) => name,
            Self::Pointee(_) => {
                &format!("*__builtin_choose_expr(OCL_IS({name}, void), (char*)0, ({name}*)0)")
            }
            Self::Image(_) | Self::Kernel(_) => return None,
        };
        Some(format!("char {declarator}[sizeof({sized}) + 1][OCL_CLASS({name}) + 1]"))
    }

    /// A line with an error whose message spells the answer. It declares `unused`.
    pub(crate) fn provoke(&self, unused: &str) -> String {
        if let Self::Kernel(name) = self {
            return format!("void {unused}(void) {{ {name}.member; }}");
        }
        let second = self.declare(unused).unwrap_or_else(|| format!("{} {unused}", self.name()));
        format!("typedef int {unused}; typedef {second};")
    }

    /// Whether `spelling` holds an answer.
    pub(crate) fn is_answered_by(&self, spelling: &str) -> bool {
        match self {
            Self::Layout(_) | Self::Pointee(_) => layout(spelling).is_some(),
            Self::Image(_) => device_type::image_type(spelling).is_some(),
            Self::Kernel(_) => roles(spelling).is_some(),
        }
    }

    /// What must stand between the user's source and the declarations.
    pub(crate) fn preamble(questions: &[Self]) -> String {
        let mut text = String::new();
        // A macro may have taken over a name since the kernel used it.
        let asked =
            questions.iter().filter_map(|asked| device_type::words(asked.name()).next_back());
        let asked = asked.filter(|word| !word.starts_with(char::is_numeric));
        for name in asked.chain(Scalar::ALL.map(|scalar| scalar.name)) {
            text += &format!("#undef {name}\n");
        }
        for extension in ["cl_khr_fp16", "cl_khr_fp64"] {
            text += &format!(
                "#ifdef {extension}\n#pragma OPENCL EXTENSION {extension} : enable\n#endif\n"
            );
        }
        let built_in = BuiltIn::all().map(|built_in| match built_in.scalar.name {
            "half" if built_in.lanes > 1 => (built_in.to_string(), "defined cl_khr_fp16"),
            "double" => (built_in.to_string(), "defined cl_khr_fp64"),
            _ => (built_in.to_string(), "1"),
        });
        let special = SPECIAL.map(|(name, condition)| (name.to_owned(), condition));
        let mut chain = String::new();
        for (class, (name, condition)) in (1..).zip(built_in.chain(special)) {
            text += &format!(
                "#if {condition}\n#define OCL_IS_{class}(T) OCL_IS(T, {name})\n\
                 #else\n#define OCL_IS_{class}(T) 0\n#endif\n"
            );
            chain += &format!("OCL_IS_{class}(T) ? {class} : ");
        }
        // An enum is compatible with its integer type, but not with another enum.
        text + &format!(
            "enum ocl_unsigned {{ OCL_UNSIGNED }}; enum ocl_signed {{ OCL_SIGNED = -1 }};\n\
             #define OCL_IS __builtin_types_compatible_p\n\
             #define OCL_CLASS(T) (OCL_IS(T, uint) > OCL_IS(T, enum ocl_unsigned) \
             || OCL_IS(T, int) > OCL_IS(T, enum ocl_signed) ? {ENUM} : {chain}0)\n"
        )
    }
}

/// The compiler's spellings. Devices and linked sources may each give their own.
#[derive(Debug, Default)]
pub(crate) struct Answers {
    layouts: HashMap<String, Vec<Layout>>,
    spellings: HashMap<String, String>,
}

impl Answers {
    pub(crate) fn add(&mut self, question: &Question, spelling: &str) {
        match question {
            Question::Layout(name) | Question::Pointee(name) => {
                let known = self.layouts.entry(name.clone()).or_default();
                known.extend(layout(spelling).filter(|layout| !known.contains(layout)));
            }
            _ if spelling.is_empty() => {}
            Question::Image(name) | Question::Kernel(name) => {
                self.spellings.insert(name.clone(), spelling.into());
            }
        }
    }

    pub(super) fn layouts(&self, name: &str) -> &[Layout] {
        self.layouts.get(name).map_or(&[], Vec::as_slice)
    }

    pub(super) fn image_type(&self, name: &str) -> Option<&str> {
        device_type::image_type(self.spellings.get(name)?)
    }

    pub(super) fn role(&self, kernel: &Signature, index: usize) -> Option<Role> {
        let roles = roles(self.spellings.get(&kernel.name)?)?;
        roles.get(index).copied().filter(|_| roles.len() == kernel.len)
    }
}

/// Reads `char[33][1]`.
fn layout(spelling: &str) -> Option<Layout> {
    let bound = |rest: &str| rest.split_once(']')?.0.trim().parse::<usize>().ok()?.checked_sub(1);
    let mut bounds = spelling.split('[').skip(1).map(bound);
    let (size, class) = (bounds.next()??, bounds.next()??);
    let special = [Layout::Void, Layout::Sampler, Layout::DeviceQueue];
    match class {
        0 => Some(Layout::Composite(size)),
        ENUM => Some(Layout::Enum(size)),
        _ => BuiltIn::all().map(Layout::BuiltIn).chain(special).nth(class - 1),
    }
}

/// Reads `void (__global float *, int)`.
fn roles(spelling: &str) -> Option<Vec<Role>> {
    let mut rest = spelling.strip_prefix("void (")?;
    let mut roles = Vec::new();
    loop {
        let mut depth = 0;
        let end = rest.find(|c| {
            depth += i64::from(c == '(') - i64::from(c == ')');
            depth < 0 || (depth == 0 && c == ',')
        })?;
        roles.push(Role::of_spelling(&rest[..end]));
        match rest[end..].strip_prefix(',') {
            Some(more) => rest = more,
            None => return Some(roles),
        }
    }
}

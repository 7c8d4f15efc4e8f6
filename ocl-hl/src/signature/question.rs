//! Questions to the device's compiler, each put as a type whose spelling is the answer.

use std::collections::BTreeMap;

use super::device_type::{self, DeviceType, Layout, Role};
use super::{ParamInfo, Signature};
use crate::types::{BuiltIn, Scalar};

/// What follows the built-in types in the numbering of `OCL_CLASS`, which starts at 1. 0 is the rest.
const SPECIAL: [(&str, &str); 3] =
    [("void", "1"), ("sampler_t", "1"), ("queue_t", "defined __opencl_c_device_enqueue")];
const ENUM: usize = 100;

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Question {
    /// The size and class of the type of this name.
    Layout(String),
    /// What the image typedef, or the kernel, of this name is.
    Spelling(String),
}

impl Question {
    /// What the driver's argument info leaves open about a kernel.
    pub(crate) fn about(signature: &Signature) -> Vec<Self> {
        match signature.params() {
            Some(params) => params.iter().filter_map(Self::about_param).collect(),
            None => vec![Self::Spelling(signature.name.clone())],
        }
    }

    fn about_param(param: &ParamInfo) -> Option<Self> {
        let DeviceType::Named(name) = &param.element else { return None };
        match param.role {
            Role::Sampler | Role::DeviceQueue => None,
            Role::Image if device_type::image_type(name).is_some() => None,
            Role::Image => Some(Self::Spelling(name.clone())),
            _ => Some(Self::Layout(name.clone())),
        }
    }

    /// A declaration of `declarator` whose type holds the answer.
    pub(crate) fn declare(&self, declarator: &str) -> String {
        match self {
            Self::Layout(name) => {
                format!("char {declarator}[sizeof({name}) + 1][OCL_CLASS({name}) + 1]")
            }
            Self::Spelling(name) => format!("__typeof__({name}) {declarator}"),
        }
    }

    /// Whether `spelling` holds an answer.
    pub(crate) fn is_answered_by(&self, spelling: &str) -> bool {
        match self {
            Self::Layout(_) => layout(spelling).is_some(),
            Self::Spelling(_) => {
                device_type::image_type(spelling).is_some() || roles(spelling).is_some()
            }
        }
    }

    /// What must stand between the user's source and the declarations.
    pub(crate) fn preamble(questions: &[Self]) -> String {
        let mut text = String::from("\n\n#line 1 \"<types>\"\n");
        // A macro may have taken over a name since the kernel used it.
        let asked = questions.iter().filter_map(|(Self::Layout(name) | Self::Spelling(name))| {
            name.rsplit(' ').next().filter(|&word| device_type::words(word).next() == Some(word))
        });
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
    layouts: BTreeMap<String, Vec<Layout>>,
    spellings: BTreeMap<String, String>,
}

impl Answers {
    pub(crate) fn add(&mut self, question: &Question, spelling: &str) {
        match question {
            Question::Layout(name) => {
                let known = self.layouts.entry(name.clone()).or_default();
                known.extend(layout(spelling).filter(|layout| !known.contains(layout)));
            }
            Question::Spelling(name) if question.is_answered_by(spelling) => {
                self.spellings.insert(name.clone(), spelling.into());
            }
            Question::Spelling(_) => {}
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

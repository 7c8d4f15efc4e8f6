//! Runs bindgen once per configuration. Comparing the results tells which feature an item needs.

use crate::headers::{self, Define};
use anyhow::{Context, Result};
use std::collections::HashMap;
use std::fmt::Write;
use std::path::Path;
use syn::{Expr, ForeignItem, Item, Lit, Signature, Type, UnOp};

/// Marks the C variables that make clang evaluate each macro, casts included.
const PROBE: &str = "value_of_";

#[derive(Clone, Copy)]
struct Configuration {
    gl: bool,
    beta: bool,
    /// Never the host's, so that every machine generates the same files.
    target: &'static str,
}

/// bindgen's view of the headers in one configuration.
#[derive(Default)]
pub(crate) struct Translation {
    /// Each type's name, with its definition or one of its `impl` blocks.
    pub(crate) types: Vec<(String, Item)>,
    pub(crate) functions: HashMap<String, Signature>,
    pub(crate) numbers: HashMap<String, i64>,
    pub(crate) texts: HashMap<String, String>,
}

pub(crate) struct Translations {
    pub(crate) full: Translation,
    pub(crate) full_32_bit: Translation,
    without_gl: Translation,
    without_beta: Translation,
}

impl Translations {
    pub(crate) fn new(dir: &Path, defines: &[Define]) -> Result<Self> {
        let full = Configuration { gl: true, beta: true, target: "aarch64-unknown-linux-gnu" };
        let run = |configuration| Translation::parse(&bindgen(dir, defines, configuration)?);
        Ok(Self {
            full: run(full)?,
            full_32_bit: run(Configuration { target: "armv7-unknown-linux-gnueabi", ..full })?,
            without_gl: run(Configuration { gl: false, ..full })?,
            without_beta: run(Configuration { beta: false, ..full })?,
        })
    }

    /// The features without which one of `names` does not exist.
    pub(crate) fn features(&self, names: &[&str]) -> Vec<&'static str> {
        let needed = |without: &Translation| {
            names.iter().any(|name| self.full.has(name) && !without.has(name))
        };
        [("gl", &self.without_gl), ("beta", &self.without_beta)]
            .into_iter()
            .filter_map(|(feature, without)| needed(without).then_some(feature))
            .collect()
    }
}

impl Translation {
    fn parse(code: &str) -> Result<Self> {
        let mut all = Self::default();
        for item in syn::parse_file(code)?.items {
            let name = match &item {
                Item::Type(alias) => alias.ident.to_string(),
                Item::Struct(record) => record.ident.to_string(),
                Item::Union(record) => record.ident.to_string(),
                Item::Impl(block) => type_name(&block.self_ty).context("impl of no named type")?,
                Item::ForeignMod(block) => {
                    for item in &block.items {
                        if let ForeignItem::Fn(function) = item {
                            all.functions
                                .insert(function.sig.ident.to_string(), function.sig.clone());
                        }
                    }
                    continue;
                }
                Item::Const(constant) => {
                    all.add_constant(&constant.ident.to_string(), &constant.expr)?;
                    continue;
                }
                _ => anyhow::bail!("bindgen wrote a kind of item that the generator cannot place"),
            };
            all.types.push((name, item));
        }
        Ok(all)
    }

    fn add_constant(&mut self, name: &str, value: &Expr) -> Result<()> {
        let name = name.trim_start_matches(PROBE).to_owned();
        if let Expr::Lit(syn::ExprLit { lit: Lit::CStr(text), .. }) = value {
            self.texts.insert(name, text.value().into_string()?);
        } else {
            let number = integer(value).with_context(|| format!("{name} is no integer"))?;
            self.numbers.insert(name, number.try_into()?);
        }
        Ok(())
    }

    fn has(&self, name: &str) -> bool {
        self.functions.contains_key(name)
            || self.numbers.contains_key(name)
            || self.texts.contains_key(name)
            || self.types.iter().any(|(known, _)| known == name)
    }

    /// What the type alias `name` stands for, if it is one.
    pub(crate) fn aliased(&self, name: &str) -> Option<String> {
        self.types.iter().find_map(|(known, item)| match item {
            Item::Type(alias) if known == name => type_name(&alias.ty),
            _ => None,
        })
    }
}

fn type_name(ty: &Type) -> Option<String> {
    let Type::Path(path) = ty else { return None };
    path.path.get_ident().map(ToString::to_string)
}

fn integer(expr: &Expr) -> Option<i128> {
    match expr {
        Expr::Lit(syn::ExprLit { lit: Lit::Int(digits), .. }) => digits.base10_parse().ok(),
        Expr::Unary(syn::ExprUnary { op: UnOp::Neg(_), expr, .. }) => Some(-integer(expr)?),
        _ => None,
    }
}

fn bindgen(dir: &Path, defines: &[Define], configuration: Configuration) -> Result<String> {
    let mut source = String::from("#define CL_USE_DEPRECATED_OPENCL_1_0_APIS\n");
    if configuration.beta {
        source += "#define CL_ENABLE_BETA_EXTENSIONS\n";
    }
    for header in headers::PLAIN.iter().chain(headers::GL.iter().filter(|_| configuration.gl)) {
        writeln!(source, "#include <CL/{header}>")?;
    }
    for Define { name, .. } in defines.iter().filter(|define| !define.is_text()) {
        writeln!(source, "#ifdef {name}\nstatic const long long {PROBE}{name} = {name};\n#endif")?;
    }

    let bindings = bindgen::builder()
        .header_contents("all.h", &source)
        .clang_args(["-ffreestanding", "-w", &format!("--target={}", configuration.target)])
        .clang_arg(format!("-I{}", dir.display()))
        .detect_include_paths(false)
        .allowlist_function("cl[A-Z].*")
        .allowlist_type("_?cl_.*|CL.*")
        .allowlist_var(format!("{PROBE}.*|CL_.*_EXTENSION_NAME"))
        // The vector unions' fields and alignment depend on the target.
        .blocklist_type("cl_(u?(char|short|int|long)|half|float|double)[0-9]+(__.*)?")
        .rust_target(bindgen::RustTarget::stable(88, 0).map_err(|e| anyhow::anyhow!("{e}"))?)
        .use_core()
        .derive_default(true)
        .generate_cstr(true)
        .generate_comments(false)
        .layout_tests(false)
        .formatter(bindgen::Formatter::Prettyplease)
        .generate()?;

    // Functions and callbacks alike are `__stdcall` on 32-bit Windows.
    let code = bindings.to_string().replace(r#"extern "C""#, r#"extern "system""#);
    Ok(code.replace("::core::ffi::", "").replace("::core::option::", ""))
}

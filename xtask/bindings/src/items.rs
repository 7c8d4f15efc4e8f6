//! Writes the types and the lists of functions.

use crate::headers::{Origin, Prototype};
use crate::translate::Translations;
use anyhow::{Result, ensure};
use syn::parse_quote;

pub(crate) fn types(all: &Translations) -> String {
    let items = all.full.types.iter().map(|(name, item)| -> syn::Item {
        let features = all.features(&[name]);
        parse_quote!(#(#[cfg(feature = #features)])* #item)
    });
    prettyplease::unparse(&parse_quote!(use core::ffi::*; #(#items)*))
}

/// The input of `ocl-sys`'s `function_table!`, once for each table.
pub(crate) fn tables(prototypes: &[Prototype], all: &Translations) -> Result<String> {
    for name in all.full.functions.keys() {
        let found = prototypes.iter().any(|prototype| prototype.name == *name);
        ensure!(found, "cannot tell which version or extension {name} belongs to");
    }
    let is_core = |prototype: &Prototype| matches!(prototype.origin, Origin::Core { .. });
    let is_gl = |prototype: &Prototype| all.features(&[&prototype.name]).contains(&"gl");
    let table = |name: &str, holds: &dyn Fn(&Prototype) -> bool| {
        let functions = prototypes.iter().filter(|p| holds(p)).filter_map(|prototype| {
            let signature = all.full.functions.get(&prototype.name)?;
            let (doc, features) = (prototype.origin.doc(), all.features(&[&prototype.name]));
            Some(parse_quote!(#[doc = #doc] #(#[cfg(feature = #features)])* #signature;))
        });
        format!("\nfunction_table! {{\n    {name}\n\n{}}}\n", list(functions))
    };
    Ok(String::from("use crate::table::function_table;\nuse crate::*;\nuse core::ffi::*;\n")
        + &table("Api, LibraryTable;", &|p| is_core(p) || p.exported && is_gl(p))
        + &table("Extensions, PlatformTable;", &|p| !is_core(p)))
}

/// The input of the fault driver's `functions!`.
pub(crate) fn forwarders(prototypes: &[Prototype], all: &Translations) -> String {
    let functions = prototypes.iter().filter_map(|prototype| {
        let signature = all.full.functions.get(&prototype.name)?;
        let since = match prototype.origin {
            Origin::Core { major, minor } => format!("Some(({major}, {minor}))"),
            Origin::Extension(_) => "None".into(),
        };
        let (since, exported) = (syn::parse_str::<syn::Expr>(&since).ok()?, prototype.exported);
        Some(parse_quote!(#[since = #since] #[exported = #exported] #signature;))
    });
    format!("functions! {{\n{}}}\n", list(functions))
}

/// Formats declarations as the inside of an `extern` block.
fn list(functions: impl Iterator<Item = syn::ForeignItem>) -> String {
    let block = prettyplease::unparse(&parse_quote!(extern { #(#functions)* }));
    block.split_inclusive('\n').filter(|line| line.starts_with(' ')).collect()
}

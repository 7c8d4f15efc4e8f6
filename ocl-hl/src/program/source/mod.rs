//! Turning the user's files, headers and defines into the one text that the driver compiles.
//!
//! Includes are pasted in here, so that they mean the same on every driver, no path has to survive
//! a driver's option parser, and the text alone decides what is built.

mod expand;
mod file;
mod lines;
mod load;

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use crate::Result;
use crate::error::refuse;
use expand::Expander;
pub(super) use file::Text;
pub(super) use lines::{split_identifier, stands_alone};
use load::{Loader, Target};

const MAX_BYTES: usize = 64 << 20;
const MAX_DEPTH: usize = 128;
const MAX_INCLUDES: usize = 1 << 16;

#[derive(Clone, Debug)]
pub(super) enum Piece {
    Text { name: String, text: String },
    File(PathBuf),
}

/// What the user has given.
#[derive(Clone, Debug, Default)]
pub(super) struct Sources {
    pub(super) pieces: Vec<Piece>,
    pub(super) folders: Vec<PathBuf>,
    /// `#define` lines.
    pub(super) defines: String,
    headers: HashMap<PathBuf, String>,
}

impl Sources {
    pub(super) fn add_header(&mut self, name: &str, text: String) {
        self.headers.insert(load::tidy(Path::new(name)), text);
    }
}

/// From line `start` of a unit's text, the lines are those of `file` from `line`.
#[derive(Debug)]
struct Span {
    start: usize,
    file: Arc<Text>,
    line: usize,
}

/// Everything that one run of the compiler is given.
#[derive(Debug)]
pub(super) struct Unit {
    pub(super) text: String,
    pub(super) options: String,
    /// Whether the text and the options alone decide the result.
    #[cfg_attr(not(feature = "cache"), expect(dead_code))]
    pub(super) self_contained: bool,
    spans: Vec<Span>,
}

impl Unit {
    pub(super) fn assemble(sources: &Sources, mut options: String) -> Result<Self> {
        let (files, roots) = Loader::load(sources)?;
        let mut expander = Expander::new(&files, &options);
        roots.into_iter().try_for_each(|root| expander.paste(root))?;

        let searches = files.iter().any(|file| file.scan.searches);
        let missing = files.iter().flat_map(|f| &f.targets).any(|t| matches!(t, Target::Missing));
        let reads_files = |option: &str| {
            let name = option.trim_start_matches(['-', '"']);
            ["include", "imacros", "@"].iter().any(|start| name.starts_with(start))
        };
        let open = searches || missing || options.split_whitespace().any(reads_files);
        if open {
            let mut added = Vec::new();
            for folder in files.iter().flat_map(|file| &file.folder).chain(&sources.folders) {
                match include_option(folder) {
                    Some(option) if !added.contains(&option) => added.push(option),
                    None if searches => refuse!(
                        InvalidInput,
                        "the source names an include by a macro or tests for one, so the driver \
                         has to search {folder:?}, but drivers split a path at spaces and quotes; \
                         name the file in the `#include` itself, or rename the folder"
                    ),
                    _ => {}
                }
            }
            options.extend(added);
        }
        let self_contained = !open && !files.iter().any(|file| file.scan.dated);
        Ok(Self { text: expander.text, options, self_contained, spans: expander.spans })
    }

    pub(super) fn files(&self) -> impl Iterator<Item = &Arc<Text>> {
        self.spans.iter().map(|span| &span.file)
    }

    /// The file and line that a line of the unit's text came from.
    pub(super) fn origin(&self, line: usize) -> Option<(&Arc<Text>, usize)> {
        let span = self.spans[..self.spans.partition_point(|span| span.start <= line)].last()?;
        Some((&span.file, span.line.saturating_add(line - span.start)))
    }
}

fn include_option(folder: &Path) -> Option<String> {
    let folder = if folder.as_os_str().is_empty() { "." } else { folder.to_str()? };
    let whole = !folder.contains(|c: char| c.is_whitespace() || matches!(c, '"' | '\'' | '\0'));
    whole.then(|| format!(" -I {folder}"))
}

fn within_limit(what: &str, bytes: usize) -> Result<()> {
    if bytes > MAX_BYTES {
        refuse!(OutOfRange, "{what} is larger than the limit of {} MiB", MAX_BYTES >> 20);
    }
    Ok(())
}

/// `text` as a string literal of OpenCL C.
pub(super) fn quoted(text: &str) -> String {
    let mut literal = String::from('"');
    for c in text.chars() {
        match c {
            // Two question marks could start a trigraph.
            '"' | '\\' | '?' => literal.extend(['\\', c]),
            _ if c.is_ascii_control() => literal += &format!("\\{:03o}", u32::from(c)),
            _ => literal.push(c),
        }
    }
    literal + "\""
}

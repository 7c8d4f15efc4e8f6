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
const MAX_DEPTH: usize = 200;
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
    #[cfg_attr(not(any(test, feature = "cache")), expect(dead_code))]
    pub(super) self_contained: bool,
    spans: Vec<Span>,
}

impl Unit {
    pub(super) fn assemble(sources: &Sources, mut options: String) -> Result<Self> {
        let (files, roots) = Loader::load(sources)?;
        let mut expander = Expander::new(&files, &options);
        roots.into_iter().try_for_each(|root| expander.paste(root))?;

        let searches = files.iter().any(|file| file.scan.searches);
        let mut mentioned = files.iter().flat_map(|file| &file.scan.mentions);
        if searches
            && let Some(name) =
                mentioned.find(|name| sources.headers.contains_key(&load::tidy(Path::new(name))))
        {
            refuse!(
                InvalidInput,
                "the driver cannot find the in-memory header {name:?} through a macro or \
                 `__has_include`; name it in the `#include` itself"
            );
        }
        let missing = files.iter().flat_map(|f| &f.targets).any(|t| matches!(t, Target::Missing));
        let reads_files = |option: &str| {
            let name = option.trim_start_matches('-');
            ["include", "imacros"].iter().any(|start| name.starts_with(start))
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
        let dated = file::is_dated(&options) || files.iter().any(|file| file.scan.dated);
        let self_contained = !open && !dated;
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

#[cfg(test)]
mod tests {
    use ocl_testkit::seeded;

    use super::*;
    use crate::ErrorKind;

    fn assemble(main: &str, headers: impl IntoIterator<Item = String>) -> Result<Unit> {
        let mut sources = Sources::default();
        sources.pieces.push(Piece::Text { name: "main".into(), text: main.into() });
        for (number, text) in headers.into_iter().enumerate() {
            sources.add_header(&number.to_string(), text);
        }
        Unit::assemble(&sources, String::new())
    }

    fn includes(numbers: impl Iterator<Item = usize>) -> String {
        numbers.map(|number| format!("#include \"{number}\"\n")).collect()
    }

    #[test]
    fn every_pasted_line_maps_back_to_its_own_file_and_number() {
        let pieces = [
            "@\n",
            "@\n",
            "@ \\\n",
            "/*",
            "*/",
            "// ",
            "\"",
            "'",
            "\\",
            "\r\n",
            "\n",
            "é",
            "#",
            "#include \"0\"\n",
            "#include <1>",
            "#include \"2\"\n",
            "#if A\n",
            "#else\n",
            "#endif\n",
            "#endif",
            "#ifndef G\n#define G\n",
            "#pragma once\n",
        ];
        seeded(2000, |rng| {
            let mut marks = 0..;
            let mut text = || {
                let piece = |_| pieces[rng.usize(..pieces.len())];
                let text: String = (0..14).map(piece).collect();
                text.split('@').map(|part| format!("{part}@{};", marks.next().unwrap())).collect()
            };
            let main: String = text();
            let unit = assemble(&main, [text(), text(), text()]).unwrap();
            for (number, line) in (1..).zip(unit.text.lines()).filter(|row| row.1.contains('@')) {
                let (file, number) = unit.origin(number).unwrap();
                assert_eq!(file.line(number), Some(line));
            }
        });
    }

    #[test]
    fn only_real_directives_are_followed() {
        let followed = |main| assemble(main, ["FOUND".into()]).unwrap().text.contains("FOUND");
        for main in [
            " # include \"0\" // why",
            "/* a\n b */ #/**/include/**/<0>",
            "#inc\\\nlude \"0\"",
            "%:include \"./x/../0\"",
            "char* s = \"/*\";\n#include \"0\"",
            "char c = '\"'; // /*\n#include \"0\"",
            "#warning don't\n#include \"0\"",
        ] {
            assert!(followed(main), "{main}");
        }
        for main in ["// \\\n#include \"0\"", "/*/\n#include \"0\"\n*/", "x /*\n*/ #include \"0\""]
        {
            assert!(!followed(main), "{main}");
        }
    }

    #[test]
    fn guarded_headers_that_all_include_each_other_are_pasted_once() {
        for count in [10, 100] {
            let all = includes(0..count);
            let header = |n| match n % 3 {
                0 => format!("// top\n#ifndef H{n}\n#define H{n}\n{all}BODY\n#endif\n"),
                1 => format!("#if !defined(H{n})\n#define H{n} 1\n{all}BODY\n#endif // end"),
                _ => format!("#pragma once\n{all}BODY\n"),
            };
            let unit = assemble(&all, (0..count).map(header)).unwrap();
            assert_eq!(unit.text.matches("BODY").count(), count);
            assert!(unit.text.len() < 2 * count * all.len() && unit.self_contained);
        }
    }

    #[test]
    fn a_guard_that_the_source_takes_back_still_breaks_cycles() {
        let all = includes(0..4);
        let header = |n| format!("#ifndef H{n}\n#define H{n}\n{all}#endif\n");
        let main = format!("{all}#undef H0\n#undef H1\n#undef H2\n#undef H3\n{all}");
        let unit = assemble(&main, (0..4).map(header)).unwrap();
        // Once for each way through the others, in each of the two rounds.
        assert_eq!(unit.text.matches("#define H0").count(), 2 * (1 + 3 + 6 + 6));
    }

    #[test]
    fn growth_without_bound_is_refused() {
        let doubling = (1..60).map(|next| includes([next, next].into_iter()));
        let error = assemble("#include \"0\"", doubling).unwrap_err();
        assert!(error.to_string().contains("more than 65536 includes"), "{error}");

        let error = assemble(&includes(0..MAX_INCLUDES + 1), []).unwrap_err();
        assert!(error.to_string().contains("more than 65536 includes"), "{error}");

        let error = assemble(&includes([0; 1025].into_iter()), ["x".repeat(1 << 16)]).unwrap_err();
        assert_eq!(error.kind(), ErrorKind::OutOfRange);
        assert!(error.to_string().contains("64 MiB"), "{error}");
    }

    #[test]
    fn text_that_does_not_decide_the_result_is_not_self_contained() {
        let contained = |main| assemble(main, [String::new()]).unwrap().self_contained;
        assert!(contained("#include \"0\"\n// __TIME__\n/*\n#include NAME\n*/"));
        for main in [
            "#include \"elsewhere.h\"",
            "#include NAME",
            "#include_next <0>",
            "#if __has_include(\"other.h\")\n#endif",
            "??=include \"0\"",
            "constant char when[] = __DATE__;",
        ] {
            assert!(!contained(main), "{main}");
        }
    }
}

//! One source file: its clean text, and the directives that bear on includes.

use std::fs;
use std::io::Read;
use std::ops::Range;
use std::path::Path;
use std::sync::{Arc, OnceLock};

use super::MAX_BYTES;
use super::lines::{for_each_line, split_identifier};
use crate::error::refuse;
use crate::{Error, ErrorKind, Result};

/// Text with `\n` line ends and no BOM, under the name that diagnostics give it.
#[derive(Debug)]
pub(in crate::program) struct Text {
    pub(in crate::program) name: String,
    pub(super) text: String,
    line_starts: OnceLock<Vec<usize>>,
}

impl Text {
    pub(in crate::program) fn read(path: &Path) -> Result<Arc<Self>> {
        let mut bytes = Vec::new();
        let read = |file: fs::File| file.take(MAX_BYTES as u64 + 1).read_to_end(&mut bytes);
        if let Err(error) = fs::File::open(path).and_then(read) {
            let message = format!("cannot read {}: {error}", path.display());
            return Err(Error::new(ErrorKind::Io, message).caused_by(error));
        }
        let name = path.to_string_lossy();
        if bytes.starts_with(b"\xFF\xFE") || bytes.starts_with(b"\xFE\xFF") {
            refuse!(InvalidInput, "{name} is UTF-16; save it as UTF-8");
        }
        super::within_limit(&name, bytes.len())?;
        let decoded = String::from_utf8_lossy(&bytes);
        let text = Self::new(&name, &decoded)?;
        if matches!(decoded, std::borrow::Cow::Owned(_)) {
            text.refuse_lost_bytes()?;
        }
        Ok(text)
    }

    pub(super) fn new(name: &str, text: &str) -> Result<Arc<Self>> {
        if name.contains('\0') {
            refuse!(InvalidInput, "the name {name:?} holds a NUL; remove it");
        }
        super::within_limit(name, text.len())?;
        let text = Self {
            name: name.replace(char::is_control, " "),
            text: text.trim_start_matches('\u{FEFF}').replace("\r\n", "\n").replace('\r', "\n"),
            line_starts: OnceLock::new(),
        };
        if let Some(at) = text.text.find('\0') {
            let line = text.line_of(at);
            refuse!(InvalidInput, "{name}:{line} holds a NUL; remove it, or save UTF-16 as UTF-8");
        }
        Ok(Arc::new(text))
    }

    /// In a comment they are harmless, but in a literal they would change the program.
    fn refuse_lost_bytes(&self) -> Result<()> {
        let mut lost = None;
        for_each_line(&self.text, |line| {
            lost = lost.or(line.code.contains('\u{FFFD}').then_some(line.range.start));
        });
        let Some(at) = lost else { return Ok(()) };
        let (name, line) = (&self.name, self.line_of(at));
        refuse!(InvalidInput, "{name}:{line} is not UTF-8 outside a comment; save it as UTF-8")
    }

    /// The name as `#line` takes it. Intel's runtime ends it at any quote, escaped or not.
    pub(super) fn label(&self) -> String {
        super::quoted(&self.name.replace('"', "'"))
    }

    /// Whether a log means this file by `name`. Intel's runtime leaves the label's escapes in.
    pub(in crate::program) fn is_called(&self, name: &str) -> bool {
        self.name.replace('"', "'") == name || self.label() == format!("\"{name}\"")
    }

    fn line_starts(&self) -> &[usize] {
        let after_ends = self.text.match_indices('\n').map(|(at, _)| at + 1);
        self.line_starts.get_or_init(|| std::iter::once(0).chain(after_ends).collect())
    }

    /// The number, from 1, of the line that holds byte `at`.
    pub(super) fn line_of(&self, at: usize) -> usize {
        self.line_starts().partition_point(|&start| start <= at)
    }

    pub(in crate::program) fn line(&self, number: usize) -> Option<&str> {
        self.text[*self.line_starts().get(number.checked_sub(1)?)?..].split('\n').next()
    }
}

#[derive(Debug, PartialEq)]
pub(super) enum Kind {
    Include {
        name: String,
        quoted: bool,
    },
    /// `#if` and its kin, with the macro whose absence is the whole condition.
    If(Option<String>),
    Else,
    EndIf,
    PragmaOnce,
}

#[derive(Debug)]
pub(super) struct Directive {
    pub(super) kind: Kind,
    pub(super) range: Range<usize>,
}

/// What one pass over a file finds.
#[derive(Debug, Default)]
pub(super) struct Scan {
    pub(super) directives: Vec<Directive>,
    /// Each macro that it defines or undefines, once for each time.
    pub(super) macros: Vec<String>,
    /// Those of them that it undefines.
    pub(super) undefined: Vec<String>,
    /// The macro of an `#ifndef`, `#define` and `#endif` that enclose everything else.
    pub(super) guard: Option<String>,
    /// Whether a `#pragma once` stands outside every condition.
    pub(super) always_once: bool,
    /// Whether it looks for files in a way that only a preprocessor can follow.
    pub(super) searches: bool,
    /// The names that it could look for in that way.
    pub(super) mentions: Vec<String>,
    /// Whether it can give another program each time that it is built.
    pub(super) dated: bool,
    /// Where the line starts whose comment never ends.
    pub(super) open_comment: Option<usize>,
}

pub(super) fn is_dated(code: &str) -> bool {
    code.contains("__DATE__") || code.contains("__TIME")
}

impl Scan {
    pub(super) fn of(text: &str) -> Self {
        let mut scan = Self::default();
        let (mut depth, mut lines, mut enclosed) = (0usize, 0, true);
        let open_comment = for_each_line(text, |line| {
            let code = line.code.trim();
            if code.is_empty() {
                return;
            }
            lines += 1;
            enclosed &= lines == 1 || depth > 0;
            scan.searches |= ["__has_include", "__has_embed", "??=", "??/"]
                .iter()
                .any(|word| code.contains(word));
            scan.dated |= is_dated(code);
            let Some(directive) = code.strip_prefix('#').or(code.strip_prefix("%:")) else {
                return;
            };
            let (word, rest) = split_identifier(directive);
            if word == "define" || rest.contains("__has_include") {
                let quoted = rest.split(['"', '<', '>']).skip(1).step_by(2);
                scan.mentions.extend(quoted.map(String::from));
            }
            if matches!(word, "define" | "undef") {
                let name = split_identifier(rest).0;
                let tested = scan.directives.first().map(|first| &first.kind);
                if lines == 2 && word == "define" && tested == Some(&Kind::If(Some(name.into()))) {
                    scan.guard = Some(name.into());
                }
                scan.undefined.extend((word == "undef").then(|| name.into()));
                return scan.macros.push(name.into());
            }
            let Some(kind) = Kind::of(word, rest.trim()) else {
                scan.searches |= matches!(word, "include" | "include_next" | "import" | "embed");
                return;
            };
            match kind {
                Kind::If(_) => depth += 1,
                Kind::Else => enclosed &= depth > 1,
                Kind::EndIf => depth = depth.saturating_sub(1),
                Kind::PragmaOnce => scan.always_once |= depth == 0,
                Kind::Include { .. } => {}
            }
            scan.directives.push(Directive { kind, range: line.range });
        });
        Self { guard: scan.guard.take().filter(|_| enclosed && depth == 0), open_comment, ..scan }
    }
}

impl Kind {
    fn of(word: &str, rest: &str) -> Option<Self> {
        Some(match word {
            "include" => {
                let quoted = rest.starts_with('"');
                let close = if quoted { '"' } else { '>' };
                let name = rest.strip_prefix(['"', '<'])?.split_once(close)?.0;
                Self::Include { name: name.into(), quoted }
            }
            "ifndef" => Self::If(Some(rest.into())),
            "if" => {
                let absent = rest.strip_prefix('!').and_then(|r| r.trim().strip_prefix("defined"));
                Self::If(absent.map(|name| name.trim_matches([' ', '\t', '(', ')']).into()))
            }
            "ifdef" => Self::If(None),
            "else" | "elif" | "elifdef" | "elifndef" => Self::Else,
            "endif" => Self::EndIf,
            "pragma" if rest == "once" => Self::PragmaOnce,
            _ => return None,
        })
    }
}

//! Pasting included files into one text.
//!
//! No condition is evaluated here. Each stays in the text, and a fault that only matters when its
//! line is reached becomes an `#error` on that line.

use std::collections::{HashMap, HashSet};
use std::fmt::Display;

use super::file::{Kind, Text};
use super::load::{File, Target};
use super::{MAX_DEPTH, MAX_INCLUDES, Span};
use crate::Result;
use crate::error::refuse;

/// How often a file may be open at once. A header that includes itself as a template needs 2.
const MAX_REENTRY: usize = 2;

pub(super) struct Expander<'a> {
    files: &'a [File],
    /// For each file, whether its guard does what it seems to: nothing else touches the macro.
    guarded: Vec<bool>,
    /// For each file, whether its guard holds at least while it is open: no header undefines it.
    shuts_itself_out: Vec<bool>,
    /// For each file, whether including it at this point is certain to add nothing.
    spent: Vec<bool>,
    /// The spent files in order, so that the end of a conditional branch can take its own back.
    spending: Vec<usize>,
    open: Vec<usize>,
    includes: usize,
    lines: usize,
    pub(super) text: String,
    pub(super) spans: Vec<Span>,
}

impl<'a> Expander<'a> {
    pub(super) fn new(files: &'a [File], options: &str) -> Self {
        let mut uses = HashMap::<&str, usize>::new();
        for name in files.iter().flat_map(|file| &file.scan.macros) {
            *uses.entry(name).or_default() += 1;
        }
        let trusted = |guard: &String| uses[guard.as_str()] == 1 && !options.contains(guard);
        let header = |target: &Target| if let Target::File(id) = *target { Some(id) } else { None };
        let headers: HashSet<_> =
            files.iter().flat_map(|f| &f.targets).filter_map(header).collect();
        let undefined: HashSet<_> =
            headers.iter().flat_map(|&id| &files[id].scan.undefined).collect();
        let holds = |file: &File| file.scan.guard.as_ref().is_some_and(|g| !undefined.contains(g));
        Self {
            files,
            shuts_itself_out: files.iter().map(holds).collect(),
            guarded: files.iter().map(|f| f.scan.guard.as_ref().is_some_and(trusted)).collect(),
            spent: vec![false; files.len()],
            spending: Vec::new(),
            open: Vec::new(),
            includes: 0,
            lines: 0,
            text: String::new(),
            spans: Vec::new(),
        }
    }

    pub(super) fn paste(&mut self, id: usize) -> Result<()> {
        let File { text, scan, targets, .. } = &self.files[id];
        if self.spent[id] {
            return Ok(());
        }
        if self.guarded[id] || scan.always_once {
            self.spent[id] = true;
            self.spending.push(id);
        }
        let once = scan.directives.iter().any(|directive| directive.kind == Kind::PragmaOnce);
        if once {
            self.push(&format!("#ifndef OCL_ONCE_{id}\n"))?;
        }
        self.open.push(id);
        self.resume(text, 0)?;

        let guard = usize::from(self.guarded[id]);
        let (mut copied, mut shifted) = (0, false);
        let (mut targets, mut branches) = (targets.iter(), Vec::new());
        for (index, directive) in scan.directives.iter().enumerate() {
            let (start, end) = (directive.range.start, directive.range.end);
            let is_guard = index < guard || index >= scan.directives.len() - guard;
            let replaced = match &directive.kind {
                Kind::If(_) if is_guard => continue,
                Kind::If(_) => {
                    branches.push(self.spending.len());
                    continue;
                }
                kind @ (Kind::Else | Kind::EndIf) => {
                    for file in
                        self.spending.drain(*branches.last().unwrap_or(&self.spending.len())..)
                    {
                        self.spent[file] = false;
                    }
                    branches.pop_if(|_| *kind == Kind::EndIf);
                    // A skipped branch skips its `#line`s too, so the count is set again after it.
                    if !shifted {
                        continue;
                    }
                    self.push(&text.text[copied..end])?;
                    false
                }
                Kind::PragmaOnce => {
                    self.push(&text.text[copied..start])?;
                    self.push(&format!("#define OCL_ONCE_{id}\n"))?;
                    true
                }
                Kind::Include { .. } => {
                    let Some(target @ (Target::File(_) | Target::Unreadable(_))) = targets.next()
                    else {
                        continue;
                    };
                    self.push(&text.text[copied..start])?;
                    self.include(target)?;
                    true
                }
            };
            (copied, shifted) = (end, shifted || replaced);
            self.resume(text, end)?;
        }
        self.push(&text.text[copied..scan.open_comment.unwrap_or(text.text.len())])?;
        if scan.open_comment.is_some() {
            self.fail("a comment starts here and never ends")?;
        }
        // The blank line is for a backslash at the end of the file to splice.
        self.push(if once { "\n\n#endif\n" } else { "\n\n" })?;
        self.open.pop();
        Ok(())
    }

    fn include(&mut self, target: &Target) -> Result<()> {
        let id = match *target {
            Target::File(id) => id,
            Target::Unreadable(ref error) => return self.fail(error),
            Target::Missing => return Ok(()),
        };
        self.includes += 1;
        let name = |&id: &usize| self.files[id].text.name.as_str();
        // A header that stops itself breaks any cycle through it, so the count starts again there.
        let stops =
            |&id: &usize| self.files[id].scan.guard.is_some() || self.files[id].scan.always_once;
        let since = self.open.iter().rposition(stops).filter(|_| !stops(&id)).unwrap_or(0);
        let entries: Vec<_> = (since..self.open.len()).filter(|&at| self.open[at] == id).collect();
        if self.includes > MAX_INCLUDES {
            refuse!(
                OutOfRange,
                "the source expands to more than {MAX_INCLUDES} includes, at {}; give each header \
                 an include guard or `#pragma once`",
                name(&id),
            )
        } else if self.spent[id] || (self.shuts_itself_out[id] && self.open.contains(&id)) {
            Ok(())
        } else if let Some(&last) = entries.get(MAX_REENTRY - 1) {
            let cycle: Vec<_> = self.open[last..].iter().chain([&id]).map(name).collect();
            self.fail(format!("include cycle: {}; add an include guard", cycle.join(" -> ")))
        } else if self.open.len() > MAX_DEPTH {
            self.fail(format_args!("includes are nested more than {MAX_DEPTH} deep"))
        } else {
            self.paste(id)
        }
    }

    fn fail(&mut self, message: impl Display) -> Result<()> {
        self.push(&format!("#error {}\n", message.to_string().replace(char::is_control, " ")))
    }

    /// Says that what follows is `file` from byte `at`.
    fn resume(&mut self, file: &std::sync::Arc<Text>, at: usize) -> Result<()> {
        if !self.text.is_empty() && !self.text.ends_with('\n') {
            self.push("\n\n")?;
        }
        let line = if at == 0 { 1 } else { file.line_of(at) };
        self.push(&format!("#line {line} {}\n", file.label()))?;
        self.spans.push(Span { start: self.lines + 1, file: file.clone(), line });
        Ok(())
    }

    fn push(&mut self, text: &str) -> Result<()> {
        super::within_limit("the source with its includes", self.text.len() + text.len())?;
        self.lines += text.matches('\n').count();
        self.text += text;
        Ok(())
    }
}

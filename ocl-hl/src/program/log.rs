//! A compiler's log, and the diagnostics in it.

use std::collections::HashMap;
use std::fmt;
use std::path::Path;
use std::sync::Arc;

use super::diagnostic::{Diagnostic, Location, Severity};
use super::driver::Target;
use super::source::{Text, Unit};

/// The diagnostics that are read from one log. The raw text is always whole.
const MAX_DIAGNOSTICS: usize = 200;

/// What the compiler said: the driver's own text, and its diagnostics placed in the user's files.
///
/// [`Program::build_log`](crate::Program::build_log) has it after a good build, and
/// [`Error::cause`](crate::Error::cause) after a failed one. It displays the diagnostics.
///
/// ```
/// use ocl_hl::{BuildLog, Context, Device, Program};
///
/// let context = Context::new(&Device::auto()?)?;
/// let error = Program::build(&context, "kernel void f() {\n  x = 1;\n}").unwrap_err();
/// let log = error.cause::<BuildLog>().unwrap();
/// let place = log.errors().next().unwrap().location().unwrap();
/// assert_eq!((place.line(), place.column()), (2, 3));
/// # Ok::<(), ocl_hl::Error>(())
/// ```
#[derive(Clone, Debug, Default)]
#[doc(alias = "clGetProgramBuildInfo")]
pub struct BuildLog {
    raw: String,
    diagnostics: Vec<Diagnostic>,
}

impl BuildLog {
    pub(super) fn read(raw: String, target: &Target, unit: Option<&Unit>) -> Self {
        // Oclgrind reports lines of the text that it was given, whatever `#line` says.
        let ignores_line = target.devices.iter().any(|device| device.name().contains("Oclgrind"));
        Self::parse(raw, unit, if ignores_line { "input.cl" } else { "<kernel>" })
    }

    /// `whole_text` is the driver's name for the unit's text, where it ignores `#line`.
    fn parse(raw: String, unit: Option<&Unit>, whole_text: &str) -> Self {
        let mut places = Places { unit, whole_text, files: HashMap::new() };
        let mut diagnostics = Vec::new();
        for (severity, place, message) in raw.lines().filter_map(split).take(MAX_DIAGNOSTICS) {
            let location = place.and_then(|place| places.find(place));
            let diagnostic = Diagnostic { severity, message: message.into(), location };
            // Each device repeats them.
            if severity == Severity::Note || !diagnostics.contains(&diagnostic) {
                diagnostics.push(diagnostic);
            }
        }
        Self { raw, diagnostics }
    }

    pub(super) fn with_warnings_of(self, mut failed: Self) -> Self {
        failed.diagnostics.retain(|found| found.severity != Severity::Error);
        Self { diagnostics: failed.diagnostics, ..self }
    }

    /// The driver's text, as it gave it.
    pub fn raw(&self) -> &str {
        &self.raw
    }

    /// The errors, warnings and notes, in the driver's order. At most 200 are read.
    pub fn diagnostics(&self) -> &[Diagnostic] {
        &self.diagnostics
    }

    /// The errors alone.
    pub fn errors(&self) -> impl Iterator<Item = &Diagnostic> {
        self.diagnostics.iter().filter(|found| found.severity == Severity::Error)
    }

    /// The warnings alone.
    pub fn warnings(&self) -> impl Iterator<Item = &Diagnostic> {
        self.diagnostics.iter().filter(|found| found.severity == Severity::Warning)
    }

    /// Why the build failed. Linkers have no common format, so their text is given as it is.
    pub(super) fn failure(&self) -> String {
        let placed = self.errors().any(|error| error.location.is_some());
        if placed { self.to_string() } else { self.raw.clone() }
    }
}

impl fmt::Display for BuildLog {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let each: Vec<_> = self.diagnostics.iter().map(Diagnostic::to_string).collect();
        f.write_str(&each.join("\n"))
    }
}

impl std::error::Error for BuildLog {}

/// A file's name, a line and a column in bytes, as the log has them.
type Place<'a> = (&'a str, usize, usize);

/// The line and message of each error that has a place.
pub(super) fn placed_errors(raw: &str) -> impl Iterator<Item = (usize, &str)> {
    let errors = raw.lines().filter_map(split).filter(|found| found.0 == Severity::Error);
    errors.filter_map(|(_, place, message)| Some((place?.1, message)))
}

/// Reads clang's `place: error: message`, and PoCL's `error: place: message`.
fn split(line: &str) -> Option<(Severity, Option<Place<'_>>, &str)> {
    let placed = split_place(line).and_then(|(place, rest)| Some((place, split_severity(rest)?)));
    let Some((severity, rest)) = split_severity(line) else {
        return placed.map(|(place, (severity, message))| (severity, Some(place), message));
    };
    Some(match split_place(rest) {
        Some((place, message)) => (severity, Some(place), message),
        None => (severity, None, rest),
    })
}

fn split_severity(text: &str) -> Option<(Severity, &str)> {
    let (word, message) = text.split_once(": ")?;
    match word {
        "error" | "Error" | "fatal error" => Some((Severity::Error, message)),
        "warning" | "Warning" => Some((Severity::Warning, message)),
        "note" => Some((Severity::Note, message)),
        _ => None,
    }
}

fn split_place(text: &str) -> Option<(Place<'_>, &str)> {
    fn number(text: &str) -> Option<(usize, &str)> {
        let text = text.strip_prefix(':')?;
        let (digits, rest) = text.split_at(text.find(|c: char| !c.is_ascii_digit())?);
        Some((digits.parse().ok()?, rest))
    }
    let (place, rest) = text.match_indices(':').find_map(|(at, _)| {
        let (line, rest) = number(&text[at..])?;
        let (column, rest) = number(rest)?;
        let ends = rest.starts_with(": ") || rest.starts_with(" <Spelling=");
        ends.then_some(((&text[..at], line, column), rest))
    })?;
    Some((place, rest.strip_prefix(": ").or_else(|| Some(rest.split_once(">: ")?.1))?))
}

struct Places<'a> {
    unit: Option<&'a Unit>,
    whole_text: &'a str,
    files: HashMap<&'a str, Option<Arc<Text>>>,
}

impl<'a> Places<'a> {
    fn find(&mut self, (name, line, column): Place<'a>) -> Option<Location> {
        if line == 0 {
            return None;
        }
        if let Some(unit) = self.unit.filter(|_| name == self.whole_text) {
            let (file, line) = unit.origin(line)?;
            return Some(Location::new(&file.name, Some(file), line, column));
        }
        let file = self.files.entry(name).or_insert_with(|| {
            let mut ours = self.unit.into_iter().flat_map(Unit::files);
            let ours = ours.find(|file| file.is_called(name)).cloned();
            let path = Path::new(name);
            ours.or_else(|| path.is_file().then(|| Text::read(path).ok())?)
        });
        Some(Location::new(file.as_ref().map_or(name, |f| &f.name), file.as_deref(), line, column))
    }
}

#[cfg(test)]
mod tests {
    use ocl_testkit::{Rng, seeded};

    use super::super::source::{Piece, Sources, quoted};
    use super::*;

    fn unit(name: &str, text: &str) -> Unit {
        let mut sources = Sources::default();
        sources.pieces.push(Piece::Text { name: name.into(), text: text.into() });
        Unit::assemble(&sources, String::new()).unwrap()
    }

    fn words(rng: &mut Rng, from: &[&str]) -> String {
        (0..rng.usize(1..12)).map(|_| from[rng.usize(..from.len())]).collect()
    }

    #[test]
    fn each_drivers_form_gives_the_same_diagnostic() {
        seeded(500, |rng| {
            let name = words(rng, &["a", " b", "C:\\", "/", "é", "\"", "?", "(", ".cl"]);
            let message = words(rng, &["x", " 'y'", " error: z", "w:1:2: v", " <a>: b"]);
            let (line, column) = (rng.usize(1..=9), rng.usize(1..=5));
            let unit = unit(&name, &"12345\n".repeat(9));
            let shown = name.replace('"', "'");
            let escaped = quoted(&shown);
            let escaped = &escaped[1..escaped.len() - 1];
            for raw in [
                format!("{shown}:{line}:{column}: error: {message}\n12345\n^"),
                format!("Compilation started\r\n{escaped}:{line}:{column}: fatal error: {message}"),
                format!("error: {shown}:{line}:{column}: {message}"),
                format!("error: {shown}:{line}:{column} <Spelling=<scratch space>:1:1>: {message}"),
                format!("<kernel>:{}:{column}: error: {message}", line + 1),
            ] {
                let log = BuildLog::parse(raw, Some(&unit), "<kernel>");
                let [found] = log.diagnostics() else { panic!("{log:?}") };
                assert_eq!((found.severity(), found.message()), (Severity::Error, &*message));
                assert_eq!(
                    found.location().unwrap().to_string(),
                    format!("{name}:{line}:{column}")
                );
            }
        });
    }

    #[test]
    fn any_log_is_kept_whole_and_can_be_shown() {
        let pieces = [
            "k.cl",
            "<kernel>",
            ":1",
            ":2",
            ":0",
            ":3",
            ":18446744073709551615",
            ": ",
            ": error: ",
            "warning: ",
            "note: ",
            " <Spelling=",
            ">: ",
            "\n",
            "é",
            "k.cl:1:2",
            "k.cl:2:",
        ];
        seeded(5000, |rng| {
            let unit = unit("k.cl", &words(rng, &["é", "\t", "x", "\n", "漢", "\u{301}", " "]));
            let raw = words(rng, &pieces);
            let log = BuildLog::parse(raw.clone(), Some(&unit), "<kernel>");
            assert_eq!(log.raw(), raw);
            let shown = log.to_string();
            assert!(log.diagnostics().iter().all(|found| shown.contains(found.message())));
        });
    }

    #[test]
    fn a_huge_log_about_a_huge_line_is_shown_in_bounded_space() {
        let unit = unit("k.cl", &"x ".repeat(100_000));
        let raw: String = (1..20_000).map(|at| format!("k.cl:1:{}: error: no\n", at * 9)).collect();
        let log = BuildLog::parse(raw, Some(&unit), "<kernel>");
        assert_eq!(log.diagnostics().len(), MAX_DIAGNOSTICS);
        assert!(log.to_string().len() < MAX_DIAGNOSTICS * 500);
    }
}

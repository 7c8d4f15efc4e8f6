//! One message from the compiler.

use std::fmt;

use super::source::Text;

/// The most that is kept of a line on each side of the column, in bytes.
const CONTEXT: usize = 1000;

/// How grave a [`Diagnostic`] is.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Severity {
    /// It fails the build.
    Error,
    /// The build goes on.
    Warning,
    /// More about the diagnostic before it.
    Note,
}

impl fmt::Display for Severity {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Error => "error",
            Self::Warning => "warning",
            Self::Note => "note",
        })
    }
}

/// A place in the user's source. It displays as `file:line:column`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Location {
    file: String,
    line: usize,
    column: usize,
    /// The line's text before the column, and from it on.
    halves: Option<[String; 2]>,
}

impl Location {
    /// The compiler's `column` counts bytes.
    pub(super) fn new(file: &str, text: Option<&Text>, line: usize, column: usize) -> Self {
        let Some(text) = text.and_then(|text| text.line(line)) else {
            return Self { file: file.into(), line, column, halves: None };
        };
        let floor = |at: usize| (0..=at.min(text.len())).rfind(|&at| text.is_char_boundary(at));
        let floor = |at| floor(at).unwrap_or(0);
        let at = floor(column.saturating_sub(1));
        let (start, end) = (floor(at.saturating_sub(CONTEXT)), floor(at + CONTEXT));
        let halves = Some([text[start..at].into(), text[at..end].into()]);
        Self { file: file.into(), line, column: text[..at].chars().count() + 1, halves }
    }

    /// The path or name that the source was given under. Text without a name is `<source>`.
    pub fn file(&self) -> &str {
        &self.file
    }

    /// The line, from 1.
    pub fn line(&self) -> usize {
        self.line
    }

    /// The column in characters, from 1.
    pub fn column(&self) -> usize {
        self.column
    }
}

impl fmt::Display for Location {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}:{}:{}", self.file, self.line, self.column)
    }
}

/// One message from the compiler.
///
/// It displays as `file:line:column: error: message`. With the feature `snippets` the line follows,
/// with a caret.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Diagnostic {
    pub(super) severity: Severity,
    pub(super) message: String,
    pub(super) location: Option<Location>,
}

impl Diagnostic {
    /// How grave it is.
    pub fn severity(&self) -> Severity {
        self.severity
    }

    /// The compiler's words.
    pub fn message(&self) -> &str {
        &self.message
    }

    /// Where it points, if anywhere.
    pub fn location(&self) -> Option<&Location> {
        self.location.as_ref()
    }
}

impl fmt::Display for Diagnostic {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if let Some(location) = &self.location {
            write!(f, "{location}: ")?;
        }
        write!(f, "{}: {}", self.severity, self.message)?;
        #[cfg(feature = "snippets")]
        if let Some(Location { line, halves: Some([before, after]), .. }) = &self.location {
            use annotate_snippets::{AnnotationKind, Group, Level, Renderer, Snippet};

            let word =
                after.find(|c: char| !c.is_alphanumeric() && c != '_').unwrap_or(after.len());
            let caret = AnnotationKind::Primary.span(before.len()..before.len() + word);
            let snippet = Snippet::source(format!("{before}{after}")).line_start(*line);
            let group = Group::with_level(Level::ERROR).element(snippet.annotation(caret));
            write!(f, "\n{}", Renderer::plain().render(&[group]))?;
        }
        Ok(())
    }
}

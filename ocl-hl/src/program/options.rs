//! Options in the driver's own syntax.
//!
//! Drivers split them in different ways, and some crash on a quote, a stray word or a missing
//! value. So they are split here, and a driver gets plain words alone.

use crate::Result;
use crate::error::refuse;

/// The flags whose value may be the next word. A compiler takes any other bare word for a file.
const TAKE_A_VALUE: [&str; 10] =
    ["-D", "-I", "-U", "-s", "-x", "-include", "-isystem", "-mllvm", "-Xclang", "-Xptxas"];

#[derive(Debug, Default, PartialEq)]
pub(super) struct Options {
    /// Each word has a space before it.
    pub(super) words: String,
    /// The values of `-I`.
    pub(super) folders: Vec<String>,
}

impl Options {
    pub(super) fn parse(text: &str) -> Result<Self> {
        if text.contains('\0') {
            refuse!(InvalidInput, "the options {text:?} hold a NUL; remove it");
        }
        let mut in_quotes = false;
        let is_gap = |c: char| {
            in_quotes ^= c == '"';
            c.is_whitespace() && !in_quotes
        };
        let words: Vec<_> = text.split(is_gap).filter(|word| !word.is_empty()).collect();
        if in_quotes {
            refuse!(InvalidInput, "a quote is never closed in the options `{text}`");
        }
        let (mut options, mut words) = (Self::default(), words.into_iter());
        while let Some(word) = words.next() {
            let (flag, value) = match word.split_at_checked(2) {
                _ if TAKE_A_VALUE.contains(&word) => match words.next() {
                    Some(value) if !value.starts_with('-') || word.len() > 2 => (word, value),
                    _ => refuse!(InvalidInput, "{word} has no value in the options `{text}`"),
                },
                Some(attached @ ("-D" | "-I", _)) => attached,
                _ if word.starts_with('-') && !word.trim_matches('-').is_empty() => ("", word),
                _ => refuse!(
                    InvalidInput,
                    "`{word}` is no option, in `{text}`; for a value with spaces, use `define` or `include_dir`"
                ),
            };
            if flag == "-I" {
                options.folders.push(value.replace('"', ""));
            } else if value.contains('"')
                || value.matches('\'').count() % 2 == 1
                || value.ends_with('\\')
            {
                refuse!(
                    InvalidInput,
                    "drivers disagree about the quotes or the backslash in the option `{flag}{value}`; for a macro, \
                     use `define` or `define_string`"
                );
            } else {
                let gap = if matches!(flag, "" | "-D") { "" } else { " " };
                options.words.extend([" ", flag, gap, value]);
            }
        }
        Ok(options)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn folders_are_taken_out_and_the_rest_is_plain_words() {
        let options =
            Options::parse("\t-w -D A=1\n-DB -I \"my dir\" -IC:\\x -I\"a b\" -U é").unwrap();
        assert_eq!(options.words, " -w -DA=1 -DB -U é");
        assert_eq!(options.folders, ["my dir", "C:\\x", "a b"]);
    }

    #[test]
    fn no_text_leaves_a_quote_or_a_bare_flag_for_the_driver() {
        let pieces = ["-D", "-I", "-w", " ", " ", "\n", "\"", "é", "=", "a"];
        ocl_testkit::seeded(3000, |rng| {
            let text: String = (0..rng.usize(..8)).map(|_| pieces[rng.usize(..10)]).collect();
            if let Ok(Options { words, .. }) = Options::parse(&text) {
                assert!(!words.contains(['"', '\n']), "{text:?}");
                assert!(words.split(' ').all(|word| word != "-D" && !word.starts_with("-I")));
            }
        });
    }
}

//! Source text as the preprocessor sees it: lines spliced, comments gone.

use std::ops::Range;

/// One logical line, which splices and block comments can spread over several.
pub(super) struct Line<'a> {
    /// Its bytes in the text, with the closing line end.
    pub(super) range: Range<usize>,
    /// Its text, with a space for each comment.
    pub(super) code: &'a str,
}

#[derive(Clone, Copy, PartialEq)]
enum State {
    Code,
    Slash,
    LineComment,
    BlockComment,
    BlockCommentStar,
    Literal(u8),
    Escape(u8),
}

/// Visits each logical line of `text`, whose line ends are `\n`. Returns where a comment that never
/// ends has its line, if there is one.
pub(super) fn for_each_line(text: &str, mut visit: impl FnMut(Line<'_>)) -> Option<usize> {
    use State::*;
    let bytes = text.as_bytes();
    let (mut state, mut start, mut at, mut code) = (Code, 0, 0, Vec::new());
    while start < bytes.len() {
        let byte = bytes.get(at).copied();
        at += 1;
        if byte == Some(b'\\') {
            let blanks = bytes[at..].iter().take_while(|&&b| b == b' ' || b == b'\t').count();
            if bytes.get(at + blanks) == Some(&b'\n') {
                at += blanks + 1;
                continue;
            }
        }
        state = match (state, byte) {
            (BlockComment | BlockCommentStar, None) => return Some(start),
            (BlockComment | BlockCommentStar, Some(b'*')) => BlockCommentStar,
            (BlockCommentStar, Some(b'/')) => Code,
            (BlockComment | BlockCommentStar, _) => BlockComment,
            (_, None | Some(b'\n')) => {
                let range = start..at.min(bytes.len());
                visit(Line { range, code: &String::from_utf8_lossy(&code) });
                code.clear();
                start = at;
                Code
            }
            (LineComment, _) => LineComment,
            (Slash, Some(second @ (b'/' | b'*'))) => {
                code.pop();
                code.push(b' ');
                if second == b'/' { LineComment } else { BlockComment }
            }
            (_, Some(byte)) => {
                code.push(byte);
                match (state, byte) {
                    (Literal(quote), b'\\') => Escape(quote),
                    (Literal(quote), _) if byte == quote => Code,
                    (Literal(quote) | Escape(quote), _) => Literal(quote),
                    (_, b'"' | b'\'') => Literal(byte),
                    (_, b'/') => Slash,
                    _ => Code,
                }
            }
        };
    }
    None
}

/// Whether `line`, which has no line end, reaches the compiler whole and takes nothing after it along.
pub(in crate::program) fn stands_alone(line: &str) -> bool {
    let mut first = None;
    for_each_line(&format!("{line}\n."), |seen| _ = first.get_or_insert(seen.code == line));
    first == Some(true)
}

/// Splits off the identifier that `text` starts with, after any blanks.
pub(in crate::program) fn split_identifier(text: &str) -> (&str, &str) {
    let text = text.trim_start();
    text.split_at(text.find(|c: char| !c.is_alphanumeric() && c != '_').unwrap_or(text.len()))
}

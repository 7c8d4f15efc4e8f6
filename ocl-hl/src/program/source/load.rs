//! Finding and reading every file that a source can include.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::file::{Kind, Scan, Text};
use super::{MAX_INCLUDES, Piece, Sources};
use crate::error::refuse;
use crate::{Error, Result};

/// What an `#include` leads to.
#[derive(Clone)]
pub(super) enum Target {
    File(usize),
    /// A fault only if the preprocessor reaches the directive.
    Unreadable(Error),
    /// Left for the driver to find or to report.
    Missing,
}

pub(super) struct File {
    pub(super) text: Arc<Text>,
    pub(super) scan: Scan,
    /// The folder that it is in, unless it came from memory.
    pub(super) folder: Option<PathBuf>,
    /// One for each of its `#include`s.
    pub(super) targets: Vec<Target>,
}

#[derive(Clone, PartialEq, Eq, Hash)]
enum Identity {
    Memory(PathBuf),
    Disk(PathBuf),
}

pub(super) struct Loader<'a> {
    sources: &'a Sources,
    files: Vec<File>,
    known: HashMap<Identity, Target>,
    bytes: usize,
}

impl<'a> Loader<'a> {
    /// Every file, and which of them are the pieces of `sources`.
    pub(super) fn load(sources: &'a Sources) -> Result<(Vec<File>, Vec<usize>)> {
        let mut loader = Self { sources, files: Vec::new(), known: HashMap::new(), bytes: 0 };
        let files = sources.pieces.iter().filter_map(|piece| match piece {
            Piece::File(path) => Some(path),
            Piece::Text { .. } => None,
        });
        let mut paths = files.chain(&sources.folders).chain(sources.headers.keys());
        if let Some(path) = paths.find(|path| path.as_os_str().as_encoded_bytes().contains(&0)) {
            refuse!(InvalidInput, "the path {path:?} holds a NUL; remove it");
        }
        let mut roots = Vec::new();
        if !sources.defines.is_empty() {
            roots.push(loader.add(Text::new("<defines>", &sources.defines)?, None));
        }
        for piece in &sources.pieces {
            roots.push(match piece {
                Piece::Text { name, text } => loader.add(Text::new(name, text)?, None),
                Piece::File(path) => {
                    let file = loader.add(Text::read(path)?, path.parent());
                    loader.known.insert(Identity::of(path), Target::File(file));
                    file
                }
            });
        }
        let (mut next, mut count) = (0, 0);
        while let Some(file) = loader.files.get(next) {
            let includes = file.scan.directives.iter().filter_map(|found| match &found.kind {
                Kind::Include { name, quoted } => Some((name.clone(), *quoted)),
                _ => None,
            });
            let includes: Vec<_> = includes.collect();
            count += includes.len();
            if count > MAX_INCLUDES {
                refuse!(OutOfRange, "the source has more than {MAX_INCLUDES} includes");
            }
            for (name, quoted) in includes {
                let target = loader.find(next, &name, quoted)?;
                loader.files[next].targets.push(target);
                super::within_limit("the source with its includes", loader.bytes)?;
            }
            next += 1;
        }
        Ok((loader.files, roots))
    }

    fn add(&mut self, text: Arc<Text>, folder: Option<&Path>) -> usize {
        self.bytes += text.text.len();
        let (scan, folder) = (Scan::of(&text.text), folder.map(Path::to_owned));
        self.files.push(File { text, scan, folder, targets: Vec::new() });
        self.files.len() - 1
    }

    fn find(&mut self, from: usize, name: &str, quoted: bool) -> Result<Target> {
        let (sources, from) = (self.sources, &self.files[from]);
        let sibling = Path::new(&from.text.name).with_file_name(name);
        let sibling = (quoted && from.folder.is_none()).then_some(sibling.as_path());
        let mut names = sibling.into_iter().chain([Path::new(name)]);
        if let Some((name, text)) =
            names.find_map(|name| sources.headers.get_key_value(&tidy(name)))
        {
            let identity = Identity::Memory(name.clone());
            if !self.known.contains_key(&identity) {
                let file = self.add(Text::new(&name.to_string_lossy(), text)?, None);
                self.known.insert(identity.clone(), Target::File(file));
            }
            return Ok(self.known[&identity].clone());
        }
        let folders = from.folder.iter().filter(|_| quoted).chain(&sources.folders);
        let absolute = Path::new(name).is_absolute().then(|| name.into());
        let mut paths = absolute.into_iter().chain(folders.map(|folder| folder.join(name)));
        let Some(path) = paths.find(|path| path.is_file()) else { return Ok(Target::Missing) };
        let identity = Identity::of(&path);
        if !self.known.contains_key(&identity) {
            let file = Text::read(&path).map(|text| self.add(text, path.parent()));
            self.known.insert(identity.clone(), file.map_or_else(Target::Unreadable, Target::File));
        }
        Ok(self.known[&identity].clone())
    }
}

impl Identity {
    fn of(path: &Path) -> Self {
        Self::Disk(path.canonicalize().unwrap_or_else(|_| path.to_owned()))
    }
}

/// The name of an in-memory header, with `.` and `..` resolved.
pub(super) fn tidy(name: &Path) -> PathBuf {
    let mut tidy = PathBuf::new();
    for part in name.iter().filter(|&part| part != ".") {
        if part != ".." || tidy.file_name().is_none() {
            tidy.push(part);
        } else {
            tidy.pop();
        }
    }
    tidy
}

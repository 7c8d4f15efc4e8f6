//! The timeline that `OCL_TRACE` asks for. While it is off, each hook is one untaken branch.

#[cfg(feature = "timeline")]
mod file;
#[cfg_attr(not(feature = "timeline"), path = "off.rs")]
mod recorder;

use std::ops::Range;
use std::sync::{Arc, OnceLock};
use std::time::Instant;

pub(crate) use self::recorder::{Track, is_on, start};

/// How a command appears on its queue's track.
#[derive(Clone, Copy)]
pub(crate) struct Label<'a> {
    pub(crate) name: &'a str,
    pub(crate) is_launch: bool,
    pub(crate) bytes: usize,
    /// The most that it may move besides, which is not shown: a map often moves nothing.
    pub(crate) hidden_bytes: usize,
    /// Set if the host does the work, and the driver's command only marks its end.
    pub(crate) stopwatch: Option<&'a Stopwatch>,
}

impl<'a> Label<'a> {
    #[inline]
    pub(crate) fn new(name: &'a str, bytes: usize) -> Self {
        Self { name, is_launch: false, bytes, hidden_bytes: 0, stopwatch: None }
    }
}

/// Times work that the host does on a queue's behalf.
#[derive(Clone)]
pub(crate) struct Stopwatch(Option<Arc<OnceLock<Range<Instant>>>>);

impl Stopwatch {
    pub(crate) fn new() -> Self {
        Self(is_on().then(Arc::default))
    }

    pub(crate) fn time<T>(&self, work: impl FnOnce() -> T) -> T {
        let Some(cell) = &self.0 else { return work() };
        let (start, result) = (Instant::now(), work());
        cell.get_or_init(|| start..Instant::now());
        result
    }
}

/// Shows `wait` on this thread's track.
#[inline]
pub(crate) fn wait<T>(name: &str, wait: impl FnOnce() -> T) -> T {
    on_this_thread("wait", name, wait)
}

/// Shows `build` on this thread's track.
pub(crate) fn build<T>(name: &str, build: impl FnOnce() -> T) -> T {
    on_this_thread("build", name, build)
}

#[inline]
fn on_this_thread<T>(category: &str, name: &str, work: impl FnOnce() -> T) -> T {
    let (start, result) = (is_on().then(Instant::now), work());
    if let Some(start) = start {
        recorder::note_on_this_thread(category, name, start..Instant::now());
    }
    result
}

//! Collects commands as they end, and puts their devices' times on the host's clock.
//!
//! It has no thread. It catches up after each wait, every so many commands, and at exit.

use std::cell::Cell;
use std::collections::{BTreeMap, VecDeque};
use std::ops::Range;
use std::path::Path;
use std::sync::{Arc, OnceLock};
use std::time::Instant;

use serde_json::json;

use super::file::{Row, TraceFile};
use super::{Label, Stopwatch};
use crate::event::{End, Fence};
use crate::lock::Lock;
use crate::{Device, Error, ErrorKind, Result};

const CATCH_UP_EVERY: usize = 256;
/// Past this, a queue's oldest command is written as unfinished, so that memory stays bounded.
const MOST_PENDING: usize = 1 << 16;
/// The most rows that one out-of-order queue spreads over.
const MOST_ROWS: usize = 16;

static RECORDER: OnceLock<Result<Option<Lock<Recorder>>>> = OnceLock::new();

struct Recorder {
    file: TraceFile,
    origin: Instant,
    queues: BTreeMap<usize, QueueLog>,
    opened: usize,
    noted: usize,
}

struct QueueLog {
    name: String,
    in_order: bool,
    is_open: bool,
    /// Each row, with the end of its last span.
    rows: Vec<(Row, i64)>,
    /// The host's clock minus the device's. It rises from below, so that no command seems to end
    /// after the wait for it.
    offset: i64,
    pending: VecDeque<Pending>,
}

struct Pending {
    name: String,
    category: &'static str,
    bytes: usize,
    fence: Arc<Fence>,
    stopwatch: Option<Stopwatch>,
    /// When the enqueue call ran.
    call: Range<Instant>,
}

/// Opens the file that `OCL_TRACE` names, once.
pub(crate) fn start() -> Result<()> {
    let open = || {
        let Some(path) = std::env::var_os("OCL_TRACE").filter(|path| !path.is_empty()) else {
            return Ok(None);
        };
        let file = TraceFile::create(Path::new(&path)).map_err(|error| {
            let message = format!("OCL_TRACE: cannot write {}: {error}", path.display());
            Error::new(ErrorKind::Io, message).caused_by(error)
        })?;
        // SAFETY: the handler is a plain function. It is registered after the driver's, so it runs first.
        unsafe { libc::atexit(finish) };
        let (origin, queues) = (Instant::now(), BTreeMap::new());
        Ok(Some(Lock::new(Recorder { file, origin, queues, opened: 0, noted: 0 })))
    };
    RECORDER.get_or_init(open).as_ref().map(drop).map_err(Error::clone)
}

#[inline]
fn recorder() -> Option<&'static Lock<Recorder>> {
    RECORDER.get()?.as_ref().ok()?.as_ref()
}

#[inline]
pub(crate) fn is_on() -> bool {
    recorder().is_some()
}

extern "C" fn finish() {
    if let Some(recorder) = recorder().filter(|_| !crate::exit::is_forked()) {
        recorder.lock().catch_up(0);
    }
}

pub(super) fn note_on_this_thread(category: &str, name: &str, time: Range<Instant>) {
    thread_local!(static ROW: Cell<Option<Row>> = const { Cell::new(None) });
    let Some(mut recorder) = recorder().map(Lock::lock) else { return };
    let row = ROW.get().unwrap_or_else(|| {
        recorder.file.add_thread(std::thread::current().name().unwrap_or("thread"))
    });
    ROW.set(Some(row));
    let nanos = nanos_since(recorder.origin, &time);
    recorder.file.add_span(row, category, name, nanos, json!({}));
    recorder.catch_up(MOST_PENDING);
}

fn nanos_since(origin: Instant, time: &Range<Instant>) -> Range<i64> {
    let nanos = |moment: Instant| moment.duration_since(origin).as_nanos() as i64;
    nanos(time.start)..nanos(time.end)
}

/// One queue's place on the timeline.
pub(crate) struct Track(usize);

impl Track {
    /// `None` if there is no timeline.
    pub(crate) fn open(device: &Device, in_order: bool) -> Option<Self> {
        let mut recorder = recorder()?.lock();
        recorder.opened += 1;
        let (number, pending) = (recorder.opened, VecDeque::new());
        let name = format!("queue {number}: {device}");
        let rows = vec![(recorder.file.add_queue(&name), 0)];
        recorder.queues.insert(
            number,
            QueueLog { name, in_order, is_open: true, rows, offset: i64::MIN, pending },
        );
        Some(Self(number))
    }

    /// Adds a command whose enqueue call began at `enqueued`, and has just returned.
    #[cold]
    pub(crate) fn note(&self, label: Label<'_>, fence: &Arc<Fence>, enqueued: Instant) {
        let command = Pending {
            call: enqueued..Instant::now(),
            name: label.name.into(),
            category: match label {
                Label { is_launch: true, .. } => "launch",
                Label { bytes: 1.., .. } => "transfer",
                _ => "command",
            },
            bytes: label.bytes,
            fence: fence.clone(),
            stopwatch: label.stopwatch.cloned(),
        };
        let Some(mut recorder) = recorder().map(Lock::lock) else { return };
        recorder.queues.entry(self.0).and_modify(|queue| queue.pending.push_back(command));
        recorder.noted += 1;
        if recorder.noted.is_multiple_of(CATCH_UP_EVERY) {
            recorder.catch_up(MOST_PENDING);
        }
    }
}

impl Drop for Track {
    fn drop(&mut self) {
        let Some(mut recorder) = recorder().map(Lock::lock) else { return };
        recorder.queues.entry(self.0).and_modify(|queue| queue.is_open = false);
        recorder.catch_up(MOST_PENDING);
    }
}

impl Recorder {
    /// Writes every command that has ended, and any others beyond `most_pending` a queue.
    fn catch_up(&mut self, most_pending: usize) {
        let Self { file, origin, queues, .. } = self;
        queues.retain(|_, queue| {
            while let Some(command) = queue.pending.pop_front() {
                let end = command.fence.poll();
                if end.is_none() && queue.pending.len() < most_pending {
                    queue.pending.push_front(command);
                    break;
                }
                queue.write(file, *origin, &command, end);
            }
            queue.is_open || !queue.pending.is_empty()
        });
        file.write();
    }
}

impl QueueLog {
    fn write(
        &mut self,
        file: &mut TraceFile,
        origin: Instant,
        command: &Pending,
        end: Option<End>,
    ) {
        let call = nanos_since(origin, &command.call);
        let by_hand = command.stopwatch.as_ref().and_then(|stopwatch| stopwatch.0.as_ref()?.get());
        let mut nanos = match (by_hand, &end) {
            (Some(time), _) => nanos_since(origin, time),
            (None, Some(End::Done)) => self.on_device(&command.fence, &call).unwrap_or(call),
            _ => call,
        };
        let mut args = json!({});
        if command.bytes > 0 {
            let rate = command.bytes as f64 / (nanos.end - nanos.start).max(1) as f64;
            args = json!({"bytes": command.bytes, "GB/s": (rate * 1e6).round() / 1e6});
        }
        match end.map(End::result) {
            None => args["unfinished"] = true.into(),
            Some(Err(error)) => args["error"] = error.to_string().into(),
            Some(Ok(())) => {}
        }
        // Viewers cannot draw spans of one row that overlap.
        let free = self.rows.iter().position(|&(_, end)| end <= nanos.start);
        if free.is_none() && !self.in_order && self.rows.len() < MOST_ROWS {
            self.rows
                .push((file.add_queue(&format!("{} ({})", self.name, self.rows.len() + 1)), 0));
        }
        let at = free.unwrap_or(self.rows.len() - 1);
        let (row, last_end) = &mut self.rows[at];
        nanos = nanos.start.max(*last_end)..nanos.end.max(*last_end);
        *last_end = nanos.end + 1;
        file.add_span(*row, command.category, &command.name, nanos, args);
    }

    /// A command is stamped as queued during its `call`, which ties the two clocks together.
    fn on_device(&mut self, fence: &Fence, call: &Range<i64>) -> Option<Range<i64>> {
        let [queued, _, start, end] = fence.times().ok()?.map(u64::cast_signed);
        if !(0 < queued && queued <= start && start <= end) {
            return None;
        }
        self.offset = self.offset.clamp(call.start - queued, call.end - queued);
        Some(start + self.offset..end + self.offset)
    }
}

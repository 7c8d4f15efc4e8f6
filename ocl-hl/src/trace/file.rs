//! A Chrome trace that is whole JSON after every write.

use std::fs::{self, File};
use std::io::{self, Seek, Write};
use std::ops::Range;
use std::path::Path;

use serde_json::{Value, json};

const END: &[u8] = b"\n]}\n";
const HOST: u32 = 1;
const QUEUES: u32 = 2;

/// A row of the timeline.
#[derive(Clone, Copy)]
pub(super) struct Row {
    group: u32,
    id: u32,
}

pub(super) struct TraceFile {
    /// `None` once a write has failed.
    file: Option<File>,
    unwritten: Vec<u8>,
    rows: u32,
}

impl TraceFile {
    pub(super) fn create(path: &Path) -> io::Result<Self> {
        // A file of its own, so that a child process with the same variable cannot garble it.
        if fs::symlink_metadata(path).is_ok_and(|found| found.is_file()) {
            fs::remove_file(path)?;
        }
        let [host, queues] = [(HOST, "Host"), (QUEUES, "Queues")].map(
            |(group, name)| json!({"ph": "M", "name": "process_name", "pid": group, "args": {"name": name}}),
        );
        let start = format!("{{\"displayTimeUnit\":\"ns\",\"traceEvents\":[\n{host},\n{queues}");
        let mut trace = Self { file: Some(File::create(path)?), unwritten: start.into(), rows: 0 };
        trace.try_write().map(|()| trace)
    }

    pub(super) fn add_thread(&mut self, name: &str) -> Row {
        self.add_row(HOST, name)
    }

    pub(super) fn add_queue(&mut self, name: &str) -> Row {
        self.add_row(QUEUES, name)
    }

    fn add_row(&mut self, group: u32, name: &str) -> Row {
        self.rows = self.rows.wrapping_add(1);
        let id = self.rows.wrapping_add(QUEUES);
        self.add(&json!({"ph": "M", "name": "thread_name", "pid": group, "tid": id, "args": {"name": name}}));
        Row { group, id }
    }

    /// `nanos` counts from the start of the trace.
    pub(super) fn add_span(
        &mut self,
        row: Row,
        category: &str,
        name: &str,
        nanos: Range<i64>,
        args: Value,
    ) {
        let micros = |nanos: i64| nanos as f64 / 1e3;
        self.add(&json!({
            "ph": "X", "cat": category, "name": name, "pid": row.group, "tid": row.id,
            "ts": micros(nanos.start), "dur": micros(nanos.end - nanos.start), "args": args,
        }));
    }

    fn add(&mut self, event: &Value) {
        self.unwritten.extend(format!(",\n{event}").bytes());
    }

    pub(super) fn write(&mut self) {
        if let Err(error) = self.try_write() {
            // Unlike `eprintln!`, this cannot panic.
            _ = writeln!(io::stderr(), "ocl-hl: the timeline in OCL_TRACE ends here: {error}");
            self.file = None;
        }
        self.unwritten.clear();
    }

    fn try_write(&mut self) -> io::Result<()> {
        let Some(file) = self.file.as_mut().filter(|_| !self.unwritten.is_empty()) else {
            return Ok(());
        };
        let start = file.stream_position()?;
        self.unwritten.extend(END);
        if let Err(error) = file.write_all(&self.unwritten) {
            // A full disk still has room for the end that was there.
            file.set_len(start)
                .and_then(|()| file.seek(io::SeekFrom::Start(start)))
                .and_then(|_| file.write_all(END))?;
            return Err(error);
        }
        self.unwritten.clear();
        file.seek_relative(-(END.len() as i64))
    }
}

//! The trace that `OCL_TRACE` asks for.

use std::collections::BTreeMap;

use ocl_fault_driver::Setup;
use ocl_hl::extend::Command;
use ocl_hl::{Buffer, ErrorKind, Queue, UserEvent};
use ocl_testkit::{example, in_own_process, output_of, own_process_output};
use serde_json::Value;

use crate::rig::*;

type Tracks = BTreeMap<String, Vec<Value>>;

/// The complete events of a trace, by their track's name. No two on a queue's track overlap.
fn tracks(path: &std::path::Path) -> Result<Tracks> {
    let trace: Value = serde_json::from_slice(&std::fs::read(path)?)?;
    let events = trace["traceEvents"].as_array().unwrap();
    let mut tracks = BTreeMap::<_, Vec<Value>>::new();
    for track in events.iter().filter(|event| event["name"] == "thread_name") {
        let name = track["args"]["name"].as_str().unwrap();
        let spans =
            events.iter().filter(|event| event["ph"] == "X" && event["tid"] == track["tid"]);
        let spans: Vec<_> = spans.cloned().collect();
        assert!(
            !name.starts_with("queue ") || spans.is_sorted_by(|a, b| end(a) <= start(b)),
            "{spans:?}"
        );
        tracks.entry(name.split(": ").next().unwrap().into()).or_default().extend(spans);
    }
    Ok(tracks)
}

fn start(span: &Value) -> f64 {
    span["ts"].as_f64().unwrap()
}

fn end(span: &Value) -> f64 {
    start(span) + span["dur"].as_f64().unwrap()
}

fn names<'a>(spans: &'a [Value], category: &str) -> Vec<&'a str> {
    spans
        .iter()
        .filter(|span| span["cat"] == category)
        .map(|span| span["name"].as_str().unwrap())
        .collect()
}

/// The tracks that `body` leaves in a process of its own, and that process's exit status.
fn traced(body: impl FnOnce() -> Result<()>) -> Result<(Tracks, Option<i32>)> {
    let folder = tempfile::tempdir()?;
    let path = folder.path().join("run.json");
    let output = own_process_output(&[("OCL_TRACE", path.to_str().unwrap())], body);
    eprintln!("{}", String::from_utf8_lossy(&output.stderr));
    Ok((tracks(&path)?, output.status.code()))
}

#[test]
fn an_unchanged_program_shows_its_work_on_one_clock() -> Result<()> {
    let folder = tempfile::tempdir()?;
    let path = folder.path().join("run.json");
    std::fs::write(&path, "x".repeat(100_000))?;
    assert!(
        output_of(example("saxpy").env("OCL_TRACE", &path).env("OCL_CACHE", "off"))
            .status
            .success()
    );
    let tracks = tracks(&path)?;
    let (host, queue) = (&tracks["main"], &tracks["queue 1"]);
    assert_eq!((names(host, "build"), names(queue, "launch")), (vec!["build"], vec!["saxpy"]));
    assert_eq!(names(queue, "transfer"), ["write", "write", "read"]);
    assert!(queue[0]["args"]["bytes"] == 4096 && queue[0]["args"]["GB/s"].as_f64() > Some(0.0));
    let last_wait = host.iter().rfind(|span| span["cat"] == "wait").unwrap();
    assert!(end(&host[0]) <= start(&queue[0]) && start(&queue[2]) <= end(last_wait), "{tracks:#?}");
    Ok(())
}

#[test]
fn a_slow_call_does_not_put_its_command_behind_the_wait_for_it() -> Result<()> {
    let folder = tempfile::tempdir()?;
    let path = folder.path().join("run.json");
    let setup = Setup { variables: &[("OCL_TRACE", path.to_str().unwrap())], ..Setup::default() };
    ocl_fault_driver::run(setup, |faults| {
        faults.intercept("clEnqueueFillBuffer", |call| {
            let reply = call.forward();
            std::thread::sleep(std::time::Duration::from_millis(100));
            reply
        });
        let queue = Queue::auto()?;
        Buffer::<u32>::zeroed(&queue, 1 << 20)?.fill(&queue, .., 1)?;
        queue.finish()?;
        let tracks = tracks(std::env::var("OCL_TRACE")?.as_ref())?;
        let wait = tracks.values().flatten().find(|span| span["name"] == "finish").unwrap();
        assert!(end(&tracks["queue 1"][0]) <= end(wait), "{tracks:#?}");
        Ok(())
    })
}

#[test]
fn every_transfer_path_shows_each_transfer_once() -> Result<()> {
    let (tracks, status) = traced(|| {
        for queue in queue_for_each_path()? {
            let buffer = Buffer::from_slice(&queue, &counting(5000))?;
            buffer.read_async(&queue, ..3000, vec![0; 3000])?.wait()?;
            buffer.read_vec(&queue, ..2)?;
        }
        Ok(())
    })?;
    assert!(status == Some(0) && tracks.contains_key("queue 3"));
    for (_, spans) in tracks.iter().filter(|(name, _)| name.starts_with("queue ")) {
        let bytes: Vec<_> =
            spans.iter().filter_map(|span| span["args"]["bytes"].as_u64()).collect();
        assert_eq!(bytes, [20_000, 12_000, 8]);
    }
    Ok(())
}

#[test]
fn the_file_is_whole_after_a_panic_and_names_stay_text() -> Result<()> {
    const NAME: &str = "\"},\n\\ \u{7} é";
    let (tracks, status) = traced(|| {
        let queue = Queue::auto()?;
        // SAFETY: a marker touches no memory.
        unsafe {
            Command::new(&queue, NAME)
                .submit(|raw, order| ocl_hl::ocl_core::enqueue_marker_with_wait_list(raw, order))
        }?;
        let finish = move || queue.finish();
        std::thread::Builder::new().name(NAME.into()).spawn(finish)?.join().unwrap()?;
        panic!("on purpose");
    })?;
    assert_eq!(status, Some(101));
    assert_eq!(
        (names(&tracks["queue 1"], "command"), names(&tracks[NAME], "wait")),
        (vec![NAME], vec!["finish"])
    );
    Ok(())
}

#[test]
fn a_long_run_is_written_as_it_goes_and_pending_work_is_marked() -> Result<()> {
    // This is queue 1. On Intel's runtime, an exit drops the user event and so ends the command.
    let stays_pending = driver_of(gated_queue!().device())? != ocl_testkit::Driver::Intel;
    let (tracks, status) = traced(|| {
        let queue = Queue::auto()?;
        let mut buffer = Buffer::<u8>::zeroed(&queue, 8)?;
        (0..3000).try_for_each(|_| buffer.fill(&queue, .., 1))?;
        queue.finish()?;
        assert_eq!(tracks(std::env::var("OCL_TRACE")?.as_ref())?["queue 2"].len(), 3000);
        let gate = UserEvent::new(queue.context())?;
        buffer.fill(&queue.after([gate.event()]), .., 2)?;
        std::process::exit(0)
    })?;
    let spans = &tracks["queue 2"];
    assert_eq!((status, spans.len()), (Some(0), 3001));
    let is_marked = [2999, 3000].map(|at| spans[at]["args"]["unfinished"] == true);
    assert_eq!(is_marked, [false, stays_pending]);
    Ok(())
}

#[test]
fn a_path_that_cannot_be_written_is_named() {
    in_own_process(&[("OCL_TRACE", "no-such-folder/run.json")], || {
        assert_refused(Queue::auto(), ErrorKind::Io, &["OCL_TRACE", "no-such-folder/run.json"]);
    });
}

//! The examples, run as a user would.

use std::fs;
use std::process::Output;

use ocl_hl::{Need, Queue};
use ocl_testkit::{TWO_DEVICES, example, output_of, require};

use crate::rig::*;

#[track_caller]
fn succeeds(output: Output) -> String {
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    String::from_utf8(output.stdout).unwrap()
}

#[test]
fn the_examples_find_their_own_results_right() {
    succeeds(output_of(&mut example("saxpy")));
    for name in ["matmul", "nbody", "pipeline", "two_devices"] {
        assert!(succeeds(output_of(&mut example(name))).contains("right"), "{name}");
    }
}

#[test]
fn a_job_is_split_across_two_devices() -> Result<()> {
    require!(driver_of(Queue::auto()?.device())?.is_pocl(), "two devices on one platform");
    let output = output_of(example("two_devices").envs([TWO_DEVICES]));
    assert!(succeeds(output).contains("right on 2 device(s)"));
    Ok(())
}

#[test]
fn a_list_is_reversed_in_svm() -> Result<()> {
    require!(Queue::auto()?.device().supports(Need::Svm), "SVM");
    assert!(succeeds(output_of(&mut example("svm_list"))).contains("101 nodes were reversed"));
    Ok(())
}

#[test]
fn the_histogram_counts_files_of_any_length() -> Result<()> {
    let (folder, mut rng) = (tempfile::tempdir()?, ocl_testkit::Rng::with_seed(0));
    let (path, queue) = (folder.path().join("some bytes"), Queue::auto()?);
    let past_two_blocks = if is_oclgrind(&queue)? { 5000 } else { (32 << 20) + 3 };
    for len in [0, 1, 1001, past_two_blocks] {
        let (mut bytes, mut counts) = (vec![0; len], [0; 256]);
        rng.fill(&mut bytes);
        bytes.iter().for_each(|&byte| counts[usize::from(byte)] += 1);
        fs::write(&path, bytes)?;
        let expected: String =
            (0..256).map(|value| format!("{value} {}\n", counts[value])).collect();
        assert_eq!(succeeds(output_of(example("histogram").arg(&path).arg("--all"))), expected);
    }
    fs::write(&path, "abracadabra, 0123456789")?;
    let shown = succeeds(output_of(example("histogram").arg(&path)));
    assert!(shown.contains(queue.device().name()) && shown.contains("GB/s"), "{shown}");
    assert_eq!(shown.lines().filter(|line| line.contains('█')).count(), 10);
    assert!(
        shown.lines().nth(2).is_some_and(|line| line.starts_with("0x61 a") && line.ends_with(" 5"))
    );
    Ok(())
}

#[test]
fn the_histogram_names_a_file_that_it_cannot_read() {
    let output = output_of(example("histogram").arg("no-such-file"));
    assert_eq!(output.status.code(), Some(1));
    assert!(
        String::from_utf8_lossy(&output.stderr).starts_with("error: cannot read no-such-file: ")
    );
}

//! The kit's failures must reach the harness, or every test built on it could pass unseen.

use std::{env, io, process};

use ocl_testkit::{
    Cause, Driver, Extent, Skip, driver_bug, exclude_driver_bug, in_own_process,
    own_process_output, require, seeded,
};

#[test]
fn each_child_runs_its_own_body_with_its_own_variables() {
    for value in ["one", "two"] {
        in_own_process(&[("KIT_VALUE", value)], || {
            assert_eq!(env::var("KIT_VALUE").unwrap(), value);
        });
    }
}

#[test]
#[should_panic(expected = "no luck")]
fn an_error_in_a_child_fails_the_test() {
    let _ = in_own_process(&[], || Err(io::Error::other("no luck")));
}

#[test]
#[should_panic(expected = "did not finish")]
fn a_child_that_exits_early_fails_the_test() {
    in_own_process::<()>(&[], || process::exit(0));
}

#[test]
fn skips_are_printed_and_end_the_body() {
    let output = own_process_output::<()>(&[], || {
        require!(true, "nothing");
        driver_bug!(false, "nothing");
        exclude_driver_bug("one: case");
        require!(false, "{} pipes", 2);
        panic!("went past a skip");
    });
    assert!(output.status.success());
    let stderr = String::from_utf8_lossy(&output.stderr);
    let skip = |extent, cause, reason: &str| Skip {
        test: "skips_are_printed_and_end_the_body".into(),
        extent,
        cause,
        reason: reason.into(),
    };
    assert_eq!(
        stderr.lines().filter_map(Skip::parse).collect::<Vec<_>>(),
        [
            skip(Extent::Case, Cause::DriverBug, "one: case"),
            skip(Extent::Test, Cause::Unsupported, "2 pipes"),
        ]
    );
}

#[test]
fn a_failing_seed_is_printed() {
    let output = own_process_output(&[], || seeded(9, |rng| assert_ne!(rng.get_seed(), 7)));
    assert_eq!(output.status.code(), Some(101));
    assert!(String::from_utf8_lossy(&output.stderr).contains("OCL_SEED=7"));
}

#[test]
fn pocl_is_told_apart_by_version() {
    let pocl = |version| Driver::identify("Portable Computing Language", version);
    assert_eq!(pocl("OpenCL 3.0 PoCL 3.1+debian  Linux"), Driver::Pocl3);
    assert_eq!(pocl("OpenCL 3.0 PoCL 7.1  Linux"), Driver::Pocl7);
}

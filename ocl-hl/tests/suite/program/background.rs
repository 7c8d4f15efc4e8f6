use std::pin::pin;
use std::sync::{Arc, Mutex, mpsc};
use std::task::{self, Poll, Wake, Waker};
use std::thread;

use ocl_fault_driver::Setup;
use ocl_testkit::own_process_output;

use super::*;

/// Reports the thread that it is woken on.
struct Bell(mpsc::Sender<Option<String>>);

impl Wake for Bell {
    fn wake(self: Arc<Self>) {
        self.0.send(thread::current().name().map(Into::into)).unwrap();
    }
}

#[test]
fn the_caller_goes_on_while_the_driver_builds() -> Result<()> {
    ocl_fault_driver::run(Setup::default(), |faults| {
        let (release, gate) = mpsc::channel::<()>();
        let gate = Mutex::new(gate);
        let _held = faults.intercept("clBuildProgram", move |call| {
            _ = gate.lock().unwrap().recv();
            call.forward()
        });
        let builder = Program::builder(&context()?).source(reporting("*out = 4;"));
        let mut pending = pin!(builder.build_async());
        let (ring, rung) = mpsc::channel();
        let waker = Waker::from(Arc::new(Bell(ring)));
        let mut task = task::Context::from_waker(&waker);
        assert!(pending.as_mut().poll(&mut task).is_pending() && !pending.is_finished());

        drop(release);
        assert_eq!(rung.recv()?.as_deref(), Some("ocl-build"));
        let Poll::Ready(program) = pending.poll(&mut task) else { panic!("woken too early") };
        assert_eq!(report(&program?, 1)?, [4]);
        Ok(())
    })
}

#[test]
fn waiting_gives_the_program_or_the_diagnostics() -> Result<()> {
    let builder = Program::builder(&context()?);
    let good = builder.clone().source("kernel void f() {}").build_async().wait()?;
    assert_eq!(good.kernel_names(), ["f"]);
    assert_refused(
        builder.source("\nno").build_async().wait(),
        ErrorKind::Build,
        &["<source>:2:1"],
    );
    Ok(())
}

#[test]
fn a_process_exits_cleanly_during_an_abandoned_build() {
    let output = own_process_output(&[], || -> Result<()> {
        // No driver's cache has seen this source.
        let statements = format!("out[1] = sin((float)*out) * {};", std::process::id());
        let builder = Program::builder(&context()?).source(reporting(&statements.repeat(200)));
        drop(builder.build_async());
        thread::sleep(std::time::Duration::from_millis(20));
        Ok(())
    });
    assert!(output.status.success() && output.stderr.is_empty(), "{output:?}");
}

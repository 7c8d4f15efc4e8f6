use std::pin::pin;
use std::sync::{Arc, Mutex, mpsc};
use std::task::{self, Poll, Wake, Waker};
use std::thread;

use ocl_fault_driver::Setup;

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
#[cfg(unix)]
fn a_process_outlives_a_build_that_it_has_abandoned() {
    let output = ocl_testkit::own_process_output(&[], || -> Result<()> {
        /// Says that the build has ended.
        struct Shout;
        impl Wake for Shout {
            fn wake(self: Arc<Self>) {
                println!("the build has ended");
            }
        }
        // No driver's cache has seen this source.
        let statements = format!("out[1] += sin((float)*out) * {};", std::process::id());
        let builder = Program::builder(&context()?).source(reporting(&statements.repeat(200)));
        let waker = Waker::from(Arc::new(Shout));
        if pin!(builder.build_async()).poll(&mut task::Context::from_waker(&waker)).is_ready() {
            waker.wake();
        }
        Ok(())
    });
    assert!(output.status.success() && output.stderr.is_empty(), "{output:?}");
    assert!(String::from_utf8_lossy(&output.stdout).contains("the build has ended"), "{output:?}");
}

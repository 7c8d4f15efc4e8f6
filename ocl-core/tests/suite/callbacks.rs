use std::panic::resume_unwind;
use std::sync::Arc;
use std::sync::mpsc::{RecvTimeoutError, channel};
use std::time::Duration;

use ocl_core::*;

use crate::rig::*;

/// Has a closure run when a marker completes.
unsafe fn after_a_marker(
    rig: &Rig,
    closure: impl FnOnce(Event, ExecutionStatus) + Send + 'static,
) -> Result<Event> {
    // SAFETY: the rig keeps its handles live.
    unsafe {
        let (gate, mut marker) = (rig.user_event()?, None);
        enqueue_marker_with_wait_list(rig.queue, Order::after(&[gate]).signal(&mut marker))?;
        let marker = rig.keep(marker.unwrap());
        set_event_callback(marker, ExecutionStatus::COMPLETE, closure)?;
        set_user_event_status(gate, ExecutionStatus::COMPLETE)?;
        finish(rig.queue).map(|()| marker)
    }
}

#[test]
fn an_event_callback_runs_once_and_is_dropped() {
    // SAFETY: the rig keeps its handles live, and host memory outlasts its commands.
    on_device(|rig| unsafe {
        let (send, messages) = channel();
        let marker = after_a_marker(rig, move |event, status| send.send((event, status)).unwrap())?;
        assert_eq!(received(&messages), (marker, ExecutionStatus::COMPLETE));
        assert_eq!(messages.recv_timeout(PATIENCE), Err(RecvTimeoutError::Disconnected));
        Ok(())
    });
}

#[test]
fn a_panic_stops_at_the_callback() {
    // SAFETY: the rig keeps its handles live, and host memory outlasts its commands.
    on_device(|rig| unsafe {
        struct PanicsAgain;
        impl Drop for PanicsAgain {
            fn drop(&mut self) {
                resume_unwind(Box::new(()));
            }
        }
        after_a_marker(rig, |_, _| resume_unwind(Box::new("on purpose")))?;
        after_a_marker(rig, |_, _| resume_unwind(Box::new(PanicsAgain)))?;
        let (send, messages) = channel();
        after_a_marker(rig, move |_, _| send.send("still running").unwrap())?;
        assert_eq!(received(&messages), "still running");
        Ok(())
    });
}

#[test]
fn a_refused_callback_is_dropped_unrun() {
    // SAFETY: the rig keeps its handles live, and host memory outlasts its commands.
    on_device(|rig| unsafe {
        let (send, messages) = channel();
        let event = rig.user_event()?;
        let refused =
            set_event_callback(event, ExecutionStatus(99), move |_, _| send.send(()).unwrap());
        set_user_event_status(event, ExecutionStatus::COMPLETE)?;
        assert_eq!(refused.unwrap_err().code(), Some(ErrorCode::INVALID_VALUE));
        assert_eq!(messages.recv_timeout(Duration::ZERO), Err(RecvTimeoutError::Disconnected));
        Ok(())
    });
}

#[test]
fn a_buffers_destructors_run_at_its_last_release_newest_first() {
    // SAFETY: the buffer is used before its last release.
    on_device(|rig| unsafe {
        let (send, messages) = channel();
        let buffer = create_buffer(rig.context, RW, 4, HostData::NONE)?;
        for (send, number) in [(send.clone(), 1), (send, 2)] {
            set_mem_object_destructor_callback(buffer, move || send.send(number).unwrap())?;
        }
        assert!(messages.try_recv().is_err());
        release(buffer)?;
        assert_eq!([received(&messages), received(&messages)], [2, 1]);
        Ok(())
    });
}

#[test]
fn a_contexts_destructor_runs_at_its_last_release() {
    // SAFETY: the context is used before its last release.
    on_device(|rig| unsafe {
        need!(rig, Need::V3_0);
        let (send, messages) = channel();
        let context = create_context(&[rig.device], &[], None)?;
        set_context_destructor_callback(context, move || send.send("gone").unwrap())?;
        assert!(messages.try_recv().is_err());
        release(context)?;
        assert_eq!(received(&messages), "gone");
        Ok(())
    });
}

#[test]
fn a_notify_closure_lasts_as_long_as_its_context() {
    // SAFETY: the context is used before its last release.
    on_device(|rig| unsafe {
        let witness = Arc::new(());
        let notify = || -> Option<ContextNotify> {
            let held = Arc::clone(&witness);
            Some(Box::new(move |_, _| drop(Arc::clone(&held))))
        };
        let context = create_context(&[rig.device], &[], notify())?;
        retain(context)?;
        release(context)?;
        assert_eq!(Arc::strong_count(&witness), 2);
        release(context)?;
        assert_eq!(Arc::strong_count(&witness), 1);

        Ok(())
    });
}

#[test]
fn builds_compiles_and_links_report_their_end() {
    // SAFETY: the rig keeps its handles live, and host memory outlasts its commands.
    on_device(|rig| unsafe {
        let (send, messages) = channel();
        let notify = || -> Option<BuildNotify> {
            let send = send.clone();
            Some(Box::new(move |program| send.send(program).unwrap()))
        };
        let (built, compiled) = (rig.source(ADD)?, rig.source(ADD)?);
        build_program(built, &[], "", notify())?;
        assert_eq!(received(&messages), built);
        compile_program(compiled, &[], "", &[], notify())?;
        assert_eq!(received(&messages), compiled);
        let linked = rig.keep(link_program(rig.context, &[], "", &[compiled], notify())?);
        assert_eq!(received(&messages), linked);
        rig.assert_adds(built)?;
        rig.assert_adds(linked)?;
        Ok(())
    });
}

#[test]
fn a_failed_builds_closure_is_freed() {
    // SAFETY: the rig keeps its handles live, and host memory outlasts its commands.
    on_device(|rig| unsafe {
        let (send, messages) = channel();
        let program = rig.source("not a program")?;
        // Some drivers return the failure, and others leave it to the callback.
        let started = build_program(program, &[], "", Some(Box::new(move |_| drop(send))));
        assert_eq!(messages.recv_timeout(PATIENCE), Err::<(), _>(RecvTimeoutError::Disconnected));
        assert_eq!(
            get_info((program, rig.device), info::build::STATUS)?,
            BuildStatus::ERROR,
            "{started:?}"
        );
        Ok(())
    });
}

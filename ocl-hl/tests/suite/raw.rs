//! Crossing to `ocl-core` and back, and drivers that are old or talkative.

use std::ffi::{c_char, c_void};
use std::sync::Mutex;
use std::sync::mpsc::{Sender, channel};

use ocl_fault_driver::{Kind, Reply, Setup};
use ocl_hl::ocl_core::{self as cl, Blocking, Order};
use ocl_hl::{
    Buffer, Context, Device, Dyn, ErrorKind, Event, InOut, Kernel, Queue, Svm, SvmKind, UserEvent,
    info,
};

use crate::rig::*;

#[test]
fn handles_cross_both_ways_with_balanced_references() -> Result<()> {
    ocl_fault_driver::run(Setup::default(), |faults| {
        // SAFETY: each reference from `into_raw` is adopted or released once.
        unsafe {
            let device = Device::adopt_raw(Device::auto()?.into_raw()?)?;
            let context = Context::adopt_raw(Context::new(&device)?.into_raw()?)?;
            let queue = Queue::adopt_raw(&context, Queue::new(&context, &device)?.into_raw()?)?;
            let twin = Queue::retain_raw(&context, queue.as_raw())?;

            drop(Buffer::from_slice(&queue, &[9u32; 5])?);
            let from_the_pool = Buffer::<u32>::zeroed(&queue, 4)?.into_raw(&queue)?;
            queue.finish()?;
            let mut values = Buffer::<u32>::adopt_raw(&context, from_the_pool)?;

            let original = slow_add(&queue)?;
            let raw = original.try_clone()?.into_raw()?;
            let add = Kernel::<Dyn>::from_raw(&context, raw)?.typed::<(InOut<u32>, u32)>()?;
            cl::release(raw)?;
            let added = add.try_clone()?.launch_async(&twin, 4, (&mut values, 2))?;
            Event::adopt_raw(&twin, added.into_raw()?).wait()?;
            assert_eq!(values.to_vec(&queue)?, [2; 4]);

            let other = Context::new(&device)?;
            assert_refused(Queue::retain_raw(&other, queue.as_raw()), ErrorKind::WrongContext, &[]);
            assert_refused(
                Buffer::<u32>::retain_raw(&other, from_the_pool),
                ErrorKind::WrongContext,
                &[],
            );
            assert_refused(
                Buffer::<[u8; 3]>::retain_raw(&context, from_the_pool),
                ErrorKind::LengthMismatch,
                &[],
            );
        }
        crate::strain::assert_all_released(faults);
        Ok(())
    })
}

#[test]
fn raw_commands_come_after_the_library_s() -> Result<()> {
    let queue = Queue::auto()?;
    let (other, mut values, mut host) = (queue.sibling()?, Buffer::zeroed(&queue, 64)?, [0u32; 64]);
    // SAFETY: work-item i touches only element i, the handles are live, and the read blocks.
    unsafe {
        slow_add(&queue)?.launch(&queue, 64, (&mut values, 3))?;
        cl::enqueue_read_buffer(
            other.as_raw(),
            values.as_raw(&other)?,
            Blocking::Yes,
            0,
            &mut host,
            Order::default(),
        )?;
        cl::enqueue_fill_buffer(
            other.as_raw(),
            values.as_raw_mut(&other)?,
            &7u32,
            0,
            4,
            Order::default(),
        )?;
    }
    assert_eq!((host, values.read_vec(&other, ..2)?), ([3; 64], vec![7, 3]));
    Ok(())
}

#[test]
fn on_opencl_1_1_fills_markers_and_barriers_fall_back() -> Result<()> {
    ocl_fault_driver::run(Setup { platform_version: Some((1, 1)), ..Setup::default() }, |faults| {
        // Today's drivers have dropped this call.
        faults.intercept("clEnqueueWaitForEvents", |call| {
            let barrier = faults.real().clEnqueueBarrierWithWaitList().unwrap();
            let (queue, count, events) =
                (call.get("command_queue"), call.get("num_events"), call.get("event_list"));
            // SAFETY: the arguments are the caller's.
            Reply::status(unsafe { barrier(queue, count, events, std::ptr::null_mut()) })
        });
        let queue = Queue::auto()?;
        let (other, mut values) = (queue.sibling()?, Buffer::<u32>::zeroed(&queue, 40_000)?);
        values.fill(&queue, 1..39_999, 6)?;
        let marker = queue.marker()?;
        other.after([&marker]).barrier()?.wait()?;
        assert_eq!(values.to_vec(&other)?, [&[0][..], &[6; 39_998], &[0]].concat());
        values.map_mut(&queue, ..1)?[0] = 1;
        assert_eq!(values.view(..2)?.to_vec(&other)?, [1, 6]);
        assert!(faults.calls("clEnqueueMarker") > 0 && faults.calls("clEnqueueBarrier") > 0);
        assert_refused(
            values.migrate(&queue),
            ErrorKind::Unsupported,
            &["OpenCL 1.2", "OpenCL 1.1"],
        );
        assert_refused(
            Svm::<u8>::zeroed(&queue, SvmKind::Coarse, 1),
            ErrorKind::Unsupported,
            &["OpenCL 2.0", "OpenCL 1.1"],
        );
        Ok(())
    })
}

#[test]
fn a_query_is_held_to_the_device_s_version() -> Result<()> {
    ocl_fault_driver::run(Setup { device_version: Some((1, 2)), ..Setup::default() }, |_| {
        let too_new = Device::auto()?.info(info::device::NUMERIC_VERSION);
        assert_refused(too_new, ErrorKind::Unsupported, &["OpenCL 3.0", "OpenCL 1.2"]);
        Ok(())
    })
}

#[test]
fn releases_wait_for_unset_user_events() -> Result<()> {
    ocl_fault_driver::run(Setup::default(), |faults| {
        let queue = gated_queue!();
        let gate = UserEvent::new(queue.context())?;
        let buffer = Buffer::<u8>::builder(&queue)
            .kernel_access(ocl_hl::KernelAccess::ReadOnly)
            .zeroed(8)?;
        queue.after([gate.event()]).marker()?;
        drop(buffer);
        assert_eq!(faults.live().get(&Kind::Memory), Some(&1));
        gate.complete()?;
        assert!(crate::strain::eventually(|| !faults.live().contains_key(&Kind::Memory)));
        Ok(())
    })
}

#[test]
fn a_panicking_closure_or_iterator_leaks_nothing() -> Result<()> {
    ocl_fault_driver::run(Setup::default(), |faults| {
        let panics = |body: &dyn Fn(&Queue) -> Result<()>| {
            let queue = Queue::auto().unwrap();
            assert!(
                std::panic::catch_unwind(std::panic::AssertUnwindSafe(|| body(&queue))).is_err()
            );
            queue.finish().unwrap();
        };
        panics(&|queue| {
            let marker = queue.marker()?;
            drop(
                queue.after(
                    [&marker].into_iter().chain(std::iter::from_fn(|| panic!("on purpose"))),
                ),
            );
            Ok(())
        });
        panics(&|queue| {
            queue.event_of(|queue| {
                let mut buffer = Buffer::<u8>::zeroed(queue, 8)?;
                let _map = buffer.map_mut(queue, ..)?;
                panic!("on purpose")
            })?;
            Ok(())
        });
        crate::strain::assert_all_released(faults);
        Ok(())
    })
}

#[test]
fn context_notifications_go_to_the_log() -> Result<()> {
    struct Forward(Mutex<Option<Sender<String>>>);
    impl log::Log for Forward {
        fn enabled(&self, _: &log::Metadata<'_>) -> bool {
            true
        }
        fn log(&self, record: &log::Record<'_>) {
            self.0
                .lock()
                .unwrap()
                .iter()
                .for_each(|sender| sender.send(record.args().to_string()).unwrap());
        }
        fn flush(&self) {}
    }
    static LOGGER: Forward = Forward(Mutex::new(None));

    ocl_fault_driver::run(Setup::default(), |faults| {
        type Notify = unsafe extern "system" fn(*const c_char, *const c_void, usize, *mut c_void);
        let (sender, logged) = channel();
        *LOGGER.0.lock().unwrap() = Some(sender);
        log::set_logger(&LOGGER).unwrap();
        log::set_max_level(log::LevelFilter::Warn);
        faults.intercept("clCreateContext", |call| {
            // SAFETY: this is the parameter's type, and the callback gets a C string and its own data.
            unsafe {
                let notify = call.get_as::<Option<Notify>>("pfn_notify").unwrap();
                notify(c"the fan has stopped".as_ptr(), std::ptr::null(), 0, call.get("user_data"));
            }
            call.forward()
        });
        Queue::auto()?;
        assert_eq!(logged.recv_timeout(PATIENCE)?, "the driver says: the fan has stopped");
        Ok(())
    })
}

#[test]
fn on_nvidia_releases_also_wait_for_commands_that_a_user_event_has_held() -> Result<()> {
    ocl_fault_driver::run(Setup::default(), |faults| {
        crate::strain::pose_as_nvidia(faults);
        let queue = gated_queue!();
        let gate = UserEvent::new(queue.context())?;
        queue.after([gate.event()]).marker()?;
        gate.complete()?;
        let (add, mut buffer) = (slow_add(&queue)?, Buffer::<u32>::zeroed(&queue, 64)?);
        let pending = faults.reply(
            "clGetEventInfo",
            ocl_core::sys::CL_EVENT_COMMAND_EXECUTION_STATUS,
            1i32.to_ne_bytes(),
        );
        // SAFETY: work-item i touches only element i.
        unsafe { add.launch(&queue, 64, (&mut buffer, 1)) }?;
        drop(add);
        assert_eq!(faults.live().get(&Kind::Kernel), Some(&1));
        pending.remove();
        assert!(crate::strain::eventually(|| !faults.live().contains_key(&Kind::Kernel)));
        Ok(())
    })
}

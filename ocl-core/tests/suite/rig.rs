//! A device, a context and a queue, and the objects that a test makes on them.

use std::cell::RefCell;
use std::sync::mpsc::{Receiver, RecvTimeoutError, channel};
use std::sync::{Mutex, PoisonError};
use std::time::Duration;

use ocl_core::*;
use ocl_testkit::{Driver, exclude_driver_bug};

/// Skips the test unless the rig's device offers the need.
macro_rules! need {
    ($rig:expr, $need:expr) => {
        ocl_testkit::require!($rig.offers.supports($need), "{}", $need)
    };
}

/// Asserts that a check refused the call with this problem.
macro_rules! assert_refused {
    ($result:expr, $problem:pat) => {{
        let error = $result.expect_err("the call was accepted");
        assert!(matches!(error.problem(), Some($problem)), "{error:?}");
    }};
}

pub(crate) const RW: MemFlags = MemFlags::READ_WRITE;
pub(crate) const RGBA8: ImageFormat =
    ImageFormat::new(ChannelOrder::RGBA, ChannelType::UNSIGNED_INT8);
pub(crate) const ADD: &str =
    "kernel void add(global uint *values, uint n) { values[get_global_id(0)] += n; }";

/// How long a test waits for something that should happen at once.
pub(crate) const PATIENCE: Duration = Duration::from_secs(60);

type Release = Box<dyn FnOnce() -> Result<()>>;

pub(crate) struct Rig {
    pub(crate) platform: Platform,
    pub(crate) device: Device,
    pub(crate) context: Context,
    pub(crate) queue: Queue,
    pub(crate) driver: Driver,
    pub(crate) offers: &'static Capabilities,
    releases: RefCell<Vec<Release>>,
}

/// Runs `body` with a rig on the first GPU, or else the first device, then releases what it kept.
#[track_caller]
pub(crate) fn on_device(body: impl FnOnce(&Rig) -> Result<()>) {
    // Oclgrind corrupts its heap when two threads use it, even through separate contexts.
    static TURN: Mutex<()> = Mutex::new(());
    let _turn = TURN.lock().unwrap_or_else(PoisonError::into_inner);
    let run = || {
        // SAFETY: the rig's handles are live until the loop, which releases each reference once.
        unsafe {
            let rig = Rig::new()?;
            body(&rig)?;
            finish(rig.queue)?;
            rig.releases.take().into_iter().rev().try_for_each(|release| release())
        }
    };
    if let Err(error) = run() {
        panic!("{error}");
    }
}

/// The devices of these types on every platform.
pub(crate) fn all_devices(types: DeviceType) -> Result<Vec<Device>> {
    // SAFETY: a platform is always live.
    let lists = get_platform_ids()?.into_iter().map(|p| unsafe { get_device_ids(p, types) });
    Ok(lists.collect::<Result<Vec<_>>>()?.concat())
}

/// Waits for a message from a callback.
#[track_caller]
pub(crate) fn received<T>(messages: &Receiver<T>) -> T {
    messages.recv_timeout(PATIENCE).expect("no callback")
}

pub(crate) fn now() -> Order<'static> {
    Order::default()
}

pub(crate) fn counting(len: usize) -> Vec<u32> {
    (0..len as u32).collect()
}

/// Every method needs the handles that it is given to be live.
impl Rig {
    unsafe fn new() -> Result<Self> {
        let devices = [all_devices(DeviceType::GPU)?, all_devices(DeviceType::ALL)?].concat();
        let device = *devices.first().expect("no OpenCL device");
        // SAFETY: a root device is always live, and nothing has been released.
        unsafe {
            let platform = get_info(device, info::device::PLATFORM)?;
            let name = get_info(platform, info::platform::NAME)?;
            let driver = Driver::identify(&name, &get_info(platform, info::platform::VERSION)?);
            let context = create_context(&[device], &[], None)?;
            let queue = create_command_queue(context, device, QueueFlags::empty())?;
            let (offers, releases) = (capabilities(device)?, RefCell::default());
            let rig = Self { platform, device, context, queue, driver, offers, releases };
            rig.keep(context);
            rig.keep(queue);
            Ok(rig)
        }
    }

    /// Takes over one reference, until the end of the test.
    pub(crate) unsafe fn keep<H: RefCounted + 'static>(&self, handle: H) -> H {
        // SAFETY: the caller has given this reference away.
        self.releases.borrow_mut().push(Box::new(move || unsafe { release(handle) }));
        handle
    }

    pub(crate) fn buffer<T: Copy>(&self, data: &[T]) -> Result<Mem> {
        // SAFETY: the context is live, and the new reference is ours.
        unsafe {
            Ok(self.keep(create_buffer(self.context, RW, size_of_val(data), HostData::copy(data))?))
        }
    }

    /// A 2D image, with one `u32` for each pixel.
    pub(crate) fn image(&self, size: [usize; 2], pixels: &[u32]) -> Result<Mem> {
        // SAFETY: the context is live, and the new reference is ours.
        unsafe {
            Ok(self.keep(create_image_2d(
                self.context,
                RW,
                RGBA8,
                size,
                0,
                HostData::copy(pixels),
            )?))
        }
    }

    pub(crate) fn image_of(&self, desc: ImageDesc, data: HostData<'_>) -> Result<Mem> {
        // SAFETY: the context is live, and the new reference is ours.
        unsafe { Ok(self.keep(create_image(self.context, RW, RGBA8, desc, data)?)) }
    }

    pub(crate) fn source(&self, source: &str) -> Result<Program> {
        // SAFETY: the context is live, and the new reference is ours.
        unsafe { Ok(self.keep(create_program_with_source(self.context, &[source])?)) }
    }

    pub(crate) fn program(&self, source: &str, options: &str) -> Result<Program> {
        let program = self.source(source)?;
        // SAFETY: the program is live.
        unsafe { build_program(program, &[], options, None) }.map(|()| program)
    }

    pub(crate) fn kernel(&self, source: &str, name: &str) -> Result<Kernel> {
        // SAFETY: the program is live, and the new reference is ours.
        unsafe { Ok(self.keep(create_kernel(self.program(source, "")?, name)?)) }
    }

    pub(crate) fn user_event(&self) -> Result<Event> {
        // SAFETY: the context is live, and the new reference is ours.
        unsafe { Ok(self.keep(create_user_event(self.context)?)) }
    }

    /// The whole of a buffer.
    pub(crate) unsafe fn read(&self, buffer: Mem) -> Result<Vec<u32>> {
        // SAFETY: the buffer is live, and the read blocks.
        unsafe {
            let mut values = vec![0; get_info(buffer, info::mem::SIZE)? / 4];
            enqueue_read_buffer(self.queue, buffer, Blocking::Yes, 0, &mut values, now())?;
            Ok(values)
        }
    }

    /// The whole of an image of four-byte pixels.
    pub(crate) unsafe fn pixels(&self, image: Mem, size: [usize; 3]) -> Result<Vec<u32>> {
        let (region, mut pixels) = (ImageRegion::whole(size), vec![0; size.iter().product()]);
        // SAFETY: the image is live, and the read blocks.
        unsafe {
            enqueue_read_image(
                self.queue,
                image,
                Blocking::Yes,
                region,
                Pitch::TIGHT,
                &mut pixels,
                now(),
            )
        }?;
        Ok(pixels)
    }

    /// What a kernel, whose other arguments are set, makes of `values` as its first.
    pub(crate) unsafe fn apply(&self, kernel: Kernel, values: &[u32]) -> Result<Vec<u32>> {
        let buffer = self.buffer(values)?;
        // SAFETY: the caller's kernel touches one value for each work-item.
        unsafe {
            set_kernel_arg(kernel, 0, &buffer)?;
            enqueue_nd_range_kernel(self.queue, kernel, NdRange::new(&[values.len()]), now())?;
            self.read(buffer)
        }
    }

    /// Asserts that the program's kernel `add` works like that of [`ADD`].
    pub(crate) unsafe fn assert_adds(&self, program: Program) -> Result<()> {
        // SAFETY: the program is live, and these are the kernel's arguments.
        unsafe {
            let add = self.keep(create_kernel(program, "add")?);
            set_kernel_arg(add, 1, &10u32)?;
            assert_eq!(self.apply(add, &[1, 2])?, [11, 12]);
        }
        Ok(())
    }

    /// Runs one command to its end. Asserts that it honours its wait list and signals its event.
    #[track_caller]
    pub(crate) fn ordered<T>(
        &self,
        kind: CommandType,
        enqueue: impl FnOnce(Order<'_>) -> Result<T>,
    ) -> Result<T> {
        let (gate, mut done) = (self.user_event()?, None);
        let result = std::thread::scope(|scope| {
            let (_enqueuing, returned) = channel::<()>();
            // A call that blocks on the gate would hang this test, and all that wait for their turn.
            scope.spawn(move || {
                if returned.recv_timeout(PATIENCE) == Err(RecvTimeoutError::Timeout) {
                    // SAFETY: the gate is live.
                    unsafe { set_user_event_status(gate, ExecutionStatus::COMPLETE) }.unwrap();
                    panic!("{kind:?} blocked on its wait list");
                }
            });
            enqueue(Order::after(&[gate]).signal(&mut done))
        });
        // SAFETY: the events are live, and the new reference is ours.
        unsafe {
            let early = done.map(|done| self.status_after_a_while(self.keep(done)));
            set_user_event_status(gate, ExecutionStatus::COMPLETE)?;
            let (result, done) = (result?, done.expect("no event"));
            wait_for_events(&[done])?;
            assert!(early.unwrap()? > ExecutionStatus::RUNNING, "{kind:?} ignored its wait list");
            let reported = get_info(done, info::event::COMMAND_TYPE)?;
            match (self.driver, kind) {
                (Driver::Pocl7, CommandType::COMMAND_BUFFER_KHR)
                | (
                    Driver::Nvidia,
                    CommandType::MARKER
                    | CommandType::BARRIER
                    | CommandType::MIGRATE_MEM_OBJECTS
                    | CommandType::SVM_MAP
                    | CommandType::SVM_UNMAP
                    | CommandType::SVM_MIGRATE_MEM,
                )
                | (
                    Driver::Rusticl,
                    CommandType::WRITE_IMAGE
                    | CommandType::FILL_IMAGE
                    | CommandType::COPY_IMAGE_TO_BUFFER,
                ) => {
                    exclude_driver_bug("an event has the type of another command");
                }
                // A task is defined as a launch of one work-item, and drivers report either.
                (_, CommandType::TASK) if reported == CommandType::NDRANGE_KERNEL => {}
                _ => assert_eq!(reported, kind),
            }
            Ok(result)
        }
    }

    /// An event's status, once a command that is free to run has had the chance to.
    pub(crate) unsafe fn status_after_a_while(&self, event: Event) -> Result<ExecutionStatus> {
        // SAFETY: the event and the queue are live.
        unsafe {
            // Oclgrind runs its commands inside the flush, so it would wait for ever.
            if self.driver != Driver::Oclgrind {
                flush(self.queue)?;
                std::thread::sleep(Duration::from_millis(3));
            }
            get_info(event, info::event::COMMAND_EXECUTION_STATUS)
        }
    }
}

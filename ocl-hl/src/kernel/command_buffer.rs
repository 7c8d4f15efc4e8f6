//! Commands that are recorded once and replayed.

use std::fmt;

use bytemuck::Pod;
use ocl_core::{self as cl, CommandBufferCapabilities, CommandBufferFlags, Need, SyncPoint, info};

use super::binding::Binding;
use super::{AnyArgs, Args, Kernel, WorkSize};
use crate::buffer::DeviceCopy;
use crate::error::refuse;
use crate::memory::{Access, Command, Memory};
use crate::{Event, Owned, Queue, Region, Result, Slice};

/// Launches, copies and fills that the driver replays with one call. They run in order.
///
/// It keeps the recorded memory alive, but does not borrow it. Each replay is shown that memory
/// again, so the usual rules hold between replays.
///
/// ```
/// use ocl_hl::{Buffer, CommandBuffer, InOut, Need, Program, Queue};
///
/// let queue = Queue::auto()?;
/// if queue.device().supports(Need::CommandBuffers) {
///     let source = "kernel void twice(global int* v) { v[get_global_id(0)] *= 2; }";
///     let twice = Program::build(queue.context(), source)?.kernel::<(InOut<i32>,)>("twice")?;
///     let mut values = Buffer::from_slice(&queue, &[1, 2])?;
///     let mut quadruple = CommandBuffer::record(&queue, |steps| {
///         steps.launch(&twice, 2, (&mut values,))?;
///         steps.launch(&twice, 2, (&mut values,))
///     })?;
///     // SAFETY: work-item i touches only element i.
///     unsafe { quadruple.replay((&mut values,)) }?;
///     assert_eq!(values.to_vec(&queue)?, [4, 8]);
/// }
/// # Ok::<(), ocl_hl::Error>(())
/// ```
pub struct CommandBuffer {
    recorded: Recorder,
    /// Whether the driver lets a replay be enqueued while the last one is pending.
    overlaps: bool,
    last_replay: Option<Event>,
}

/// Takes the commands of a [`CommandBuffer`].
pub struct Recorder {
    handle: Owned<cl::CommandBuffer>,
    queue: Queue,
    last: Option<SyncPoint>,
    uses: Vec<(Memory, Access)>,
    /// What drivers may not retain by themselves.
    kept: Vec<Memory>,
}

impl CommandBuffer {
    /// Records what `steps` gives it, to be replayed on `queue`.
    ///
    /// # Errors
    /// The device has no `cl_khr_command_buffer` of a known revision, or `steps` fails.
    #[doc(alias("clCreateCommandBufferKHR", "clFinalizeCommandBufferKHR"))]
    pub fn record(queue: &Queue, steps: impl FnOnce(&mut Recorder) -> Result<()>) -> Result<Self> {
        queue.device().require(Need::CommandBuffers, "a CommandBuffer")?;
        let offered = queue.device().info(info::device::COMMAND_BUFFER_CAPABILITIES)?;
        let overlaps = offered.contains(CommandBufferCapabilities::SIMULTANEOUS_USE);
        let flags = if overlaps {
            CommandBufferFlags::SIMULTANEOUS_USE
        } else {
            CommandBufferFlags::empty()
        };
        // SAFETY: the queue is live, and the new reference is ours.
        let handle = unsafe {
            Owned::adopt(queue.context(), cl::create_command_buffer_khr(queue.as_raw(), flags)?)
        };
        let mut recorded = Recorder {
            handle,
            queue: queue.clone(),
            last: None,
            uses: Vec::new(),
            kept: Vec::new(),
        };
        steps(&mut recorded)?;
        // SAFETY: the handle is live.
        unsafe { cl::finalize_command_buffer_khr(recorded.handle.get()) }?;
        Ok(Self { recorded, overlaps, last_replay: None })
    }

    /// Enqueues the recorded commands. `memory` holds `&` for each array that they read, and `&mut`
    /// for each that they write, in any order. A whole array stands for its views.
    ///
    /// If the driver cannot queue two replays at once, this first waits for the last one.
    ///
    /// # Errors
    /// `memory` lacks something, or as for [`Kernel::launch`].
    ///
    /// # Safety
    /// Each recorded launch meets the contract of [`Kernel::launch`], with the memory as it is now.
    #[doc(alias = "clEnqueueCommandBufferKHR")]
    pub unsafe fn replay(&mut self, memory: impl AnyArgs) -> Result<Event> {
        let (Recorder { handle, queue, uses, last, kept }, shown) =
            (&self.recorded, memory.bindings());
        let mut command = Command::new(queue, "command buffer");
        for (memory, access) in uses {
            let covers = |(other, right): (&Memory, Access)| {
                other.contains(memory) && (right.writes() || !access.writes())
            };
            if !shown.as_ref().iter().flat_map(Binding::uses).any(covers) {
                let (borrow, bytes) =
                    (if access.writes() { "&mut" } else { "&" }, memory.bytes().len());
                refuse!(
                    Signature,
                    "the replay is not given `{borrow}` to a recorded array of {bytes} bytes"
                );
            }
            command.uses(memory, *access);
        }
        for keeper in kept {
            command.uses(keeper, Access::Read);
        }
        if last.is_none() {
            return queue.join();
        }
        if let Some(earlier) = self.last_replay.as_ref().filter(|_| !self.overlaps) {
            // Its failure is for its own event to report.
            earlier.end();
        }
        // SAFETY: it is one command, on memory whose borrows the caller has shown.
        let event = unsafe {
            command.submit_with_event(|_, order| {
                cl::enqueue_command_buffer_khr(None, handle.get(), order)
            })
        }?;
        Ok(self.last_replay.insert(event).clone())
    }

    /// The driver's handle, valid while `self` lives.
    pub fn as_raw(&self) -> cl::CommandBuffer {
        self.recorded.handle.get()
    }
}

impl Recorder {
    /// Records a [`Kernel::launch`], with its arguments as they are now.
    ///
    /// # Errors
    /// As for a launch.
    #[doc(alias = "clCommandNDRangeKernelKHR")]
    pub fn launch<P, A: Args<P>>(
        &mut self,
        kernel: &Kernel<P>,
        size: impl Into<WorkSize>,
        args: A,
    ) -> Result<()> {
        // A kernel of its own, because some drivers read the arguments only at the replay.
        let (launcher, mut size) = (kernel.launcher.try_clone()?, size.into());
        let bindings = args.arranged(kernel.signature())?;
        // SAFETY: `A` says truly whether the bindings are checked.
        let handle = unsafe {
            launcher.bind(&self.queue, &mut size, bindings.as_ref(), A::ARE_CHECKED, false)
        }?
        .handle
        .get();
        if size.is_empty() {
            return Ok(());
        }
        for binding in bindings.as_ref() {
            binding.uses().try_for_each(|(memory, access)| self.note(memory, access))?;
            self.kept.extend(binding.keeper().cloned());
        }
        self.kept.push(Memory::keeping(self.queue.context(), launcher));
        // SAFETY: the kernel and its arguments are kept.
        self.add(|commands, wait| unsafe {
            cl::command_nd_range_kernel_khr(commands, handle, size.as_range(), wait)
        })
    }

    /// Records a [`Slice::copy_from`] between two buffers.
    ///
    /// # Errors
    /// As for `copy_from`, or the memory is SVM or USM. On PoCL, a copy with a
    /// [`Rect`](crate::Rect) cannot involve a view.
    #[doc(alias("clCommandCopyBufferKHR", "clCommandCopyBufferRectKHR"))]
    pub fn copy<T: Pod>(
        &mut self,
        target: &mut Slice<T>,
        to: impl Region,
        source: &Slice<T>,
        from: impl Region,
    ) -> Result<()> {
        let copy = DeviceCopy::new::<T>(&source.locate(from)?, &target.locate(to)?)?;
        if copy.bytes() == 0 {
            return Ok(());
        }
        if copy.has_gaps()
            && (source.memory().misplaces_rects()? || target.memory().misplaces_rects()?)
        {
            let device = self.queue.device();
            refuse!(
                Unsupported,
                "{device} cannot record a copy of a view's Rect; use the buffer's"
            );
        }
        let (from, to) = (self.object(source, Access::Read)?, self.object(target, Access::Write)?);
        // SAFETY: the buffers are kept, and the areas lie inside them.
        self.add(|commands, wait| unsafe {
            match copy {
                DeviceCopy::Run { from: run, to: offset } => cl::command_copy_buffer_khr(
                    commands,
                    from,
                    to,
                    run.start,
                    offset,
                    run.len(),
                    wait,
                ),
                DeviceCopy::Rect(rects) => {
                    cl::command_copy_buffer_rect_khr(commands, from, to, rects, wait)
                }
            }
        })
    }

    /// Records a [`Slice::fill`] of a range of a buffer.
    ///
    /// # Errors
    /// The range is out of range, the memory is SVM or USM, or the size of `T` is no power of two
    /// up to 128.
    #[doc(alias = "clCommandFillBufferKHR")]
    pub fn fill<T: Pod>(
        &mut self,
        target: &mut Slice<T>,
        range: impl std::ops::RangeBounds<usize>,
        value: T,
    ) -> Result<()> {
        let span = target.locate(range)?.span;
        if span.is_empty() {
            return Ok(());
        }
        let buffer = self.object(target, Access::Write)?;
        // SAFETY: the buffer is kept, and the span lies inside it.
        self.add(|commands, wait| unsafe {
            cl::command_fill_buffer_khr(commands, buffer, &value, span.start, span.len(), wait)
        })
    }

    fn object<T: Pod>(&mut self, slice: &Slice<T>, access: Access) -> Result<cl::Mem> {
        let object = slice.memory().require_object("a recorded copy or fill")?;
        self.note(slice.memory(), access).map(|()| object)
    }

    fn note(&mut self, memory: &Memory, access: Access) -> Result<()> {
        memory.check_context(self.queue.context())?;
        match self.uses.iter_mut().find(|(known, _)| known.id() == memory.id()) {
            Some((_, known)) if access.writes() => *known = Access::Write,
            Some(_) => {}
            None => self.uses.push((memory.clone(), access)),
        }
        Ok(())
    }

    /// Chains the commands, which an out-of-order queue would not.
    fn add(
        &mut self,
        record: impl FnOnce(cl::CommandBuffer, &[SyncPoint]) -> cl::Result<SyncPoint>,
    ) -> Result<()> {
        self.last = Some(record(self.handle.get(), self.last.as_slice())?);
        Ok(())
    }
}

impl fmt::Debug for CommandBuffer {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("CommandBuffer").field(&self.recorded).finish()
    }
}

impl fmt::Debug for Recorder {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Recorder").field("queue", &self.queue).field("uses", &self.uses).finish()
    }
}

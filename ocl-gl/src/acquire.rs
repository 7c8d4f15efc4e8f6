//! Taking objects from OpenGL for a scope, and handing them back.

use ocl_core::{self as cl, Order};
use ocl_hl::extend::{Access, Command, refuse};
use ocl_hl::{Event, Need, Queue, Result};

use crate::gl::Current;
use crate::import::Pair;
use crate::objects::Claim;
use crate::{Mode, Objects};

/// Takes `objects` from OpenGL, lends them to `body`, and hands them back.
///
/// `body` sees all that OpenGL was told to do before, and OpenGL afterwards sees all that `body`
/// enqueued, on any queue. That holds when `body` returns an error or panics too. The call may block
/// until that work is complete, so set the user events that it waits for.
///
/// ```
/// # mod headless { include!(concat!(env!("CARGO_MANIFEST_DIR"), "/examples/headless/mod.rs")); }
/// # let window = headless::Headless::new()?;
/// # let (a, b) = (headless::buffer(&window.gl, &[1u32, 2])?, headless::buffer(&window.gl, &[0u32; 2])?);
/// use ocl_gl::{Cleared, Interop, acquire};
///
/// // SAFETY: the window and the buffers outlive everything below.
/// let interop = unsafe { Interop::current() }?;
/// let (from, mut to) = unsafe { (interop.buffer::<u32>(a)?, interop.buffer::<u32>(b)?) };
/// let queue = interop.queue();
/// acquire(queue, (&from, Cleared(&mut to)), |(from, to)| to.copy_from(queue, .., from, ..))?;
/// assert_eq!(acquire(queue, &to, |to| to.to_vec(queue))?, [1, 2]);
/// # Ok::<(), anyhow::Error>(())
/// ```
///
/// Nothing that is lent can leave the closure,
///
/// ```compile_fail,E0521
/// fn keep(queue: &ocl_hl::Queue, buffer: &ocl_gl::GlBuffer<u8>) {
///     let mut kept = None;
///     let _ = ocl_gl::acquire(queue, buffer, |slice| Ok(kept = Some(slice)));
/// }
/// ```
///
/// not by a swap either,
///
/// ```compile_fail,E0277
/// fn swap(queue: &ocl_hl::Queue, buffer: &mut ocl_gl::GlBuffer<u8>, own: &mut ocl_hl::Slice<u8>) {
///     let _ = ocl_gl::acquire(queue, buffer, |slice| Ok(std::mem::swap(slice, own)));
/// }
/// ```
///
/// and what is acquired for reading cannot be written.
///
/// ```compile_fail,E0596
/// fn write(queue: &ocl_hl::Queue, buffer: &ocl_gl::GlBuffer<u8>) {
///     let _ = ocl_gl::acquire(queue, buffer, |slice| slice.fill(queue, .., 1));
/// }
/// ```
///
/// # Errors
/// Those of `body`, which does not run if the objects' OpenGL context is not current, `queue` is of
/// another context, or an object is already acquired, mapped by OpenGL, or no longer as it was
/// imported. Afterwards: a command that wrote an object failed, or `body` left another OpenGL
/// context current. The object then holds its old contents, or some of what was written.
#[doc(alias("clEnqueueAcquireGLObjects", "clEnqueueReleaseGLObjects"))]
pub fn acquire<O: Objects, R>(
    queue: &Queue,
    objects: O,
    body: impl for<'a> FnOnce(O::Acquired<'a>) -> Result<R>,
) -> Result<R> {
    let mut claims = Vec::new();
    objects.claim(&mut claims);
    let mut loan = Loan { queue, claims: Vec::new(), held: Vec::new(), is_lent: false };
    loan.begin(claims).map_err(|error| error.during("acquire"))?;
    // SAFETY: they are acquired until `loan` ends, each once, and `body` cannot keep them.
    let result = body(unsafe { objects.lend() });
    let ended = loan.end().map_err(|error| error.during("release"));
    result.and_then(|value| ended.map(|()| value))
}

/// The user's code never has this, so it cannot be forgotten.
struct Loan<'a> {
    queue: &'a Queue,
    /// The objects whose `is_acquired` this loan has set.
    claims: Vec<Claim<'a>>,
    /// The shared objects, once the driver has accepted their acquire.
    held: Vec<cl::Mem>,
    is_lent: bool,
}

impl<'a> Loan<'a> {
    fn begin(&mut self, claims: Vec<Claim<'a>>) -> Result<()> {
        for claim in claims {
            if claim.import.interop.context() != self.queue.context() {
                refuse!(WrongContext, "the queue is not of the object's `Interop::context`");
            }
            if claim.import.is_acquired.replace(true) {
                refuse!(InvalidInput, "the object is already acquired");
            }
            self.claims.push(claim);
        }
        for claim in &self.claims {
            // SAFETY: the claim is this loan's, and is not lent yet.
            let (gl, pair) = (claim.gl()?, unsafe { claim.pair() });
            if claim.import.mode == Mode::Copied && claim.access != Access::Overwrite {
                gl.await_shader_stores();
                pair.copy_in(gl, self.queue)?;
            } else {
                pair.check(gl)?;
            }
        }
        self.acquire_shared()?;
        for claim in self.claims.iter().filter(|claim| claim.access == Access::Overwrite) {
            // SAFETY: as above.
            unsafe { claim.pair() }.zero(self.queue)?;
        }
        self.is_lent = true;
        Ok(())
    }

    fn end(&mut self) -> Result<()> {
        // SAFETY: the loan is over, and every map borrowed from it.
        let unmap = |claim: &Claim<'_>| unsafe { claim.import.memory.unmap_forgotten() };
        let mut result = self.claims.iter().map(unmap).fold(Ok(()), Result::and);
        result = result.and(self.release_shared());
        let was_lent = std::mem::take(&mut self.is_lent);
        for claim in std::mem::take(&mut self.claims) {
            if was_lent && claim.access != Access::Read {
                result = result.and(self.deliver(&claim));
            }
            claim.import.is_acquired.set(false);
        }
        result
    }

    fn deliver(&self, claim: &Claim<'_>) -> Result<()> {
        let gl = claim.gl()?;
        match claim.import.mode {
            Mode::Shared => Ok(()),
            // SAFETY: the claim is this loan's, and is no longer lent.
            Mode::Copied => unsafe { claim.pair() }.copy_out(gl, self.queue),
        }
    }

    fn acquire_shared(&mut self) -> Result<()> {
        let Some(first) = self.shared().next() else { return Ok(()) };
        let gl = first.gl()?;
        if self.driver_synchronises() {
            gl.flush();
        } else {
            gl.finish();
        }
        let objects: Vec<_> =
            self.shared().filter_map(|claim| claim.import.memory.object()).collect();
        let mut is_held = false;
        // SAFETY: it is one command on these objects, which OpenGL is done with or ordered before.
        // It replaces their contents, and `is_acquired` stands for the mutable borrow.
        let result = unsafe {
            self.command("acquire", Access::Overwrite).submit(|queue, order| {
                cl::enqueue_acquire_gl_objects(queue, &objects, order).map(|()| is_held = true)
            })
        };
        if is_held {
            self.held = objects;
        }
        result
    }

    fn release_shared(&mut self) -> Result<()> {
        let objects = std::mem::take(&mut self.held);
        if objects.is_empty() {
            return Ok(());
        }
        let mut is_released = false;
        // SAFETY: as for the acquire. OpenGL's next use comes after the wait, or is ordered.
        let released = unsafe {
            self.command("release", Access::Write).submit_with_event(|queue, order| {
                cl::enqueue_release_gl_objects(queue, &objects, order).map(|()| is_released = true)
            })
        };
        let is_current = self.shared().all(|claim| claim.gl().is_ok());
        let ordered =
            released.and_then(|released| match self.driver_synchronises() && is_current {
                true => self.queue.flush(),
                false => released.wait(),
            });
        if ordered.is_ok() {
            return ordered;
        }
        // A command is refused behind a failure, but OpenGL must get its objects back all the same.
        let waits = self.shared().map(|claim| claim.import.memory.wait());
        let contents = waits.fold(Ok(()), Result::and);
        contents.and(if is_released { ordered } else { self.release_now(&objects) })
    }

    fn release_now(&self, objects: &[cl::Mem]) -> Result<()> {
        let mut event = None;
        // SAFETY: the objects are live and idle, OpenGL's next use comes after the wait, and the
        // event's reference is ours.
        unsafe {
            let order = Order::default().signal(&mut event);
            cl::enqueue_release_gl_objects(self.queue.as_raw(), objects, order)?;
            event.map_or(Ok(()), |event| Event::adopt_raw(self.queue, event).wait())
        }
    }

    fn shared(&self) -> impl Iterator<Item = &Claim<'a>> {
        self.claims.iter().filter(|claim| claim.import.mode == Mode::Shared)
    }

    fn command(&self, name: &'a str, access: Access) -> Command<'a> {
        let mut command = Command::new(self.queue, name);
        for claim in self.shared() {
            command.uses(&claim.import.memory, access);
        }
        command
    }

    /// With this extension, an acquire or release is ordered with the thread's current context.
    fn driver_synchronises(&self) -> bool {
        self.queue.device().supports(Need::Extension("cl_khr_gl_event"))
    }
}

impl Drop for Loan<'_> {
    fn drop(&mut self) {
        if let Err(error) = self.end() {
            log::error!("release: {error}");
        }
    }
}

impl<'a> Claim<'a> {
    fn gl(&self) -> Result<Current<'a>> {
        self.import.interop.gl().current()
    }

    /// # Safety
    /// The caller has set `is_acquired`, and the object is not lent while the result is in use.
    unsafe fn pair(&self) -> &'a mut (dyn Pair + 'static) {
        // SAFETY: passed on to the caller.
        unsafe { &mut *self.import.pair.get() }
    }
}

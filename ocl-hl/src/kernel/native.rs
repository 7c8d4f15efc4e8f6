//! Closures that run as commands.

use std::ffi::c_void;
use std::ptr::NonNull;
use std::sync::Arc;
use std::thread;

use bytemuck::Pod;
use ocl_core::{self as cl, Need};

use self::private::{Element, Elements, Sealed};
use super::{In, InOut};
use crate::buffer::aligned;
use crate::event::{Outcome, Outcomes, catch};
use crate::lock::Lock;
use crate::memory::{Access, Command, Mapping, Memory};
use crate::{Buffer, Error, ErrorKind, Event, Queue, Result, Slice, View, ViewMut};

/// The buffers of a [native kernel](Queue::native): a tuple of up to 8. The closure gets `&[T]` for
/// each `&buffer`, and `&mut [T]` for each `&mut buffer`.
pub trait NativeArgs: Sealed {}

impl<A: Sealed> NativeArgs for A {}

mod private {
    use super::*;

    /// How the closure sees one buffer. It has no lifetime, so the closure can be `'static`.
    pub trait Element: 'static {
        type Host<'h>;
        const ACCESS: Access;

        /// # Safety
        /// The bytes are valid for `ACCESS` during `'h`.
        unsafe fn host<'h>(bytes: *mut [u8]) -> Result<Self::Host<'h>>;
    }

    pub trait Elements: 'static {
        type Host<'h>;

        /// # Safety
        /// As for [`Element::host`], for each.
        unsafe fn host<'h>(bytes: &[*mut [u8]]) -> Result<Self::Host<'h>>;
    }

    pub trait NativeArg {
        type Element: Element;

        fn memory(&self) -> &Memory;
    }

    pub trait Sealed {
        type Elements: Elements;

        fn uses(&self) -> Vec<(&Memory, Access)>;
    }
}
use private::NativeArg;

fn elements<T>(bytes: *mut [u8]) -> Result<NonNull<[T]>> {
    let start = if bytes.is_empty() { NonNull::dangling() } else { aligned(bytes.cast())? };
    Ok(NonNull::slice_from_raw_parts(start, bytes.len() / size_of::<T>()))
}

impl<T: Pod> Element for In<T> {
    type Host<'h> = &'h [T];
    const ACCESS: Access = Access::Read;

    unsafe fn host<'h>(bytes: *mut [u8]) -> Result<&'h [T]> {
        // SAFETY: passed on to the caller.
        Ok(unsafe { elements(bytes)?.as_ref() })
    }
}

impl<T: Pod> Element for InOut<T> {
    type Host<'h> = &'h mut [T];
    const ACCESS: Access = Access::Write;

    unsafe fn host<'h>(bytes: *mut [u8]) -> Result<&'h mut [T]> {
        // SAFETY: passed on to the caller.
        Ok(unsafe { elements(bytes)?.as_mut() })
    }
}

macro_rules! arrays {
    ($element:ident: $($array:ty),*) => {$(
        impl<T: Pod> NativeArg for $array {
            type Element = $element<T>;

            fn memory(&self) -> &Memory {
                Slice::memory(self)
            }
        }
    )*};
}

arrays!(In: &Slice<T>, &Buffer<T>, &View<'_, T>, &ViewMut<'_, T>);
arrays!(InOut: &mut Slice<T>, &mut Buffer<T>, &mut ViewMut<'_, T>);

macro_rules! tuples {
    ($(($($arg:ident $index:tt)*))*) => {$(
        impl<$($arg: Element),*> Elements for ($($arg,)*) {
            type Host<'h> = ($($arg::Host<'h>,)*);

            unsafe fn host<'h>(_bytes: &[*mut [u8]]) -> Result<Self::Host<'h>> {
                // SAFETY: passed on to the caller.
                Ok(($(unsafe { $arg::host(_bytes[$index]) }?,)*))
            }
        }

        impl<$($arg: NativeArg),*> Sealed for ($($arg,)*) {
            type Elements = ($($arg::Element,)*);

            fn uses(&self) -> Vec<(&Memory, Access)> {
                vec![$((self.$index.memory(), <$arg::Element>::ACCESS)),*]
            }
        }
    )*};
}

tuples!(() (A 0) (A 0 B 1) (A 0 B 1 C 2) (A 0 B 1 C 2 D 3) (A 0 B 1 C 2 D 3 E 4)
    (A 0 B 1 C 2 D 3 E 4 F 5) (A 0 B 1 C 2 D 3 E 4 F 5 G 6) (A 0 B 1 C 2 D 3 E 4 F 5 G 6 H 7));

impl Queue {
    /// Runs `work` as a command, with the buffers of `args` as slices. Nothing here is `unsafe`.
    ///
    /// The device waits for the closure, which must not wait for the device. Its panic fails the
    /// event, and reads of what it writes.
    ///
    /// ```
    /// use ocl_hl::{Buffer, Need, Queue};
    ///
    /// let queue = Queue::auto()?;
    /// if queue.device().supports(Need::NativeKernels) {
    ///     let mut values = Buffer::from_slice(&queue, &[3, 1, 2])?;
    ///     queue.native((&mut values,), |(values,)| values.sort())?;
    ///     assert_eq!(values.to_vec(&queue)?, [1, 2, 3]);
    /// }
    /// # Ok::<(), ocl_hl::Error>(())
    /// ```
    ///
    /// # Errors
    /// The device has no native kernels, or an argument is SVM, USM, or as a map would refuse.
    #[doc(alias = "clEnqueueNativeKernel")]
    pub fn native<A: NativeArgs>(
        &self,
        args: A,
        work: impl for<'h> FnOnce(<A::Elements as Elements>::Host<'h>) + Send + 'static,
    ) -> Result<Event> {
        // SAFETY: `args` holds the borrows that its accesses stand for.
        unsafe { enqueue::<A::Elements>(self, &args.uses(), work) }
    }
}

/// Fails the outcome if the driver drops the closure without running it.
struct Verdict(Outcome);

impl Drop for Verdict {
    fn drop(&mut self) {
        if self.0.get().is_none() {
            self.0.decide(Err(Error::new(ErrorKind::Driver, "the native kernel was never run")));
        }
    }
}

/// # Safety
/// `uses` matches `E`, and the caller holds the borrows.
unsafe fn enqueue<E: Elements>(
    queue: &Queue,
    uses: &[(&Memory, Access)],
    work: impl for<'h> FnOnce(E::Host<'h>) + Send + 'static,
) -> Result<Event> {
    queue.device().require(Need::NativeKernels, "Queue::native")?;
    let (verdict, mut outcomes) = (Verdict(Outcome::undecided()), Outcomes::default());
    outcomes.insert(verdict.0.clone());
    // One argument must not be mapped for writing, and so count as written, if another is refused.
    let mut checks = Command::new(queue, "native kernel");
    for &(memory, access) in uses {
        if !memory.bytes().is_empty() {
            memory.require_buffer("a native kernel")?;
        }
        memory.check_host_access(Access::Read).and(memory.check_host_access(access))?;
        checks.uses(memory, access);
    }
    // SAFETY: the command keeps its wait list live, and a marker touches no memory.
    unsafe { checks.submit(|_, order| queue.timeline().enqueue_turn(order)) }?;
    // The closure is given maps. PoCL's own addresses are wrong once a buffer has a view.
    let (mut mappings, mut mapped, mut places) = (Vec::new(), Vec::new(), Vec::new());
    for &(memory, access) in uses {
        let len = memory.bytes().len();
        let mut start = 0;
        if len > 0 {
            // SAFETY: these are all of its bytes, and the caller holds the borrow.
            let mapping =
                unsafe { Mapping::of_bytes(queue, memory, 0..len, access, cl::Blocking::No) }?;
            start = mapping.address().as_ptr().expose_provenance();
            mapped.extend(mapping.event().cloned());
            mappings.push(mapping);
        }
        places.push((start, len));
    }
    let mut inputs = Outcomes::default();
    mapped.iter().for_each(|event| inputs.extend(event.outcomes()));
    // Shared, since a driver that is out of memory drops its closure and is then asked again.
    let job = Arc::new(Lock::new(Some(move || {
        let body = move || {
            inputs.check()?;
            let start = std::ptr::with_exposed_provenance_mut;
            let bytes: Vec<_> = places
                .iter()
                .map(|&(at, len)| std::ptr::slice_from_raw_parts_mut(start(at), len))
                .collect();
            // SAFETY: the buffers are mapped until this returns, and nothing else uses what is written.
            let host = unsafe { E::host(&bytes) }?;
            catch(|| work(host)).map_err(|error| error.during("a native kernel"))
        };
        // A driver's thread may have a small stack, and is not the user's to keep state on.
        let result = thread::scope(|scope| {
            thread::Builder::new().spawn_scoped(scope, body).map(|thread| thread.join())
        });
        if let Ok(Ok(result)) = result {
            verdict.0.decide(result);
        }
        drop(verdict);
    })));
    let queue = queue.after(&mapped);
    let mut command = Command::new(&queue, "native kernel");
    command.rests_on(&outcomes);
    // SAFETY: it is one command, whose closure sees only the maps that it waits for.
    let event = unsafe {
        command.submit_with_event(|raw, order| {
            let job = job.clone();
            let run = move |_: &[*mut c_void]| job.lock().take().map_or((), |run| run());
            cl::enqueue_native_kernel(raw, &[], run, order)
        })
    }?;
    let unmapped = mappings.into_iter().map(|mapping| mapping.unmap_after(&event));
    unmapped.fold(Ok(()), Result::and).map(|()| event)
}

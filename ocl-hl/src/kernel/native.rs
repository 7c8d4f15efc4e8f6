//! Closures that run as commands.

use std::ffi::c_void;
use std::ptr::NonNull;
use std::thread;

use bytemuck::Pod;
use ocl_core::{self as cl, Need};

use self::private::{Element, Elements, Sealed};
use super::{In, InOut};
use crate::buffer::aligned;
use crate::event::{Outcome, Outcomes, catch};
use crate::memory::{Access, Command, Memory};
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
    /// The device has no native kernels, or an argument is SVM, USM, or as a launch would refuse.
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
    let mut command = Command::new(queue, "native kernel");
    command.rests_on(&outcomes);
    // PoCL 3 crashes on a sub-buffer here, and has no use for one: all its devices share memory.
    let is_pocl = queue.device().platform().name()? == "Portable Computing Language";
    let (mut objects, mut places) = (Vec::new(), Vec::new());
    for &(memory, access) in uses {
        command.uses(memory, access);
        let len = memory.bytes().len();
        let mut object = (len > 0).then(|| memory.require_object("a native kernel")).transpose()?;
        let mut offset = 0;
        if is_pocl && len > 0 {
            (object, offset) = (memory.allocation_object(), memory.bytes().start);
        }
        // PoCL gives a wild address for a buffer that is listed twice.
        let at = objects.iter().position(|&listed| Some(listed) == object).unwrap_or(objects.len());
        objects.extend(object.filter(|_| at == objects.len()));
        places.push((at, offset, len));
    }
    let mut run = Some(move |addresses: &[*mut c_void]| {
        let addresses: Vec<_> =
            addresses.iter().map(|address| address.expose_provenance()).collect();
        let body = move || {
            let start = |at: usize| -> *mut u8 {
                std::ptr::with_exposed_provenance_mut(addresses.get(at).copied().unwrap_or(0))
            };
            let bytes: Vec<_> = places
                .iter()
                .map(|&(at, offset, len)| {
                    std::ptr::slice_from_raw_parts_mut(start(at).wrapping_add(offset), len)
                })
                .collect();
            // SAFETY: the driver lends the buffers until this returns, and nothing else uses what is written.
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
    });
    // SAFETY: it is one command, whose closure sees only the declared memory.
    unsafe {
        command.submit_with_event(|raw, order| match run.take() {
            Some(run) => cl::enqueue_native_kernel(raw, &objects, run, order),
            // The first try ran out of memory, and took the closure with it.
            None => Err(cl::Error::Driver {
                function: "clEnqueueNativeKernel",
                code: cl::ErrorCode::OUT_OF_RESOURCES,
            }),
        })
    }
}

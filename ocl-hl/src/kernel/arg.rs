//! The values that a launch takes.

use std::marker::PhantomData;

use bytemuck::Pod;
use ocl_core::AccessQualifier;

use super::binding::{Binding, Value};
use super::erased::Erased;
use super::{In, InOut, Out, Param, ReadPipe, WritePipe};
use crate::memory::{Access, Memory};
use crate::{Buffer, DeviceQueue, HostType, ParamKind, Pipe, Slice, Svm, Usm, View, ViewMut};

/// Something that a kernel can be given. [`Param`] lists them.
///
/// # Safety
/// The binding's kind describes its value truly. A binding writes memory only if `self` holds the
/// owner's mutable borrow, and never with [`Access::Overwrite`].
pub unsafe trait Arg {
    /// What the launch hands to the driver.
    fn binding(&self) -> Binding<'_>;

    #[doc(hidden)]
    fn erased<'a>(self) -> Erased<'a>
    where
        Self: Sized + 'a,
    {
        Erased::boxed(self)
    }
}

/// An [`Arg`] that fits the parameter `P`.
///
/// # Safety
/// Every kernel parameter that passes the check for `P` can take this argument's binding.
#[diagnostic::on_unimplemented(
    message = "`{Self}` is no argument for the kernel parameter `{P}`",
    note = "`In<T>` takes `&buffer`, `InOut<T>` and `Out<T>` take `&mut buffer`, and a value needs exactly its type, such as `Int2::new([1, 0])`"
)]
pub unsafe trait ArgFor<P: Param>: Arg {}

// SAFETY: it is a value of its own type.
unsafe impl<T: Pod> Arg for T {
    #[inline]
    fn binding(&self) -> Binding<'_> {
        Binding::value(self)
    }

    #[inline]
    fn erased<'a>(self) -> Erased<'a> {
        Erased::value(self)
    }
}

// SAFETY: the kinds are the same.
unsafe impl<T: Pod> ArgFor<T> for T {}

#[inline]
fn pointer<T: Pod>(slice: &Slice<T>, access: Access) -> Binding<'_> {
    Binding::memory(ParamKind::Pointer(HostType::of::<T>()), slice.memory(), access)
}

/// Declares `$arg` a pointer to `T` for each of the parameters.
macro_rules! fits {
    ($arg:ty: $($param:ident),*) => {$(
        // SAFETY: its binding is a pointer to `T`.
        unsafe impl<T: Pod> ArgFor<$param<T>> for $arg {}
    )*};
}

macro_rules! arrays {
    (read: $($array:ty),*) => {$(
        // SAFETY: it only reads.
        unsafe impl<T: Pod> Arg for &$array {
            #[inline]
            fn binding(&self) -> Binding<'_> {
                pointer(self, Access::Read)
            }

            #[inline]
            fn erased<'a>(self) -> Erased<'a> where Self: 'a {
                Erased::slice(self, Access::Read)
            }
        }
        fits!(&$array: In);
    )*};
    (write: $($array:ty),*) => {$(
        // SAFETY: the borrow is mutable.
        unsafe impl<T: Pod> Arg for &mut $array {
            #[inline]
            fn binding(&self) -> Binding<'_> {
                pointer(self, Access::Write)
            }

            #[inline]
            fn erased<'a>(self) -> Erased<'a> where Self: 'a {
                Erased::slice(self, Access::Write)
            }
        }
        fits!(&mut $array: InOut, Out);
    )*};
}

arrays!(read: Slice<T>, Buffer<T>, View<'_, T>, ViewMut<'_, T>, Svm<T>, Usm<T>);
arrays!(write: Slice<T>, Buffer<T>, ViewMut<'_, T>, Svm<T>, Usm<T>);
// So that `&x` and `&mut x` also work where `x` is a function's parameter.
arrays!(read: &Slice<T>, &mut Slice<T>, &Buffer<T>, &mut Buffer<T>);
arrays!(write: &mut Slice<T>, &mut Buffer<T>);

/// A null pointer, for a pointer parameter that the kernel checks or ignores.
#[derive(Clone, Copy, Debug)]
pub struct Absent;

// SAFETY: null points to any type.
unsafe impl Arg for Absent {
    fn binding(&self) -> Binding<'_> {
        Binding::new(ParamKind::Pointer(HostType::ANY), Value::Null)
    }
}
fits!(Absent: In, InOut, Out);

/// A pointer argument that may be [`Absent`], when that is known only at run time.
#[derive(Clone, Copy, Debug)]
pub struct Optional<A>(pub Option<A>);

// SAFETY: it is one of two valid bindings.
unsafe impl<A: Arg> Arg for Optional<A> {
    fn binding(&self) -> Binding<'_> {
        self.0.as_ref().map_or_else(|| Absent.binding(), A::binding)
    }
}

// SAFETY: both bindings fit.
unsafe impl<P: Param, A: ArgFor<P>> ArgFor<P> for Optional<A> where Absent: ArgFor<P> {}

/// One array for several parameters of a kernel that works in place.
///
/// ```
/// use ocl_hl::{Aliased, Buffer, In, Out, Program, Queue};
///
/// let queue = Queue::auto()?;
/// let source = "kernel void twice(global int* from, global int* to) {
///     to[get_global_id(0)] = 2 * from[get_global_id(0)];
/// }";
/// let twice = Program::build(queue.context(), source)?.kernel::<(In<i32>, Out<i32>)>("twice")?;
/// let mut values = Buffer::from_slice(&queue, &[1, 2])?;
/// let both = Aliased::new(&mut values);
/// // SAFETY: work-item i touches only element i.
/// unsafe { twice.launch(&queue, 2, (both, both)) }?;
/// assert_eq!(values.to_vec(&queue)?, [2, 4]);
/// # Ok::<(), ocl_hl::Error>(())
/// ```
#[derive(Clone, Copy, Debug)]
pub struct Aliased<'a, T: Pod> {
    slice: &'a Slice<T>,
    /// Copies on two threads could write at the same time.
    one_thread: PhantomData<*mut ()>,
}

impl<'a, T: Pod> Aliased<'a, T> {
    /// Borrows `slice` for writing, in a form that can be copied.
    pub fn new(slice: &'a mut Slice<T>) -> Self {
        Self { slice, one_thread: PhantomData }
    }
}

// SAFETY: it was made from the mutable borrow, and its copies stay on one thread.
unsafe impl<T: Pod> Arg for Aliased<'_, T> {
    fn binding(&self) -> Binding<'_> {
        pointer(self.slice, Access::Write)
    }
}
fits!(Aliased<'_, T>: In, InOut, Out);

/// A pointer argument, with the other SVM or USM that the kernel reaches through [`SvmPtr`]s in it.
///
/// Pointers within one allocation need no such list.
///
/// [`SvmPtr`]: crate::SvmPtr
#[derive(Debug)]
#[doc(alias = "clSetKernelExecInfo")]
pub struct Linked<'a, A> {
    arg: A,
    linked: Vec<(Memory, Access)>,
    borrows: PhantomData<&'a ()>,
}

impl<'a, A: Arg> Linked<'a, A> {
    /// `arg`, so far with nothing else.
    pub fn new(arg: A) -> Self {
        Self { linked: arg.binding().linked.to_vec(), arg, borrows: PhantomData }
    }

    /// Adds memory that the kernel only reads.
    #[must_use]
    pub fn reads<T: Pod>(mut self, other: &'a Slice<T>) -> Self {
        self.linked.push((other.memory().clone(), Access::Read));
        self
    }

    /// Adds memory that the kernel may write.
    #[must_use]
    pub fn writes<T: Pod>(mut self, other: &'a mut Slice<T>) -> Self {
        self.linked.push((other.memory().clone(), Access::Write));
        self
    }
}

// SAFETY: each access matches the borrow that it came with.
unsafe impl<A: Arg> Arg for Linked<'_, A> {
    fn binding(&self) -> Binding<'_> {
        self.arg.binding().linking(&self.linked)
    }
}

// SAFETY: its kind and value are those of `A`.
unsafe impl<P: Param, A: ArgFor<P>> ArgFor<P> for Linked<'_, A> {}

/// `local` memory, of which each work-group gets its own. It is both the parameter and its argument.
///
/// It starts out undefined, so the kernel writes each element before reading it.
#[derive(Clone, Copy, Debug)]
pub struct Local<T> {
    len: usize,
    element: PhantomData<T>,
}

impl<T: Pod> Local<T> {
    /// Room for `len` elements.
    pub fn new(len: usize) -> Self {
        Self { len, element: PhantomData }
    }
}

// SAFETY: it is local memory of `T`.
unsafe impl<T: Pod> Arg for Local<T> {
    fn binding(&self) -> Binding<'_> {
        // Drivers refuse a size of zero.
        let bytes = self.len.max(1).saturating_mul(size_of::<T>());
        Binding::new(ParamKind::Local(HostType::of::<T>()), Value::Local { bytes })
    }
}

// SAFETY: the kinds are the same.
unsafe impl<T: Pod> ArgFor<Local<T>> for Local<T> {}

// SAFETY: it is a pipe of `T`, and the borrow is mutable.
unsafe impl<T: Pod> Arg for &mut Pipe<T> {
    fn binding(&self) -> Binding<'_> {
        let kind = ParamKind::Pipe { packet: HostType::of::<T>(), access: AccessQualifier::NONE };
        Binding::memory(kind, &self.memory, Access::Write)
    }
}

// SAFETY: a pipe has both ends.
unsafe impl<T: Pod> ArgFor<ReadPipe<T>> for &mut Pipe<T> {}
// SAFETY: a pipe has both ends.
unsafe impl<T: Pod> ArgFor<WritePipe<T>> for &mut Pipe<T> {}

// SAFETY: it is a device-side queue.
unsafe impl Arg for &DeviceQueue {
    fn binding(&self) -> Binding<'_> {
        Binding::new(ParamKind::DeviceQueue, Value::Queue(&self.handle, &self.keeper))
    }
}

// SAFETY: the kinds are the same.
unsafe impl ArgFor<DeviceQueue> for &DeviceQueue {}

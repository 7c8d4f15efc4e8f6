//! The libraries under test, behind one trait, so that each case is written once.

pub mod core;
mod hl;
mod ocl;
mod opencl3;
mod raw;

use std::ops::{Deref, DerefMut};
use std::ptr::NonNull;

use anyhow::Result;
use serde::{Deserialize, Serialize};

pub use self::core::Core;
pub use self::hl::Hl;
pub use self::ocl::Ocl;
pub use self::opencl3::Opencl3;
pub use self::raw::Raw;

#[derive(
    Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, strum::Display,
)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case")]
pub enum Name {
    OclHl,
    OclCore,
    Raw,
    Ocl,
    Opencl3,
    /// `ocl-core` once more, in a context of its own.
    Control,
}

impl Name {
    /// The other projects' bindings.
    pub const PEERS: [Self; 2] = [Self::Ocl, Self::Opencl3];
}

pub fn name_of<L: Library>(_: &L) -> Name {
    L::NAME
}

pub trait Element: ocl_hl::Pod + ::ocl::OclPrm {}
impl<T: ocl_hl::Pod + ::ocl::OclPrm> Element for T {}

/// The arguments of the kernel `mix8`.
pub struct Mix<'a, B> {
    pub total: &'a mut B,
    pub inputs: [&'a B; 3],
    pub values: [u32; 4],
}

/// A context and an in-order queue of one library. Offsets and lengths count elements.
pub trait Library: Sized {
    const NAME: Name;
    type Buffer<T: Element>;
    type Program;
    /// A kernel that takes `(global uint*, uint)`.
    type Kernel;
    /// The kernel `mix8`.
    type Mixer;

    /// # Safety
    /// No element is read before it is written.
    unsafe fn uninit<T: Element>(&self, len: usize) -> Result<Self::Buffer<T>>;

    /// It does not wait for the zeros.
    fn zeroed<T: Element>(&self, len: usize) -> Result<Self::Buffer<T>>;

    /// Page-locked host memory.
    fn pinned(&self, bytes: usize) -> Result<impl DerefMut<Target = [u8]>>;

    /// Returns when `data` is no longer needed.
    fn write<T: Element>(&self, to: &mut Self::Buffer<T>, offset: usize, data: &[T]) -> Result<()>;

    fn read<T: Element>(&self, from: &Self::Buffer<T>, offset: usize, into: &mut [T])
    -> Result<()>;

    /// The first `len` elements.
    fn to_vec<T: Element>(&self, from: &Self::Buffer<T>, len: usize) -> Result<Vec<T>> {
        let mut vec = vec![T::zeroed(); len];
        self.read(from, 0, &mut vec)?;
        Ok(vec)
    }

    fn build(&self, source: &str) -> Result<Self::Program>;

    fn kernel(&self, program: &Self::Program, name: &str) -> Result<Self::Kernel>;

    fn mixer(&self, program: &Self::Program) -> Result<Self::Mixer>;

    /// The kernels of `kernels.cl`.
    fn program(&self) -> Result<Self::Program> {
        self.build(include_str!("../kernels.cl"))
    }

    /// Sets both arguments and enqueues, without waiting.
    ///
    /// # Safety
    /// The kernel stays inside `data`, and no other thread is launching it.
    unsafe fn launch(
        &self,
        kernel: &Self::Kernel,
        items: usize,
        data: &mut Self::Buffer<u32>,
        value: u32,
    ) -> Result<()>;

    /// Sets all 8 arguments and enqueues one work-item, without waiting.
    ///
    /// # Safety
    /// No buffer is empty, and no other thread is launching the kernel.
    unsafe fn mix(&self, mixer: &Self::Mixer, args: Mix<'_, Self::Buffer<u32>>) -> Result<()>;

    fn finish(&self) -> Result<()>;
}

/// A library whose launches can be awaited. `raw` and `ocl-core` have no futures: they call
/// `clWaitForEvents`, and so show the driver's own wait.
pub trait Awaits: Library {
    /// Launches one work-item, and drives its future to the end.
    ///
    /// # Safety
    /// As for [`Library::launch`].
    unsafe fn launch_and_await(
        &self,
        kernel: &Self::Kernel,
        data: &mut Self::Buffer<u32>,
        value: u32,
    ) -> Result<()>;
}

/// A mapped `CL_MEM_ALLOC_HOST_PTR` buffer, which is how plain OpenCL gets pinned memory.
struct Mapped<F: FnMut()> {
    bytes: NonNull<[u8]>,
    unmap: F,
}

impl<F: FnMut()> Mapped<F> {
    /// # Safety
    /// The `len` bytes at `start` can be read and written until `unmap` is called.
    unsafe fn new(start: *mut u8, len: usize, unmap: F) -> Result<Self> {
        let start = anyhow::Context::context(NonNull::new(start), "a map returned null")?;
        // SAFETY: passed on to the caller.
        unsafe { start.write_bytes(0, len) };
        Ok(Self { bytes: NonNull::slice_from_raw_parts(start, len), unmap })
    }
}

impl<F: FnMut()> Deref for Mapped<F> {
    type Target = [u8];

    fn deref(&self) -> &[u8] {
        // SAFETY: the bytes are initialised, and mapped until the drop.
        unsafe { self.bytes.as_ref() }
    }
}

impl<F: FnMut()> DerefMut for Mapped<F> {
    fn deref_mut(&mut self) -> &mut [u8] {
        // SAFETY: as for `deref`.
        unsafe { self.bytes.as_mut() }
    }
}

impl<F: FnMut()> Drop for Mapped<F> {
    fn drop(&mut self) {
        (self.unmap)();
    }
}

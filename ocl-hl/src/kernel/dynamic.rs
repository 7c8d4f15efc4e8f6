//! Arguments for a kernel whose signature is known only at run time.

use std::fmt;

use smallvec::{SmallVec, smallvec};

use super::erased::Erased;
use super::tuples::private;
use super::{Arg, Args, Binding};
use crate::error::refuse;
use crate::{Result, Signature};

/// In place of types that are known only at run time.
///
/// The arguments of a [`Kernel<Dyn>`](crate::Kernel) are [`DynArgs`], and are checked at each
/// launch. As the format of an `ocl-image` image, its host data is bytes.
#[derive(Clone, Copy, Debug)]
pub enum Dyn {}

/// Arguments by position or by name. A launch borrows them, so they can be launched again.
///
/// ```
/// use ocl_hl::{Buffer, DynArgs, Program, Queue};
///
/// let queue = Queue::auto()?;
/// let source = "kernel void set(global int* out, int value) { *out = value; }";
/// let set = Program::build(queue.context(), source)?.dyn_kernel("set")?;
/// let mut out = Buffer::<i32>::zeroed(&queue, 1)?;
/// // SAFETY: one work-item writes the one element.
/// unsafe { set.launch(&queue, 1, &DynArgs::new().named("value", 7).at(0, &mut out)) }?;
/// assert_eq!(out.to_vec(&queue)?, [7]);
/// # Ok::<(), ocl_hl::Error>(())
/// ```
#[derive(Default)]
#[must_use]
pub struct DynArgs<'a>(Vec<(Key<'a>, Erased<'a>)>);

#[derive(Clone, Copy, Debug, PartialEq)]
enum Key<'a> {
    Index(usize),
    Name(&'a str),
}

impl<'a> DynArgs<'a> {
    /// No arguments yet.
    #[inline]
    pub fn new() -> Self {
        Self(Vec::with_capacity(8))
    }

    /// Adds the next argument: the one whose index is the number of arguments so far.
    #[inline]
    pub fn then(self, arg: impl Arg + 'a) -> Self {
        let index = self.0.len();
        self.at(index, arg)
    }

    /// Adds the argument for the parameter at `index`.
    #[inline]
    pub fn at(mut self, index: usize, arg: impl Arg + 'a) -> Self {
        self.0.push((Key::Index(index), arg.erased()));
        self
    }

    /// Adds the argument for the parameter called `name`.
    #[inline]
    pub fn named(mut self, name: &'a str, arg: impl Arg + 'a) -> Self {
        self.0.push((Key::Name(name), arg.erased()));
        self
    }

    /// One argument for each parameter, in their order.
    fn sorted(&self, signature: &Signature) -> Result<impl Iterator<Item = &Erased<'a>>> {
        let mut places: SmallVec<[Option<&Erased<'a>>; 16]> = smallvec![None; signature.len()];
        for (key, arg) in &self.0 {
            let index = match *key {
                Key::Index(index) if index < places.len() => index,
                Key::Index(index) => {
                    refuse!(Signature, "there is no parameter {index} in `{signature}`")
                }
                Key::Name(name) => match signature.index_of(name) {
                    Some(index) => index,
                    None => refuse!(Signature, "there is no parameter {name:?} in `{signature}`"),
                },
            };
            if places[index].replace(arg).is_some() {
                refuse!(Signature, "`{signature}` is given {} twice", signature.describe(index));
            }
        }
        if let Some(index) = places.iter().position(Option::is_none) {
            refuse!(Signature, "`{signature}` is given nothing for {}", signature.describe(index));
        }
        Ok(places.into_iter().flatten())
    }
}

impl Args<Dyn> for &DynArgs<'_> {}

impl private::Args for &DynArgs<'_> {
    const ARE_CHECKED: bool = false;

    fn arranged<'a>(&'a self, signature: &Signature) -> Result<impl AsRef<[Binding<'a>]>> {
        let mut bindings = Vec::with_capacity(self.0.len());
        let is_in_place = |(index, (key, _)): (usize, &(Key<'_>, _))| *key == Key::Index(index);
        if self.0.len() == signature.len() && self.0.iter().enumerate().all(is_in_place) {
            bindings.extend(self.0.iter().map(|(_, arg)| arg.binding()));
        } else {
            bindings.extend(self.sorted(signature)?.map(Erased::binding));
        }
        Ok(bindings)
    }
}

impl fmt::Debug for DynArgs<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_map().entries(self.0.iter().map(|(key, arg)| (key, arg.binding()))).finish()
    }
}

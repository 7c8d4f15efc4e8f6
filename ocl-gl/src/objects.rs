//! What can be given to `acquire`, and what its closure gets for it.

use ocl_hl::extend::Access;

use crate::import::{Import, Pair};

/// The objects of one [`acquire`](crate::acquire), each borrowed in a way that states its use.
///
/// | Given | The closure gets | Copy mode copies |
/// |---|---|---|
/// | `&object` | `&`, with OpenGL's contents | in |
/// | `&mut object` | `&mut`, with OpenGL's contents | in and out |
/// | [`Cleared(&mut object)`](Cleared) | `&mut`, with zeros | out |
/// | a tuple, array or `Vec` of these | the same shape | |
pub trait Objects {
    /// What the closure gets.
    type Acquired<'a>;

    #[doc(hidden)]
    fn claim<'a>(&'a self, claims: &mut Vec<Claim<'a>>);

    /// # Safety
    /// For all of `'a`, the objects are acquired, and this is their only loan.
    #[doc(hidden)]
    unsafe fn lend<'a>(&self) -> Self::Acquired<'a>;
}

/// Acquires an object whose old contents are not wanted. It starts as zeros in both modes, and copy
/// mode does not fetch it from OpenGL.
///
/// ```
/// # mod headless { include!(concat!(env!("CARGO_MANIFEST_DIR"), "/examples/headless/mod.rs")); }
/// # let window = headless::Headless::new()?;
/// # let name = headless::buffer(&window.gl, &[7u32; 3])?;
/// use ocl_gl::{Cleared, Interop, acquire};
///
/// // SAFETY: the window and the buffer outlive everything below.
/// let interop = unsafe { Interop::current() }?;
/// let mut counts = unsafe { interop.buffer::<u32>(name) }?;
/// let queue = interop.queue();
/// acquire(queue, Cleared(&mut counts), |counts| counts.fill(queue, ..1, 5))?;
/// assert_eq!(acquire(queue, &counts, |counts| counts.to_vec(queue))?, [5, 0, 0]);
/// # Ok::<(), anyhow::Error>(())
/// ```
#[derive(Debug)]
pub struct Cleared<'a, O>(pub &'a mut O);

/// One object and its use. No other crate can name this, so none can implement [`Objects`].
#[allow(missing_debug_implementations)]
pub struct Claim<'a> {
    pub(crate) import: &'a Import<dyn Pair>,
    pub(crate) access: Access,
}

/// Lets `$object` be acquired as `$lent`, which the field `$field` of its pair derefs to.
macro_rules! lends {
    ($generics:tt $object:ty => $lent:ty, $field:ident) => {
        lends!(@one $generics &$object => [] $lent, $field, Read);
        lends!(@one $generics &mut $object => [mut] $lent, $field, Write);
        lends!(@one $generics $crate::Cleared<'_, $object> => [mut] $lent, $field, Overwrite, 0);
    };
    (@one [$($generics:tt)*] $given:ty => [$($mut:tt)?] $lent:ty, $field:ident, $access:ident $(, $inner:tt)?) => {
        impl<$($generics)*> $crate::Objects for $given {
            type Acquired<'a> = &'a $($mut)? $lent;

            fn claim<'a>(&'a self, claims: &mut Vec<$crate::objects::Claim<'a>>) {
                let (import, access) = (&self$(.$inner)?.import, ocl_hl::extend::Access::$access);
                claims.push($crate::objects::Claim { import, access });
            }

            unsafe fn lend<'a>(&self) -> Self::Acquired<'a> {
                // SAFETY: the caller promises that nothing else reaches into the pair.
                unsafe { &$($mut)? (*self$(.$inner)?.import.pair.get()).$field }
            }
        }
    };
}
pub(crate) use lends;

impl<O: Objects> Objects for Vec<O> {
    type Acquired<'a> = Vec<O::Acquired<'a>>;

    fn claim<'a>(&'a self, claims: &mut Vec<Claim<'a>>) {
        self.iter().for_each(|objects| objects.claim(claims));
    }

    unsafe fn lend<'a>(&self) -> Self::Acquired<'a> {
        // SAFETY: passed on to the caller.
        self.iter().map(|objects| unsafe { objects.lend() }).collect()
    }
}

impl<O: Objects, const N: usize> Objects for [O; N] {
    type Acquired<'a> = [O::Acquired<'a>; N];

    fn claim<'a>(&'a self, claims: &mut Vec<Claim<'a>>) {
        self.iter().for_each(|objects| objects.claim(claims));
    }

    unsafe fn lend<'a>(&self) -> Self::Acquired<'a> {
        // SAFETY: passed on to the caller.
        self.each_ref().map(|objects| unsafe { objects.lend() })
    }
}

macro_rules! tuples {
    ($(($($type:ident $index:tt),+))*) => {$(
        impl<$($type: Objects),+> Objects for ($($type,)+) {
            type Acquired<'a> = ($($type::Acquired<'a>,)+);

            fn claim<'a>(&'a self, claims: &mut Vec<Claim<'a>>) {
                $(self.$index.claim(claims);)+
            }

            unsafe fn lend<'a>(&self) -> Self::Acquired<'a> {
                // SAFETY: passed on to the caller.
                unsafe { ($(self.$index.lend(),)+) }
            }
        }
    )*};
}

tuples! {
    (A 0)
    (A 0, B 1)
    (A 0, B 1, C 2)
    (A 0, B 1, C 2, D 3)
    (A 0, B 1, C 2, D 3, E 4)
    (A 0, B 1, C 2, D 3, E 4, F 5)
    (A 0, B 1, C 2, D 3, E 4, F 5, G 6)
    (A 0, B 1, C 2, D 3, E 4, F 5, G 6, H 7)
}

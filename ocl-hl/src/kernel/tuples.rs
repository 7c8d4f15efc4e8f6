//! Lists of parameters and of arguments, as tuples of up to 32.

use super::{Arg, ArgFor, Binding, Param};
use crate::{ParamKind, Result, Signature};

/// A kernel's parameters: a tuple of up to 32 [`Param`]s. One parameter is written `(P,)`.
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not a list of kernel parameters",
    note = "write a tuple such as `(f32, In<f32>)`, with a comma after a single one: `(InOut<f32>,)`"
)]
pub trait Params: private::Params {}

/// The arguments of a launch: a tuple that fits the parameters `P`, or [`DynArgs`](crate::DynArgs).
#[diagnostic::on_unimplemented(
    message = "`{Self}` are not the arguments for the parameters `{P}`",
    note = "write a tuple with one argument for each parameter, with a comma after a single one"
)]
pub trait Args<P>: private::Args {}

/// A tuple of up to 32 [`Arg`]s of any kind.
pub trait AnyArgs: private::AnyArgs {}

pub(super) mod private {
    use super::*;

    pub trait Params {
        fn kinds() -> Vec<ParamKind>;
    }

    pub trait Args {
        /// Whether the compiler has matched them with parameters that were checked.
        const ARE_CHECKED: bool;

        /// In the order of the parameters.
        fn arranged<'a>(&'a self, signature: &Signature) -> Result<impl AsRef<[Binding<'a>]>>;
    }

    pub trait AnyArgs {
        fn bindings(&self) -> impl AsRef<[Binding<'_>]>;
    }
}

impl<A: private::AnyArgs> AnyArgs for A {}
impl<P: private::Params> Params for P {}

macro_rules! tuples {
    () => { tuples!(@one); };
    ($param:ident $arg:ident $($rest:ident)*) => {
        tuples!(@one $param $arg $($rest)*);
        tuples!($($rest)*);
    };
    (@one $($param:ident $arg:ident)*) => {
        impl<$($param: Param),*> private::Params for ($($param,)*) {
            fn kinds() -> Vec<ParamKind> {
                vec![$($param::kind()),*]
            }
        }

        impl<$($arg: Arg),*> private::AnyArgs for ($($arg,)*) {
            #[inline]
            fn bindings(&self) -> impl AsRef<[Binding<'_>]> {
                #[allow(non_snake_case)]
                let ($($arg,)*) = self;
                [$($arg.binding()),*]
            }
        }

        impl<$($arg: Arg),*> private::Args for ($($arg,)*) {
            const ARE_CHECKED: bool = true;

            #[inline]
            fn arranged<'a>(&'a self, _: &Signature) -> Result<impl AsRef<[Binding<'a>]>> {
                Ok(private::AnyArgs::bindings(self))
            }
        }

        #[doc(hidden)]
        impl<$($param: Param, $arg: ArgFor<$param>),*> Args<($($param,)*)> for ($($arg,)*) {}
    };
}

#[rustfmt::skip]
tuples!(
    P1 A1 P2 A2 P3 A3 P4 A4 P5 A5 P6 A6 P7 A7 P8 A8 P9 A9 P10 A10 P11 A11 P12 A12 P13 A13 P14 A14
    P15 A15 P16 A16 P17 A17 P18 A18 P19 A19 P20 A20 P21 A21 P22 A22 P23 A23 P24 A24 P25 A25 P26 A26
    P27 A27 P28 A28 P29 A29 P30 A30 P31 A31 P32 A32
);

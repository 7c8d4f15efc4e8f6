//! The types that describe a kernel's parameters.

use std::marker::PhantomData;

use bytemuck::Pod;
use ocl_core::AccessQualifier;

use super::Local;
use crate::{DeviceQueue, HostType, ParamKind};

/// A type that stands for one parameter in a [`Kernel`](crate::Kernel)'s signature.
///
/// | In OpenCL C | Parameter | Argument |
/// |---|---|---|
/// | `float`, `int4`, a struct | `f32`, `Int4`, any [`Pod`] | the value |
/// | `global T*` or `constant T*`, read | [`In<T>`] | `&buffer` |
/// | `global T*`, written | [`InOut<T>`], [`Out<T>`] | `&mut buffer` |
/// | `local T*` | [`Local<T>`] | `Local::new(len)` |
/// | `pipe T` | [`ReadPipe<T>`], [`WritePipe<T>`] | `&mut pipe` |
/// | `queue_t` | [`DeviceQueue`] | `&queue` |
#[diagnostic::on_unimplemented(
    message = "`{Self}` cannot describe a kernel's parameter",
    note = "use a `Pod` value type, `In<T>`, `InOut<T>`, `Out<T>` or `Local<T>`"
)]
pub trait Param {
    /// What the kernel's own parameter is checked against.
    fn kind() -> ParamKind;
}

impl<T: Pod> Param for T {
    fn kind() -> ParamKind {
        ParamKind::Value(HostType::of::<T>())
    }
}

macro_rules! params {
    ($($(#[$doc:meta])* $name:ident => $kind:expr;)*) => {$(
        $(#[$doc])*
        #[derive(Debug)]
        pub struct $name<T>(PhantomData<T>);

        impl<T: Pod> Param for $name<T> {
            fn kind() -> ParamKind {
                $kind(HostType::of::<T>())
            }
        }
    )*};
}

params! {
    /// A pointer parameter that the kernel only reads through, with or without `const`.
    In => ParamKind::Pointer;
    /// A pointer parameter that the kernel reads and writes through.
    InOut => ParamKind::Pointer;
    /// A pointer parameter that the kernel only writes through. Other elements keep their values.
    Out => ParamKind::Pointer;
    /// A `read_only pipe` parameter.
    ReadPipe => |packet| ParamKind::Pipe { packet, access: AccessQualifier::READ_ONLY };
    /// A `write_only pipe` parameter.
    WritePipe => |packet| ParamKind::Pipe { packet, access: AccessQualifier::WRITE_ONLY };
}

impl<T: Pod> Param for Local<T> {
    fn kind() -> ParamKind {
        ParamKind::Local(HostType::of::<T>())
    }
}

impl Param for DeviceQueue {
    fn kind() -> ParamKind {
        ParamKind::DeviceQueue
    }
}

//! Safe, fast OpenCL. Safe code cannot corrupt memory or read stale data, and the plain call is the
//! fast one.
//!
//! Start with [`Queue::auto`], keep data in a [`Buffer`], build a [`Program`], and launch its
//! [`Kernel`]s. Commands that share memory run in the order of the calls, on any mix of queues.
#![cfg_attr(docsrs, feature(doc_cfg))]

mod buffer;
#[cfg(doctest)]
mod compile_fail;
mod context;
mod device;
mod error;
mod event;
mod exit;
mod host;
mod kernel;
mod lock;
#[cfg(doctest)]
mod manual;
mod memory;
mod owned;
mod program;
mod queue;
mod signature;
mod trace;
mod transfer;
pub mod types;

pub use bytemuck::{self, Pod, Zeroable};
pub use ocl_core::{
    self, AffinityDomain, DeviceType, ErrorCode, Need, Partition, Query, Version, info,
};

pub use self::buffer::{
    Buffer, BufferBuilder, HostAccess, KernelAccess, Map, MapMut, Pipe, Rect, Region, Slice, Svm,
    SvmKind, SvmPtr, Usm, UsmKind, View, ViewMut,
};
pub use self::context::{Context, ContextBuilder};
pub use self::device::{Device, Platform};
pub use self::error::{Error, ErrorKind, Result};
pub use self::event::{Event, Profile, UserEvent};
pub use self::host::{PageAligned, Pinned};
pub use self::kernel::{
    Absent, Aliased, AnyArgs, Arg, ArgFor, Args, CommandBuffer, Dims, Dyn, DynArgs, In, InOut,
    Kernel, Linked, Local, NativeArgs, Optional, Out, Param, Params, ReadPipe, Recorder, WorkSize,
    WritePipe,
};
pub use self::memory::PendingMap;
use self::owned::Owned;
#[cfg(feature = "cache")]
pub use self::program::Caching;
pub use self::program::{
    BuildLog, DefineValue, Diagnostic, Location, PendingProgram, Program, ProgramBuilder,
    ProgramObject, Severity,
};
pub use self::queue::{DeviceQueue, Queue, QueueBuilder};
pub use self::signature::{ParamInfo, ParamKind, Signature};
pub use self::transfer::{Scope, Transfer, TransferError, TransferPath, scope};
pub use self::types::HostType;

/// What a new kind of memory or argument is built from. `ocl-image` and `ocl-gl` use nothing else.
///
/// A memory type holds a [`Memory`](extend::Memory). It enqueues through a
/// [`Command`](extend::Command), moves data along a [`Route`](extend::Route) and maps with a
/// [`Mapping`](extend::Mapping). That gives it a buffer's ordering, zeroing and transfer speed.
pub mod extend {
    pub use crate::device::is_pocl_before_7;
    pub use crate::error::refuse;
    pub use crate::kernel::Binding;
    pub use crate::memory::{Access, Command, Mapping, Memory};
    pub use crate::owned::Owned;
    pub use crate::transfer::{Endpoint, Piece, Route};
}

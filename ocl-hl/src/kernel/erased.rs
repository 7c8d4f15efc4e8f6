//! An argument without its type. Numbers and buffers need no allocation.

use bytemuck::Pod;

use super::binding::Value;
use super::{Arg, Binding};
use crate::memory::{Access, Memory};
use crate::{HostType, ParamKind, Slice};

/// No other crate can name this, so none can override [`Arg::erased`].
#[allow(missing_debug_implementations)]
pub struct Erased<'a>(Form<'a>);

enum Form<'a> {
    Word { of: HostType, word: u64, len: u8 },
    Pointer { to: HostType, memory: &'a Memory, access: Access },
    Boxed(Box<dyn Arg + 'a>),
}

impl<'a> Erased<'a> {
    pub(super) fn boxed(arg: impl Arg + 'a) -> Self {
        Self(Form::Boxed(Box::new(arg)))
    }

    #[inline]
    pub(super) fn value<T: Pod>(value: T) -> Self {
        let mut word = [0; 8];
        let Some(room) = word.get_mut(..size_of::<T>()) else { return Self::boxed(value) };
        room.copy_from_slice(bytemuck::bytes_of(&value));
        let (of, word) = (HostType::of::<T>(), u64::from_ne_bytes(word));
        Self(Form::Word { of, word, len: size_of::<T>() as u8 })
    }

    /// If `access` writes, the reference comes from the owner's mutable borrow.
    #[inline]
    pub(super) fn slice<T: Pod>(slice: &'a Slice<T>, access: Access) -> Self {
        Self(Form::Pointer { to: HostType::of::<T>(), memory: slice.memory(), access })
    }

    #[inline]
    pub(super) fn binding(&self) -> Binding<'_> {
        match &self.0 {
            Form::Word { of, word, len } => {
                let bytes = &bytemuck::bytes_of(word)[..usize::from(*len)];
                Binding::new(ParamKind::Value(*of), Value::Bytes(bytes))
            }
            Form::Pointer { to, memory, access } => {
                Binding::memory(ParamKind::Pointer(*to), memory, *access)
            }
            Form::Boxed(arg) => arg.binding(),
        }
    }
}

//! How a driver's bytes become Rust values.

use std::ffi::c_void;
use std::fmt::{self, Debug};
use std::ptr::{self, NonNull};

use crate::{Error, ImageFormat, NameVersion, PciAddress, Result, Uuid, Version};

/// Any query's reply, for code that lists queries without knowing their types.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Value {
    /// An absent handle.
    None,
    /// Yes or no.
    Bool(bool),
    /// A count, a size, a time or an entry of a property list.
    Number(i128),
    /// A string, or the name of a value.
    Text(String),
    /// A bit field.
    Flags {
        /// All its bits.
        bits: u64,
        /// The flags that are set, then any unknown bits in hexadecimal.
        names: Vec<String>,
    },
    /// An array.
    List(Vec<Value>),
}

impl fmt::Display for Value {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::None => f.write_str("none"),
            Self::Bool(value) => write!(f, "{value}"),
            Self::Number(value) => write!(f, "{value}"),
            Self::Text(text) => f.write_str(text),
            Self::Flags { names, .. } => f.write_str(&names.join(" | ")),
            Self::List(items) => {
                f.write_str(&items.iter().map(Self::to_string).collect::<Vec<_>>().join(", "))
            }
        }
    }
}

/// A value that a driver writes with a fixed size.
///
/// # Safety
///
/// Every bit pattern is a valid `Raw`.
pub(crate) unsafe trait Item: Debug + Sized {
    type Raw: Copy;

    /// `None` for a null handle or pointer.
    fn decode(raw: Self::Raw) -> Option<Self>;

    fn value(self) -> Value {
        Value::Text(format!("{self:?}"))
    }
}

/// The last three parameters of a `clGet*Info` call: the buffer's size, the buffer, and where the
/// reply's size goes.
pub(crate) trait Fetch: Fn(usize, *mut c_void, *mut usize) -> Result<()> {}
impl<F: Fn(usize, *mut c_void, *mut usize) -> Result<()>> Fetch for F {}

/// The whole answer to a query.
pub(crate) trait Reply: Sized {
    fn read(name: &'static str, fetch: impl Fetch) -> Result<Self>;
    fn into_value(self) -> Value;
}

fn zeroed<T: Item>() -> T::Raw {
    // SAFETY: `Item` promises that every bit pattern is valid.
    unsafe { std::mem::zeroed() }
}

impl<T: Item> Reply for T {
    #[inline]
    fn read(name: &'static str, fetch: impl Fetch) -> Result<Self> {
        let mut raw = zeroed::<T>();
        fetch(size_of::<T::Raw>(), (&raw mut raw).cast(), ptr::null_mut())?;
        T::decode(raw).ok_or(Error::BadReply { function: name })
    }

    fn into_value(self) -> Value {
        self.value()
    }
}

impl<T: Item> Reply for Vec<T> {
    fn read(name: &'static str, fetch: impl Fetch) -> Result<Self> {
        let item = size_of::<T::Raw>();
        two_calls(name, |len, items: *mut T::Raw, total| {
            let mut bytes = 0;
            fetch(len * item, items.cast(), &mut bytes)?;
            *total = bytes.div_ceil(item);
            Ok(())
        })
    }

    fn into_value(self) -> Value {
        Value::List(self.into_iter().map(T::value).collect())
    }
}

impl Reply for String {
    fn read(name: &'static str, fetch: impl Fetch) -> Result<Self> {
        Ok(text(&Vec::read(name, fetch)?))
    }

    fn into_value(self) -> Value {
        Value::Text(self)
    }
}

fn text(bytes: &[u8]) -> String {
    String::from_utf8_lossy(bytes).trim_end_matches('\0').to_owned()
}

/// Asks for a list's length, then for the list.
fn two_calls<T: Item>(
    function: &'static str,
    fetch: impl Fn(usize, *mut T::Raw, &mut usize) -> Result<()>,
) -> Result<Vec<T>> {
    let mut len = 0;
    fetch(0, ptr::null_mut(), &mut len)?;
    let mut raw = Vec::new();
    raw.try_reserve_exact(len).map_err(|_| Error::BadReply { function })?;
    raw.resize(len, zeroed::<T>());
    if len > 0 {
        fetch(len, raw.as_mut_ptr(), &mut len)?;
        raw.truncate(len);
    }
    raw.into_iter().map(T::decode).collect::<Option<_>>().ok_or(Error::BadReply { function })
}

/// Reads from a function that ends with a capacity, an array, and where the count goes.
pub(crate) fn list<T: Item>(
    function: &'static str,
    fetch: impl Fn(u32, *mut T::Raw, *mut u32) -> Result<()>,
) -> Result<Vec<T>> {
    two_calls(function, |len, items, total| {
        let mut count = len as u32;
        fetch(count, items, &mut count)?;
        *total = count as usize;
        Ok(())
    })
}

macro_rules! items {
    ($($type:ty: $raw:ty, $decode:expr $(, $value:expr)?;)*) => {$(
        // SAFETY: each `Raw` below is made of integers and raw pointers only.
        unsafe impl Item for $type {
            type Raw = $raw;
            #[inline]
            fn decode(raw: $raw) -> Option<Self> {
                let decode: fn($raw) -> Option<Self> = $decode;
                decode(raw)
            }
            $(fn value(self) -> Value {
                let value: fn(Self) -> Value = $value;
                value(self)
            })?
        }
    )*};
}

fn displayed(value: impl fmt::Display) -> Value {
    Value::Text(value.to_string())
}

items! {
    u8: u8, Some, |n| Value::Number(n.into());
    u32: u32, Some, |n| Value::Number(n.into());
    i32: i32, Some, |n| Value::Number(n.into());
    u64: u64, Some, |n| Value::Number(n.into());
    usize: usize, Some, |n| Value::Number(n as i128);
    isize: isize, Some, |n| Value::Number(n as i128);
    [usize; 3]: [usize; 3], Some, |sizes| sizes.to_vec().into_value();
    bool: u32, |raw| Some(raw != 0), Value::Bool;
    *mut c_void: *mut c_void, Some;
    NonNull<u8>: *mut c_void, |raw| NonNull::new(raw.cast());
    ImageFormat: ImageFormat, Some;
    Version: u32, |bits| Some(Version::from_packed(bits)), displayed;
    Uuid: [u8; 16], |bytes| Some(Uuid(bytes)), displayed;
    PciAddress: [u32; 4], |[domain, bus, device, function]| {
        Some(PciAddress { domain, bus, device, function })
    }, displayed;
    NameVersion: ocl_sys::cl_name_version, |raw| {
        // Drivers leave whatever was there after the name's NUL.
        let name: Vec<_> = raw.name.iter().map(|c| c.to_ne_bytes()[0]).take_while(|&c| c != 0).collect();
        Some(NameVersion { name: text(&name), version: Version::from_packed(raw.version) })
    }, displayed;
}

// SAFETY: `Raw` is that of another `Item`.
unsafe impl<T: Item> Item for Option<T> {
    type Raw = T::Raw;

    fn decode(raw: T::Raw) -> Option<Self> {
        Some(T::decode(raw))
    }

    fn value(self) -> Value {
        self.map_or(Value::None, T::value)
    }
}

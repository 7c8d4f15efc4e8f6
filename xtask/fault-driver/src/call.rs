//! One call on its way through the rules to the real driver.

use crate::function::{Function, Word, from_word, to_word};
use crate::rule::Hook;
use ocl_sys::*;
use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::{fmt, ptr, slice};

/// A type that an argument can be read as: an integer or a raw pointer.
///
/// # Safety
/// Every bit pattern must be a value of the type.
pub unsafe trait Plain: Copy {}

macro_rules! plain {
    ($($(for<$parameter:ident>)? ($type:ty)),*) => {$(
        // SAFETY: integers and raw pointers have no invalid values.
        unsafe impl$(<$parameter>)? Plain for $type {}
    )*};
}
plain!((i32), (u32), (i64), (u64), (isize), (usize), for<T> (*const T), for<T> (*mut T));

/// What a call returns.
#[derive(Clone, Copy, Debug)]
pub struct Reply {
    /// The result, or what goes to `errcode_ret`.
    pub status: cl_int,
    pub(crate) address: usize,
}

impl Reply {
    /// Success, from a function that returns no handle.
    pub const SUCCESS: Self = Self::status(CL_SUCCESS);

    /// This code, and a null handle if the function returns one.
    pub const fn status(status: cl_int) -> Self {
        Self { status, address: 0 }
    }

    /// Success, with a handle or a pointer.
    pub fn created<T>(handle: *mut T) -> Self {
        Self { status: CL_SUCCESS, address: handle as usize }
    }

    /// The handle or pointer that the function returned.
    pub fn handle<T>(self) -> *mut T {
        self.address as *mut T
    }
}

/// An intercepted call. Its arguments go by their names in the C headers.
#[derive(Clone)]
pub struct Call<'a> {
    pub(crate) function: &'static Function,
    words: Vec<Word>,
    /// The hooks that have yet to see the call, the next one last.
    hooks: &'a [Arc<Hook>],
}

impl<'a> Call<'a> {
    /// # Safety
    /// `words` must be the arguments of a running call to `function`, which outlasts the result.
    pub(crate) unsafe fn new(
        function: &'static Function,
        words: &[Word],
        hooks: &'a [Arc<Hook>],
    ) -> Self {
        Self { function, words: words.to_vec(), hooks }
    }

    /// The function's C name.
    pub fn name(&self) -> &'static str {
        self.function.name
    }

    /// An argument. Panics if the function has none of this name and size.
    #[track_caller]
    pub fn get<T: Plain>(&self, parameter: &str) -> T {
        // SAFETY: any bytes make a `Plain` value.
        unsafe { self.get_as(parameter) }
    }

    /// An argument of any type, such as a callback.
    ///
    /// # Safety
    /// The argument must be a valid `T`.
    #[track_caller]
    pub unsafe fn get_as<T: Copy>(&self, parameter: &str) -> T {
        // SAFETY: the caller vouches for the type.
        unsafe { from_word(self.words[self.position::<T>(parameter)]) }
    }

    /// An argument, if the function has one of this name.
    #[track_caller]
    pub fn try_get<T: Plain>(&self, parameter: &str) -> Option<T> {
        self.function.position(parameter).map(|_| self.get(parameter))
    }

    /// The same call with one argument changed.
    ///
    /// # Safety
    /// The function must be sound to call with the new value, for as long as the result exists.
    #[track_caller]
    pub unsafe fn with<T: Plain>(&self, parameter: &str, value: T) -> Self {
        let mut call = self.clone();
        call.words[self.position::<T>(parameter)] = to_word(value);
        call
    }

    #[track_caller]
    fn position<T>(&self, parameter: &str) -> usize {
        let (name, parameters) = (self.name(), self.function.parameters);
        let Some(position) = self.function.position(parameter) else {
            panic!("{name} has no parameter `{parameter}`")
        };
        let type_name = parameters[position].type_name;
        assert_eq!(parameters[position].size, size_of::<T>(), "`{parameter}` is a {type_name}");
        position
    }

    /// Passes the call on to the older rules, and through them to the real driver.
    pub fn forward(&self) -> Reply {
        match self.hooks.split_last() {
            Some((hook, hooks)) => hook.run(&Self { hooks, ..self.clone() }),
            None => self.invoke(),
        }
    }

    fn invoke(&self) -> Reply {
        let Function { real, invoke, output, .. } = self.function;
        let real = real.load(Ordering::Acquire);
        if real.is_null() {
            return Reply::status(CL_INVALID_OPERATION);
        }
        let (mut words, mut status) = (self.words.clone(), CL_SUCCESS);
        if let Some(position) = self.function.position("errcode_ret") {
            words[position] = to_word(ptr::from_mut(&mut status));
        }
        // SAFETY: `real` is this function, the arguments are valid, and it returns what it says.
        unsafe {
            let result = invoke(real, &words);
            match *output {
                "cl_int" => Reply::status(from_word(result)),
                _ => Reply { status, address: from_word(result) },
            }
        }
    }

    /// Hands `reply` to the caller the way this function does.
    pub(crate) fn finish(&self, reply: Reply) -> Word {
        if self.function.position("errcode_ret").is_some() {
            // SAFETY: `errcode_ret` always points to a `cl_int`.
            unsafe { self.write("errcode_ret", reply.status) };
        }
        if self.function.output == "cl_int" {
            to_word(reply.status)
        } else {
            to_word(reply.address)
        }
    }

    /// Stores `value` through an output argument, unless that is null.
    ///
    /// # Safety
    /// The parameter must point to a `T`.
    pub unsafe fn write<T>(&self, parameter: &str, value: T) {
        let target: *mut T = self.get(parameter);
        if !target.is_null() {
            // SAFETY: the function's caller made it writable, and ours vouches for its type.
            unsafe { target.write(value) };
        }
    }

    /// The addresses in a list of handles or pointers, which is empty if it is null.
    ///
    /// # Safety
    /// The parameter must be null or point to `count` of them.
    pub(crate) unsafe fn addresses(&self, parameter: &str, count: cl_uint) -> &[usize] {
        let list: *const usize = self.get(parameter);
        // SAFETY: the caller vouches for the list.
        if list.is_null() { &[] } else { unsafe { slice::from_raw_parts(list, count as usize) } }
    }

    /// The event that this call made, given its reply.
    pub(crate) fn new_event(&self, reply: Reply) -> Option<usize> {
        if reply.status != CL_SUCCESS {
            None
        } else if self.function.output == "cl_event" {
            Some(reply.address)
        } else if self.function.parameters[self.function.position("event")?].type_name != "cl_event"
        {
            // SAFETY: the call succeeded, so it stored an event wherever one was asked for.
            unsafe { self.addresses("event", 1) }.first().copied()
        } else {
            None
        }
    }

    /// Answers a `clGet*Info` call with these bytes, following the rules for its size arguments.
    pub fn answer(&self, bytes: &[u8]) -> Reply {
        let target: *mut u8 = self.get("param_value");
        if !target.is_null() {
            if self.get::<usize>("param_value_size") < bytes.len() {
                return Reply::status(CL_INVALID_VALUE);
            }
            // SAFETY: the caller of the query has room for `param_value_size` bytes.
            unsafe { target.copy_from_nonoverlapping(bytes.as_ptr(), bytes.len()) };
        }
        // SAFETY: in every query this points to a `size_t`.
        unsafe { self.write("param_value_size_ret", bytes.len()) };
        Reply::SUCCESS
    }

    /// Forwards a `clGet*Info` call, and answers with what `edit` makes of the whole reply.
    pub fn edit_answer(&self, edit: impl FnOnce(&mut Vec<u8>)) -> Reply {
        let ask = |room: usize, value: *mut u8, size: *mut usize| {
            // SAFETY: below, `value` is null or has `room` bytes, and `size` is null or writable.
            unsafe {
                let call = self.with("param_value_size", room).with("param_value", value);
                call.with("param_value_size_ret", size).forward()
            }
        };
        let mut size = 0;
        let mut reply = ask(0, ptr::null_mut(), &mut size);
        let mut bytes = vec![0; size];
        if reply.status == CL_SUCCESS && size > 0 {
            reply = ask(size, bytes.as_mut_ptr(), ptr::null_mut());
        }
        if reply.status != CL_SUCCESS {
            return reply;
        }
        edit(&mut bytes);
        self.answer(&bytes)
    }
}

impl fmt::Debug for Call<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut call = f.debug_struct(self.name());
        for (parameter, word) in self.function.parameters.iter().zip(&self.words) {
            call.field(parameter.name, &format_args!("{word:#x}"));
        }
        call.finish()
    }
}

//! Changes what queries say.

use crate::{Call, Faults, Reply, Rule};
use ocl_sys::*;
use std::ptr;

impl Faults {
    /// Answers one query of a `clGet*Info` function with exactly these bytes. No NUL is added.
    #[track_caller]
    pub fn reply(&self, function: &str, query: cl_uint, bytes: impl Into<Vec<u8>>) -> Rule {
        let bytes = bytes.into();
        self.query_rule(function, query, move |call| call.answer(&bytes))
    }

    /// Answers one query of a `clGet*Info` function with what `edit` makes of the real reply.
    #[track_caller]
    pub fn edit_reply(
        &self,
        function: &str,
        query: cl_uint,
        edit: impl Fn(&mut Vec<u8>) + Send + Sync + 'static,
    ) -> Rule {
        self.query_rule(function, query, move |call| call.edit_answer(&edit))
    }

    /// Fails one query of a `clGet*Info` function.
    #[track_caller]
    pub fn fail_query(&self, function: &str, query: cl_uint, code: cl_int) -> Rule {
        self.query_rule(function, query, move |_| Reply::status(code))
    }

    #[track_caller]
    fn query_rule(
        &self,
        function: &str,
        query: cl_uint,
        answer: impl Fn(&Call) -> Reply + Send + Sync + 'static,
    ) -> Rule {
        self.rule(function, move |call| {
            (call.try_get("param_name") == Some(query)).then(|| answer(call))
        })
    }

    /// Makes every kernel lack argument info, as one from a binary does on some drivers.
    pub fn hide_argument_info(&self) -> Rule {
        self.fail_from("clGetKernelArgInfo", 1, CL_KERNEL_ARG_INFO_NOT_AVAILABLE)
    }

    /// Makes every device a GPU with memory of its own, in queries and in listings by type.
    pub fn pretend_discrete_gpu(&self) -> Rule {
        self.rule("*", |call| {
            if call.name() == "clGetDeviceInfo" {
                return match call.get("param_name") {
                    CL_DEVICE_TYPE => Some(call.answer(&CL_DEVICE_TYPE_GPU.to_ne_bytes())),
                    CL_DEVICE_HOST_UNIFIED_MEMORY => Some(call.answer(&CL_FALSE.to_ne_bytes())),
                    _ => None,
                };
            }
            let wanted: cl_device_type = call.try_get("device_type")?;
            Some(if wanted & (CL_DEVICE_TYPE_GPU | CL_DEVICE_TYPE_DEFAULT) == 0 {
                Reply::status(CL_DEVICE_NOT_FOUND)
            } else {
                // SAFETY: any device type can be asked for.
                unsafe { call.with("device_type", CL_DEVICE_TYPE_ALL) }.forward()
            })
        })
    }

    /// Appends `extra` to every list of supported image formats.
    pub fn add_image_formats(&self, extra: &[cl_image_format]) -> Rule {
        let extra = extra.to_vec();
        self.intercept("clGetSupportedImageFormats", move |call| {
            let ask = |room: cl_uint, list: *mut cl_image_format, count: *mut cl_uint| {
                // SAFETY: below, `list` is null or has `room` entries; `count` is null or writable.
                unsafe {
                    let call = call.with("num_entries", room).with("image_formats", list);
                    call.with("num_image_formats", count).forward()
                }
            };
            let mut count = 0;
            let mut reply = ask(0, ptr::null_mut(), &mut count);
            let mut formats = vec![cl_image_format::default(); count as usize];
            if count > 0 {
                reply = ask(count, formats.as_mut_ptr(), ptr::null_mut());
            }
            formats.extend(&extra);

            let list: *mut cl_image_format = call.get("image_formats");
            let room = call.get::<cl_uint>("num_entries") as usize;
            // SAFETY: the caller's list has `room` entries, and its count is a `cl_uint`.
            unsafe {
                if !list.is_null() {
                    list.copy_from_nonoverlapping(formats.as_ptr(), formats.len().min(room));
                }
                call.write("num_image_formats", formats.len() as cl_uint);
            }
            reply
        })
    }
}

//! Claims an older OpenCL version than the real driver's.

use crate::{Call, FAULTS, Faults, Reply};
use ocl_sys::*;

mod queries {
    include!("generated/queries.rs");
}

/// A major and a minor version.
pub(crate) type Version = (u8, u8);

impl Faults {
    pub(crate) fn claim_versions(&self, platform: Option<Version>, device: Option<Version>) {
        let device = device.or(platform);
        if device.is_none() {
            return;
        }
        self.rule_with_hits("*", Default::default(), move |call| {
            let takes_platform = call.function.position("platform").is_some();
            let claim = platform.into_iter().chain(device.filter(|_| !takes_platform)).min()?;
            if let Some((major, minor)) = call.function.since.filter(|&since| since > claim) {
                let name = call.name();
                FAULTS.violation(format!("{name} needs OpenCL {major}.{minor}, not {claim:?}"));
                return Some(Reply::status(CL_INVALID_OPERATION));
            }
            let query = call.try_get("param_name")?;
            if queries::since(query) > claim {
                return Some(Reply::status(CL_INVALID_VALUE));
            }
            match (call.name(), query) {
                ("clGetPlatformInfo", CL_PLATFORM_VERSION) => Some(text(call, "OpenCL", claim)),
                ("clGetDeviceInfo", CL_DEVICE_VERSION) => Some(text(call, "OpenCL", device?)),
                ("clGetDeviceInfo", CL_DEVICE_OPENCL_C_VERSION) if claim < (1, 2) => {
                    Some(text(call, "OpenCL C", claim))
                }
                ("clGetPlatformInfo", CL_PLATFORM_NUMERIC_VERSION) => Some(number(call, claim)),
                ("clGetDeviceInfo", CL_DEVICE_NUMERIC_VERSION) => Some(number(call, device?)),
                _ => None,
            }
        });
    }
}

/// Changes the number alone, since tests identify the driver by the words that follow it.
fn text(call: &Call, prefix: &str, (major, minor): Version) -> Reply {
    call.edit_answer(|text| {
        let claim = format!("{prefix} {major}.{minor}");
        text.splice(..claim.len(), claim.bytes());
    })
}

fn number(call: &Call, (major, minor): Version) -> Reply {
    call.answer(&CL_MAKE_VERSION(major.into(), minor.into(), 0).to_ne_bytes())
}

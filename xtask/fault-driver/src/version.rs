//! Claims an older OpenCL version than the real driver's.

use crate::{Call, Faults, Reply};
use ocl_sys::*;

mod queries {
    include!("generated/queries.rs");
}

/// A major and a minor version.
type Version = (u8, u8);

/// The versions that platforms and devices claim, where they are not the real ones.
#[derive(Clone, Copy)]
pub(crate) struct Claims {
    pub(crate) platform: Option<Version>,
    pub(crate) device: Option<Version>,
}

impl Claims {
    /// The version that limits `call`.
    fn limit(self, call: &Call) -> Option<Version> {
        let takes_platform = call.function.position("platform").is_some();
        self.platform.into_iter().chain(self.device.filter(|_| !takes_platform)).min()
    }

    fn answer(self, call: &Call) -> Option<Reply> {
        let (limit, query) = (self.limit(call)?, call.try_get("param_name")?);
        if queries::since(query) > limit {
            return Some(Reply::status(CL_INVALID_VALUE));
        }
        let device = self.device.unwrap_or(limit);
        Some(match (call.name(), query) {
            ("clGetPlatformInfo", CL_PLATFORM_VERSION) => text(call, "OpenCL", limit),
            ("clGetDeviceInfo", CL_DEVICE_VERSION) => text(call, "OpenCL", device),
            ("clGetDeviceInfo", CL_DEVICE_OPENCL_C_VERSION) if limit < (1, 2) => {
                text(call, "OpenCL C", limit)
            }
            ("clGetPlatformInfo", CL_PLATFORM_NUMERIC_VERSION) => number(call, limit),
            ("clGetDeviceInfo", CL_DEVICE_NUMERIC_VERSION) => number(call, device),
            _ => return None,
        })
    }
}

impl Faults {
    pub(crate) fn claim_versions(&self, claims: Claims) {
        self.claims.get_or_init(|| claims);
        self.rule_with_hits("clGet*", Default::default(), move |call| claims.answer(call));
    }

    /// Forwards a call unless it is newer than the claim. No rule can hide such a call.
    pub(crate) fn forward_if_allowed(&self, call: &Call) -> Reply {
        let limit = self.claims.get().and_then(|claims| claims.limit(call));
        match call.function.since.zip(limit).filter(|(since, limit)| since > limit) {
            None => call.forward(),
            Some((since, limit)) => {
                let [since, limit] =
                    [since, limit].map(|(major, minor)| format!("{major}.{minor}"));
                self.violation(format!("{} needs OpenCL {since}, not {limit}", call.name()));
                Reply::status(CL_INVALID_OPERATION)
            }
        }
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

//! Samplers.

use crate::gate::needs;
use crate::property::property_list;
use crate::*;

/// Creates a sampler, with the call that every OpenCL version has.
#[doc = contract!()]
#[doc(alias = "clCreateSampler")]
pub unsafe fn create_sampler(
    context: Context,
    normalized_coords: bool,
    addressing: AddressingMode,
    filter: FilterMode,
) -> Result<Sampler> {
    // SAFETY: the context is live.
    unsafe {
        create!(clCreateSampler(context.as_raw(), normalized_coords.into(), addressing.0, filter.0)
            if needs(context, Need::Images))
    }
}

/// Like [`create_sampler`], with the properties that extensions define.
#[doc = contract!()]
#[doc(alias = "clCreateSamplerWithProperties")]
pub unsafe fn create_sampler_with_properties(
    context: Context,
    normalized_coords: bool,
    addressing: AddressingMode,
    filter: FilterMode,
    properties: &[Property],
) -> Result<Sampler> {
    const F: &str = "clCreateSamplerWithProperties";
    let own = [
        Property::new(sys::CL_SAMPLER_NORMALIZED_COORDS as _, normalized_coords.into()),
        Property::new(sys::CL_SAMPLER_ADDRESSING_MODE as _, addressing.0.into()),
        Property::new(sys::CL_SAMPLER_FILTER_MODE as _, filter.0.into()),
    ];
    let list = property_list(F, &own, properties)?;
    // SAFETY: the context is live, and the list is terminated.
    unsafe {
        needs(context, Need::Images, F)?;
        create!(clCreateSamplerWithProperties(context.as_raw(), list.as_ptr()) if needs(context, Need::V2_0))
    }
}

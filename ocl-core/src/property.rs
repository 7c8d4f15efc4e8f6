//! Property lists.

use crate::{Platform, Problem, Result, check};

/// One entry of a property list. The functions that take a list add its terminator.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Property {
    /// One of the `CL_*` property names.
    pub name: u64,
    /// A number, flags, or an address.
    pub value: u64,
}

impl Property {
    /// Any property, such as a vendor's.
    pub const fn new(name: u64, value: u64) -> Self {
        Self { name, value }
    }

    /// `CL_CONTEXT_INTEROP_USER_SYNC`: whether the program synchronises with other APIs itself.
    pub const fn interop_user_sync(by_user: bool) -> Self {
        Self::new(ocl_sys::CL_CONTEXT_INTEROP_USER_SYNC as _, by_user as u64)
    }

    /// `CL_QUEUE_SIZE`: the bytes of a device-side queue.
    pub const fn queue_size(bytes: u32) -> Self {
        Self::new(ocl_sys::CL_QUEUE_SIZE as _, bytes as u64)
    }

    pub(crate) fn address<T>(name: u64, pointer: *mut T) -> Self {
        Self::new(name, pointer.expose_provenance() as u64)
    }
}

/// The C list of the properties that a function sets itself, then those of its caller.
pub(crate) fn property_list(
    function: &'static str,
    own: &[Property],
    given: &[Property],
) -> Result<Vec<u64>> {
    let mut list = Vec::new();
    for &Property { name, value } in own.iter().chain(given) {
        check::not_empty(function, "name of a property", name == 0)?;
        let repeated = list.iter().step_by(2).any(|&earlier| earlier == name);
        check::agree(
            function,
            !repeated,
            "a property is given twice, or repeats another argument",
        )?;
        list.extend([name, value]);
    }
    list.push(0);
    Ok(list)
}

/// A context's list, whose entries have the size of a pointer.
pub(crate) fn context_property_list(
    function: &'static str,
    platform: Platform,
    given: &[Property],
) -> Result<Vec<isize>> {
    let own = Property::address(ocl_sys::CL_CONTEXT_PLATFORM as _, platform.as_raw());
    let narrow = |entry| usize::try_from(entry).map(usize::cast_signed);
    let list: Result<_, _> =
        property_list(function, &[own], given)?.into_iter().map(narrow).collect();
    list.map_err(|_| Problem::Overflow("value of a property").at(function))
}

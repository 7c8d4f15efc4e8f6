//! How many work-items a launch has, and whether the device can run them so.

use std::fmt;

use ocl_core::{self as cl, NdRange, info};

use crate::error::refuse;
use crate::{Device, Result};

/// One to three numbers, `x` first: a `usize`, an array of them, or a slice.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Dims {
    count: usize,
    values: [usize; 3],
}

impl Dims {
    fn as_slice(&self) -> &[usize] {
        &self.values[..self.count.min(3)]
    }
}

impl From<&[usize]> for Dims {
    #[inline]
    fn from(values: &[usize]) -> Self {
        Self {
            count: values.len(),
            values: std::array::from_fn(|axis| values.get(axis).copied().unwrap_or(1)),
        }
    }
}

impl<const N: usize> From<[usize; N]> for Dims {
    #[inline]
    fn from(values: [usize; N]) -> Self {
        values.as_slice().into()
    }
}

impl From<usize> for Dims {
    #[inline]
    fn from(value: usize) -> Self {
        [value].into()
    }
}

impl fmt::Debug for Dims {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let sides: Vec<_> = self.as_slice().iter().map(usize::to_string).collect();
        f.write_str(&sides.join("×"))
    }
}

/// The work-items of a launch. A plain `usize` or array stands for just the global size.
///
/// ```
/// use ocl_hl::WorkSize;
///
/// let tiles = WorkSize::new([1920, 1080]).local([16, 16]).rounded_up();
/// assert_eq!(tiles.global(), [1920, 1088]);
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[must_use]
pub struct WorkSize {
    global: Dims,
    local: Option<Dims>,
    offset: Option<Dims>,
    rounds_up: bool,
}

impl WorkSize {
    /// So many work-items along each axis. If any side is zero, the launch does nothing.
    #[inline]
    pub fn new(global: impl Into<Dims>) -> Self {
        Self { global: global.into(), local: None, offset: None, rounds_up: false }
    }

    /// The size of a work-group. Without it, that is the kernel's `reqd_work_group_size`, or else
    /// the driver's choice.
    #[inline]
    pub fn local(self, local: impl Into<Dims>) -> Self {
        Self { local: Some(local.into()), ..self }.rounded_if_asked()
    }

    /// The global id of the first work-item.
    #[inline]
    pub fn offset(self, offset: impl Into<Dims>) -> Self {
        Self { offset: Some(offset.into()), ..self }
    }

    /// Grows the global size to whole work-groups, of the [`local`](Self::local) size or of the one
    /// that the kernel requires. The kernel must then ignore the extra work-items.
    pub fn rounded_up(self) -> Self {
        Self { rounds_up: true, ..self }.rounded_if_asked()
    }

    #[inline]
    fn rounded_if_asked(mut self) -> Self {
        let Some(local) = self.local.filter(|_| self.rounds_up) else { return self };
        for (side, group) in self.global.values.iter_mut().zip(local.values) {
            // What cannot be rounded is left for the launch to refuse.
            *side = side.checked_next_multiple_of(group).unwrap_or(*side);
        }
        self
    }

    /// The number of work-items along each axis.
    pub fn global(&self) -> &[usize] {
        self.global.as_slice()
    }

    #[inline]
    pub(super) fn is_empty(&self) -> bool {
        self.global.values.contains(&0)
    }

    #[inline]
    pub(super) fn as_range(&self) -> NdRange<'_> {
        let (local, offset) =
            (self.local.as_ref().map(Dims::as_slice), self.offset.as_ref().map(Dims::as_slice));
        NdRange { global: self.global(), local, offset }
    }
}

impl<D: Into<Dims>> From<D> for WorkSize {
    #[inline]
    fn from(global: D) -> Self {
        Self::new(global)
    }
}

/// What one device allows one kernel.
pub(super) struct Allowance {
    pub(super) device: Device,
    largest_group: usize,
    required_group: Option<[usize; 3]>,
    own_local_memory: usize,
    non_uniform_groups: bool,
}

impl Allowance {
    /// # Safety
    /// The kernel is live.
    pub(super) unsafe fn of(
        kernel: cl::Kernel,
        device: &Device,
        non_uniform_groups: bool,
    ) -> Result<Self> {
        use info::work_group::*;
        let on = (kernel, device.as_raw());
        // SAFETY: passed on to the caller.
        unsafe {
            Ok(Self {
                device: device.clone(),
                largest_group: cl::get_info(on, WORK_GROUP_SIZE)?,
                required_group: Some(cl::get_info(on, COMPILE_WORK_GROUP_SIZE)?)
                    .filter(|sides| !sides.contains(&0)),
                own_local_memory: usize::try_from(cl::get_info(on, LOCAL_MEM_SIZE)?)
                    .unwrap_or(usize::MAX),
                non_uniform_groups: non_uniform_groups && device.limits().non_uniform_groups,
            })
        }
    }

    pub(super) fn largest_group(&self) -> usize {
        self.largest_group
    }

    #[inline]
    pub(super) fn check_local_memory(&self, in_arguments: usize) -> Result<()> {
        let (device, own, limit) =
            (&self.device, self.own_local_memory, self.device.limits().local_memory);
        // A GPU's driver refuses by itself, and counts a few bytes more than there are. PoCL aborts.
        if in_arguments.saturating_add(own) > limit
            && (in_arguments > 0 || device.kind().contains(cl::DeviceType::CPU))
        {
            refuse!(
                OutOfRange,
                "its arguments take {in_arguments} bytes of local memory and its own variables {own}, but {device} has {limit}"
            );
        }
        Ok(())
    }

    /// Checks `size`, and fills in the group size that the kernel requires.
    #[inline]
    pub(super) fn settle(&self, size: &mut WorkSize) -> Result<()> {
        if let Some(values) = self.required_group {
            let axes = values.iter().rposition(|&side| side > 1).map_or(1, |axis| axis + 1);
            let required = Dims { count: size.global.count.max(axes).min(3), values };
            if let Some(other) = size.local.filter(|given| *given != required) {
                refuse!(
                    WorkSize,
                    "local size {other:?} is not the {required:?} that the kernel requires"
                );
            }
            *size = size.local(required);
        }
        let WorkSize { global, local, offset, .. } = size;
        if !(1..=3).contains(&global.count) {
            refuse!(
                WorkSize,
                "the global size has {} dimensions, but a launch has 1 to 3",
                global.count
            );
        }
        if global.values.iter().try_fold(1, |items: usize, &side| items.checked_mul(side)).is_none()
            && !global.values.contains(&0)
        {
            refuse!(WorkSize, "global size {global:?} is more work-items than a usize can count");
        }
        if let Some(offset) = offset {
            same_count("offset", offset, global)?;
            if std::iter::zip(offset.as_slice(), global.values)
                .any(|(start, side)| start.checked_add(side).is_none())
            {
                refuse!(
                    WorkSize,
                    "offset {offset:?} plus global size {global:?} is more than a usize can count"
                );
            }
        }
        local.as_ref().map_or(Ok(()), |local| self.check_group(global, local))
    }

    fn check_group(&self, global: &Dims, local: &Dims) -> Result<()> {
        let (device, largest) = (&self.device, self.largest_group);
        same_count("local size", local, global)?;
        let items = local.values.iter().fold(1, |items: usize, &side| items.saturating_mul(side));
        if items == 0 {
            refuse!(
                WorkSize,
                "local size {local:?} has no work-items; leave it out to let the driver choose"
            );
        }
        // A required size is valid by construction, whatever the driver reports.
        if items > largest && self.required_group.is_none() {
            refuse!(
                WorkSize,
                "local size {local:?} is {items} work-items, but {device} allows this kernel {largest}"
            );
        }
        let sides = device.limits().group_sides;
        if std::iter::zip(local.values, sides).any(|(side, longest)| side > longest) {
            refuse!(
                WorkSize,
                "local size {local:?} is past the {:?} that {device} allows",
                Dims::from(sides)
            );
        }
        if !self.non_uniform_groups
            && std::iter::zip(global.values, local.values).any(|(all, each)| all % each != 0)
        {
            refuse!(
                WorkSize,
                "local size {local:?} does not divide global size {global:?}; use `WorkSize::rounded_up`, and check the id in the kernel"
            );
        }
        Ok(())
    }
}

fn same_count(what: &str, dims: &Dims, global: &Dims) -> Result<()> {
    if dims.count != global.count {
        refuse!(
            WorkSize,
            "{what} {dims:?} has {} dimensions, but global size {global:?} has {}",
            dims.count,
            global.count
        );
    }
    Ok(())
}

//! Choosing a device.

use std::fmt::Write;

use ocl_core::{self as cl, DeviceType, info};

use crate::error::refuse;
use crate::{Device, Platform, Result};

const VARIABLE: &str = "OCL_DEVICE";

const HOW_TO_INSTALL: &str = if cfg!(target_os = "linux") {
    "Install your GPU's driver, or PoCL to run on the CPU: `apt install pocl-opencl-icd`, \
     `dnf install pocl` or `pacman -S pocl`"
} else if cfg!(windows) {
    "Install your GPU's driver, or Intel's CPU runtime for OpenCL"
} else {
    "Install an OpenCL driver for this machine's GPU, or PoCL to run on the CPU"
};

impl Device {
    /// The device that `OCL_DEVICE` names, as [`select`](Self::select) reads it. Without that, the
    /// best one: a GPU with its own memory, then any GPU, then an accelerator, then a CPU.
    ///
    /// # Errors
    /// [`ErrorKind::NoDevice`](crate::ErrorKind::NoDevice) says what to install, or lists the
    /// devices that did not match.
    pub fn auto() -> Result<Self> {
        let wanted = std::env::var_os(VARIABLE).unwrap_or_default();
        choose(&wanted.to_string_lossy(), VARIABLE)
    }

    /// The best device that matches `selector`, which is one of:
    ///
    /// - an index into [`Device::all`], such as `1`;
    /// - a type: `gpu`, `cpu` or `accelerator`;
    /// - part of the name of a device, of its vendor or of its platform, in any case: `h100`.
    ///
    /// # Errors
    /// As for [`auto`](Self::auto).
    pub fn select(selector: &str) -> Result<Self> {
        choose(selector, "the selector")
    }
}

/// What a selector is compared with.
struct Candidate {
    kind: DeviceType,
    has_own_memory: bool,
    name: String,
    vendor_and_platform: String,
}

impl Candidate {
    // One driver that does not answer must not hide the others.
    fn of(device: &Device) -> Self {
        let vendor = device.info(info::device::VENDOR).unwrap_or_default();
        let platform = device.platform().name().unwrap_or_default();
        Self {
            kind: device.kind() - DeviceType::DEFAULT,
            has_own_memory: !device.shares_host_memory(),
            name: device.name().to_owned(),
            vendor_and_platform: format!("{vendor}; {platform}"),
        }
    }

    fn rank(&self) -> u8 {
        match self.kind {
            DeviceType::GPU if self.has_own_memory => 0,
            DeviceType::GPU => 1,
            DeviceType::ACCELERATOR => 2,
            DeviceType::CPU => 3,
            // Simulators claim every type.
            _ => 4,
        }
    }
}

fn choose(selector: &str, origin: &str) -> Result<Device> {
    let mut devices = Device::all()?;
    if devices.is_empty() {
        match cl::get_platform_ids() {
            Err(error) => refuse!(NoDevice, "no OpenCL device: {error}. {HOW_TO_INSTALL}"),
            Ok(_) if Platform::all()?.is_empty() => {
                refuse!(NoDevice, "no OpenCL device: no driver is installed. {HOW_TO_INSTALL}")
            }
            Ok(_) => refuse!(NoDevice, "no OpenCL device: no driver found one. {HOW_TO_INSTALL}"),
        }
    }
    let candidates = devices.iter().map(Candidate::of).collect::<Vec<_>>();
    if let Some(index) = best_match(&candidates, selector) {
        return Ok(devices.swap_remove(index));
    }
    let mut list = String::new();
    for (index, (found, device)) in candidates.iter().zip(&devices).enumerate() {
        let _ = write!(list, "\n  {index}: {device}, from {}", found.vendor_and_platform);
    }
    refuse!(
        NoDevice,
        "{origin} is {selector:?}, which matches no device. Give an index, a type (gpu, cpu or \
         accelerator) or part of a name:{list}"
    )
}

fn best_match(candidates: &[Candidate], selector: &str) -> Option<usize> {
    let selector = selector.trim().to_lowercase();
    let best = |matches: &dyn Fn(&Candidate) -> bool| {
        (0..candidates.len())
            .filter(|&at| matches(&candidates[at]))
            .min_by_key(|&at| candidates[at].rank())
    };
    let named = |text: &str| text.to_lowercase().contains(&selector);
    let kind = match (selector.as_str(), selector.parse::<usize>()) {
        // A longer number is a model, as in "4090".
        (_, Ok(index)) if index < 100 => return (index < candidates.len()).then_some(index),
        ("gpu", _) => DeviceType::GPU,
        ("cpu", _) => DeviceType::CPU,
        ("accelerator", _) => DeviceType::ACCELERATOR,
        _ => return best(&|c| named(&c.name)).or_else(|| best(&|c| named(&c.vendor_and_platform))),
    };
    best(&|candidate| candidate.kind.contains(kind))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn machine() -> Vec<Candidate> {
        let candidate = |kind, has_own_memory, name: &str, rest: &str| Candidate {
            kind,
            has_own_memory,
            name: name.into(),
            vendor_and_platform: rest.into(),
        };
        vec![
            candidate(DeviceType::CPU | DeviceType::GPU, true, "Simulator", "Oclgrind"),
            candidate(DeviceType::CPU, false, "cpu-Xeon 8", "Intel; Portable Computing Language"),
            candidate(DeviceType::GPU, false, "Intel UHD", "Intel; Graphics"),
            candidate(DeviceType::GPU, true, "NVIDIA H100", "NVIDIA; CUDA"),
        ]
    }

    #[test]
    fn selectors_pick_the_best_match() {
        let picks = [
            ("", Some(3)),
            (" GPU ", Some(3)),
            ("cpu", Some(1)),
            ("accelerator", None),
            ("0", Some(0)),
            ("8", None),
            ("100", Some(3)),
            ("intel", Some(2)),
            ("portable", Some(1)),
            ("99999999999999999999999", None),
        ];
        for (selector, pick) in picks {
            assert_eq!(best_match(&machine(), selector), pick, "{selector:?}");
        }
    }

    #[test]
    fn any_selector_gives_nothing_or_a_device_that_fits_it() {
        let machine = machine();
        ocl_testkit::seeded(2000, |rng| {
            let name: Vec<char> = machine[rng.usize(..machine.len())].name.chars().collect();
            let start = rng.usize(..name.len());
            let mut selector = String::from_iter(&name[start..rng.usize(start..=name.len())]);
            let is_part_of_a_name = rng.bool();
            if !is_part_of_a_name {
                selector.push(rng.char(..));
            }
            let wanted = selector.trim().to_lowercase();
            let pick = best_match(&machine, &selector).map(|at| (at, &machine[at]));
            match (wanted.parse::<usize>(), pick) {
                (Ok(index @ ..100), _) => {
                    assert_eq!(pick.map(|p| p.0), (index < 4).then_some(index))
                }
                (_, Some((_, found))) => {
                    let text = format!("{} {}", found.name, found.vendor_and_platform);
                    assert!(text.to_lowercase().contains(&wanted), "{selector:?}");
                }
                (_, None) => assert!(!is_part_of_a_name, "{selector:?}"),
            }
        });
    }
}

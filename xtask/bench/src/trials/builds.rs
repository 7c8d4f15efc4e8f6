//! From source to kernels that are ready to launch.

use anyhow::Result;

use super::launches::check_first;
use crate::library::Library;
use crate::measure::Trial;

pub const KERNELS: u32 = 20;
const ROUNDS: u32 = 5;

/// The seed is part of the code, since some drivers' caches ignore comments.
fn source(seed: u32) -> String {
    let kernel = |number| {
        format!(
            "kernel void step{number}(global uint *data, uint rounds) {{
                 uint state = data[get_global_id(0)];
                 for (uint round = 0; round < rounds; round++)
                     state = rotate(state, {number}u) * 31 + {seed}u;
                 data[get_global_id(0)] = state;
             }}\n"
        )
    };
    (1..=KERNELS).map(kernel).collect()
}

/// Builds a program and creates its kernels. If it `is_first`, no cache has seen the source.
pub fn build<L: Library>(library: &L, is_first: bool) -> Result<Trial<'_>> {
    let names: Vec<_> = (1..=KERNELS).map(|number| format!("step{number}")).collect();
    let mut seed = fastrand::u32(..);
    Ok(Box::new(move |lap, _| {
        if is_first {
            seed = fastrand::u32(..);
        }
        let source = source(seed);
        let (_program, kernels) = lap.time(|| {
            let program = library.build(&source)?;
            let kernels = names.iter().map(|name| library.kernel(&program, name));
            kernels.collect::<Result<Vec<_>>>().map(|kernels| (program, kernels))
        })?;
        let (true, Some(last)) = (lap.is_checked, kernels.last()) else { return Ok(()) };
        let mut data = library.zeroed(1)?;
        // SAFETY: the one work-item touches the one element.
        unsafe { library.launch(last, 1, &mut data, ROUNDS) }?;
        let round = |state: u32, _| state.rotate_left(KERNELS).wrapping_mul(31).wrapping_add(seed);
        check_first(library, &data, (0..ROUNDS).fold(0, round))
    }))
}

//! Times one build of 20 kernels, until every kernel has been created.
//!
//! `cargo run --release --example build_time -- [NUMBER]`
//!
//! The number goes into the source, so a new one makes a first build, and the same one again a later
//! build. `OCL_CACHE` chooses whether the program cache takes part.

use std::time::Instant;

use ocl_hl::{Context, Device, Program};

fn main() -> anyhow::Result<()> {
    let number: u32 = std::env::args().nth(1).map_or(Ok(0), |number| number.parse())?;
    let kernel = |n| {
        format!(
            "kernel void k{n}(global const float* x, global float* y, uint len) {{
                size_t i = get_global_id(0);
                float sum = {number}u;
                for (uint j = 0; j < len; j++) sum += sin(x[j] * {n}) * exp(x[i]);
                y[i] = sqrt(sum);
            }}\n"
        )
    };
    let source: String = (1..=20).map(kernel).collect();
    let device = Device::auto()?;
    let context = Context::new(&device)?;

    let start = Instant::now();
    let program = Program::build(&context, &source)?;
    let kernels = program.kernels()?.len();
    let milliseconds = start.elapsed().as_secs_f64() * 1e3;

    let from = if program.is_from_cache() { "the cache" } else { "source" };
    println!("{milliseconds:.1} ms for {kernels} kernels from {from} on {}", device.name());
    Ok(())
}

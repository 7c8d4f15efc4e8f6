//! Cuts a slanted plane through a coarse 3D volume, and lets linear filtering smooth it.
//!
//! Each voxel holds its distance to a ring. The cut is drawn as text, and compared with the exact
//! distances.

use anyhow::{Result, ensure};
use ocl_hl::{Buffer, In, Out, Program, Queue};
use ocl_image::format::R;
use ocl_image::{AddressingMode, Coordinates, Dim3, FilterMode, Image3d, ReadImage, Sampler};

const SOURCE: &str = "
kernel void look(read_only image3d_t volume, sampler_t sampler,
                 global const float* points, global float* values) {
    size_t i = get_global_id(0);
    values[i] = read_imagef(volume, sampler, (float4)(vload3(i, points), 0)).x;
}";

const VOXELS: usize = 24;
const COLUMNS: usize = 64;
const LINES: usize = 28;
const SHADES: &[u8] = b"@#*+=-:. ";

/// From a point of the unit cube to a ring around its centre.
fn distance([x, y, z]: [f32; 3]) -> f32 {
    ((x - 0.5).hypot(y - 0.5) - 0.3).hypot(z - 0.5)
}

/// The middle of one of `count` cells between 0 and 1.
fn centre(index: usize, count: usize) -> f32 {
    (index as f32 + 0.5) / count as f32
}

fn main() -> Result<()> {
    let queue = Queue::auto()?;
    let look = Program::build(queue.context(), SOURCE)?.kernel::<(
        ReadImage<Dim3, R<f32>>,
        Sampler,
        In<f32>,
        Out<f32>,
    )>("look")?;

    let place = |i: usize| [i, i / VOXELS, i / VOXELS.pow(2)].map(|n| centre(n % VOXELS, VOXELS));
    let voxels: Vec<f32> = (0..VOXELS.pow(3)).map(place).map(distance).collect();
    let volume = Image3d::<R<f32>>::from_slice(&queue, [VOXELS; 3], &voxels)?;

    let plane: Vec<[f32; 3]> = (0..COLUMNS * LINES)
        .map(|i| (centre(i % COLUMNS, COLUMNS), centre(i / COLUMNS, LINES)))
        .map(|(x, y)| [x, y, 0.42 + 0.25 * x])
        .collect();
    let points = Buffer::from_slice(&queue, plane.as_flattened())?;

    let cut = |filter| -> Result<(Vec<f32>, f32)> {
        let edges = AddressingMode::CLAMP_TO_EDGE;
        let sampler = Sampler::new(queue.context(), Coordinates::Normalized, edges, filter)?;
        let mut values = Buffer::<f32>::zeroed(&queue, plane.len())?;
        // SAFETY: work-item i reads point i and writes value i, and the sampler clamps.
        unsafe { look.launch(&queue, plane.len(), (&volume, &sampler, &points, &mut values)) }?;
        let values = values.to_vec(&queue)?;
        let errors = values.iter().zip(&plane).map(|(value, &at)| (value - distance(at)).abs());
        let mean_error = errors.sum::<f32>() / plane.len() as f32;
        Ok((values, mean_error))
    };
    let ((values, linear), (_, nearest)) = (cut(FilterMode::LINEAR)?, cut(FilterMode::NEAREST)?);

    for line in values.chunks(COLUMNS) {
        let shade = |value: &f32| SHADES[((value * 45.0) as usize).min(SHADES.len() - 1)] as char;
        println!("{}", line.iter().map(shade).collect::<String>().trim_end());
    }
    println!("mean error on {}: linear {linear:.4}, nearest {nearest:.4}", queue.device());
    ensure!(linear < nearest / 3.0, "linear filtering should be far closer");
    Ok(())
}

//! The README's program: y = 3x + y.

use ocl_hl::{Buffer, In, InOut, Program, Queue, Result};

const SOURCE: &str = "
kernel void saxpy(float a, global const float* x, global float* y) {
    y[get_global_id(0)] += a * x[get_global_id(0)];
}";

fn main() -> Result<()> {
    let queue = Queue::auto()?;
    let program = Program::build(queue.context(), SOURCE)?;
    let saxpy = program.kernel::<(f32, In<f32>, InOut<f32>)>("saxpy")?;
    let x = Buffer::from_slice(&queue, &[1.0; 1024])?;
    let mut y = Buffer::from_slice(&queue, &[2.0; 1024])?;
    // SAFETY: work-item i touches only x[i] and y[i], and both hold y.len() elements.
    unsafe { saxpy.launch(&queue, y.len(), (3.0, &x, &mut y)) }?;
    assert_eq!(y.to_vec(&queue)?, [5.0; 1024]);
    Ok(())
}

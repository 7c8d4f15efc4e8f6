//! Gravity between bodies that are structs of `float3`, stepped between two buffers.

use bytemuck::{Pod, Zeroable};
use ocl_hl::types::Float3;
use ocl_hl::{Buffer, In, Out, Program, Queue, Result};

const SOURCE: &str = "
typedef struct { float3 position, velocity; } Body;

kernel void advance(global const Body* now, global Body* next, float step) {
    Body body = now[get_global_id(0)];
    for (size_t other = 0; other < get_global_size(0); other++) {
        float3 apart = now[other].position - body.position;
        float softened = dot(apart, apart) + 1;
        body.velocity += apart * (step / (softened * sqrt(softened)));
    }
    body.position += body.velocity * step;
    next[get_global_id(0)] = body;
}";

/// Its size is checked against the kernel's `Body` by the device's compiler.
#[derive(Clone, Copy, Debug, Pod, Zeroable)]
#[repr(C)]
struct Body {
    position: Float3,
    velocity: Float3,
}

const STEP: f32 = 0.01;
const STEPS: usize = 5;

fn main() -> Result<()> {
    let queue = Queue::auto()?;
    let advance =
        Program::build(queue.context(), SOURCE)?.kernel::<(In<Body>, Out<Body>, f32)>("advance")?;

    let on_a_helix = |at: u8| {
        let (sin, cos) = f32::from(at).sin_cos();
        Body {
            position: [4.0 * cos, 4.0 * sin, f32::from(at) / 8.0].into(),
            velocity: [-sin, cos, 0.0].into(),
        }
    };
    let mut expected: Vec<Body> = (0..64).map(on_a_helix).collect();
    let mut now = Buffer::from_slice(&queue, &expected)?;
    let mut next = Buffer::zeroed(&queue, now.len())?;
    for _ in 0..STEPS {
        // SAFETY: there is a work-item for each body, and it writes only that body.
        unsafe { advance.launch(&queue, now.len(), (&now, &mut next, STEP)) }?;
        std::mem::swap(&mut now, &mut next);
        expected = expected.iter().map(|&body| advance_on_host(body, &expected)).collect();
    }

    for (body, expected) in now.map(&queue, ..)?.iter().zip(&expected) {
        let is_close = |a: Float3, b: Float3| a.iter().zip(*b).all(|(a, b)| (a - b).abs() < 1e-4);
        assert!(is_close(body.position, expected.position), "{body:?} is not {expected:?}");
        assert!(is_close(body.velocity, expected.velocity), "{body:?} is not {expected:?}");
    }
    println!("{} bodies after {STEPS} steps are right on {}", now.len(), queue.device());
    Ok(())
}

fn advance_on_host(mut body: Body, all: &[Body]) -> Body {
    for other in all {
        let apart = [0, 1, 2].map(|axis| other.position[axis] - body.position[axis]);
        let softened = apart.iter().map(|side| side * side).sum::<f32>() + 1.0;
        (0..3).for_each(|axis| body.velocity[axis] += apart[axis] * STEP / softened.powf(1.5));
    }
    (0..3).for_each(|axis| body.position[axis] += body.velocity[axis] * STEP);
    body
}

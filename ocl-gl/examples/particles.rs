//! Moves particles with a kernel, and draws them with OpenGL from the same vertex buffer.
//!
//! `particles OUT.png`

mod headless;

use std::fs::File;
use std::io::BufWriter;
use std::path::Path;

use anyhow::{Context as _, Error, Result, bail, ensure};
use glow::HasContext as _;
use ocl_gl::{Interop, acquire};
use ocl_hl::{InOut, Program, types::Float4};

const SIDE: i32 = 512;
const COUNT: usize = 12_000;
const FRAMES: usize = 8;

/// A particle is its position and its velocity. Inner ones orbit faster, which winds the arms up.
const KERNEL: &str = "
kernel void orbit(global float4* particles, float time) {
    float4 p = particles[get_global_id(0)];
    for (int step = 0; step < 4; step++) {
        p.xy += p.zw * (time / 8);
        p.zw -= p.xy / dot(p.xy, p.xy) * (time / 4);
        p.xy += p.zw * (time / 8);
    }
    particles[get_global_id(0)] = p;
}";

const VERTEX: &str = "#version 330 core
layout(location = 0) in vec4 particle;
out vec3 glow;
void main() {
    gl_Position = vec4(particle.xy, 0, 1);
    gl_PointSize = 2.0;
    glow = mix(vec3(0.5, 0.3, 0.1), vec3(0.12, 0.25, 0.6), min(1.6 * length(particle.xy), 1.0));
}";

const FRAGMENT: &str = "#version 330 core
in vec3 glow;
out vec4 colour;
void main() { colour = vec4(glow, 1); }";

fn main() -> Result<()> {
    let arguments: Vec<_> = std::env::args_os().skip(1).collect();
    let [path] = arguments.as_slice() else { bail!("usage: particles OUT.png") };
    let window = headless::Headless::new()?;
    let gl = &window.gl;
    let vertices = headless::buffer(gl, &straight_arms())?;
    prepare_to_draw(gl)?;

    // SAFETY: the window is dropped last.
    let interop = unsafe { Interop::current() }?;
    // SAFETY: the buffer stays as it is, and is drawn only between the acquires.
    let mut particles = unsafe { interop.buffer::<Float4>(vertices) }?;
    let queue = interop.queue();
    println!("device: {}\nmode: {}", queue.device(), particles.mode());
    let orbit = Program::build(queue.context(), KERNEL)?.kernel::<(InOut<Float4>, f32)>("orbit")?;

    for _ in 0..FRAMES {
        acquire(queue, &mut particles, |particles| {
            // SAFETY: work-item i touches only particle i.
            unsafe { orbit.launch(queue, particles.len(), (particles, 0.12)) }
        })?;
        // SAFETY: the buffer holds that many particles.
        unsafe {
            gl.clear(glow::COLOR_BUFFER_BIT);
            gl.draw_arrays(glow::POINTS, 0, COUNT as i32);
        }
    }
    let path = Path::new(path);
    save(gl, path).with_context(|| format!("cannot write {}", path.display()))
}

/// Three straight arms, each particle at the speed of a circular orbit.
fn straight_arms() -> Vec<[f32; 4]> {
    let mut random = fastrand::Rng::with_seed(1);
    let particle = |index: usize| {
        let radius = 0.08 + 0.85 * random.f32();
        let scatter = (random.f32() + random.f32() - 1.0).powi(3) * 1.2 + 0.3 * random.f32();
        let (sin, cos) = ((index % 3) as f32 * std::f32::consts::TAU / 3.0 + scatter).sin_cos();
        [radius * cos, radius * sin, -sin, cos]
    };
    (0..COUNT).map(particle).collect()
}

/// Sets up a framebuffer, and shaders that draw the bound buffer as glowing points.
fn prepare_to_draw(gl: &glow::Context) -> Result<()> {
    use glow::*;
    // SAFETY: the context is current, and the attribute lies in the bound buffer.
    unsafe {
        let canvas = Some(gl.create_renderbuffer().map_err(Error::msg)?);
        gl.bind_renderbuffer(RENDERBUFFER, canvas);
        gl.renderbuffer_storage(RENDERBUFFER, RGBA8, SIDE, SIDE);
        gl.bind_framebuffer(FRAMEBUFFER, Some(gl.create_framebuffer().map_err(Error::msg)?));
        gl.framebuffer_renderbuffer(FRAMEBUFFER, COLOR_ATTACHMENT0, RENDERBUFFER, canvas);
        gl.viewport(0, 0, SIDE, SIDE);
        gl.clear_color(0.0, 0.0, 0.03, 1.0);
        gl.enable(PROGRAM_POINT_SIZE);
        gl.enable(BLEND);
        gl.blend_func(ONE, ONE);

        let program = gl.create_program().map_err(Error::msg)?;
        for (stage, source) in [(VERTEX_SHADER, VERTEX), (FRAGMENT_SHADER, FRAGMENT)] {
            let shader = gl.create_shader(stage).map_err(Error::msg)?;
            gl.shader_source(shader, source);
            gl.compile_shader(shader);
            gl.attach_shader(program, shader);
        }
        gl.link_program(program);
        ensure!(gl.get_program_link_status(program), "{}", gl.get_program_info_log(program));
        gl.use_program(Some(program));

        gl.bind_vertex_array(Some(gl.create_vertex_array().map_err(Error::msg)?));
        gl.vertex_attrib_pointer_f32(0, 4, FLOAT, false, 0, 0);
        gl.enable_vertex_attrib_array(0);
    }
    Ok(())
}

fn save(gl: &glow::Context, path: &Path) -> Result<()> {
    let mut pixels = vec![0; (4 * SIDE * SIDE) as usize];
    let into = glow::PixelPackData::Slice(Some(&mut pixels));
    // SAFETY: there is room for every pixel.
    unsafe { gl.read_pixels(0, 0, SIDE, SIDE, glow::RGBA, glow::UNSIGNED_BYTE, into) };
    // OpenGL's first row is the bottom one.
    let rows: Vec<_> = pixels.rchunks(4 * SIDE as usize).collect();
    let file = BufWriter::new(File::create(path)?);
    let mut encoder = png::Encoder::new(file, SIDE as u32, SIDE as u32);
    encoder.set_color(png::ColorType::Rgba);
    let mut writer = encoder.write_header()?;
    writer.write_image_data(&rows.concat())?;
    Ok(writer.finish()?)
}

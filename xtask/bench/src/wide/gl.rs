//! OpenGL's objects in copy mode, against a read into plain memory and a write from there.

#[path = "../../../../ocl-gl/examples/headless/mod.rs"]
mod headless;

use anyhow::{Error, Result};
use glow::*;
use ocl_gl::{Interop, Target, acquire};
use ocl_hl::Need;
use ocl_image::Dyn;

use super::Wide;
use crate::host::{Host, check_each, check_same, clear};
use crate::library::Name;
use crate::measure::Trial;
use crate::runner::Case;
use crate::size::{KIB, MIB, Span};
use crate::trials::transfers::{Linear, Store};

#[derive(Clone, Copy)]
enum Shape {
    Buffer(usize),
    /// It cannot be mapped, so it goes by way of a staging buffer.
    Immutable(usize),
    Texture([usize; 2]),
}

const SHAPES: [Shape; 13] = [
    Shape::Buffer(251),
    Shape::Buffer(12 * KIB),
    Shape::Buffer(65_537),
    Shape::Buffer(300_001),
    Shape::Buffer(MIB),
    Shape::Buffer(20 * MIB),
    Shape::Buffer(100_000_007),
    Shape::Immutable(12 * KIB),
    Shape::Immutable(20 * MIB),
    Shape::Texture([61, 47]),
    Shape::Texture([640, 480]),
    Shape::Texture([1921, 1081]),
    Shape::Texture([3840, 2160]),
];

/// Uses an imported object once. It is shown the object's bytes if it brings room for them, and
/// then leaves zeros if it writes.
type Visit<'a> = Box<dyn FnMut(Option<&mut [u8]>) -> Result<()> + 'a>;

pub(super) fn run(wide: &mut Wide<'_>) -> Result<()> {
    let window = match headless::Headless::new() {
        Ok(window) => window,
        Err(error) => {
            eprintln!("{error}, so those cases are left out.");
            return Ok(());
        }
    };
    // SAFETY: the window is dropped last.
    let interop = unsafe { Interop::builder().copy_through(&wide.hl.queue).build() }?;
    let (gl, core) = (&window.gl, wide.core);
    for (shape, writes) in SHAPES.into_iter().flat_map(|shape| [(shape, false), (shape, true)]) {
        let span = shape.span();
        let what = match shape {
            _ if span.bytes > wide.largest => continue,
            Shape::Buffer(_) => format!("buffer {span}"),
            Shape::Immutable(_) => format!("immutable {span}"),
            Shape::Texture(_) if !wide.offers(Need::Images) => continue,
            Shape::Texture([width, height]) => format!("texture {width}×{height}"),
        };
        let name = format!("OpenGL {what}, {}", if writes { "in and out" } else { "in" });
        wide.runner.run(Case::new(name).moving(span), |host| {
            let (ours, theirs) = (Object::new(gl, shape, host)?, Object::new(gl, shape, host)?);
            let plain = match shape {
                Shape::Texture(size) => plain(theirs, core.image(size)?, writes),
                _ => plain(theirs, Linear::new(core, span)?, writes),
            };
            Ok(vec![
                (Name::OclHl, trial(ours, imported(&interop, ours, writes)?, writes)),
                (Name::OclCore, trial(theirs, plain, writes)),
            ])
        })?;
    }
    Ok(())
}

fn trial<'a>(object: Object<'a>, mut visit: Visit<'a>, writes: bool) -> Trial<'a> {
    Box::new(move |lap, host| {
        let (source, sink) = host.both(object.shape.span());
        // As in a real frame, OpenGL has just written the object.
        object.write(source);
        object.finish();
        let room = lap.is_checked.then(|| clear(sink)).map(|()| &mut *sink);
        lap.time(|| visit(room).map(|()| object.finish()))?;
        if !lap.is_checked {
            return Ok(());
        }
        check_same(sink, source)?;
        object.read(sink);
        check_each(sink, |index| if writes { 0 } else { source[index] })
    })
}

fn imported<'a>(interop: &'a Interop, object: Object<'_>, writes: bool) -> Result<Visit<'a>> {
    let (queue, name) = (interop.queue(), object.name.get());
    macro_rules! visit {
        ($import:expr) => {{
            let mut import = $import;
            Box::new(move |room| {
                if writes {
                    acquire(queue, &mut import, |lent| {
                        let Some(room) = room else { return Ok(()) };
                        lent.read(queue, .., room)?;
                        lent.write(queue, .., &vec![0; room.len()])
                    })?;
                } else {
                    acquire(queue, &import, |lent| {
                        room.map_or(Ok(()), |room| lent.read(queue, .., room))
                    })?;
                }
                Ok(queue.finish()?)
            })
        }};
    }
    // SAFETY: the object lasts as long as its context, and OpenGL uses it between the acquires.
    Ok(unsafe {
        match object.shape {
            Shape::Texture(_) => {
                visit!(interop.texture::<_, Dyn>(Target::TEXTURE_2D, name, 0)?)
            }
            _ => visit!(interop.buffer::<u8>(name)?),
        }
    })
}

fn plain<'a>(object: Object<'a>, mut store: impl Store + 'a, writes: bool) -> Visit<'a> {
    let mut between = vec![0; store.span().bytes];
    Box::new(move |room| {
        object.await_shader_stores();
        object.read(&mut between);
        store.write(&between)?;
        if let Some(room) = room {
            store.read(room)?;
            store.write(&vec![0; room.len()])?;
        }
        if writes {
            store.read(&mut between)?;
            object.write(&between);
        }
        store.finish()
    })
}

impl Shape {
    fn span(self) -> Span {
        Span::of(match self {
            Self::Buffer(bytes) | Self::Immutable(bytes) => bytes,
            Self::Texture([width, height]) => 4 * width * height,
        })
    }
}

/// It is freed with its context. Every slice that it is given has the length of its span.
#[derive(Clone, Copy)]
struct Object<'a> {
    gl: &'a glow::Context,
    shape: Shape,
    name: std::num::NonZeroU32,
}

impl<'a> Object<'a> {
    fn new(gl: &'a glow::Context, shape: Shape, host: &Host) -> Result<Self> {
        let data = host.source(shape.span());
        // SAFETY: `data` has the object's length.
        let name = unsafe {
            match shape {
                Shape::Buffer(_) => headless::buffer(gl, data)?.try_into()?,
                Shape::Immutable(bytes) => {
                    let name = gl.create_buffer().map_err(Error::msg)?;
                    gl.bind_buffer(ARRAY_BUFFER, Some(name));
                    gl.buffer_storage(ARRAY_BUFFER, bytes as i32, Some(data), DYNAMIC_STORAGE_BIT);
                    name.0
                }
                Shape::Texture([width, height]) => {
                    let name = gl.create_texture().map_err(Error::msg)?;
                    gl.bind_texture(TEXTURE_2D, Some(name));
                    gl.tex_storage_2d(TEXTURE_2D, 1, RGBA8UI, width as i32, height as i32);
                    name.0
                }
            }
        };
        Ok(Self { gl, shape, name })
    }

    fn read(self, into: &mut [u8]) {
        // SAFETY: `into` has the object's length.
        unsafe {
            if let Shape::Texture(_) = self.shape {
                let into = PixelPackData::Slice(Some(into));
                self.gl.bind_texture(TEXTURE_2D, Some(NativeTexture(self.name)));
                self.gl.get_tex_image(TEXTURE_2D, 0, RGBA_INTEGER, UNSIGNED_BYTE, into);
            } else {
                self.gl.bind_buffer(ARRAY_BUFFER, Some(NativeBuffer(self.name)));
                self.gl.get_buffer_sub_data(ARRAY_BUFFER, 0, into);
            }
        }
    }

    fn write(self, data: &[u8]) {
        // SAFETY: `data` has the object's length.
        unsafe {
            if let Shape::Texture(size) = self.shape {
                let ([w, h], data) =
                    (size.map(|side| side as i32), PixelUnpackData::Slice(Some(data)));
                self.gl.bind_texture(TEXTURE_2D, Some(NativeTexture(self.name)));
                self.gl.tex_sub_image_2d(
                    TEXTURE_2D,
                    0,
                    0,
                    0,
                    w,
                    h,
                    RGBA_INTEGER,
                    UNSIGNED_BYTE,
                    data,
                );
            } else {
                self.gl.bind_buffer(ARRAY_BUFFER, Some(NativeBuffer(self.name)));
                self.gl.buffer_sub_data_u8_slice(ARRAY_BUFFER, 0, data);
            }
        }
    }

    /// A copy that does not know who wrote the object needs this, as an acquire does.
    fn await_shader_stores(self) {
        // SAFETY: it takes no pointer.
        unsafe { self.gl.memory_barrier(ALL_BARRIER_BITS) }
    }

    fn finish(self) {
        // SAFETY: it takes no pointer.
        unsafe { self.gl.finish() }
    }
}

use anyhow::Result;
use glow::HasContext as _;
use ocl_core::{self as cl, GlDevices, GlObjectType};
use ocl_gl::{Cleared, GlBuffer, Interop, Mode, acquire};
use ocl_hl::{Context, Device, Queue, TransferPath, bytemuck};
use ocl_testkit::require;

use crate::rig::*;

#[test]
fn opengl_writes_a_kernel_changes_and_opengl_reads() -> Result<()> {
    on_gl(|rig| {
        let (kernel, queue) = (rig.twice_plus()?, rig.queue);
        let mut buffer = rig.buffer(&[0u32; 1001])?;
        assert_eq!((buffer.len(), buffer.mode()), (1001, rig.interop.mode()));
        for round in 1..4 {
            let values: Vec<u32> = (0..1001).map(|index| index * round).collect();
            rig.replace(&buffer, &values);
            acquire(queue, &mut buffer, |buffer| {
                // SAFETY: work-item i touches only element i.
                unsafe { kernel.launch(queue, buffer.len(), (buffer, round)) }
            })?;
            assert_eq!(rig.contents(&buffer), Vec::from_iter(values.iter().map(|x| 2 * x + round)));
        }
        Ok(())
    })
}

#[test]
fn objects_come_in_tuples_arrays_and_vectors_each_with_its_access() -> Result<()> {
    on_gl(|rig| {
        let (queue, source) = (rig.queue, rig.buffer(&[1u16, 2, 3])?);
        let [mut a, mut b, mut c] = [10u16, 20, 30].map(|value| rig.buffer(&[value; 3]).unwrap());
        let objects = (&source, [&mut a, &mut b], vec![Cleared(&mut c)]);
        acquire(queue, objects, |(source, [a, b], mut rest)| {
            a.copy_from(queue, ..1, source, ..1)?;
            b.copy_from(queue, 1..2, source, 1..2)?;
            rest[0].copy_from(queue, 2.., source, 2..)
        })?;
        let found = [&source, &a, &b, &c].map(|buffer| rig.contents(buffer));
        assert_eq!(found, [[1, 2, 3], [1, 10, 10], [20, 2, 20], [0, 0, 3]]);
        assert_eq!(acquire(queue, Vec::<&GlBuffer<u8>>::new(), |none| Ok(none.len()))?, 0);
        Ok(())
    })
}

#[test]
fn views_and_maps_work_on_an_acquired_buffer() -> Result<()> {
    on_gl(|rig| {
        let mut buffer = rig.buffer(&[1u32; 8192])?;
        acquire(rig.queue, &mut buffer, |buffer| {
            buffer.view_mut(4096..)?.fill(rig.queue, .., 2)?;
            buffer.map_mut(rig.queue, 4095..4097)?.iter_mut().for_each(|value| *value += 10);
            Ok(())
        })?;
        assert_eq!(rig.contents(&buffer)[4094..4098], [1, 11, 12, 2]);
        Ok(())
    })
}

#[test]
fn every_transfer_path_carries_a_copy() -> Result<()> {
    on_gl(|rig| {
        let device = [Device::auto()?];
        for path in [TransferPath::Plain, TransferPath::Staged, TransferPath::Mapped] {
            if path == TransferPath::Staged && rig.driver() == ocl_testkit::Driver::Oclgrind {
                ocl_testkit::exclude_driver_bug("Oclgrind is not thread-safe");
                continue;
            }
            let context =
                Context::builder(&device).transfer_path(path).transfer_chunk(4096).build()?;
            let queue = &Queue::new(&context, &device[0])?;
            Rig::run(rig.window, Interop::builder().copy_through(queue), |rig| {
                for len in [1, 61, 1000, 200_001] {
                    let mut values = Vec::from_iter((0..len).map(|index| (index % 251) as u8));
                    let mut buffer = rig.buffer(&values)?;
                    acquire(queue, &mut buffer, |buffer| {
                        buffer.fill(queue, len / 2..=len / 2, 255)
                    })?;
                    values[len / 2] = 255;
                    assert!(rig.contents(&buffer) == values, "{len} bytes by {path:?}");
                }
                Ok(())
            })?;
        }
        Ok(())
    })
}

#[test]
fn immutable_and_persistently_mapped_buffers_work() -> Result<()> {
    use glow::{
        DYNAMIC_STORAGE_BIT, MAP_COHERENT_BIT, MAP_PERSISTENT_BIT, MAP_READ_BIT, MAP_WRITE_BIT,
    };
    const PERSISTENT: u32 = MAP_READ_BIT | MAP_PERSISTENT_BIT | MAP_COHERENT_BIT;
    // SAFETY: the buffers last as long as their context, and the map is read between acquires.
    on_gl(|rig| unsafe {
        let gl = rig.gl;
        require!(gl.supported_extensions().contains("GL_ARB_buffer_storage"), "immutable buffers");
        for (flags, len) in [
            (0, 5),
            (0, 40_000),
            (DYNAMIC_STORAGE_BIT, 7),
            (MAP_READ_BIT, 3),
            (MAP_WRITE_BIT, 50_000),
            (PERSISTENT, 9),
            (PERSISTENT, 60_000),
        ] {
            let (name, mut values) = (gl.create_buffer().unwrap(), Vec::from_iter(1..=len));
            let size = size_of_val::<[u32]>(&values) as i32;
            gl.bind_buffer(glow::ARRAY_BUFFER, Some(name));
            gl.buffer_storage(glow::ARRAY_BUFFER, size, Some(bytemuck::cast_slice(&values)), flags);
            let mut buffer = rig.interop.buffer::<u32>(name.0.get())?;
            let map = (flags == PERSISTENT)
                .then(|| gl.map_buffer_range(glow::ARRAY_BUFFER, 0, size, PERSISTENT));
            acquire(rig.queue, &mut buffer, |buffer| buffer.fill(rig.queue, ..1, 99))?;
            values[0] = 99;
            assert_eq!(map.map_or(99, |map| map.cast::<u32>().read_volatile()), 99);
            assert!(rig.contents(&buffer) == values, "flags {flags:#x}");
        }
        Ok(())
    })
}

#[test]
fn opengl_es_buffers_are_copied() -> Result<()> {
    copying_on(&ES, |rig| {
        let mut buffer = rig.buffer(&[1u32, 2, 3])?;
        acquire(rig.queue, &mut buffer, |buffer| buffer.fill(rig.queue, 1..2, 9))?;
        // SAFETY: the map holds three elements.
        let found = unsafe {
            let map = rig.gl.map_buffer_range(glow::ARRAY_BUFFER, 0, 12, glow::MAP_READ_BIT);
            map.cast::<[u32; 3]>().read()
        };
        assert_eq!(found, [1, 9, 3]);
        Ok(())
    })
}

#[test]
fn the_driver_knows_the_device_and_the_object_behind_a_shared_buffer() -> Result<()> {
    on_gl(|rig| {
        require!(rig.interop.mode() == Mode::Shared, "true OpenGL sharing");
        let (device, buffer) = (rig.queue.device(), rig.buffer(&[0u8; 4])?);
        for list in [GlDevices::CURRENT, GlDevices::ALL] {
            let (platform, handles) = (device.platform().as_raw(), rig.interop.handles());
            // SAFETY: the OpenGL context is live.
            let listed = unsafe { cl::get_gl_context_info_khr(platform, handles, list) }?;
            assert!(listed.contains(&device.as_raw()), "{list:?} gives {listed:?}");
        }
        let found = acquire(rig.queue, &buffer, |buffer| {
            // SAFETY: the object is live.
            Ok(unsafe { cl::get_gl_object_info(buffer.as_raw(rig.queue)?) }?)
        })?;
        assert_eq!(found, (GlObjectType::BUFFER, buffer.name().0));
        Ok(())
    })
}

#[test]
#[cfg(feature = "glow")]
fn glows_handles_are_names() {
    use ocl_gl::{BufferName, RenderbufferName, TextureName};
    let seven = std::num::NonZeroU32::new(7).unwrap();
    assert_eq!(BufferName::from(glow::NativeBuffer(seven)), BufferName(7));
    assert_eq!(TextureName::from(glow::NativeTexture(seven)), TextureName(7));
    assert_eq!(RenderbufferName::from(glow::NativeRenderbuffer(seven)), RenderbufferName(7));
}

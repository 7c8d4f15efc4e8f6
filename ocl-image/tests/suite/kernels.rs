//! Images and samplers as a kernel's arguments.

use ocl_hl::ocl_core as cl;
use ocl_hl::{Absent, Buffer, DynArgs, In, KernelAccess, Need, Out, Program, Queue, Version, info};
use ocl_image::format::*;
use ocl_image::*;
use ocl_testkit::{Driver, driver_bug, require};

use crate::rig::*;

const SOURCE: &str = "
kernel void twice(read_only image2d_t from, write_only image2d_t to) {
    int2 at = (int2)(get_global_id(0), get_global_id(1));
    write_imagef(to, at, 2 * read_imagef(from, at));
}
kernel void look(read_only image2d_t image, sampler_t sampler, float x, float y, global float* out) {
    *out = read_imagef(image, sampler, (float2)(x, y)).x;
}";

type Twice = (ReadImage<Dim2>, WriteImage<Dim2, R<f32>>);
type Look = (ReadImage<Dim2, R<f32>>, Sampler, f32, f32, Out<f32>);

fn nearest(queue: &Queue, addressing: AddressingMode) -> Result<Sampler> {
    Ok(Sampler::new(queue.context(), Coordinates::Pixels, addressing, FilterMode::NEAREST)?)
}

test_each_kind!(a_kernel_writes_its_own_pixels);
fn a_kernel_writes_its_own_pixels<K: Kind>() -> Result {
    let queue = Queue::auto()?;
    let mut source = String::new();
    if K::TYPE_NAME == "image3d_t" {
        require!(
            queue.device().supports(Need::Extension("cl_khr_3d_image_writes")),
            "cl_khr_3d_image_writes"
        );
        source += "#pragma OPENCL EXTENSION cl_khr_3d_image_writes : enable\n";
    }
    let at = ["2", "(int2)(2, 1)", "(int4)(2, 1, 1, 0)"][K::Coords::default().as_ref().len() - 1];
    let kind = K::TYPE_NAME;
    source += &format!(
        "kernel void mark(write_only {kind} to, global int* spare) {{ write_imagei(to, {at}, (int4)(1, -2, 3, 4)); }}"
    );
    let mark =
        Program::build(queue.context(), &source)?.kernel::<(WriteImage<K>, In<i32>)>("mark")?;
    let mut image = Image::<K, Rgba<i8>>::zeroed(&queue, coords::<K>([3, 2, 2]))?;
    // SAFETY: the one work-item writes the last pixel.
    unsafe {
        if driver(&queue) == Driver::Pocl3 && kind == "image1d_buffer_t" {
            assert_refused!(
                mark.launch(&queue, 1, (&mut image, Absent)),
                Unsupported,
                "add a buffer"
            );
        }
        mark.launch(&queue, 1, (&mut image, &Buffer::zeroed(&queue, 1)?))?;
    }
    let expected = [vec![[0; 4]; image.len() - 1], vec![[1, -2, 3, 4]]].concat();
    assert_eq!(image.to_vec(&sibling(&queue)?)?, expected);
    Ok(())
}

#[test]
fn a_kernel_reads_and_writes_one_image() -> Result {
    let queue = Queue::auto()?;
    require!(
        read_write_formats::<Dim2>(queue.context())?.contains(&R::<i32>::FORMAT),
        "read_write images"
    );
    let source = "kernel void negate(read_write image2d_t image) {
        int2 at = (int2)(get_global_id(0), 0);
        write_imagei(image, at, -read_imagei(image, at));
    }";
    let language = queue.device().version().min(Version::V3_0);
    let program = Program::builder(queue.context()).source(source).language(language).build()?;
    assert_refused!(program.kernel::<(ReadImage<Dim2>,)>("negate"), Signature, "read_write");
    assert_refused!(program.kernel::<(WriteImage<Dim2>,)>("negate"), Signature, "read_write");
    let negate = program.kernel::<(ReadWriteImage<Dim2>,)>("negate")?;
    let mut image = Image2d::<R<i32>>::from_slice(&queue, [2, 1], &[1, -2])?;
    let write_only = Image2d::<R<i32>>::builder(&queue).kernel_access(KernelAccess::WriteOnly);
    // SAFETY: each work-item touches its own pixel.
    unsafe {
        negate.launch(&queue, 2, (&mut image,))?;
        assert_refused!(
            negate.launch(&queue, 2, (&mut write_only.zeroed([2, 1])?,)),
            Signature,
            "write_only"
        );
    }
    assert_eq!(image.to_vec(&queue)?, [-1, 2]);
    Ok(())
}

#[test]
fn the_wrong_kind_access_or_context_is_refused() -> Result {
    let (queue, stranger) = (Queue::auto()?, Queue::auto()?);
    let program = Program::build(queue.context(), SOURCE)?;
    assert_refused!(
        program.kernel::<(ReadImage<Dim3>, WriteImage<Dim2>)>("twice"),
        Signature,
        "image2d_t",
        "image3d_t"
    );
    assert_refused!(
        program.kernel::<(ReadImage<Dim2>, ReadImage<Dim2>)>("twice"),
        Signature,
        "write_only"
    );
    assert_refused!(
        program.kernel::<(WriteImage<Dim2>, WriteImage<Dim2>)>("twice"),
        Signature,
        "read_only"
    );
    assert_refused!(program.kernel::<(Sampler, WriteImage<Dim2>)>("twice"), Signature);
    assert_refused!(program.kernel::<(ReadImage<Dim2>, Out<f32>)>("twice"), Signature);
    assert_refused!(
        program.kernel::<(ReadImage<Dim2, Depth<f32>>, WriteImage<Dim2>)>("twice"),
        Signature,
        "image2d_depth_t"
    );

    let (twice, dynamic) = (program.kernel::<Twice>("twice")?, program.dyn_kernel("twice")?);
    let make = |queue, access| {
        Image2d::<R<f32>>::builder(queue).kernel_access(access).from_slice([1, 1], &[3.0])
    };
    let (mut source, mut target) =
        (make(&queue, KernelAccess::ReadOnly)?, make(&queue, KernelAccess::WriteOnly)?);
    let (mut plain, foreign) =
        (make(&queue, KernelAccess::ReadWrite)?, make(&stranger, KernelAccess::ReadWrite)?);
    let volume = Image3d::<R<f32>>::zeroed(&queue, [2; 3])?;
    let sampler = nearest(&stranger, AddressingMode::CLAMP)?;
    let (look, mut out) = (program.kernel::<Look>("look")?, Buffer::zeroed(&queue, 1)?);
    // SAFETY: the one work-item touches the first pixel of each image.
    unsafe {
        assert_refused!(twice.launch(&queue, 1, (&target, &mut plain)), AccessDenied);
        assert_refused!(twice.launch(&queue, 1, (&plain, &mut source)), AccessDenied);
        assert_refused!(twice.launch(&queue, 1, (&foreign, &mut target)), WrongContext);
        assert_refused!(
            look.launch(&queue, 1, (&plain, &sampler, 0.0, 0.0, &mut out)),
            WrongContext
        );
        assert_refused!(
            dynamic.launch(&queue, 1, &DynArgs::new().then(&source).then(&plain)),
            Signature
        );
        assert_refused!(
            dynamic.launch(&queue, 1, &DynArgs::new().then(&volume).then(&mut plain)),
            Signature
        );
        dynamic.launch(&queue, 1, &DynArgs::new().then(&source).then(&mut plain))?;
        twice.launch(&queue, 1, (&plain, &mut target))?;
    }
    assert_eq!(target.to_vec(&queue)?, [12.0]);
    Ok(())
}

#[test]
fn a_depth_image_does_not_pass_for_a_colour_image() -> Result {
    let queue = Queue::auto()?;
    let formats = supported_formats::<Dim2>(queue.context(), KernelAccess::ReadOnly)?;
    require!(formats.contains(&Depth::<f32>::FORMAT), "depth images");
    let twice = Program::build(queue.context(), SOURCE)?.kernel::<Twice>("twice")?;
    let mut depth = Image2d::<Depth<f32>>::builder(&queue)
        .kernel_access(KernelAccess::ReadOnly)
        .zeroed([1, 1])?;
    depth.fill(&queue, .., 0.25)?;
    assert_eq!(depth.to_vec(&queue)?, [0.25]);
    // SAFETY: the one work-item touches the first pixel of each image.
    let launch =
        unsafe { twice.launch(&queue, 1, (&depth, &mut Image2d::zeroed(&queue, [1, 1])?)) };
    assert_refused!(launch, Signature, "image2d_depth_t");
    Ok(())
}

#[test]
fn a_launch_outlives_its_images_and_its_sampler() -> Result {
    let queue = Queue::auto()?;
    let program = Program::build(queue.context(), SOURCE)?;
    let (twice, look) = (program.kernel::<Twice>("twice")?, program.kernel::<Look>("look")?);
    let mut image = Image2d::<R<f32>>::from_slice(&queue, [64, 64], &[1.0; 4096])?;
    let mut out = Buffer::zeroed(&queue, 1)?;
    let sampler = nearest(&queue, AddressingMode::CLAMP)?;
    // SAFETY: each work-item touches its own pixel, or one value.
    unsafe {
        for _ in 0..10 {
            let mut next = Image2d::zeroed(&queue, image.size())?;
            twice.launch(&queue, image.size(), (&image, &mut next))?;
            image = next;
        }
        look.launch(&queue, 1, (&image, &sampler, 63.5, 63.5, &mut out))?;
        drop((image, sampler));
        assert_eq!(out.to_vec(&queue)?, [1024.0]);

        let mut empty = Image2d::<R<f32>>::zeroed(&queue, [0, 5])?;
        twice.launch(&queue, empty.size(), (&empty.to_image(&queue)?, &mut empty))?;
    }
    Ok(())
}

/// PoCL does not retain it. Freed memory may still hold the right modes, so releases are counted.
#[test]
fn a_sampler_dropped_before_its_launch_starts_is_kept_until_it_ends() -> Result {
    ocl_fault_driver::run(Default::default(), |faults| {
        let queue = Queue::auto()?;
        driver_bug!(driver(&queue) == Driver::Oclgrind, "Oclgrind's flush blocks on a user event");
        let look = Program::build(queue.context(), SOURCE)?.kernel::<Look>("look")?;
        let image = Image2d::<R<f32>>::from_slice(&queue, [2, 1], &[10.0, 20.0])?;
        let mut out = Buffer::from_slice(&queue, &[0.0])?;
        let sampler = nearest(&queue, AddressingMode::CLAMP_TO_EDGE)?;
        // SAFETY: the handles are live, and the one work-item writes the one value.
        let early_releases = unsafe {
            // A raw gate, since the library would put off every release for one of its own.
            let gate = cl::create_user_event(queue.context().as_raw())?;
            cl::enqueue_barrier_with_wait_list(queue.as_raw(), cl::Order::after(&[gate]))?;
            look.launch(&queue, 1, (&image, &sampler, 9.0, 0.5, &mut out))?;
            drop((sampler, look));
            let releases = faults.calls("clReleaseSampler");
            cl::set_user_event_status(gate, cl::ExecutionStatus::COMPLETE)?;
            cl::release(gate)?;
            releases
        };
        assert_eq!((early_releases, out.to_vec(&queue)?), (0, vec![20.0]));
        drop((image, out, queue));
        crate::faults::assert_all_released(faults, "the launch");
        Ok(())
    })
}

#[test]
fn threads_that_share_a_kernel_each_get_their_own_image_and_sampler() -> Result {
    let first = Queue::auto()?;
    driver_bug!(driver(&first) == Driver::Oclgrind, "Oclgrind is not thread-safe");
    let look = Program::build(first.context(), SOURCE)?.kernel::<Look>("look")?;
    let work = |thread: usize| -> Result {
        let queue = sibling(&first)?;
        let addressing = [AddressingMode::CLAMP, AddressingMode::CLAMP_TO_EDGE][thread % 2];
        let mut out = Buffer::zeroed(&queue, 1)?;
        for value in (1..=10).map(|round| (100 * thread + round) as f32) {
            let image = Image2d::<R<f32>>::from_slice(&queue, [1, 1], &[value])?;
            let sampler = nearest(&queue, addressing)?;
            // SAFETY: the one work-item writes the one value.
            unsafe { look.launch(&queue, 1, (&image, &sampler, 9.0, 0.5, &mut out)) }?;
            same(&out.to_vec(&queue)?, &[[0.0, value][thread % 2]])?;
        }
        Ok(())
    };
    std::thread::scope(|scope| {
        let threads: Vec<_> = (0..8).map(|thread| scope.spawn(move || work(thread))).collect();
        all_pass(threads.into_iter().map(|thread| thread.join().unwrap()).enumerate())
    })
}

#[test]
fn each_sampler_reads_what_its_modes_say() -> Result {
    use {AddressingMode as A, Coordinates::*, FilterMode as F};
    let queue = Queue::auto()?;
    let look = Program::build(queue.context(), SOURCE)?.kernel::<Look>("look")?;
    let image = Image2d::<R<f32>>::from_slice(&queue, [4, 1], &[10.0, 20.0, 30.0, 40.0])?;
    let mut out = Buffer::zeroed(&queue, 1)?;
    for (coordinates, addressing, filter, x, expected) in [
        (Pixels, A::NONE, F::NEAREST, 1.5, 20.0),
        (Pixels, A::CLAMP, F::NEAREST, 9.0, 0.0),
        (Pixels, A::CLAMP_TO_EDGE, F::NEAREST, 9.0, 40.0),
        (Pixels, A::CLAMP_TO_EDGE, F::LINEAR, 1.75, 22.5),
        (Normalized, A::CLAMP_TO_EDGE, F::LINEAR, 0.5, 25.0),
        (Normalized, A::REPEAT, F::NEAREST, 1.375, 20.0),
        (Normalized, A::MIRRORED_REPEAT, F::NEAREST, 1.375, 30.0),
    ] {
        let sampler = Sampler::new(queue.context(), coordinates, addressing, filter)?;
        assert_eq!(sampler.info(info::sampler::ADDRESSING_MODE)?, addressing);
        // SAFETY: the one work-item writes the one value, and `NONE` stays inside the image.
        unsafe { look.launch(&queue, 1, (&image, &sampler, x, 0.5, &mut out)) }?;
        let seen = out.to_vec(&queue)?[0];
        assert!(
            (seen - expected).abs() < 0.05,
            "{coordinates:?} {addressing:?} {filter:?}: {seen}"
        );
    }
    Ok(())
}

#[test]
fn an_invalid_or_foreign_sampler_is_refused() -> Result {
    use {AddressingMode as A, FilterMode as F};
    let (queue, stranger) = (Queue::auto()?, Queue::auto()?);
    let new =
        |addressing, filter| Sampler::new(queue.context(), Coordinates::Pixels, addressing, filter);
    assert_refused!(new(A::REPEAT, F::NEAREST), InvalidInput, "Normalized");
    assert_refused!(new(A::MIRRORED_REPEAT, F::LINEAR), InvalidInput, "Normalized");
    assert_refused!(new(A(0x77), F::LINEAR), InvalidInput, "0x77");
    assert_refused!(new(A::CLAMP, F(0x77)), InvalidInput, "0x77");
    let raw = new(A::CLAMP, F::LINEAR)?.into_raw()?;
    // SAFETY: the handle is live until it is adopted.
    let adopted = unsafe {
        assert_refused!(Sampler::retain_raw(stranger.context(), raw), WrongContext);
        Sampler::adopt_raw(queue.context(), raw)?
    };
    assert_eq!(adopted.info(info::sampler::REFERENCE_COUNT)?, 1);
    Ok(())
}

fn reads_an_image_over_a_view<K: OverBuffer>(queue: &Queue, at: &str, pitch: usize) -> Result {
    let kind = K::TYPE_NAME;
    let source = format!(
        "kernel void look(read_only {kind} image, global uint* out) {{ *out = read_imageui(image, {at}).x; }}"
    );
    let look =
        Program::build(queue.context(), &source)?.kernel::<(ReadImage<K>, Out<u32>)>("look")?;
    let (buffer, mut out) =
        (Buffer::from_slice(queue, &Vec::from_iter(0..4096))?, Buffer::zeroed(queue, 1)?);
    for start in [0, 1024] {
        if start > 0 && driver(queue).is_pocl() {
            ocl_testkit::exclude_driver_bug("PoCL makes no image over a sub-buffer");
            continue;
        }
        let view = buffer.view(start..)?;
        let image = Image::<K, R<u32>>::builder(queue)
            .row_pitch(pitch)
            .over(coords::<K>([3, 2, 1]), &view)?;
        // SAFETY: the one work-item reads the last pixel, and writes the one value.
        unsafe { look.launch(queue, 1, (&image, &mut out)) }?;
        let last = (start + pitch + 2) as u32;
        assert_eq!((out.to_vec(queue)?[0], image.to_vec(queue)?.pop()), (last, Some(last)));
    }
    Ok(())
}

#[test]
fn a_kernel_reads_a_row_over_a_buffer_or_a_view() -> Result {
    reads_an_image_over_a_view::<Dim1Buffer>(&Queue::auto()?, "2", 0)
}

#[test]
fn a_kernel_reads_a_picture_over_a_buffer_or_a_view() -> Result {
    let queue = Queue::auto()?;
    require!(row_step_in_a_buffer(&queue)?.is_some(), "cl_khr_image2d_from_buffer");
    reads_an_image_over_a_view::<Dim2>(&queue, "(int2)(2, 1)", 512)
}

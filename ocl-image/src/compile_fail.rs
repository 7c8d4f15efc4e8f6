//! Mistakes with images that the compiler refuses. Each is paired with the nearest line that it
//! accepts, which shows that nothing else is wrong.

macro_rules! pairs {
    ($($name:ident { $wrong:literal $right:literal })*) => {$(
        #[doc = concat!("```compile_fail\n", pairs!($wrong), "```no_run\n", pairs!($right))]
        mod $name {}
    )*};
    ($line:literal) => {
        concat!(
            "use ocl_hl::{Buffer, Kernel, Queue, Result, scope};
            use ocl_image::{format::*, *};
            fn case(
                q: &Queue,
                [mut a, mut b]: [Image2d<R<u8>>; 2],
                mut buffer: Buffer<u8>,
                mut host: Vec<u8>,
                kernel: Kernel<(ReadImage<Dim2, R<u8>>, WriteImage<Dim2>)>,
            ) -> Result<()> {",
            $line,
            "; Ok(()) }\n```\n"
        )
    };
}

pairs! {
    a_region_with_too_many_axes {
        "a.read_vec(q, [0..1, 0..1, 0..1])?"
        "a.read_vec(q, [0..1, 0..1])?"
    }
    pixels_of_another_type {
        "a.write(q, .., &[1.0])?"
        "a.write(q, .., &[1])?"
    }
    a_colour_of_another_type {
        "a.fill(q, .., [1.0; 4])?"
        "a.fill(q, .., [1; 4])?"
    }
    an_argument_of_another_format {
        "unsafe { kernel.launch(q, 1, (a.cast::<R<i8>>()?, &mut b)) }?"
        "unsafe { kernel.launch(q, 1, (a.cast::<R<u8>>()?, &mut b)) }?"
    }
    an_argument_of_another_kind {
        "unsafe { kernel.launch(q, 1, (&a, &mut Image3d::<R<u8>>::zeroed(q, [1; 3])?)) }?"
        "unsafe { kernel.launch(q, 1, (&a, &mut Image2d::<R<u8>>::zeroed(q, [1; 2])?)) }?"
    }
    a_kernel_writing_through_a_shared_borrow {
        "unsafe { kernel.launch(q, 1, (&a, &b)) }?"
        "unsafe { kernel.launch(q, 1, (&a, &mut b)) }?"
    }
    two_mutable_maps {
        "let _maps = (a.map_mut(q, ..)?, a.map_mut(q, ..)?)"
        "let _maps = (a.map_mut(q, ..)?, b.map_mut(q, ..)?)"
    }
    a_launch_while_mapped {
        "let _map = b.map(q, ..)?; unsafe { kernel.launch(q, 1, (&a, &mut b)) }?"
        "let _map = a.map(q, ..)?; unsafe { kernel.launch(q, 1, (&a, &mut b)) }?"
    }
    a_row_that_outlives_its_map {
        "let map = a.map(q, ..)?; let row = map.row(0, 0)?; drop(map); row.len()"
        "let map = a.map(q, ..)?; let row = map.row(0, 0)?; row.len(); drop(map)"
    }
    a_buffer_written_under_its_image {
        "let view = Image2d::<R<u8>>::over(q, [1, 1], &buffer)?; buffer.fill(q, .., 0)?; view.len()"
        "let view = Image2d::<R<u8>>::over(q, [1, 1], &buffer)?; buffer.to_vec(q)?; view.len()"
    }
    a_write_through_a_shared_view {
        "Image2d::<R<u8>>::over(q, [1, 1], &mut buffer)?.write(q, .., &[1])?"
        "Image2d::<R<u8>>::over_mut(q, [1, 1], &mut buffer)?.write(q, .., &[1])?"
    }
    a_transfer_that_borrows {
        "a.write_async(q, .., &host)?"
        "a.write_async(q, .., host)?"
    }
    host_memory_changed_in_a_scope {
        "scope(|s| { a.write_scoped(s, q, .., &host)?; host[0] = 1; Ok(()) })?"
        "scope(|s| { a.write_scoped(s, q, .., &host)?; Ok(()) })?; host[0] = 1"
    }
    adopting_an_image_without_unsafe {
        "Image2d::<Dyn>::adopt_raw(q.context(), a.into_raw(q)?)?"
        "unsafe { Image2d::<Dyn>::adopt_raw(q.context(), a.into_raw(q)?) }?"
    }
    adopting_a_sampler_without_unsafe {
        "let _ = |raw| Sampler::adopt_raw(q.context(), raw)"
        "let _ = |raw| unsafe { Sampler::adopt_raw(q.context(), raw) }"
    }
}

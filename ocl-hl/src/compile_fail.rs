//! Mistakes that the compiler refuses. Each has a twin that compiles, so it fails for its own reason.

macro_rules! refused {
    ($($name:ident: $before:literal [$wrong:literal, not $right:literal] $after:literal;)*) => {$(
        #[doc = refused!(@block "compile_fail", $before, $wrong, $after)]
        #[doc = refused!(@block "no_run", $before, $right, $after)]
        mod $name {}
    )*};
    (@block $mode:literal, $($code:literal),*) => {
        concat!(
            "```", $mode, "\n",
            "use ocl_hl::*;
            let queue = Queue::auto()?;
            let kernel: Kernel<(In<f32>, InOut<f32>, f32)> = Program::build(queue.context(), \"\")?.kernel(\"k\")?;
            let [mut x, mut y] = [Buffer::<f32>::zeroed(&queue, 4)?, Buffer::zeroed(&queue, 4)?];
            let mut host = vec![0.0f32; 4];\n",
            $($code,)* "\nOk::<(), Error>(())\n```"
        )
    };
}

refused! {
    a_launch_without_unsafe: "" ["", not "unsafe"] "{ kernel.launch(&queue, 4, (&x, &mut y, 1.0)) }?;";
    a_value_of_another_type: "unsafe { kernel.launch(&queue, 4, (&x, &mut y, " ["1.0f64", not "1.0f32"] ")) }?;";
    a_number_for_a_pointer: "unsafe { kernel.launch(&queue, 4, (" ["8u64", not "&x"] ", &mut y, 1.0)) }?;";
    a_buffer_of_another_type: "unsafe { kernel.launch(&queue, 4, (x.cast::<" ["u32", not "f32"] ">()?, &mut y, 1.0)) }?;";
    too_few_arguments: "unsafe { kernel.launch(&queue, 4, (&x, &mut y" ["", not ", 1.0"] ")) }?;";
    writing_through_a_shared_borrow: "unsafe { kernel.launch(&queue, 4, (&x, " ["&y", not "&mut y"] ", 1.0)) }?;";
    an_alias_on_another_thread: "let both = Aliased::new(&mut x); std::thread::scope(|s| drop(" ["s.spawn(move || drop(both))", not "both"] "));";
    two_mutable_maps: "let map = x.map_mut(&queue, ..)?;" ["x", not "y"] ".map_mut(&queue, ..)?; drop(map);";
    a_write_while_mapped: "let map = x.map(&queue, ..)?;" ["x", not "y"] ".fill(&queue, .., 0.0)?; drop(map);";
    a_launch_while_mapped: "let map = " ["y", not "x"] ".map(&queue, ..)?; unsafe { kernel.launch(&queue, 4, (&x, &mut y, 1.0)) }?; drop(map);";
    a_slice_that_outlives_its_map: "let map = x.map(&queue, ..)?; let slice = " ["&map[..]", not "map.to_vec()"] "; drop(map); slice.len();";
    a_buffer_used_beside_its_view: "let view = x.view_mut(..)?;" ["x", not "y"] ".to_vec(&queue)?; drop(view);";
    a_view_swapped_out_of_its_borrow: "let mut view = x.view_mut(..)?; std::mem::swap::<" ["Slice<f32>>(&mut view, &mut y);", not "ViewMut<f32>>(&mut view, &mut y.view_mut(..)?);"] "";
    a_transfer_that_borrows: "x.write_async(&queue, .., " ["&host", not "host"] ")?;";
    host_memory_changed_in_a_scope: "scope(|s| { x.write_scoped(s, &queue, .., &host)?;" ["host[0] = 1.0;", not ""] "Ok(()) })?;";
    host_memory_that_ends_in_a_scope: "scope(|s| { let short = [0.0; 4]; x.write_scoped(s, &queue, .., " ["&short", not "&host"] ") })?;";
    svm_touched_unmapped: "let svm = Svm::<f32>::zeroed(&queue, SvmKind::Coarse, 1)?; let _: f32 = " ["svm", not "svm.map(&queue, ..)?"] "[0];";
    elements_that_are_not_plain_data: "Buffer::<" ["bool", not "u8"] ">::zeroed(&queue, 1)?;";
    elements_of_no_size: "Buffer::<" ["()", not "u8"] ">::zeroed(&queue, 1)?;";
    uninitialised_memory_without_unsafe: "" ["", not "unsafe"] "{ Buffer::<u8>::uninit(&queue, 1) }?;";
    adopting_without_unsafe: "" ["", not "unsafe"] "{ Buffer::<u8>::adopt_raw(queue.context(), x.as_raw(&queue)?) }?;";
    releasing_without_unsafe: "" ["", not "unsafe"] "{ ocl_core::release(queue.as_raw()) }?;";
}

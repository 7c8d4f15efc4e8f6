//! Typed and dynamic launches.

use std::alloc::{GlobalAlloc, Layout, System};
use std::cell::Cell;

use ocl_fault_driver::{Kind, Setup};
use ocl_hl::types::{Float4, UInt3};
use ocl_hl::{
    Absent, Buffer, DynArgs, ErrorKind, In, InOut, Local, Need, Optional, Out, Program, Queue,
    WorkSize, info,
};
use ocl_testkit::require;

use crate::rig::*;

const SOURCE: &str = "
typedef float real;
kernel void scale(global real* values, real factor) { values[get_global_id(0)] *= factor; }
kernel void is_null(global const int* maybe, global int* out) { *out = maybe == 0; }
kernel void ids(global uint3* out) {
    uint3 id = (uint3)(get_global_id(0), get_global_id(1), get_global_id(2));
    uint3 at = id - (uint3)(get_global_offset(0), get_global_offset(1), get_global_offset(2));
    out[at.x + get_global_size(0) * (at.y + get_global_size(1) * at.z)] = id + (uint)(100 * get_local_size(0));
}
kernel void mirror(global int* values, local int* tile) {
    tile[get_local_id(0)] = values[get_global_id(0)];
    barrier(CLK_LOCAL_MEM_FENCE);
    values[get_global_id(0)] = tile[get_local_size(0) - 1 - get_local_id(0)];
}
__attribute__((reqd_work_group_size(2, 1, 1)))
kernel void pairs(global int* out) { out[get_global_id(0)] = get_local_size(0); }";

fn program() -> Result<(Queue, Program)> {
    let queue = Queue::auto()?;
    let program = Program::build(queue.context(), SOURCE)?;
    Ok((queue, program))
}

#[test]
fn wrong_parameter_types_are_refused() -> Result<()> {
    let (_, program) = program()?;
    let refused = ErrorKind::Signature;
    assert_refused(program.kernel::<(u64, f32)>("scale"), refused, &["values"]);
    assert_refused(program.kernel::<(InOut<f32>, i32)>("scale"), refused, &["factor"]);
    assert_refused(program.kernel::<(InOut<f32>, f64)>("scale"), refused, &["factor"]);
    assert_refused(program.kernel::<(InOut<u32>, f32)>("scale"), refused, &["values"]);
    assert_refused(program.kernel::<(Local<f32>, f32)>("scale"), refused, &["values"]);
    assert_refused(program.kernel::<(InOut<f32>,)>("scale"), refused, &["values", "factor"]);
    assert_refused(program.kernel::<()>("scael"), refused, &["scale", "mirror"]);
    assert!(program.kernel::<(InOut<f32>, f32)>("scale")?.is_fully_checked());
    Ok(())
}

#[test]
fn thirty_two_arguments_arrive_in_order() -> Result<()> {
    type P = (
        Out<i32>,
        i32,
        i32,
        i32,
        i32,
        i32,
        i32,
        i32,
        i32,
        i32,
        i32,
        i32,
        i32,
        i32,
        i32,
        i32,
        i32,
        i32,
        i32,
        i32,
        i32,
        i32,
        i32,
        i32,
        i32,
        i32,
        i32,
        i32,
        i32,
        i32,
        i32,
        Float4,
    );
    let queue = Queue::auto()?;
    let list = |item: fn(i32) -> String| (0..30).map(item).collect::<String>();
    let (params, body) = (list(|n| format!("int a{n}, ")), list(|n| format!("out[{n}] = a{n};")));
    let source = format!(
        "kernel void many(global int* out, {params} float4 last) {{ {body} out[30] = last.w; }}"
    );
    let (many, mut out) = (
        Program::build(queue.context(), &source)?.kernel::<P>("many")?,
        Buffer::zeroed(&queue, 31)?,
    );
    #[rustfmt::skip]
    let args = (
        &mut out, 0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15, 16, 17, 18, 19, 20, 21, 22,
        23, 24, 25, 26, 27, 28, 29, Float4::splat(30.0),
    );
    // SAFETY: it writes 31 elements.
    unsafe { many.launch_task(&queue, args) }?;
    assert!(out.to_vec(&queue)?.into_iter().eq(0..31));
    Ok(())
}

#[test]
fn absent_and_empty_buffers_are_null() -> Result<()> {
    let (queue, program) = program()?;
    let is_null = program.kernel::<(In<i32>, Out<i32>)>("is_null")?;
    let [empty, full, mut out] = [0, 1, 1].map(|len| Buffer::zeroed(&queue, len).unwrap());
    // SAFETY: it writes the one element.
    unsafe { is_null.launch_task(&queue, (Absent, &mut out)) }?;
    assert_eq!(out.to_vec(&queue)?, [1]);
    for (maybe, expected) in [(Some(&full), 0), (None, 1), (Some(&full), 0), (Some(&empty), 1)] {
        // SAFETY: the same.
        unsafe { is_null.launch_task(&queue, (Optional(maybe), &mut out)) }?;
        assert_eq!(out.to_vec(&queue)?, [expected]);
    }
    Ok(())
}

#[test]
fn offsets_and_local_sizes_reach_the_kernel() -> Result<()> {
    let (queue, program) = program()?;
    let (ids, mut out) = (program.kernel::<(Out<UInt3>,)>("ids")?, Buffer::zeroed(&queue, 24)?);
    let sizes = [
        (WorkSize::new(24).local(3).offset(5), [328, 300, 300]),
        (WorkSize::new([5, 3]).local([2, 2]).offset([1, 7]).rounded_up(), [206, 210, 200]),
        (WorkSize::new([4, 3, 2]).local([4, 1, 2]).offset([1, 2, 3]), [404, 404, 404]),
    ];
    for (size, last) in sizes {
        // SAFETY: each size is 24 work-items, and each writes its own element.
        unsafe { ids.launch(&queue, size, (&mut out,)) }?;
        assert_eq!(*out.to_vec(&queue)?[23], last);
    }
    Ok(())
}

#[test]
fn impossible_work_sizes_are_refused_with_the_numbers() -> Result<()> {
    let (queue, program) = program()?;
    let (ids, mut out) = (program.kernel::<(Out<UInt3>,)>("ids")?, Buffer::zeroed(&queue, 100)?);
    let largest = ids.max_local_size(queue.device())?;
    let cases = [
        (WorkSize::new(8).local(0).rounded_up(), "local size 0".to_owned()),
        (
            WorkSize::new([largest, 2]).local([largest, 2]),
            format!(
                "{} work-items, but {} allows this kernel {largest}",
                2 * largest,
                queue.device()
            ),
        ),
        (WorkSize::new(10).local(4), "local size 4 does not divide global size 10".into()),
        (WorkSize::new([4, 4]).local(4), "has 1 dimensions".into()),
        (WorkSize::new([1, 1, 1, 1]), "4 dimensions".into()),
        (WorkSize::new([usize::MAX, 2]), "than a usize can count".into()),
        (WorkSize::new(2).offset(usize::MAX), "than a usize can count".into()),
    ];
    for (size, words) in cases {
        // SAFETY: it is refused.
        assert_refused(
            unsafe { ids.launch(&queue, size, (&mut out,)) },
            ErrorKind::WorkSize,
            &["`ids`", &words],
        );
    }
    Ok(())
}

#[test]
fn groups_may_be_uneven_where_the_device_and_the_program_allow() -> Result<()> {
    let queue = Queue::auto()?;
    let allowed = queue.device().info(info::device::NON_UNIFORM_WORK_GROUP_SUPPORT);
    require!(allowed.unwrap_or(false), "non-uniform work-groups");
    let source =
        "kernel void sizes(global int* out) { out[get_global_id(0)] = get_local_size(0); }";
    let program =
        Program::builder(queue.context()).source(source).language(ocl_hl::Version::V3_0).build()?;
    let mut out = Buffer::zeroed(&queue, 3)?;
    // SAFETY: work-item i writes element i.
    unsafe {
        program.kernel::<(Out<i32>,)>("sizes")?.launch(
            &queue,
            WorkSize::new(3).local(2),
            (&mut out,),
        )
    }?;
    assert_eq!(out.to_vec(&queue)?, [2, 2, 1]);
    Ok(())
}

#[test]
fn a_required_group_size_is_the_default() -> Result<()> {
    let (queue, program) = program()?;
    let (pairs, mut out) = (program.kernel::<(Out<i32>,)>("pairs")?, Buffer::zeroed(&queue, 4)?);
    // SAFETY: work-item i writes element i.
    unsafe {
        pairs.launch(&queue, 4, (&mut out,))?;
        let other = pairs.launch(&queue, WorkSize::new(4).local(4), (&mut out,));
        assert_refused(other, ErrorKind::WorkSize, &["4 is not the 2"]);
    }
    assert_eq!(out.to_vec(&queue)?, [2; 4]);
    assert_eq!(
        pairs.info_on(queue.device(), info::work_group::COMPILE_WORK_GROUP_SIZE)?,
        [2, 1, 1]
    );
    assert_eq!(pairs.info(info::kernel::NUM_ARGS)?, 1);
    Ok(())
}

#[test]
fn local_memory_is_shared_by_a_group_and_limited() -> Result<()> {
    let (queue, program) = program()?;
    let mirror = program.kernel::<(InOut<i32>, Local<i32>)>("mirror")?;
    let (mut values, size) =
        (Buffer::from_slice(&queue, &[1, 2, 3, 4, 5, 6])?, WorkSize::new(6).local(3));
    let limit = queue.device().info(info::device::LOCAL_MEM_SIZE)?;
    // SAFETY: the tile has a place for each work-item of a group.
    unsafe {
        mirror.launch(&queue, size, (&mut values, Local::new(3)))?;
        for len in [limit as usize / 4 + 1, usize::MAX] {
            let launched = mirror.launch(&queue, size, (&mut values, Local::new(len)));
            assert_refused(launched, ErrorKind::OutOfRange, &[&limit.to_string()]);
        }
    }
    assert_eq!(values.to_vec(&queue)?, [3, 2, 1, 6, 5, 4]);
    Ok(())
}

#[test]
fn sub_group_info_adds_up() -> Result<()> {
    let (queue, program) = program()?;
    require!(queue.device().supports(Need::SubGroups), "sub-groups");
    let (scale, device) = (program.dyn_kernel("scale")?, queue.device());
    let ask = |query| scale.info_for(device, [32, 1, 1], query);
    let (size, count) = (
        ask(info::sub_group_for_size::MAX_SUB_GROUP_SIZE)?,
        ask(info::sub_group_for_size::SUB_GROUP_COUNT)?,
    );
    assert_eq!(count, 32usize.div_ceil(size));
    Ok(())
}

#[test]
fn dynamic_arguments_get_the_same_checks() -> Result<()> {
    let (queue, program) = program()?;
    let kernels = program.kernels()?;
    assert_eq!(kernels.len(), 5);
    let scale = kernels.iter().find(|kernel| kernel.signature().name() == "scale").unwrap();
    let (mut values, mut integers) =
        (Buffer::from_slice(&queue, &[1.0f32, 2.0])?, Buffer::<u32>::zeroed(&queue, 2)?);
    // SAFETY: work-item i touches only element i.
    let launch = |args: &DynArgs<'_>| unsafe { scale.launch(&queue, 2, args) };

    let args = DynArgs::new().then(&mut values).then(2.0f32);
    launch(&args).and(launch(&args))?;
    drop(args);
    launch(&DynArgs::new().named("factor", 3.0f32).named("values", &mut values))?;
    let refused =
        |args: DynArgs<'_>, words| assert_refused(launch(&args), ErrorKind::Signature, words);
    refused(DynArgs::new().then(8u64).then(2.0f32), &["values"]);
    refused(DynArgs::new().then(&mut integers).then(2.0f32), &["values"]);
    refused(DynArgs::new().then(&mut values).then(2i32), &["factor"]);
    refused(DynArgs::new().then(&mut values), &["nothing for", "factor"]);
    refused(DynArgs::new().at(1, 1.0f32).named("factor", 1.0f32), &["twice"]);
    refused(DynArgs::new().at(2, 1.0f32), &["no parameter 2"]);
    refused(DynArgs::new().named("facter", 1.0f32), &["facter", "factor"]);
    assert_eq!(values.to_vec(&queue)?, [12.0, 24.0]);
    Ok(())
}

#[test]
fn dynamic_values_of_every_size_arrive() -> Result<()> {
    let queue = Queue::auto()?;
    let source = "kernel void keep(global long* out, char a, short b, int c, long d, float4 e) {
        out[0] = a; out[1] = b; out[2] = c; out[3] = d; out[4] = e.w;
    }";
    let keep = Program::build(queue.context(), source)?.dyn_kernel("keep")?;
    let mut out = Buffer::<i64>::zeroed(&queue, 5)?;
    for n in [-1i8, 0, 5] {
        let (b, c, d) = (i16::from(n) << 8, i32::from(n) << 24, i64::from(n) << 56);
        let args = DynArgs::new().then(&mut out).then(n).then(b).then(c).then(d);
        // SAFETY: the one work-item writes the five elements.
        unsafe { keep.launch(&queue, 1, &args.then(Float4::new([0.0, 0.0, 0.0, n.into()]))) }?;
        assert_eq!(out.to_vec(&queue)?, [n.into(), b.into(), c.into(), d, n.into()]);
    }
    Ok(())
}

#[test]
fn a_buffer_dropped_under_its_launch_still_feeds_it() -> Result<()> {
    let queue = Queue::auto()?;
    let (add, mut kept) = (slow_add(&queue)?, Buffer::zeroed(&queue, 128)?);
    for round in 0..20 {
        // Each may get the address of the one before.
        let mut doomed = Buffer::from_slice(&queue, &[round; 128])?;
        // SAFETY: work-item i touches only element i.
        unsafe { add.launch(&queue, 128, (&mut doomed, 1)) }?;
        kept.copy_from(&queue, .., &doomed, ..)?;
        drop(doomed);
        queue.context().trim_pool();
        assert_eq!(kept.to_vec(&queue)?, [round + 1; 128]);
    }
    Ok(())
}

#[test]
fn eight_threads_share_one_kernel() -> Result<()> {
    let queue = threaded_queue!();
    let add = slow_add(&queue)?;
    let run = |term: u32| -> Result<()> {
        let own = if term.is_multiple_of(2) { queue.sibling()? } else { queue.clone() };
        let mut values = Buffer::zeroed(&own, 4)?;
        // SAFETY: work-item i touches only element i.
        (0..50).try_for_each(|_| unsafe { add.launch(&own, 4, (&mut values, term)) })?;
        assert_eq!(values.to_vec(&own)?, [50 * term; 4]);
        Ok(())
    };
    std::thread::scope(|threads| {
        (1..=8).for_each(|term| drop(threads.spawn(move || run(term).unwrap())))
    });
    Ok(())
}

struct Counting;

thread_local!(static ALLOCATIONS: Cell<usize> = const { Cell::new(0) });

// SAFETY: it forwards to the system's allocator.
unsafe impl GlobalAlloc for Counting {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        ALLOCATIONS.set(ALLOCATIONS.get() + 1);
        // SAFETY: passed on to the caller.
        unsafe { System.alloc(layout) }
    }

    unsafe fn dealloc(&self, start: *mut u8, layout: Layout) {
        // SAFETY: passed on to the caller.
        unsafe { System.dealloc(start, layout) }
    }
}

#[global_allocator]
static ALLOCATOR: Counting = Counting;

/// Makes a kernel and two buffers, and gives a closure that launches with each in turn.
fn launcher() -> Result<impl FnMut() -> Result<()>> {
    let (queue, program) = program()?;
    let scale = program.kernel::<(InOut<f32>, f32)>("scale")?;
    let mut buffers = [Buffer::zeroed(&queue, 4)?, Buffer::zeroed(&queue, 4)?];
    let mut launch = move || {
        // SAFETY: work-item i touches only element i.
        (0..100).try_for_each(|n| unsafe {
            scale.launch(&queue, 4, (&mut buffers[n % 2], n as f32))
        })?;
        Ok(())
    };
    launch().map(|()| launch)
}

#[test]
fn a_launch_on_one_queue_allocates_nothing() -> Result<()> {
    let mut launch = launcher()?;
    let before = ALLOCATIONS.get();
    launch()?;
    assert_eq!(ALLOCATIONS.get(), before);
    Ok(())
}

#[test]
fn a_launch_on_one_queue_is_its_arguments_and_one_enqueue_with_no_event() -> Result<()> {
    ocl_fault_driver::run(Setup::default(), |faults| {
        let mut launch = launcher()?;
        let events = faults.counts(Kind::Event);
        let (result, calls) = faults.log(&mut launch);
        assert_eq!(
            calls,
            ["clSetKernelArg", "clSetKernelArg", "clEnqueueNDRangeKernel"].repeat(100)
        );
        assert_eq!(faults.counts(Kind::Event), events);
        result
    })
}

#[test]
fn a_kernels_own_local_memory_must_fit() -> Result<()> {
    let queue = Queue::auto()?;
    // An H100 takes four times as much as it reports.
    let len = 4 * queue.device().info(ocl_hl::info::device::LOCAL_MEM_SIZE)?;
    let source = format!(
        "kernel void f(global int* p) {{
            volatile local int big[{len}];
            big[*p] = 1;
            barrier(CLK_LOCAL_MEM_FENCE);
            *p = big[0];
        }}"
    );
    let mut index = Buffer::<i32>::zeroed(&queue, 1)?;
    let launched = Program::build(queue.context(), &source).and_then(|program| {
        // SAFETY: the one work-item reads the element that it has written.
        unsafe { program.kernel::<(InOut<i32>,)>("f")?.launch(&queue, 1, (&mut index,)) }
    });
    let error = launched.unwrap_err();
    assert!(matches!(error.kind(), ErrorKind::Build | ErrorKind::OutOfRange), "{error}");
    Ok(())
}

#[test]
fn references_are_borrowed_like_owners_and_sizes_round_up_to_a_required_group() -> Result<()> {
    let queue = Queue::auto()?;
    let source = "__attribute__((reqd_work_group_size(4, 1, 1)))
    kernel void next(global const uint* from, global uint* to) {
        if (get_global_id(0) < 5) to[get_global_id(0)] = from[get_global_id(0)] + 1;
    }";
    let next = Program::build(queue.context(), source)?.kernel::<(In<u32>, Out<u32>)>("next")?;
    let (mut a, mut b) = (Buffer::from_vec(&queue, counting(5))?, Buffer::zeroed(&queue, 5)?);
    let (mut from, mut to): (&mut ocl_hl::Slice<u32>, &mut ocl_hl::Slice<u32>) = (&mut a, &mut b);
    for _ in 0..3 {
        // SAFETY: work-item i touches only element i, if there is one.
        unsafe { next.launch(&queue, WorkSize::new(5).rounded_up(), (&from, &mut to)) }?;
        std::mem::swap(&mut from, &mut to);
    }
    assert_eq!(block_on(from.to_vec_async(&queue)?)?, [4, 5, 6, 7, 8]);
    Ok(())
}

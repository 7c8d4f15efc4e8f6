use ocl_fault_driver::Setup;
use ocl_hl::ocl_core::{AccessQualifier, AddressQualifier, TypeQualifier};
use ocl_hl::types::{Float2, Float3, Float4};
use ocl_hl::{HostType, Need, ParamKind, Version};
use ocl_testkit::{own_process_output, require};

use super::*;

const SOURCE: &str = "
typedef float real;
typedef float4 real4;
typedef struct { float x, y; } Point;
struct Body { float3 p; int k; };
typedef enum { LOW, HIGH } Level;
typedef void anything;
typedef global ulong* handle;
kernel void longs(global ulong* p) {}
kernel void hidden_pointer(handle p) {}
kernel void one_long(ulong n) {}
kernel void one_float(float x) {}
kernel void one_real(real x) {}
kernel void one_float3(float3 x) {}
kernel void floats(global float* p) {}
kernel void constants(constant float* p) {}
kernel void reals(global const real* p) {}
kernel void float3s(global float3* p) {}
kernel void float4s(global float4* p) {}
kernel void real4s(global real4* p) {}
kernel void rows(global float (*p)[5]) {}
kernel void voids(global void* p, global anything* q) {}
kernel void points(Point one, global Point* many) {}
kernel void body(struct Body b) {}
kernel void bodies(global struct Body* b) {}
kernel void level(Level l) {}
kernel void scratch(local real* p) {}
#define real double
";

struct Point(#[expect(dead_code)] [f32; 2]);
struct Packed(#[expect(dead_code)] [f32; 5]);
struct Body(#[expect(dead_code)] [Float4; 2]);

fn value<T: 'static>() -> ParamKind {
    ParamKind::Value(HostType::of::<T>())
}

fn buffer<T: 'static>() -> ParamKind {
    ParamKind::Pointer(HostType::of::<T>())
}

fn check(program: &Program, name: &str, offered: &[ParamKind]) -> ocl_hl::Result<bool> {
    program.check(&*program.signature(name)?, offered)
}

#[track_caller]
fn accepts(program: &Program, name: &str, offered: &[ParamKind]) {
    assert!(check(program, name, offered).unwrap(), "the check of {name} is not complete");
}

#[track_caller]
fn refuses(program: &Program, name: &str, offered: &[ParamKind], words: &[&str]) {
    assert_refused(check(program, name, offered), ErrorKind::Signature, &[&[name], words].concat());
}

fn uncached(context: &Context, source: &str) -> Result<Program> {
    let builder = Program::builder(context).source(source);
    #[cfg(feature = "cache")]
    let builder = builder.caching(ocl_hl::Caching::Off);
    Ok(builder.build()?)
}

#[test]
fn a_value_and_memory_do_not_stand_for_each_other() -> Result<()> {
    let program = &Program::build(&context()?, SOURCE)?;
    refuses(program, "longs", &[value::<u64>()], &["global ulong* p", "a buffer", "`u64`"]);
    refuses(program, "hidden_pointer", &[value::<usize>()], &["a buffer"]);
    refuses(program, "one_long", &[buffer::<u64>()], &["takes a value"]);
    refuses(program, "scratch", &[buffer::<f32>()], &["takes local memory"]);
    refuses(program, "floats", &[ParamKind::Local(HostType::of::<f32>())], &["takes a buffer"]);
    accepts(program, "one_long", &[value::<u64>()]);
    accepts(program, "scratch", &[ParamKind::Local(HostType::of::<f32>())]);
    Ok(())
}

#[test]
fn a_value_has_its_parameters_type_through_typedefs_too() -> Result<()> {
    let program = &Program::build(&context()?, SOURCE)?;
    for name in ["one_float", "one_real"] {
        refuses(program, name, &[value::<i32>()], &["`float`", "`i32`"]);
        refuses(program, name, &[value::<f64>()], &["`float` (4 bytes)", "`f64` (8 bytes)"]);
        refuses(program, name, &[value::<()>()], &["0 bytes"]);
        accepts(program, name, &[value::<f32>()]);
    }
    refuses(program, "one_float3", &[value::<[f32; 3]>()], &["16 bytes", "12 bytes"]);
    refuses(program, "one_float3", &[value::<[u32; 4]>()], &["`[u32; 4]`"]);
    accepts(program, "one_float3", &[value::<Float3>()]);
    refuses(program, "level", &[value::<f32>()], &["an enum of 4 bytes"]);
    accepts(program, "level", &[value::<i32>()]);
    accepts(program, "level", &[value::<u32>()]);
    Ok(())
}

#[test]
fn a_buffer_has_the_pointers_scalar() -> Result<()> {
    let program = &Program::build(&context()?, SOURCE)?;
    for name in ["floats", "constants", "reals", "float4s", "real4s", "rows"] {
        refuses(program, name, &[buffer::<u32>()], &["`u32`", "`float"]);
        refuses(program, name, &[buffer::<()>()], &["0 bytes"]);
        for fitting in [buffer::<f32>(), buffer::<Float2>(), buffer::<[f32; 8]>(), buffer::<Body>()]
        {
            accepts(program, name, &[fitting]);
        }
        accepts(program, name, &[ParamKind::Pointer(HostType::ANY)]);
    }
    refuses(program, "float3s", &[buffer::<[f32; 3]>()], &["16 bytes", "12 bytes"]);
    accepts(program, "floats", &[buffer::<[f32; 3]>()]);
    accepts(program, "voids", &[buffer::<u8>(), buffer::<Packed>()]);
    Ok(())
}

#[test]
fn a_struct_has_the_devices_size() -> Result<()> {
    let program = &Program::build(&context()?, SOURCE)?;
    accepts(program, "points", &[value::<Point>(), buffer::<Point>()]);
    refuses(program, "body", &[value::<Packed>()], &["32 bytes", "`Packed` (20 bytes)"]);
    refuses(program, "bodies", &[buffer::<Packed>()], &["32 bytes", "`Packed` (20 bytes)"]);
    accepts(program, "body", &[value::<Body>()]);
    accepts(program, "bodies", &[buffer::<Body>()]);
    Ok(())
}

#[test]
fn a_wrong_count_or_name_lists_what_there_is() -> Result<()> {
    let program = &Program::build(&context()?, SOURCE)?;
    let listed = "`points(Point one, global Point* many)` takes 2 arguments, but got 1";
    refuses(program, "points", &[value::<Point>()], &[listed]);
    refuses(program, "flaots", &[], &["`floats`", "`voids`"]);
    assert_refused(program.signature("floats\0x"), ErrorKind::Signature, &["`floats\\0x`"]);
    Ok(())
}

#[test]
fn argument_info_is_reported_and_shown() -> Result<()> {
    let declaration =
        "f(global const float* restrict x, constant int2* c, local volatile uint* l, uint n)";
    let program = Program::build(&context()?, &format!("kernel void {declaration} {{}}"))?;
    let signature = program.signature("f")?;
    assert_eq!(signature.to_string(), declaration);
    assert_eq!(
        (signature.len(), signature.index_of("l"), signature.index_of("m")),
        (4, Some(2), None)
    );
    assert_eq!(signature.describe(3), "parameter 3 (`uint n`)");
    let x = &signature.params().unwrap()[0];
    assert_eq!((x.name(), x.type_name()), ("x", "float*"));
    assert_eq!((x.address_space(), x.access()), (AddressQualifier::GLOBAL, AccessQualifier::NONE));
    assert_eq!(x.qualifiers(), TypeQualifier::CONST | TypeQualifier::RESTRICT);
    Ok(())
}

#[test]
fn images_and_samplers_are_checked_through_typedefs_too() -> Result<()> {
    let context = context()?;
    require!(context.devices()[0].supports(Need::Images), "images");
    let source = "typedef read_only image2d_t picture; typedef sampler_t filter;
        kernel void plain(read_only image2d_t i, sampler_t s) {}
        kernel void named(picture i, filter s) {}";
    let program = &Program::build(&context, source)?;
    let image = |type_name, access| ParamKind::Image { type_name, access };
    let readable = image("image2d_t", AccessQualifier::READ_ONLY);
    for name in ["plain", "named"] {
        accepts(program, name, &[readable, ParamKind::Sampler]);
        accepts(program, name, &[image("image2d_t", AccessQualifier::NONE), ParamKind::Sampler]);
        for (wrong, takes) in [
            (image("image3d_t", AccessQualifier::NONE), "takes an `image2d_t`"),
            (image("image2d_t", AccessQualifier::WRITE_ONLY), "takes `read_only` access"),
            (buffer::<u8>(), "takes an image"),
            (value::<u64>(), "takes an image"),
        ] {
            refuses(program, name, &[wrong, ParamKind::Sampler], &[takes]);
        }
        refuses(program, name, &[readable, value::<u64>()], &["takes a sampler"]);
    }
    Ok(())
}

#[test]
fn pipes_and_device_queues_are_checked() -> Result<()> {
    let context = context()?;
    let device = &context.devices()[0];
    require!(device.supports(Need::Pipes) && device.supports(Need::DeviceQueues), "pipes");
    let source = "typedef struct { float x, y; } Point; typedef queue_t lane;
        kernel void f(read_only pipe int a, write_only pipe Point b, queue_t q, lane r) {}";
    let program = &Program::builder(&context).source(source).language(Version::V2_0).build()?;
    let shown = "f(read_only pipe int a, write_only pipe Point b, queue_t q, lane r)";
    assert_eq!(program.signature("f")?.to_string(), shown);
    let pipe = |packet| ParamKind::Pipe { packet, access: AccessQualifier::NONE };
    let [ints, points] = [HostType::of::<i32>(), HostType::of::<Point>()].map(pipe);
    let queue = ParamKind::DeviceQueue;
    accepts(program, "f", &[ints, points, queue, queue]);
    refuses(program, "f", &[ints, ints, queue, queue], &["8 bytes", "4 bytes"]);
    refuses(program, "f", &[buffer::<i32>(), points, queue, queue], &["takes a pipe"]);
    refuses(program, "f", &[ints, points, queue, value::<u64>()], &["takes a device queue"]);
    Ok(())
}

#[test]
fn a_type_without_a_size_leaves_the_others_checked() -> Result<()> {
    let source = "struct Opaque; typedef float real;
        kernel void opaque(global struct Opaque* p) {}
        kernel void nameless(global struct { int x; }* p) {}
        kernel void one_real(real x) {}";
    let program = &Program::build(&context()?, source)?;
    assert!(!check(program, "opaque", &[buffer::<u8>()])?);
    assert!(!check(program, "nameless", &[buffer::<i32>()])?);
    refuses(program, "one_real", &[value::<i32>()], &["`float`"]);
    Ok(())
}

#[test]
fn linked_sources_are_asked_too() -> Result<()> {
    let context = context()?;
    let compile = |source| Program::builder(&context).source(source).compile();
    let first =
        compile("typedef float A; typedef int B; kernel void a(A x) {} kernel void b(B x) {}")?;
    let second = compile("typedef short B; kernel void other_b(B x) {}")?;
    let program = &Program::builder(&context).object(&first).object(&second).build()?;
    accepts(program, "a", &[value::<f32>()]);
    refuses(program, "a", &[value::<i32>()], &["`float`"]);
    assert!(
        !check(program, "b", &[value::<i32>()])? && !check(program, "other_b", &[value::<i16>()])?
    );
    Ok(())
}

#[test]
fn the_compiler_is_asked_once_and_only_on_need() -> Result<()> {
    ocl_fault_driver::run(Setup::default(), |faults| {
        let program = &uncached(&context()?, SOURCE)?;
        accepts(program, "floats", &[buffer::<f32>()]);
        assert_eq!(faults.calls("clBuildProgram"), 1);
        accepts(program, "one_real", &[value::<f32>()]);
        assert_eq!(faults.calls("clBuildProgram"), 2);
        let ((), calls) = faults.log(|| {
            accepts(program, "bodies", &[buffer::<Body>()]);
            refuses(program, "level", &[value::<u8>()], &[]);
        });
        assert!(calls.is_empty(), "{calls:?}");
        Ok(())
    })
}

#[test]
fn asking_about_a_correct_program_prints_nothing() {
    let output = own_process_output(&[], || -> Result<()> {
        accepts(&uncached(&context()?, SOURCE)?, "real4s", &[buffer::<f32>()]);
        Ok(())
    });
    assert!(output.status.success() && output.stderr.is_empty(), "{output:?}");
}

fn check_without_info(program: &Program) -> Result<()> {
    assert_eq!(program.signature("points")?.to_string(), "points(?, ?)");
    for name in ["longs", "hidden_pointer"] {
        refuses(program, name, &[value::<u64>()], &["parameter 0 takes", "`u64`"]);
        assert!(!check(program, name, &[buffer::<u64>()])?);
    }
    refuses(program, "one_float", &[value::<f64>()], &["other than 8 bytes"]);
    refuses(program, "one_float", &[buffer::<f32>()], &[]);
    assert!(!check(program, "one_long", &[value::<u64>()])?);
    assert!(!check(program, "points", &[value::<Point>(), buffer::<Point>()])?);
    assert!(!check(program, "rows", &[buffer::<f32>()])?);
    assert!(!check(program, "scratch", &[ParamKind::Local(HostType::of::<f32>())])?);
    Ok(())
}

#[test]
fn without_argument_info_sorts_and_sizes_are_still_checked() -> Result<()> {
    ocl_fault_driver::run(Setup::default(), |faults| {
        let _hidden = faults.hide_argument_info();
        let program = uncached(&context()?, SOURCE)?;
        check_without_info(&program)?;
        refuses(&program, "one_long", &[buffer::<u64>()], &["takes a value"]);
        let (_, calls) = faults.log(|| check(&program, "one_long", &[value::<u64>()]));
        assert!(calls.is_empty(), "{calls:?}");
        Ok(())
    })
}

#[test]
fn an_opencl_1_1_driver_has_kernels_and_checks() -> Result<()> {
    ocl_fault_driver::run(Setup { platform_version: Some((1, 1)), ..Setup::default() }, |_| {
        check_without_info(&Program::build(&context()?, SOURCE)?)
    })
}

#[test]
fn without_info_or_source_the_driver_tells_a_pointer_from_a_value() -> Result<()> {
    ocl_fault_driver::run(Setup::default(), |faults| {
        let context = context()?;
        let reads_null = driver_of(&context.devices()[0])? == Driver::Oclgrind;
        ocl_testkit::driver_bug!(reads_null, "Oclgrind reads a null value instead of refusing it");
        let _hidden = faults.hide_argument_info();
        let built = uncached(&context, SOURCE)?;
        // SAFETY: `built` keeps it live, and no kernel is launched.
        check_without_info(&unsafe { Program::retain_raw(&context, built.as_raw()) }?)
    })
}

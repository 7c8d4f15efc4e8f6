use ocl_hl::types::*;
use ocl_hl::{Need, ParamKind};
use ocl_testkit::exclude_unsupported;

use super::*;

macro_rules! host_types {
    ($($type:ty),*) => { vec![$((HostType::of::<$type>(), align_of::<$type>())),*] };
}

fn types_of(context: &Context) -> Vec<(HostType, usize)> {
    let has = |extension| {
        let has = context.devices()[0].supports(Need::Extension(extension));
        if !has {
            exclude_unsupported(extension);
        }
        has
    };
    let mut types = host_types!(i8, Char2, Char3, Char4, Char8, Char16);
    types.extend(host_types!(u8, UChar2, UChar3, UChar4, UChar8, UChar16));
    types.extend(host_types!(i16, Short2, Short3, Short4, Short8, Short16));
    types.extend(host_types!(u16, UShort2, UShort3, UShort4, UShort8, UShort16));
    types.extend(host_types!(i32, Int2, Int3, Int4, Int8, Int16));
    types.extend(host_types!(u32, UInt2, UInt3, UInt4, UInt8, UInt16));
    types.extend(host_types!(i64, Long2, Long3, Long4, Long8, Long16));
    types.extend(host_types!(u64, ULong2, ULong3, ULong4, ULong8, ULong16));
    types.extend(host_types!(f32, Float2, Float3, Float4, Float8, Float16));
    if has("cl_khr_fp64") {
        types.extend(host_types!(f64, Double2, Double3, Double4, Double8, Double16));
    }
    #[cfg(feature = "half")]
    if has("cl_khr_fp16") {
        types.extend(host_types!(f16, Half2, Half3, Half4, Half8, Half16));
    }
    types
}

const EXTENSIONS: &str = "
#ifdef cl_khr_fp16
#pragma OPENCL EXTENSION cl_khr_fp16 : enable
#endif
#ifdef cl_khr_fp64
#pragma OPENCL EXTENSION cl_khr_fp64 : enable
#endif
";

#[test]
fn a_kernel_reports_each_size_and_alignment() -> Result<()> {
    let context = context()?;
    let types = types_of(&context);
    let names = types.iter().map(|(host, _)| host.opencl_name().unwrap());
    let statements: String = names
        .map(|name| format!("*out++ = sizeof({name}); *out++ = __alignof__({name});\n"))
        .collect();
    let program = Program::builder(&context).source(EXTENSIONS).source(reporting(&statements));
    let reported = report(&program.build()?, 2 * types.len())?;
    for ((host, align), reported) in types.iter().zip(reported.chunks(2)) {
        assert_eq!(reported, [host.size().unwrap() as i32, *align as i32], "{host}");
    }
    Ok(())
}

#[test]
fn a_typedef_of_each_type_takes_that_type_and_none_of_another_scalar() -> Result<()> {
    let context = context()?;
    let types: Vec<_> = types_of(&context).into_iter().map(|(host, _)| host).collect();
    let mut source = EXTENSIONS.to_owned();
    for (number, family) in types.chunks(6).enumerate() {
        let names: Vec<_> = family.iter().map(|host| host.opencl_name().unwrap()).collect();
        source.extend(names.iter().map(|name| format!("typedef {name} my_{name};\n")));
        let params: Vec<_> = names.iter().map(|n| format!("global my_{n}* p_{n}")).collect();
        source += &format!("kernel void k{number}({}) {{}}\n", params.join(", "));
    }
    let program = Program::build(&context, &source)?;
    for number in 0..types.len() / 6 {
        let signature = program.signature(&format!("k{number}"))?;
        for (offered, family) in types.chunks(6).enumerate() {
            let kinds: Vec<_> = family.iter().copied().map(ParamKind::Pointer).collect();
            let verdict = program.check(&signature, &kinds).ok();
            assert_eq!(verdict, (offered == number).then_some(true), "{signature}, {family:?}");
        }
    }
    Ok(())
}

#[test]
fn vectors_convert_from_and_to_arrays() {
    let mut wide = UShort16::from(std::array::from_fn(|lane| lane as u16));
    wide[15] = 99;
    assert_eq!(<[u16; 16]>::from(wide)[13..], [13, 14, 99]);
    const ONES: Int3 = Int3::splat(1);
    assert_eq!(ocl_hl::bytemuck::cast::<_, [i32; 4]>(ONES), [1, 1, 1, 0]);
    assert_eq!(ocl_hl::bytemuck::cast::<_, Int3>([1, 1, 1, 7]), ONES);
    assert_eq!(format!("{ONES:?}"), "Int3([1, 1, 1])");
}

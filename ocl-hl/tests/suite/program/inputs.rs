use ocl_fault_driver::Setup;
use ocl_hl::{Need, Version};
use ocl_testkit::{SCALE_SPIRV, TWO_DEVICES, driver_bug, in_own_process, require};

use super::*;

#[test]
fn a_source_without_kernels_builds() -> Result<()> {
    for source in ["", "int helper(void) { return 1; }"] {
        let program = Program::build(&context()?, source)?;
        assert!(program.kernel_names().is_empty());
        assert_refused(program.signature("f"), ErrorKind::Signature, &["it has none"]);
    }
    Ok(())
}

#[test]
fn a_define_stays_one_value_of_its_own_type() -> Result<()> {
    const TEXT: &str = "a \"b\" 'c' \\ // é ??/ -D X\n";
    let statements = "
        *out++ = (TYPE)-1; *out++ = ONE / 2 * 10; *out++ = SQUARE(1 + 2); *out++ = 5-NEGATIVE;
        *out++ = FLAG; *out++ = HUGE_ONE >> 60; *out++ = LOWEST < 0; *out++ = isinf(ENDLESS);
        *out++ = QUOTE; *out++ = LONG_ONE << 40 >> 39; *out++ = UNSIGNED - 4 > 0; *out++ = sizeof(LEAST);
        for (int i = 0; i < (int)sizeof(text); i++) *out++ = (uchar)text[i];";
    let program = Program::builder(&context()?)
        .source("constant char text[] = TEXT; // no line end")
        .source(reporting(statements))
        .define("TYPE", "unsigned  char")
        .define("ONE", 1.0f32)
        .define("SQUARE(x)", "((x) * (x))")
        .define("NEGATIVE", -2)
        .define("FLAG", true)
        .define("LONG_ONE", 1u64)
        .define("UNSIGNED", 3u32)
        .define("LEAST", i32::MIN)
        .define("HUGE_ONE", u64::MAX)
        .define("LOWEST", i64::MIN)
        .define("ENDLESS", f32::INFINITY)
        .define("QUOTE", "'\"'")
        .define_string("TEXT", TEXT)
        .options("-Werror")
        .build()?;
    let numbers = [255, 5, 9, 7, 1, 15, 1, 1, 34, 2, 1, 4];
    let expected: Vec<_> =
        numbers.into_iter().chain(TEXT.bytes().chain([0]).map(i32::from)).collect();
    assert_eq!(report(&program, expected.len())?, expected);
    Ok(())
}

#[test]
fn a_define_that_would_not_stay_whole_is_refused() -> Result<()> {
    let builder = Program::builder(&context()?).source("");
    for (name, value) in [
        ("", "1"),
        ("A B", "1"),
        ("A=1", ""),
        ("1A", "1"),
        ("\nA", "1"),
        ("A", "1\n#error"),
        ("A", "1 /*"),
        ("A", "a://b"),
        ("A", "1 \\"),
    ] {
        let result = builder.clone().define(name, value).build();
        assert_refused(result, ErrorKind::InvalidInput, &["cannot define"]);
    }
    Ok(())
}

#[test]
fn a_nul_is_refused_wherever_it_is() -> Result<()> {
    let builder = || Ok::<_, anyhow::Error>(Program::builder(&context()?).source("\n"));
    for builder in [
        builder()?.source("\nkernel void f() {}\0"),
        builder()?.named_source("a\0b", ""),
        builder()?.options("-DA\0 -DB"),
        builder()?.define("A", "1\0"),
        builder()?.define("A\0B", 1),
        builder()?.header("h", "\0").source("#include \"h\""),
        builder()?.header("a\0b", ""),
        builder()?.include_dir("a\0b"),
        builder()?.file("a\0b"),
    ] {
        assert_refused(builder.build(), ErrorKind::InvalidInput, &["NUL"]);
    }
    Ok(())
}

#[test]
fn the_language_and_raw_options_reach_the_compiler() -> Result<()> {
    let source = reporting("out[0] = __OPENCL_C_VERSION__; out[1] = RAW + MORE;");
    let builder = Program::builder(&context()?).source(source).language(Version::V1_1);
    let program =
        builder.clone().options("-D RAW=6").options("-cl-fast-relaxed-math -DMORE").build()?;
    assert_eq!(report(&program, 2)?, [110, 7]);
    assert_refused(builder.options("-cl-nonsense").build(), ErrorKind::Build, &["-cl-nonsense"]);
    Ok(())
}

#[test]
fn options_that_crash_drivers_are_refused() -> Result<()> {
    let builder = Program::builder(&context()?).source("");
    for (options, word) in [
        ("-D", "no value"),
        ("-DT=unsigned int", "`int` is no option"),
        ("-", "no option"),
        ("-w -I", "no value"),
        ("-DA=\"b c\"", "`define`"),
        ("-I \"a", "never closed"),
    ] {
        assert_refused(builder.clone().options(options).build(), ErrorKind::InvalidInput, &[word]);
    }
    Ok(())
}

#[test]
fn settings_that_contradict_each_other_are_refused() -> Result<()> {
    let builder = Program::builder(&context()?);
    let object = builder.clone().source("void f(void) {}").compile()?;
    for (builder, kind, word) in [
        (builder.clone(), ErrorKind::InvalidInput, "one sort of input"),
        (builder.clone().source("").object(&object), ErrorKind::InvalidInput, "one sort of input"),
        (
            builder.clone().object(&object).define("A", 1),
            ErrorKind::InvalidInput,
            "apply to source",
        ),
        (builder.clone().object(&object).object(&object), ErrorKind::InvalidInput, "twice"),
        (builder.clone().source("").specialize(1, 1), ErrorKind::InvalidInput, "SPIR-V"),
        (builder.clone().source("").devices(&[]), ErrorKind::InvalidInput, "at least one device"),
        (Program::builder(&context()?).object(&object), ErrorKind::WrongContext, "another context"),
    ] {
        assert_refused(builder.build(), kind, &[word]);
    }
    Ok(())
}

#[test]
fn objects_and_libraries_link() -> Result<()> {
    let builder = Program::builder(&context()?);
    let compile =
        |source: &str| builder.clone().source(source).header("k.h", "#define K 3").compile();
    let triple = compile("#include \"k.h\"\nint triple(int x) { return K * x; }")?;
    let seven = compile("int seven(void) { return 7; }")?;
    let main =
        compile(&format!("int triple(int), seven(void);{}", reporting("*out = triple(seven());")))?;
    let library = builder.clone().object(&triple).object(&seven).compile()?;
    let program = builder.object(&main).object(&library).build()?;
    assert_eq!(report(&program, 1)?, [21]);
    assert_eq!(program.signature("report")?.to_string(), "report(global int* out)");
    Ok(())
}

#[test]
fn an_undefined_function_fails_the_build_and_the_link() -> Result<()> {
    let context = context()?;
    driver_bug!(
        driver_of(&context.devices()[0])? == Driver::Oclgrind,
        "Oclgrind accepts undefined functions"
    );
    let builder = Program::builder(&context);
    let source =
        builder.clone().source(format!("int absent(void);{}", reporting("*out = absent();")));
    assert_refused(source.build(), ErrorKind::Build, &["absent"]);
    let error = builder.object(&source.compile()?).build().unwrap_err();
    assert_eq!(error.kind(), ErrorKind::Build);
    assert!(
        ["absent", "defined twice or never"].iter().any(|w| error.to_string().contains(w)),
        "{error}"
    );
    Ok(())
}

#[test]
fn exported_binaries_build_again() -> Result<()> {
    let binaries = Program::build(&context()?, &reporting("*out = 42;"))?.binaries()?;
    let builder = Program::builder(&context()?);
    // SAFETY: the same device has just made them.
    let (once, twice) = unsafe {
        (builder.clone().binaries(binaries.clone()), builder.binaries([&binaries[0][..]; 2]))
    };
    assert_eq!(report(&once.build()?, 1)?, [42]);
    assert_refused(twice.build(), ErrorKind::LengthMismatch, &["one binary", "1 got 2"]);
    Ok(())
}

#[test]
fn an_exported_object_links() -> Result<()> {
    let builder = Program::builder(&context()?);
    let binaries = builder.clone().source("int nine(void) { return 9; }").compile()?.binaries()?;
    // SAFETY: the same device has just made them.
    let nine = unsafe { builder.clone().binaries(binaries) }.compile()?;
    let main =
        builder.clone().source("int nine(void);").source(reporting("*out = nine();")).compile()?;
    assert_eq!(report(&builder.object(&main).object(&nine).build()?, 1)?, [9]);
    Ok(())
}

#[test]
fn spirv_builds_with_its_specialisation_constants() -> Result<()> {
    let queue = Queue::auto()?;
    // SAFETY: the module is valid.
    let builder = unsafe { Program::builder(queue.context()).il(SCALE_SPIRV) };
    if !queue.device().supports(Need::Il) {
        assert_refused(builder.build(), ErrorKind::Unsupported, &["SPIR-V"]);
    }
    require!(queue.device().supports(Need::Il), "SPIR-V");
    for (builder, expected) in
        [(builder.clone(), [2, 4]), (builder.clone().specialize(7, 5u32), [5, 10])]
    {
        let mut values = Buffer::from_slice(&queue, &[1u32, 2])?;
        let scale = builder.build()?.kernel::<(InOut<u32>,)>("scale")?;
        // SAFETY: work-item i touches only element i.
        unsafe { scale.launch(&queue, 2, (&mut values,)) }?;
        assert_eq!(values.to_vec(&queue)?, expected);
    }
    let unknown = builder.specialize(8, 5u32).build();
    assert_refused(unknown, ErrorKind::Driver, &["specialisation constant 8"]);
    Ok(())
}

#[test]
fn built_in_kernels_are_found_or_listed() -> Result<()> {
    ocl_fault_driver::run(Setup::default(), |faults| {
        let _offer = faults.offer_built_in_kernels(&["report"], &reporting("*out = 5;"));
        let context = context()?;
        assert_eq!(report(&Program::built_in(&context, context.devices(), &["report"])?, 1)?, [5]);
        let absent = Program::built_in(&context, context.devices(), &["blur"]);
        assert_refused(absent, ErrorKind::Unsupported, &["blur", "it has `report`"]);
        Ok(())
    })
}

#[test]
fn a_program_is_built_for_all_devices_or_for_those_named() -> Result<()> {
    in_own_process(&[TWO_DEVICES], || {
        let devices = Device::auto()?.platform().devices()?;
        require!(devices.len() >= 2, "two devices");
        let builder =
            Program::builder(&Context::builder(&devices).build()?).source(reporting("*out = 3;"));
        assert_eq!(builder.build()?.devices(), devices);
        let second = builder.devices(&devices[1..2]).build()?;
        assert_eq!((second.devices(), report(&second, 1)?), (&devices[1..2], vec![3]));
        let foreign =
            Program::builder(&Context::new(&devices[0])?).source("").devices(&devices[1..]);
        assert_refused(foreign.build(), ErrorKind::WrongContext, &["not a device of"]);
        Ok(())
    })
}

#[test]
fn raw_handles_cross_both_ways_and_nothing_leaks() -> Result<()> {
    ocl_fault_driver::run(Setup::default(), |faults| {
        let context = context()?;
        let source = format!("typedef int T; kernel void f(T x) {{}}{}", reporting("*out = 8;"));
        let program = Program::build(&context, &source)?;
        program.kernel::<(i32,)>("f")?;
        assert!(Program::build(&context, "no").is_err());
        // SAFETY: the program is live and built, and `into_raw` gives a reference.
        let (retained, adopted) = unsafe {
            let retained = Program::retain_raw(&context, program.as_raw())?;
            (retained, Program::adopt_raw(&context, program.into_raw()?)?)
        };
        drop(retained);
        assert_eq!(report(&adopted, 1)?, [8]);
        drop((adopted, context));
        crate::strain::assert_all_released(faults);
        Ok(())
    })
}

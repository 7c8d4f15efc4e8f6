use ocl_core::*;
use ocl_testkit::SCALE_SPIRV;

use crate::rig::*;

#[test]
fn source_is_joined_and_built_with_options() {
    // SAFETY: the rig keeps its handles live, and host memory outlasts its commands.
    on_device(|rig| unsafe {
        let pieces =
            ["kernel void add(global uint *v, uint n) {", "", "v[get_global_id(0)] OP n; }"];
        let program = rig.keep(create_program_with_source(rig.context, &pieces)?);
        build_program(program, &[rig.device], "-D OP=+=", None)?;
        assert_eq!(get_info(program, info::program::SOURCE)?, pieces.concat());
        assert!(get_info((program, rig.device), info::build::OPTIONS)?.contains("OP=+="));
        rig.assert_adds(program)?;
        Ok(())
    });
}

#[test]
fn a_failed_build_or_compile_carries_the_log() {
    // SAFETY: the rig keeps its handles live, and host memory outlasts its commands.
    on_device(|rig| unsafe {
        let source = "kernel void k() { no_such_name = 1; }";
        let built = build_program(rig.source(source)?, &[], "", None);
        let compiled = compile_program(rig.source(source)?, &[], "", &[], None);
        for error in [built.unwrap_err(), compiled.unwrap_err()] {
            assert!(
                matches!(&error, Error::Build { log, .. } if log.contains("no_such_name")),
                "{error}"
            );
        }
        Ok(())
    });
}

#[test]
fn a_binary_builds_the_same_program() {
    // SAFETY: the rig keeps its handles live, and the binary is the driver's own.
    on_device(|rig| unsafe {
        let binaries = get_program_binaries(rig.program(ADD, "")?)?;
        let program =
            rig.keep(create_program_with_binary(rig.context, &[(rig.device, &binaries[0])])?);
        build_program(program, &[], "", None)?;
        rig.assert_adds(program)?;
        Ok(())
    });
}

const CALLER: &str = "#include \"sum.h\"
    kernel void add(global uint *v, uint n) { size_t i = get_global_id(0); v[i] = sum(v[i], n); }";

/// [`CALLER`], compiled with its header.
unsafe fn caller(rig: &Rig) -> Result<Program> {
    let (program, header) = (rig.source(CALLER)?, rig.source("uint sum(uint a, uint b);")?);
    // SAFETY: the rig keeps both programs live.
    unsafe { compile_program(program, &[], "", &[("sum.h", header)], None) }.map(|()| program)
}

#[test]
fn programs_compile_with_headers_and_link() {
    // SAFETY: the rig keeps its handles live, and host memory outlasts its commands.
    on_device(|rig| unsafe {
        let (caller, callee) =
            (caller(rig)?, rig.source("uint sum(uint a, uint b) { return a + b; }")?);
        compile_program(callee, &[rig.device], "", &[], None)?;
        assert_eq!(
            get_info((callee, rig.device), info::build::BINARY_TYPE)?,
            BinaryType::COMPILED_OBJECT
        );
        rig.assert_adds(rig.keep(link_program(rig.context, &[], "", &[caller, callee], None)?))?;
        Ok(())
    });
}

#[test]
fn an_undefined_symbol_fails_the_link() {
    // SAFETY: the rig keeps its handles live, and host memory outlasts its commands.
    on_device(|rig| unsafe {
        ocl_testkit::driver_bug!(
            rig.driver == ocl_testkit::Driver::Oclgrind,
            "links undefined symbols"
        );
        let error = link_program(rig.context, &[], "", &[caller(rig)?], None).unwrap_err();
        assert!(matches!(error, Error::Build { function: "clLinkProgram", .. }), "{error}");
        Ok(())
    });
}

#[test]
fn spir_v_builds_with_its_specialisation_constant() {
    // SAFETY: the module is valid, and each work-item touches its own value.
    on_device(|rig| unsafe {
        need!(rig, Need::Il);
        for (factor, expected) in [(None, [2, 4]), (Some(5u32), [5, 10])] {
            let program = rig.keep(create_program_with_il(rig.context, SCALE_SPIRV)?);
            assert_eq!(get_info(program, info::program::IL)?, SCALE_SPIRV);
            if let Some(factor) = factor {
                set_program_specialization_constant(program, 7, &factor)?;
            }
            build_program(program, &[], "", None)?;
            assert_eq!(rig.apply(rig.keep(create_kernel(program, "scale")?), &[1, 2])?, expected);
        }
        Ok(())
    });
}

use std::path::{Path, PathBuf};
use std::thread;

use ocl_fault_driver::Setup;
use ocl_hl::ocl_core::sys::{CL_DRIVER_VERSION, CL_INVALID_BINARY};
use ocl_hl::{Caching, ProgramBuilder};
use ocl_testkit::{driver_bug, in_own_process};

use super::*;

fn caching(folder: impl AsRef<Path>, source: &str) -> Result<ProgramBuilder> {
    Ok(Program::builder(&context()?).source(source).cache_dir(folder).caching(Caching::Always))
}

fn entries(folder: impl AsRef<Path>) -> Result<Vec<PathBuf>> {
    fs::read_dir(folder)?.map(|entry| Ok(entry?.path())).collect()
}

/// Whether it came from the cache, and what it computes.
fn outcome(builder: &ProgramBuilder) -> Result<(bool, i32)> {
    let program = builder.build()?;
    Ok((program.is_from_cache(), report(&program, 1)?[0]))
}

#[test]
fn a_later_build_compiles_nothing_and_checks_as_much() -> Result<()> {
    ocl_fault_driver::run(Setup::default(), |faults| {
        let folder = tempfile::tempdir()?;
        let source =
            format!("typedef float real; kernel void f(real x) {{}}{}", reporting("*out = 1;"));
        let first = caching(&folder, &source)?.build()?;
        first.kernel::<(f32,)>("f")?;
        let compiled = faults.calls("clCreateProgramWithSource");

        let later = caching(&folder, &source)?.build()?;
        assert!(later.is_from_cache() && !first.is_from_cache());
        assert_eq!(later.kernel_names(), first.kernel_names());
        assert_eq!(later.signature("report")?, first.signature("report")?);
        assert!(later.kernel::<(f32,)>("f")?.is_fully_checked());
        assert_refused(later.kernel::<(i32,)>("f"), ErrorKind::Signature, &["`float`"]);
        assert_eq!(report(&later, 1)?, [1]);
        assert_eq!(faults.calls("clCreateProgramWithSource"), compiled);
        Ok(())
    })
}

#[test]
fn the_key_covers_source_options_includes_and_driver() -> Result<()> {
    ocl_fault_driver::run(Setup::default(), |faults| {
        let folder = folder_of(&[("a.h", "#include \"b.h\""), ("b.h", "#define B 1")])?;
        let source = format!("#include \"a.h\"\n{}", reporting("*out = B + D + O;"));
        let base = caching(folder.path().join("cache"), &source)?.include_dir(&folder);
        let with = |define: i32, option| base.clone().define("D", define).options(option);
        let usual = with(10, "-DO=100");
        assert_eq!([outcome(&usual)?, outcome(&usual)?], [(false, 111), (true, 111)]);
        assert_eq!(outcome(&with(20, "-DO=100"))?, (false, 121));
        assert_eq!(outcome(&with(10, "-DO=200"))?, (false, 211));
        assert_eq!(outcome(&usual.clone().source("// more"))?, (false, 111));
        fs::write(folder.path().join("b.h"), "#define B 2")?;
        assert_eq!([outcome(&usual)?, outcome(&usual)?], [(false, 112), (true, 112)]);
        let _update = faults.reply("clGetDeviceInfo", CL_DRIVER_VERSION, "99.0\0");
        assert_eq!(outcome(&usual)?, (false, 112));
        Ok(())
    })
}

#[test]
fn a_program_whose_includes_are_unknown_is_not_kept() -> Result<()> {
    let (headers, cache) = (folder_of(&[("n.h", "#define N 1")])?, tempfile::tempdir()?);
    let with = |start| caching(&cache, &format!("{start}\n{}", reporting("*out = N;")));
    let by_macro = with("#define H \"n.h\"\n#include H")?.include_dir(&headers);
    let absent = with("#if 0\n#include \"absent.h\"\n#endif")?.define("N", 1);
    assert_eq!([outcome(&by_macro)?, outcome(&absent)?], [(false, 1); 2]);
    assert!(entries(&cache)?.is_empty());
    Ok(())
}

#[test]
fn a_damaged_or_refused_entry_costs_a_rebuild() -> Result<()> {
    ocl_fault_driver::run(Setup::default(), |faults| {
        let folder = tempfile::tempdir()?;
        let builder = caching(&folder, &reporting("*out = 2;"))?;
        builder.build()?;
        let entry = entries(&folder)?.remove(0);
        let whole = fs::read(&entry)?;
        let mut altered = whole.clone();
        altered[whole.len() / 2] ^= 1;
        for damaged in [&altered[..], &whole[..whole.len() - 1], &[]] {
            fs::write(&entry, damaged)?;
            assert_eq!(outcome(&builder)?, (false, 2));
        }
        assert_eq!(faults.calls("clCreateProgramWithBinary"), 0);
        let _refusal = faults.fail_once("clCreateProgramWithBinary", 1, CL_INVALID_BINARY);
        assert_eq!([outcome(&builder)?, outcome(&builder)?], [(false, 2), (true, 2)]);
        Ok(())
    })
}

#[test]
fn a_folder_that_cannot_be_written_costs_a_rebuild() -> Result<()> {
    // Permissions do not stop root, but a file in the folder's place does.
    let folder = folder_of(&[("file", "")])?;
    let builder = caching(folder.path().join("file/cache"), &reporting("*out = 2;"))?;
    assert_eq!([outcome(&builder)?, outcome(&builder)?], [(false, 2); 2]);
    Ok(())
}

#[test]
fn racing_writers_leave_one_good_entry() -> Result<()> {
    driver_bug!(driver_of(&Device::auto()?)? == Driver::Oclgrind, "Oclgrind is not thread-safe");
    let folder = tempfile::tempdir()?;
    let build = || outcome(&caching(&folder, &reporting("*out = 2;"))?);
    thread::scope(|scope| {
        for racer in [(); 6].map(|()| scope.spawn(build)) {
            assert_eq!(racer.join().unwrap().unwrap().1, 2);
        }
    });
    assert_eq!((build()?, entries(&folder)?.len()), ((true, 2), 1));
    Ok(())
}

#[cfg(unix)]
#[test]
fn entries_are_private_and_one_that_is_not_is_ignored() -> Result<()> {
    use std::os::unix::fs::PermissionsExt;
    let root = tempfile::tempdir()?;
    let folder = root.path().join("cache");
    let builder = caching(&folder, &reporting("*out = 2;"))?;
    builder.build()?;
    let entry = entries(&folder)?.remove(0);
    let mode = |path| fs::metadata(path).unwrap().permissions().mode() & 0o777;
    assert_eq!((mode(&folder), mode(&entry)), (0o700, 0o600));
    fs::set_permissions(&entry, fs::Permissions::from_mode(0o666))?;
    assert_eq!([outcome(&builder)?, outcome(&builder)?], [(false, 2), (true, 2)]);
    Ok(())
}

#[test]
fn the_environment_chooses_the_folder_and_when_to_cache() -> Result<()> {
    for mode in ["", "always", "OFF", "sometimes"] {
        let folder = tempfile::tempdir()?;
        let variables = [("OCL_CACHE", mode), ("OCL_CACHE_DIR", folder.path().to_str().unwrap())];
        in_own_process(&variables, || -> Result<()> {
            let context = context()?;
            let builder = Program::builder(&context).source(reporting("*out = 2;"));
            if mode == "sometimes" {
                assert_refused(builder.build(), ErrorKind::InvalidInput, &["OCL_CACHE", "off"]);
                return Ok(());
            }
            let kept = mode == "always"
                || (mode.is_empty()
                    && matches!(driver_of(&context.devices()[0])?, Driver::Intel | Driver::Nvidia));
            assert_eq!([outcome(&builder)?, outcome(&builder)?], [(false, 2), (kept, 2)]);
            assert_eq!(entries(std::env::var("OCL_CACHE_DIR")?)?.len(), usize::from(kept));
            Ok(())
        })?;
    }
    Ok(())
}

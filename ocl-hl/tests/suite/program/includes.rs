use ocl_testkit::{Rng, seeded, stress};

use super::*;

#[test]
fn includes_are_found_beside_the_source_in_folders_and_in_memory() -> Result<()> {
    let main = "#include \"sub/a.h\"\n#include <c.h>\n#include \"lib/d.h\"\n";
    let folder = folder_of(&[
        ("it's my dir/k.cl", main.to_owned() + &reporting("*out = A + B + C + D;")),
        ("it's my dir/sub/a.h", "#include \"b.h\"\n#define A 1".into()),
        ("it's my dir/sub/b.h", "#define B 20".into()),
        ("it's my dir/b.h", "#error the includer's folder comes first".into()),
        ("it's my dir/c.h", "#error angle brackets do not look beside the source".into()),
        ("other dir/c.h", "#define C 300".into()),
        ("other dir/lib/d.h", "#error memory comes first".into()),
    ])?;
    let program = Program::builder(&context()?)
        .file(folder.path().join("it's my dir/k.cl"))
        .options(&format!("-I \"{}\"", folder.path().join("other dir").display()))
        .header("lib/d.h", "#include \"e.h\"")
        .header("lib/e.h", "#define D 4000")
        .build()?;
    assert_eq!(report(&program, 1)?, [4321]);
    Ok(())
}

#[test]
fn an_include_that_is_never_reached_may_be_absent_or_unreadable() -> Result<()> {
    let main = "#ifndef __OPENCL_VERSION__\n#include <stdint.h>\n#include \"wide.h\"\n#endif\n";
    let main = main.to_owned() + &reporting("*out = __LINE__;");
    let folder = folder_of(&[("a b/k.cl", main.as_bytes()), ("a b/wide.h", b"\xFF\xFEa\0")])?;
    assert_eq!(report(&Program::from_file(&context()?, folder.path().join("a b/k.cl"))?, 1)?, [6]);
    Ok(())
}

#[test]
fn an_include_named_by_a_macro_is_left_to_the_driver() -> Result<()> {
    let main = format!("#include CONFIG\n{}", reporting("*out = N;"));
    let folder = folder_of(&[("k.cl", &*main), ("a b/k.cl", &main), ("n.h", "#define N 12")])?;
    let builder = Program::builder(&context()?).define_string("CONFIG", "n.h");
    let build = |name| builder.clone().file(folder.path().join(name)).build();
    assert_eq!(report(&build("k.cl")?, 1)?, [12]);
    assert_refused(build("a b/k.cl"), ErrorKind::InvalidInput, &["a b", "spaces and quotes"]);
    for source in ["#include CONFIG", "#if __has_include(<n.h>)\n#endif"] {
        let built = builder.clone().header("n.h", "").source(source).build();
        assert_refused(built, ErrorKind::InvalidInput, &["in-memory header \"n.h\""]);
    }
    Ok(())
}

#[test]
fn a_header_can_include_itself_as_a_template() -> Result<()> {
    let header = "#ifndef T\n#define T 1\n#include \"t.h\"\n#undef T\n#define T 2\n#include \"t.h\"\n\
                  #else\n*out++ = T;\n#endif";
    let builder = Program::builder(&context()?).header("t.h", header);
    assert_eq!(report(&builder.source(reporting("#include \"t.h\"")).build()?, 2)?, [1, 2]);
    Ok(())
}

#[test]
fn a_cycle_and_too_deep_a_chain_are_named() -> Result<()> {
    let builder = Program::builder(&context()?).source("#include \"0\"");
    let cycle = builder.clone().header("0", "#include \"1\"").header("1", "\n#include \"0\"");
    assert_refused(cycle.build(), ErrorKind::Build, &["1:2:2: error: include cycle: 0 -> 1 -> 0"]);

    let chain = |depth: usize| {
        let link = |builder: ocl_hl::ProgramBuilder, n: usize| {
            builder.header(&(n - 1).to_string(), format!("#include \"{n}\""))
        };
        (1..depth)
            .fold(builder.clone(), link)
            .header(&(depth - 1).to_string(), "kernel void f() {}")
    };
    assert_eq!(chain(200).build()?.kernel_names(), ["f"]);
    assert_refused(chain(201).build(), ErrorKind::Build, &["nested more than 200 deep"]);
    Ok(())
}

const HEADERS: usize = 5;

/// Random directives around statements that record where they stand.
fn random_lines(rng: &mut Rng, set: usize, allowed: &[usize], depth: usize) -> String {
    let mut text = String::new();
    for _ in 0..rng.usize(1..5) {
        let [a, b] = [(); 2].map(|()| rng.usize(..HEADERS));
        text += &match rng.u8(..12) {
            0..5 if !allowed.is_empty() => {
                format!("#include \"{set}_{}.h\"\n", allowed[a % allowed.len()])
            }
            5 | 6 if depth < 2 => {
                let [then, otherwise] =
                    [(); 2].map(|()| random_lines(rng, set, allowed, depth + 1));
                format!("#ifdef G{set}_{a}\n{then}#else\n{otherwise}#endif\n")
            }
            7 if a == b => format!("#define G{set}_{a}\n"),
            8 if a == b && depth == 0 && allowed.len() == HEADERS + 1 => {
                format!("#undef G{set}_{a}\n")
            }
            9 => format!("/*\n#include \"{set}_{a}.h\" */\n"),
            _ => format!("sum = sum * 31 + {} + __LINE__;\n", rng.u16(..)),
        };
    }
    text
}

#[test]
fn random_includes_give_what_the_drivers_own_preprocessor_gives() -> Result<()> {
    const SETS: usize = 40;
    let context = context()?;
    let (seeds, mut too_large) = (if stress() { 100 } else { 2 }, 0);
    seeded(seeds, |rng| {
        let (folder, mut main) = (tempfile::tempdir()?, String::from("uint sum;\n"));
        for set in 0..SETS {
            let styles: Vec<_> = (0..HEADERS).map(|_| rng.u8(..4)).collect();
            for (n, style) in styles.iter().enumerate() {
                // A cycle ends only if one of its headers stops itself.
                let allowed: Vec<_> =
                    (0..HEADERS).filter(|&to| to > n || styles[to] + style > 0).collect();
                let body = random_lines(rng, set, &allowed, 0);
                let text = match style {
                    0 => body,
                    1 => format!("#pragma once\n{body}"),
                    _ => format!("#ifndef G{set}_{n}\n#define G{set}_{n}\n{body}#endif"),
                };
                fs::write(folder.path().join(format!("{set}_{n}.h")), text)?;
            }
            // Only here, outside every header, may a guard be taken back.
            let all: Vec<_> = (0..HEADERS).chain([0]).collect();
            let body: String = (0..4).map(|_| random_lines(rng, set, &all, 0)).collect();
            main += &format!("sum = 0;\n{body}*out++ = sum;\n");
        }
        fs::write(folder.path().join("main.cl"), reporting(&main))?;
        let builder =
            Program::builder(&context).include_dir(&folder).define_string("MAIN", "main.cl");
        // Cycles whose guards are taken back can multiply past the limit on includes.
        let ours = match builder.clone().source("#include \"main.cl\"").build() {
            Err(error) if error.kind() == ErrorKind::OutOfRange => {
                too_large += 1;
                return Ok(());
            }
            built => built?,
        };
        let theirs = builder.source("#include MAIN").build()?;
        assert_eq!(report(&ours, SETS)?, report(&theirs, SETS)?);
        anyhow::Ok(())
    })?;
    println!("{too_large} of {seeds} sources are past the limit");
    assert!(too_large <= seeds / 10);
    Ok(())
}

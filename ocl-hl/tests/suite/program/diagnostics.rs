use ocl_hl::{BuildLog, Diagnostic, ProgramBuilder};
use ocl_testkit::{example, output_of};

use super::*;

const BROKEN: &str = "// one\nkernel void f(global int* y) {\n    y[0] = qqqqqqqq;\n}\n";

fn place(diagnostic: Option<&Diagnostic>) -> String {
    diagnostic.unwrap().location().unwrap().to_string()
}

fn first_error(builder: ProgramBuilder) -> String {
    let error = builder.build().unwrap_err();
    assert_eq!(error.kind(), ErrorKind::Build, "{error}");
    place(error.cause::<BuildLog>().unwrap().errors().next())
}

#[test]
fn a_failed_build_shows_the_users_line_and_keeps_the_log() -> Result<()> {
    let name = "C:\\my dir\\é \"1\".cl";
    let builder = Program::builder(&context()?).define("A", 1).source("\n\n");
    let error = builder.named_source(name, BROKEN).build().unwrap_err();
    let message = error.to_string();
    assert!(message.contains(&format!("\n{name}:3:12: error: ")), "{message}");
    let snippet = "3 |     y[0] = qqqqqqqq;\n  |            ^^^^^^^^";
    assert_eq!(message.contains(snippet), cfg!(feature = "snippets"), "{message}");
    assert!(error.cause::<BuildLog>().unwrap().raw().contains("qqqqqqqq"));
    assert_eq!(error.code(), Some(ocl_hl::ErrorCode::BUILD_PROGRAM_FAILURE));
    Ok(())
}

#[test]
fn an_error_is_placed_in_and_after_includes_and_macros() -> Result<()> {
    let builder = Program::builder(&context()?).header("bad.h", BROKEN).header("ok.h", "\n\n\n\n");
    let after = |start: &str| first_error(builder.clone().source(format!("{start}\n{BROKEN}")));
    assert_eq!(first_error(builder.clone().source("\n#include \"bad.h\"")), "bad.h:3:12");
    assert_eq!(after("#include \"ok.h\""), "<source>:4:12");
    assert_eq!(after("#if 0\n#include \"ok.h\"\n#endif"), "<source>:6:12");
    assert_eq!(after("#include \\\n\"ok.h\" /*\n*/"), "<source>:6:12");
    assert_eq!(after("#define qqqqqqqq (1 + zzzzzzzz)"), "<source>:4:12");
    assert_eq!(after("\n#include \"absent.h\""), "<source>:2:10");
    assert_eq!(first_error(builder.source("\t/* é漢 */ no")), "<source>:1:11");
    Ok(())
}

#[test]
fn warnings_are_there_after_each_good_build() -> Result<()> {
    let source = "kernel void f(global int* y) {\n  *y == 1;\n}\nint g(int x) { if (x) return 1; }";
    let context = context()?;
    // This asks the compiler about a type, with its warnings off.
    Program::build(&context, "typedef int own; kernel void t(own x) {}")?.kernel::<(i32,)>("t")?;
    let builder = Program::builder(&context).named_source("w.cl", source);
    // The second build comes from a cache, ours or the driver's.
    for program in [builder.build()?, builder.build()?] {
        let log = program.build_log();
        let places: Vec<_> = log.warnings().map(Some).map(place).collect();
        assert_eq!(places, ["w.cl:2:6", "w.cl:4:33"], "{}", log.raw());
        assert_eq!(log.errors().count(), 0);
    }
    assert_eq!(builder.compile()?.build_log().warnings().count(), 2);
    Ok(())
}

#[test]
fn a_file_as_editors_save_it_reads_like_a_clean_one() -> Result<()> {
    let builder = Program::builder(&context()?);
    let forms: [fn(&str) -> Vec<u8>; 4] = [
        |text| format!("\u{FEFF}{text}").into(),
        |text| text.replace('\n', "\r\n").into(),
        |text| text.replace('\n', "\r").into(),
        |text| [b"/* gr\xF6\xDFe */ ", text.as_bytes()].concat(),
    ];
    let main = format!("#include \"n.h\"\n{}", reporting("out[0] = N; out[1] = __LINE__;"));
    for form in forms {
        let files = [("k.cl", &*main), ("n.h", "#define N \\\n 6\n"), ("bad.cl", BROKEN)];
        let folder = folder_of(&files.map(|(name, text)| (name, form(text))))?;
        let [good, bad] = ["k.cl", "bad.cl"].map(|name| folder.path().join(name));
        assert_eq!(report(&builder.clone().file(good).build()?, 2)?, [6, 3]);
        assert_eq!(first_error(builder.clone().file(&bad)), format!("{}:3:12", bad.display()));
    }
    Ok(())
}

#[test]
fn a_file_that_cannot_be_used_says_why() -> Result<()> {
    let context = context()?;
    let utf16 = |text: &str| text.encode_utf16().flat_map(u16::to_le_bytes).collect::<Vec<_>>();
    let folder = folder_of(&[
        ("marked.cl", utf16("\u{FEFF}int x;")),
        ("unmarked.cl", utf16("int x;")),
        ("includes.cl", b"\n#include \"marked.cl\"".into()),
        ("latin.cl", b"\nconstant char s[] = \"\xF6\";".into()),
        ("open.cl", b"#include \"open.h\"\n/* */".into()),
        ("open.h", b"\n\n/* never ends".into()),
    ])?;
    fs::File::create(folder.path().join("huge.cl"))?.set_len((64 << 20) + 1)?;
    for (name, kind, word) in [
        ("marked.cl", ErrorKind::InvalidInput, "marked.cl is UTF-16"),
        ("unmarked.cl", ErrorKind::InvalidInput, "UTF-16"),
        ("includes.cl", ErrorKind::Build, "marked.cl is UTF-16"),
        ("latin.cl", ErrorKind::InvalidInput, "latin.cl:2 is not UTF-8"),
        ("open.cl", ErrorKind::Build, "open.h:3:2: error: a comment starts here"),
        ("huge.cl", ErrorKind::OutOfRange, "64 MiB"),
        ("absent.cl", ErrorKind::Io, "cannot read"),
        (".", ErrorKind::Io, "cannot read"),
    ] {
        assert_refused(Program::from_file(&context, folder.path().join(name)), kind, &[name, word]);
    }
    Ok(())
}

#[test]
fn the_check_example_prints_signatures_or_diagnostics() -> Result<()> {
    let good = "kernel void name(global float* y, unsigned int n) {}\nkernel void idle(int z) {}";
    let folder = folder_of(&[("good.cl", good), ("bad.cl", BROKEN)])?;
    let check = |name| output_of(example("check").current_dir(&folder).arg(name));
    let (good, bad) = (check("good.cl"), check("bad.cl"));
    assert_eq!(String::from_utf8(good.stdout)?, "idle(int z)\nname(global float* y, uint n)\n");
    assert_eq!((good.status.code(), bad.status.code()), (Some(0), Some(1)));
    assert!(
        bad.stdout.is_empty() && String::from_utf8(bad.stderr)?.contains("\nbad.cl:3:12: error")
    );
    Ok(())
}

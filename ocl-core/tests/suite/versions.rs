use ocl_core::{Version, sys};
use ocl_testkit::{Rng, seeded};

#[test]
fn versions_parse_and_compare() {
    let parse = |text: &str| text.parse::<Version>().ok();
    assert_eq!(parse("OpenCL 3.0 PoCL 7.1"), Some(Version::V3_0));
    assert_eq!(parse("OpenCL C 3.1 "), Some(Version::V3_1));
    assert_eq!(parse("0.9.6"), Some(Version::from_packed(9 << 12 | 6)));
    assert!(parse("OpenCL 10.0") > parse("OpenCL 9.11"));
    for text in ["", "OpenCL", "3", "OpenCL 3.", "OpenCL 99999.0", "PoCL 3.1"] {
        assert_eq!(parse(text), None, "{text:?}");
    }
}

/// A version that fits a `cl_version`. Small numbers are likely, so that two often share a part.
fn any_version(rng: &mut Rng) -> Version {
    let mut part = |limit| if rng.bool() { rng.u16(..3) } else { rng.u16(..limit) };
    Version::new(part(1 << 10), part(1 << 10), part(1 << 12))
}

/// Pieces of version strings in any order, among other characters.
fn any_text(rng: &mut Rng) -> String {
    const PIECES: [&str; 11] = ["OpenCL ", "C ", " ", ".", ".", "0", "1", "12", "65536", "+", "\0"];
    let piece = |rng: &mut Rng| match PIECES.get(rng.usize(..=PIECES.len())) {
        Some(piece) => piece.to_string(),
        None => rng.char(..).to_string(),
    };
    (0..rng.usize(..8)).map(|_| piece(rng)).collect()
}

#[test]
fn a_version_is_read_whatever_the_vendor_adds() {
    seeded(5000, |rng| {
        let version = any_version(rng);
        let prefix = rng.choice(["", "OpenCL ", "OpenCL C "]).unwrap();
        assert_eq!(format!("{prefix}{version}").parse(), Ok(version));
        assert_eq!(format!("{prefix}{version} {}", any_text(rng)).parse(), Ok(version));
    });
}

#[test]
fn versions_order_like_their_packed_numbers() {
    seeded(5000, |rng| {
        let versions = [any_version(rng), any_version(rng)];
        let packed =
            versions.map(|v| sys::CL_MAKE_VERSION(v.major.into(), v.minor.into(), v.patch.into()));
        assert_eq!(packed.map(Version::from_packed), versions);
        assert_eq!(versions[0].cmp(&versions[1]), packed[0].cmp(&packed[1]));
    });
}

#[test]
fn any_text_gives_its_first_numbers_or_an_error_that_quotes_it() {
    seeded(50_000, |rng| {
        let text = any_text(rng);
        match text.parse::<Version>() {
            Ok(version) => {
                let numbers = text.split(|c: char| !c.is_ascii_digit()).flat_map(str::parse::<u64>);
                let first: Vec<_> = numbers.take(2).collect();
                assert_eq!(first, [version.major, version.minor].map(u64::from), "{text:?}");
            }
            Err(error) => assert!(error.to_string().starts_with(&format!("{text:?}"))),
        }
    });
}

#[test]
fn a_huge_text_is_read_or_refused_like_a_short_one() {
    let long = |piece: &str| piece.repeat(1 << 20);
    assert_eq!(format!("OpenCL 1.2 {}", long("9.")).parse(), Ok(Version::V1_2));
    for text in [long("OpenCL "), long("."), format!("1.{}", long("9"))] {
        assert!(text.parse::<Version>().is_err());
    }
}

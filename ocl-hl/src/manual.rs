//! Makes doctests of the Rust blocks in the README and the manual. `ocl-image` and `ocl-gl` test
//! their own pages.
//!
//! The README's program is the `saxpy` example:
//!
//! ```
//! let readme = include_str!(concat!(env!("CARGO_MANIFEST_DIR"), "/../README.md"));
//! let example = include_str!(concat!(env!("CARGO_MANIFEST_DIR"), "/examples/saxpy.rs"));
//! let block = readme.lines().skip_while(|line| !line.ends_with("`rust")).skip(1);
//! let block = block.take_while(|line| !line.starts_with('`'));
//! assert_eq!(Vec::from_iter(block), Vec::from_iter(example.lines().skip(2)));
//! ```

macro_rules! pages {
    ($($name:ident: $path:literal,)*) => {$(
        #[doc = include_str!(concat!("../../", $path))]
        mod $name {}
    )*};
}

pages! {
    readme: "README.md",
    architecture: "docs/architecture.md",
    core: "docs/core.md",
    drivers: "docs/drivers.md",
    guide: "docs/guide.md",
    migrating: "docs/migrating.md",
    programs: "docs/programs.md",
    safety: "docs/safety.md",
    timeline: "docs/timeline.md",
}

//! The wide table: each feature of `ocl-hl` against the plain call, at many sizes.

mod buffers;
mod commands;
mod gl;
mod images;
mod part;
mod rects;
pub mod start_up;
mod svm;

use anyhow::Result;
use ocl_hl::{Device, Need};

use crate::host::{Host, check_each, clear};
use crate::library::{Core, Hl, Name};
use crate::measure::Trial;
use crate::report::Layout;
use crate::runner::{Case, Runner};
use crate::size::{self, GIB, KIB, MIB, Span};
use crate::trials::transfers::{Store, up};

pub const LAYOUT: Layout = Layout {
    columns: &[Name::OclHl, Name::OclCore],
    rivals: &[Name::OclCore],
    plain: Name::OclCore,
    legend: "Medians. The last three columns are ocl-hl's: its rate, and its speed and extra time against\n\
             the plain call through ocl-core.",
};

pub const LAYOUT_WITH_CONTROL: Layout =
    Layout { columns: &[Name::OclHl, Name::OclCore, Name::Control], ..LAYOUT };

/// Round, odd and unaligned sizes.
const SPANS: [Span; 10] = [
    Span::of(4),
    Span { offset: 1, bytes: 251 },
    Span::of(12 * KIB),
    Span::of(65_537),
    Span { offset: 3, bytes: 300_001 },
    Span::of(MIB),
    Span { offset: 13, bytes: 3 * MIB + 5 },
    Span::of(20 * MIB),
    Span { offset: 7, bytes: 100_000_007 },
    Span::of(4 * GIB),
];

/// Runs a case, with `$trial` for `ocl-hl` and for the plain call.
macro_rules! compare {
    ($wide:ident, $case:expr, |$library:ident, $host:pat_param| $trial:expr) => {
        $wide.runner.run($case, |$host| {
            let both: anyhow::Result<Vec<_>> =
                $crate::runner::trials!([$wide.hl, $wide.core], |$library| $trial);
            let control = $wide.control.map(|$library| $trial).transpose()?;
            Ok(both?
                .into_iter()
                .chain(control.map(|it| ($crate::library::Name::Control, it)))
                .collect())
        })?
    };
}
use compare;

struct Wide<'a> {
    runner: &'a mut Runner,
    hl: &'a Hl,
    core: &'a Core,
    control: Option<&'a Core>,
    /// The most that a case may allocate at once, in bytes.
    largest: usize,
}

impl Wide<'_> {
    /// Says so if the device lacks the feature.
    fn offers(&self, need: Need) -> bool {
        let is_offered = self.hl.queue.device().supports(need);
        if !is_offered {
            eprintln!("The device lacks {need}, so those cases are left out.");
        }
        is_offered
    }

    /// The sizes, none above `limit`. Only the main operations are worth the time of the largest.
    fn spans(&self, limit: usize) -> [Span; SPANS.len()] {
        let limit = limit.min(self.largest);
        SPANS.map(|span| if span.end() <= limit { span } else { Span::of(limit) })
    }

    /// The sizes but the largest.
    fn moderate_spans(&self) -> Vec<Span> {
        self.spans(usize::MAX)[..SPANS.len() - 1].to_vec()
    }
}

pub fn run(runner: &mut Runner, device: &Device, quick: bool) -> Result<()> {
    // SAFETY: the device is borrowed for longer.
    let core = || unsafe { Core::new(device.as_raw()) };
    let (core, control) = (&core()?, runner.report.has_control().then(core).transpose()?);
    // A copy takes two buffers in each library.
    let largest = size::largest(device, if control.is_some() { 6 } else { 4 }, quick)?;
    let wide =
        &mut Wide { runner, hl: &Hl::new(device)?, core, control: control.as_ref(), largest };
    buffers::run(wide)?;
    rects::run(wide)?;
    images::run(wide)?;
    svm::run(wide)?;
    gl::run(wide)?;
    commands::run(wide)?;
    start_up::run(wide)
}

fn moving(what: &str, span: Span) -> Case {
    Case::new(format!("{what} {span}")).moving(span)
}

/// A store that the device can fill.
trait Fills: Store {
    fn fill(&mut self, byte: u8) -> Result<()>;
}

/// A store that the device can copy.
trait Copies: Store {
    fn copy_from(&mut self, other: &Self) -> Result<()>;
}

/// A store that the host can map. Each method maps it, copies all of it, and unmaps it.
trait Maps: Store {
    fn write_mapped(&mut self, data: &[u8]) -> Result<()>;
    fn read_mapped(&self, into: &mut [u8]) -> Result<()>;
}

fn fill<'a>(mut store: impl Fills + 'a) -> Result<Trial<'a>> {
    let mut byte = 0u8;
    Ok(Box::new(move |lap, host| {
        byte = byte % u8::MAX + 1;
        lap.time(|| store.fill(byte).and_then(|()| store.finish()))?;
        if !lap.is_checked {
            return Ok(());
        }
        let (_, sink) = host.both(store.span());
        // The other library may have left the same bytes there.
        clear(sink);
        store.read(sink)?;
        check_each(sink, |_| byte)
    }))
}

fn copy<'a, S: Copies + 'a>(host: &Host, new: impl Fn() -> Result<S>) -> Result<Trial<'a>> {
    let from = new()?.filled_from(host)?;
    up(new()?, move |to, _| to.copy_from(&from))
}

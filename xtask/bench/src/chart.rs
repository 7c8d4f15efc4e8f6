//! A chart of the speed-ups in a saved run.

use std::fs;
use std::path::Path;

use anyhow::{Context, Result, ensure};
use plotters::prelude::*;
use plotters::style::text_anchor::{HPos, Pos, VPos};

use crate::library::Name;
use crate::report::Row;

// There is no background, so each colour has enough contrast on both white and black.
const INK: RGBColor = RGBColor(0x76, 0x7c, 0x85);
const FASTER: RGBColor = RGBColor(0x2f, 0x81, 0xf7);
const SLOWER: RGBColor = RGBColor(0xd9, 0x73, 0x0d);

const WIDTH: u32 = 860;
const NAMES_WIDTH: u32 = 340;
const TITLE_HEIGHT: u32 = 60;
const AXIS_HEIGHT: u32 = 46;
const ROW_HEIGHT: u32 = 24;

/// One bar for each case, on a logarithmic axis, so that a loss is as long as the same gain.
pub fn draw(picture: &Path, results: &Path) -> Result<()> {
    let read = || -> Result<Vec<Row>> { Ok(serde_json::from_slice(&fs::read(results)?)?) };
    let rows =
        read().with_context(|| format!("cannot read {} as a --json run", results.display()))?;
    let bars: Vec<_> = (rows.iter())
        .filter_map(|row| Some((row.case.as_str(), row.speed_up(&Name::PEERS)?.log2())))
        .filter(|(_, length)| length.is_finite())
        .collect();
    ensure!(
        !bars.is_empty(),
        "{} has no times of ocl or opencl3: run without --wide",
        results.display()
    );
    let svg = render(&rows[0].device, &bars)?;
    fs::write(picture, svg).with_context(|| format!("cannot write {}", picture.display()))
}

/// Each bar is a case and the binary logarithm of its speed-up.
fn render(device: &str, bars: &[(&str, f64)]) -> Result<String> {
    let text =
        |size, side| ("sans-serif", size).into_font().color(&INK).pos(Pos::new(side, VPos::Center));
    let lengths = || bars.iter().map(|&(_, length)| length);
    let (low, high) = (lengths().fold(0.0, f64::min), lengths().fold(1.0, f64::max));
    let (low, high) = (low - 0.02 * (high - low), high + 0.14 * (high - low));
    let count = bars.len() as f64;

    let mut svg = String::new();
    let height = TITLE_HEIGHT + ROW_HEIGHT * bars.len() as u32 + AXIS_HEIGHT;
    let page = SVGBackend::with_string(&mut svg, (WIDTH, height)).into_drawing_area();
    let title = ("sans-serif", 21, FontStyle::Bold).into_font().color(&INK);
    page.draw_text("Speed of ocl-hl against the faster of ocl and opencl3", &title, (8, 8))?;
    page.draw_text(device, &text(16, HPos::Left), (8, 40))?;

    let area = page.margin(TITLE_HEIGHT, AXIS_HEIGHT, NAMES_WIDTH, 8);
    let chart = ChartBuilder::on(&area).build_cartesian_2d(low..high, 0.0..count)?;
    let plot = chart.plotting_area();
    let step = ((high - low) / 10.0).ceil() as i32;
    for power in (low.ceil() as i32..=high as i32).filter(|power| power % step == 0) {
        let x = f64::from(power);
        let colour = INK.mix(if power == 0 { 1.0 } else { 0.25 });
        plot.draw(&PathElement::new([(x, 0.0), (x, count)], colour))?;
        let label =
            if power < 0 { format!("1/{}×", (-x).exp2()) } else { format!("{}×", x.exp2()) };
        plot.draw(
            &(EmptyElement::at((x, 0.0)) + Text::new(label, (0, 14), text(15, HPos::Center))),
        )?;
    }
    let caption = Text::new("times as fast (logarithmic)", (0, 34), text(15, HPos::Center));
    plot.draw(&(EmptyElement::at((low.midpoint(high), 0.0)) + caption))?;
    for (row, &(case, length)) in bars.iter().enumerate() {
        let y = count - row as f64 - 0.5;
        let colour = if length < 0.0 { SLOWER } else { FASTER };
        plot.draw(&Rectangle::new([(0.0, y + 0.34), (length, y - 0.34)], colour.filled()))?;
        plot.draw(
            &(EmptyElement::at((low, y))
                + Text::new(case.to_owned(), (-6, 0), text(16, HPos::Right))),
        )?;
        let ratio = length.exp2();
        let label = if ratio < 10.0 { format!("{ratio:.2}×") } else { format!("{ratio:.0}×") };
        plot.draw(
            &(EmptyElement::at((length.max(0.0), y))
                + Text::new(label, (6, 0), text(16, HPos::Left))),
        )?;
    }
    page.present()?;
    drop((chart, area, page));
    Ok(svg)
}

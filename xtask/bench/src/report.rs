//! The results, as a table and as JSON.

use std::collections::BTreeMap;
use std::io::{self, Write};

use anyhow::Result;
use serde::{Deserialize, Serialize};

use crate::library::Name;

/// `ocl-hl` is marked when it takes more than this many times as long as its rival.
const BEHIND: f64 = 1.05;
const NAME_WIDTH: usize = 52;

pub type Figures = BTreeMap<Name, f64>;

/// An element of the JSON array.
#[derive(Serialize, Deserialize)]
pub struct Row {
    pub case: String,
    pub device: String,
    pub seconds: Figures,
}

impl Row {
    /// How many times as fast `ocl-hl` is as the fastest of `rivals`.
    pub fn speed_up(&self, rivals: &[Name]) -> Option<f64> {
        let best =
            rivals.iter().filter_map(|name| self.seconds.get(name)).copied().reduce(f64::min)?;
        Some(best / self.seconds.get(&Name::OclHl)?)
    }
}

/// What the table shows beside the times, or in their place.
pub enum Detail {
    None,
    Bytes(usize),
    Shares(Figures),
}

/// Which libraries a table compares.
pub struct Layout {
    pub columns: &'static [Name],
    /// What the speed-up is against.
    pub rivals: &'static [Name],
    /// What the change in time is against.
    pub plain: Name,
    pub legend: &'static str,
}

pub struct Report {
    device: String,
    layout: &'static Layout,
    json: bool,
    table: Box<dyn Write>,
    rows: Vec<Row>,
    behind: usize,
}

impl Report {
    /// With `json`, the table goes to standard error.
    pub fn new(device: String, layout: &'static Layout, json: bool) -> Self {
        let table: Box<dyn Write> =
            if json { Box::new(io::stderr()) } else { Box::new(io::stdout()) };
        Self { device, layout, json, table, rows: Vec::new(), behind: 0 }
    }

    pub fn has(&self, case: &str) -> bool {
        self.rows.iter().any(|row| row.case == case)
    }

    pub fn has_control(&self) -> bool {
        self.layout.columns.contains(&Name::Control)
    }

    pub fn is_empty(&self) -> bool {
        self.rows.is_empty()
    }

    /// Prints the row at once, so that a run that is cut short still shows its results.
    pub fn add(&mut self, case: String, seconds: Figures, detail: Detail) -> Result<()> {
        let Layout { columns, rivals, plain, .. } = *self.layout;
        if self.rows.is_empty() {
            writeln!(self.table, "Device: {}\n", self.device)?;
            let names = columns.iter().map(Name::to_string);
            let more = ["GB/s".into(), "speed-up".into(), format!("vs {plain}")];
            self.line("case", names.chain(more))?;
        }
        let row = Row { case, device: self.device.clone(), seconds };
        let mut cells: Vec<_> = (columns.iter())
            .map(|name| match &detail {
                Detail::Shares(shares) => {
                    shares.get(name).map(|share| format!("{:.1}%", share * 100.0))
                }
                _ => row.seconds.get(name).copied().map(duration),
            })
            .collect();
        cells.push(match (detail, row.seconds.get(&Name::OclHl)) {
            (Detail::Bytes(bytes), Some(seconds)) => {
                Some(format!("{:.2}", bytes as f64 / seconds / 1e9))
            }
            _ => None,
        });
        let speed_up = row.speed_up(rivals);
        cells.push(speed_up.map(|ratio| format!("{ratio:.2}×")));
        cells.push(row.speed_up(&[plain]).map(|ratio| format!("{:+.1}%", 100.0 / ratio - 100.0)));
        if speed_up.is_some_and(|ratio| ratio * BEHIND < 1.0) {
            self.behind += 1;
            cells.push(Some("BEHIND".into()));
        }
        self.line(&row.case, cells.into_iter().map(|cell| cell.unwrap_or_else(|| "-".into())))?;
        self.rows.push(row);
        Ok(())
    }

    pub fn finish(mut self) -> Result<()> {
        let (behind, all) = (self.behind, self.rows.len());
        writeln!(self.table, "\n{}\nMore than 5% behind: {behind} of {all}.", self.layout.legend)?;
        if self.has_control() {
            let ratio = |row: &Row| {
                Some(row.seconds.get(&Name::Control)? / row.seconds.get(&self.layout.plain)?)
            };
            let ratios: Vec<_> = self.rows.iter().filter_map(ratio).collect();
            let behind = ratios.iter().filter(|&&ratio| ratio > BEHIND).count();
            writeln!(
                self.table,
                "The control, which is the same code twice: {behind} of {}.",
                ratios.len()
            )?;
        }
        if self.json {
            writeln!(io::stdout(), "{}", serde_json::to_string_pretty(&self.rows)?)?;
        }
        Ok(())
    }

    fn line(&mut self, name: &str, cells: impl Iterator<Item = String>) -> io::Result<()> {
        let cells: String = cells.map(|cell| format!(" {cell:>11}")).collect();
        writeln!(self.table, "{name:NAME_WIDTH$}{cells}")
    }
}

/// Four significant digits.
pub fn duration(seconds: f64) -> String {
    let mut units = [(1.0, "s"), (1e-3, "ms"), (1e-6, "µs")].into_iter();
    let (unit, name) = units.find(|&(unit, _)| seconds >= unit).unwrap_or((1e-9, "ns"));
    let value = seconds / unit;
    let decimals = 3usize.saturating_sub(value.log10() as usize);
    format!("{value:.decimals$} {name}")
}

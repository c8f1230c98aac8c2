//! Reading the output of NetPIPE and of the OSU benchmarks, as people save or paste it.
//!
//! Lines that hold no measurement, such as prompts, warnings and prose, are passed over.

mod fields;
mod netpipe;
mod osu;

use std::collections::BTreeMap;

use rankscope_report::network::Controls;

use self::fields::Number;
use crate::{Curve, Estimate, Quantity, Results, Tool};

#[derive(Debug, PartialEq, thiserror::Error)]
pub enum Error {
    #[error(
        "holds no measurements; give a report of `rankscope net`, NetPIPE's file or screen lines, \
         or the output of osu_latency or osu_bw"
    )]
    Empty,
    #[error("is from {0:?}, which rankscope does not measure; give the output of osu_latency or osu_bw")]
    OtherTest(String),
    #[error("line {0}: {1}")]
    Line(usize, Fault),
}

#[derive(Debug, PartialEq, thiserror::Error)]
pub enum Fault {
    #[error("{0:?} is not a positive number; correct the line or remove it")]
    NotANumber(String),
    #[error("the comma in {0:?} could mark decimals or thousands; write the number without it")]
    AmbiguousComma(String),
    #[error("{0:?} is not a unit of time that NetPIPE or OSU prints; use sec, msec, usec or nsec")]
    UnknownUnit(String),
    #[error(
        "two columns could be latency or bandwidth; put back the header above them, \
         `# Size Latency (us)` or `# Size Bandwidth (MB/s)`"
    )]
    NoHeader,
    #[error("the columns are not NetPIPE's size, rate and time, and no OSU header names them")]
    UnknownColumns,
    #[error("{0} bytes is measured again, as if a second run began; keep one run in each file")]
    SecondRun(u64),
}

/// What one line measured.
struct Row {
    tool: Tool,
    quantity: Quantity,
    bytes: u64,
    time: Estimate,
}

pub fn read(text: &str) -> Result<Results, Error> {
    let mut results = Results { tool: Tool::NetPipe, curves: Vec::new(), environment: BTreeMap::new() };
    let mut header = osu::Header::default();
    let mut previous_bytes = None;
    for (index, line) in text.lines().flat_map(|line| line.split('\r')).enumerate() {
        let at_line = |fault| Error::Line(index + 1, fault);
        let Some(row) = read_line(line, &mut header).map_err(at_line)? else { continue };
        let times = times_of(&mut results.curves, row.quantity);
        // Sizes that NetPIPE rounded alike follow each other.
        if *times.entry(row.bytes).or_insert(row.time) != row.time && previous_bytes != Some(row.bytes) {
            return Err(at_line(Fault::SecondRun(row.bytes)));
        }
        (results.tool, previous_bytes) = (row.tool, Some(row.bytes));
    }
    if results.curves.is_empty() {
        return Err(header.other_test().map_or(Error::Empty, Error::OtherTest));
    }
    Ok(results)
}

fn read_line(line: &str, header: &mut osu::Header) -> Result<Option<Row>, Fault> {
    let line = fields::ungroup(&line.to_lowercase());
    let fields = fields::split(&line);
    if fields.contains(&"times") {
        return netpipe::screen_row(&fields);
    }
    if let Some(cell) = fields::cell_beside_size(&line).filter(|_| header.names_columns())
        && !cell.trim_start_matches('.').starts_with(char::is_numeric)
    {
        return Err(Fault::NotANumber(cell.into()));
    }
    let is_figure_missing = header.names_columns() && fields.len() == 2 && fields::size(fields[0]).is_ok();
    let Some(numbers) = Number::row(&fields)?.or(is_figure_missing.then_some(2)) else {
        return header.read(&line).map(|()| None);
    };
    if header.names_columns() {
        return header.row(&fields);
    }
    netpipe::file_row(&fields[..numbers])
}

fn times_of(curves: &mut Vec<Curve>, quantity: Quantity) -> &mut BTreeMap<u64, Estimate> {
    let index = curves.iter().position(|curve| curve.quantity == quantity).unwrap_or_else(|| {
        curves.push(Curve {
            quantity,
            same_host: None,
            times: BTreeMap::new(),
            controls: Controls::default(),
        });
        curves.len() - 1
    });
    &mut curves[index].times
}

#[cfg(test)]
mod tests;

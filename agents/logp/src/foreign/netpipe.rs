//! NetPIPE's screen lines and files, of versions 3 and 5.

use super::fields::{self, Number};
use super::{Fault, Row};
use crate::{Estimate, Quantity, Tool};

/// Bytes a second in version 3's "Mbps", and in version 5's "Gbps".
const MEBIBIT: f64 = (1 << 17) as f64;
const GIGABIT: f64 = 1.25e8;

/// `12: 4096 bytes 900 times --> 8120.50 Mbps in 3.85 usec`, or with `4.096 KB` and `usecs`.
/// `None` for prose, and for the unfinished last line of an interrupted run.
pub fn screen_row(fields: &[&str]) -> Result<Option<Row>, Fault> {
    let mut fours = fields.array_windows::<4>();
    let Some(&[size, size_unit, _, _]) = fours.clone().find(|[.., word]| *word == "times") else {
        return Ok(None);
    };
    let size = size.rsplit(':').next().unwrap_or(size);
    let bytes = match size_unit {
        "bytes" | "b" => fields::size(size)?,
        "kb" => (Number::read(size)?.value * 1e3).round() as u64,
        "mb" => (Number::read(size)?.value * 1e6).round() as u64,
        "gb" => (Number::read(size)?.value * 1e9).round() as u64,
        _ => return Ok(None),
    };
    let Some(&[rate, ..]) = fours.clone().find(|[_, _, word, _]| *word == "in") else { return Ok(None) };
    let Some(&[_, _, time, unit]) = fours.find(|[_, word, ..]| *word == "in") else { return Ok(None) };
    let time = Number::read(time)?.times(fields::seconds_in(unit)?);
    let rate = Number::read(rate.trim_start_matches(['-', '>'])).ok().filter(|_| size_unit == "bytes");
    Ok(row(bytes, rate.map_or(time, |rate| sharpen(time, bytes, rate.times(MEBIBIT)))))
}

/// Version 3 writes bytes, Mbps and seconds; version 5 bytes, three rates in Gbps, and microseconds.
pub fn file_row(fields: &[&str]) -> Result<Option<Row>, Fault> {
    let (size, rate, time) = match *fields {
        [_, _] => return Err(Fault::NoHeader),
        [size, rate, time] => (size, Number::read(rate)?.times(MEBIBIT), Number::read(time)?),
        [size, rate, _, _, time] => (size, Number::read(rate)?.times(GIGABIT), Number::read(time)?),
        _ => return Err(Fault::UnknownColumns),
    };
    let bytes = fields::size(size)?;
    // The rate tells the unit of the time, and that these are NetPIPE's columns at all.
    let is_plausible = |time: &Estimate| {
        let carried = |sign: f64| (time.value + sign * time.error) * (rate.value + sign * rate.error);
        (carried(-1.0) / 4.0..=carried(1.0) * 4.0).contains(&(bytes as f64))
    };
    let units = if fields.len() == 3 { [1.0, 1e-6] } else { [1e-6, 1.0] };
    let time =
        units.map(|unit| time.times(unit)).into_iter().find(is_plausible).ok_or(Fault::UnknownColumns)?;
    Ok(row(bytes, sharpen(time, bytes, rate)))
}

/// A short time is printed with one or two digits; the rate beside it holds the rest.
fn sharpen(time: Estimate, bytes: u64, rate: Estimate) -> Estimate {
    let value = bytes as f64 / rate.value;
    let error = value * rate.relative_error();
    let agrees = (value - time.value).abs() <= time.error + error;
    if agrees && error < time.error { Estimate { value, error } } else { time }
}

fn row(bytes: u64, time: Estimate) -> Option<Row> {
    (time.value > 0.0).then_some(Row { tool: Tool::NetPipe, quantity: Quantity::OneWay, bytes, time })
}

//! A benchmark's rows in the one table that `make bench` prints.

use std::fmt::Write;
use std::process::ExitCode;

/// One figure, with whatever it is to be compared with.
pub struct Row {
    what: String,
    value: f64,
    unit: &'static str,
    margin: Option<f64>,
    beside: Vec<String>,
    target: Option<(&'static str, f64, bool)>,
}

impl Row {
    pub fn new(what: impl Into<String>, value: f64, unit: &'static str) -> Self {
        Self { what: what.into(), value, unit, margin: None, beside: Vec::new(), target: None }
    }

    /// Half the width of the 95% interval.
    pub fn within(self, margin: f64) -> Self {
        Self { margin: Some(margin), ..self }
    }

    /// A baseline's or a peer's figure from the same run, in the same unit.
    pub fn beside(mut self, name: &str, value: f64) -> Self {
        self.beside.push(format!("{name}: {}", rounded(value)));
        self
    }

    pub fn at_most(self, limit: f64) -> Self {
        Self { target: Some(("at most", limit, self.value <= limit)), ..self }
    }

    pub fn at_least(self, limit: f64) -> Self {
        Self { target: Some(("at least", limit, self.value >= limit)), ..self }
    }
}

/// Prints rows to standard output as they come. All else that a benchmark says goes to standard error.
#[derive(Default)]
pub struct Table {
    missed: bool,
}

impl Table {
    pub fn add(&mut self, Row { what, value, unit, margin, beside, target }: Row) {
        let mut figure = rounded(value);
        margin.iter().for_each(|margin| write!(figure, " ± {}", rounded(*margin)).expect("a string grows"));
        let verdict = target.map(|(bound, limit, met)| {
            self.missed |= !met;
            format!("{bound} {}{}", rounded(limit), if met { "" } else { ": **missed**" })
        });
        println!("| {what} | {figure} {unit} | {} | {} |", beside.join("; "), verdict.unwrap_or_default());
    }

    /// Failure if a target was missed.
    pub fn finish(self) -> ExitCode {
        ExitCode::from(u8::from(self.missed))
    }
}

pub fn median(values: impl IntoIterator<Item = f64>) -> f64 {
    let mut values: Vec<_> = values.into_iter().collect();
    values.sort_by(f64::total_cmp);
    values[values.len() / 2]
}

fn rounded(value: f64) -> String {
    let decimals = match value.abs() {
        _ if value.fract() == 0.0 => 0,
        ..10.0 => 2,
        ..100.0 => 1,
        _ => 0,
    };
    format!("{value:.decimals$}")
}

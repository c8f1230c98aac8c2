//! Reads a file that is given to `diff`: a report of any kind, or a benchmark's output.

use std::fs::File;
use std::io::Read;
use std::path::Path;

use anyhow::{anyhow, ensure};
use rankscope_logp::{Results, foreign};
use rankscope_report::Report;

const MOST_BYTES: u64 = 64 << 20;
const MOST_REPORT_BYTES: u64 = 1 << 30;

/// What a file that is given to `diff` turns out to be.
pub enum Input {
    Network(Results),
    /// Or a scaling study.
    Job(Box<Report>),
}

/// Reads the file only once, because it may be a pipe.
pub fn read(path: &Path) -> anyhow::Result<Input> {
    let unreadable = |error| anyhow!("{path:?} cannot be read: {error}");
    let (mut file, mut bytes) = (File::open(path).map_err(unreadable)?.take(MOST_BYTES + 1), Vec::new());
    file.read_to_end(&mut bytes).map_err(unreadable)?;
    let is_report =
        encoding_rs::UTF_8.decode(&bytes[..bytes.len().min(1024)]).0.trim_start().starts_with('{');
    if is_report {
        file.set_limit(MOST_REPORT_BYTES - bytes.len() as u64);
        file.read_to_end(&mut bytes).map_err(unreadable)?;
    }
    ensure!(
        file.limit() > 0,
        "{path:?} is over 64 MiB, more than any benchmark's output, or a report of over 1 GiB; check its name"
    );
    let (text, ..) = encoding_rs::UTF_8.decode(&bytes);
    if !is_report {
        return foreign::read(&text).map(Input::Network).map_err(|error| anyhow!("{path:?} {error}"));
    }
    let report = Report::parse(text.as_bytes()).map_err(|problem| anyhow!("{path:?} {problem}"))?;
    let Some(network) = &report.network else { return Ok(Input::Job(Box::new(report))) };
    let results = Some(Results::from(network)).filter(|results| !results.curves.is_empty());
    results.map(Input::Network).ok_or_else(|| not_a_network(path))
}

pub fn not_a_network(path: &Path) -> anyhow::Error {
    anyhow!(
        "{path:?} holds no network measurement; compare two reports of jobs, or two results of `rankscope net`"
    )
}

//! Writing a report in another format.

use std::io::Write;
use std::path::Path;

use rankscope_report::Report;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, clap::ValueEnum)]
pub enum Format {
    #[default]
    Text,
    Html,
    Sarif,
    Psc,
    Cube,
    Otf2,
    Perfetto,
    Pprof,
}

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("cannot write: {0}")]
    Write(#[from] std::io::Error),
    #[error("{0:?} is not available yet")]
    Unavailable(Format),
}

pub fn export(report: &Report, format: Format, output: Option<&Path>) -> Result<(), Error> {
    if format != Format::Text {
        return Err(Error::Unavailable(format));
    }
    let text = crate::text(report, crate::Style::default());
    Ok(match output {
        Some(path) => std::fs::write(path, text),
        None => std::io::stdout().write_all(text.as_bytes()),
    }?)
}

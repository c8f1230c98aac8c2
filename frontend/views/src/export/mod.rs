//! Writing a report in another format.

mod cube;
mod extrap;
mod interner;
mod otf2;
mod perfetto;
mod pprof;
mod psc;
mod sarif;
mod xml;

use std::io::{self, IsTerminal, Write};
use std::path::{Path, PathBuf};

use rankscope_report::{Report, Timeline};

use crate::Style;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, clap::ValueEnum)]
pub enum Format {
    /// For a terminal
    #[default]
    Text,
    /// One page that needs no network
    Html,
    /// Findings for editors and code review
    Sarif,
    /// Findings as Periscope wrote them
    Psc,
    /// A profile for Cube and ParaProf
    Cube,
    /// A trace for Vampir, as a folder; needs a report made with --trace
    Otf2,
    /// A trace for Perfetto; needs a report made with --trace
    Perfetto,
    /// Sampled stacks for pprof
    Pprof,
    /// A scaling study for Extra-P
    Extrap,
}

impl Format {
    /// How such a file's name ends, after a dot.
    pub fn extension(self) -> &'static str {
        match self {
            Self::Text => "txt",
            Self::Html => "html",
            Self::Sarif => "sarif",
            Self::Psc => "psc",
            Self::Cube => "cubex",
            Self::Otf2 => "otf2",
            Self::Perfetto => "perfetto.json",
            Self::Pprof => "pb.gz",
            Self::Extrap => "jsonl",
        }
    }

    /// Whether standard output, as it is now, can take this format.
    pub fn suits_stdout(self) -> bool {
        match self {
            Self::Text | Self::Sarif | Self::Psc | Self::Extrap => true,
            Self::Html | Self::Cube | Self::Perfetto | Self::Pprof => !io::stdout().is_terminal(),
            Self::Otf2 => false,
        }
    }
}

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("{0:?} cannot be written: {1}; choose another place with --output")]
    Unwritable(PathBuf, io::Error),
    #[error("standard output cannot be written: {0}")]
    Stdout(io::Error),
    #[error("{0:?} is a rankscope report, and would be lost; choose another name with --output")]
    IsReport(PathBuf),
    #[error("{0:?} exists already; remove it, or choose another name with --output")]
    Exists(PathBuf),
    #[error("this format needs a place to go: add --output report.{}", .0.extension())]
    NeedsOutput(Format),
    #[error("the report holds no events; measure again with --trace")]
    NoTrace,
    #[error("the report holds no sampled stacks; measure again with the default strategy")]
    NoStacks,
    #[error("the report holds no stacks, calls or findings; measure a running job with attach or run")]
    NoProfile,
    #[error("the export would hold over {0} million values; use --format html or sarif, which keep ranges")]
    TooLarge(u64),
    #[error("the report holds no scaling study; make one with `rankscope scale`")]
    NoStudy,
    #[error("the study has no point with enough cores; run it on more cores, or on fewer ranks")]
    NoPoints,
    #[error(
        "this format needs the report of one job, from attach or run, but this is a scaling study; \
         use --format text, html or extrap"
    )]
    NeedsJob,
    #[error(transparent)]
    Otf2(#[from] rankscope_otf2::Error),
}

/// Writes to `output` or else to standard output. If the report cannot be converted, nothing is touched.
pub fn export(report: &Report, format: Format, output: Option<&Path>, verbose: bool) -> Result<(), Error> {
    match output {
        Some(path) if path.is_file() && Report::read(path).is_ok() => {
            return Err(Error::IsReport(path.into()));
        }
        None if !format.suits_stdout() => return Err(Error::NeedsOutput(format)),
        _ => {}
    }
    let bytes = match format {
        Format::Text => {
            let style = if output.is_some() { Style::default() } else { Style::of(&io::stdout()) };
            crate::text(report, Style { verbose, ..style }).into_bytes()
        }
        Format::Html => crate::html::page(report).into_bytes(),
        Format::Extrap => extrap::lines(report.scaling.as_ref().ok_or(Error::NoStudy)?)?,
        _ if report.scaling.is_some() => return Err(Error::NeedsJob),
        Format::Sarif => sarif::log(report),
        Format::Psc => psc::experiment(report)?,
        Format::Cube => cube::archive(report)?,
        Format::Otf2 => return otf2::write(report, output.ok_or(Error::NeedsOutput(format))?),
        Format::Perfetto => perfetto::events(timeline(report)?, report),
        Format::Pprof => pprof::profile(report)?,
    };
    match output {
        Some(path) => std::fs::write(path, bytes).map_err(|error| Error::Unwritable(path.into(), error)),
        None => match io::stdout().write_all(&bytes).and_then(|()| io::stdout().flush()) {
            Err(error) if error.kind() != io::ErrorKind::BrokenPipe => Err(Error::Stdout(error)),
            _ => Ok(()),
        },
    }
}

fn timeline(report: &Report) -> Result<&Timeline, Error> {
    report.trace.as_ref().filter(|timeline| !timeline.ranks.is_empty()).ok_or(Error::NoTrace)
}

const CREATOR: &str = concat!("rankscope ", env!("CARGO_PKG_VERSION"));
const IN_MEMORY: &str = "writing to memory does not fail";

//! The options that several commands share.

use std::io::IsTerminal;
use std::os::fd::AsFd;
use std::path::PathBuf;

use rankscope_report::Report;
use rankscope_search::Settings;
use rankscope_search::target::Placement;
use rankscope_views::Style;

use crate::output::ReportFile;

/// Of every command that searches a job. Flatten it last: its help heading holds for what follows.
#[derive(clap::Args)]
pub struct Measuring {
    #[command(flatten)]
    pub file: ReportFile,
    #[command(flatten)]
    pub settings: Settings,
    #[command(flatten)]
    pub detail: Detail,
    #[command(flatten, next_help_heading = CLUSTERS)]
    pub placement: Placement,
}

pub const CLUSTERS: &str = "Jobs on several hosts";

impl Measuring {
    /// Finds what is wrong with them before the job is touched, and names the report's file.
    pub fn check(&self) -> anyhow::Result<PathBuf> {
        self.settings.check()?;
        self.file.choose()
    }
}

#[derive(clap::Args)]
pub struct Detail {
    /// Show every finding, the call paths and the search's steps
    #[arg(long, short)]
    verbose: bool,
}

impl Detail {
    /// The report as text, in the style that suits the stream.
    pub fn text(&self, report: &Report, stream: &(impl IsTerminal + AsFd)) -> String {
        rankscope_views::text(report, Style { verbose: self.verbose, ..Style::of(stream) })
    }
}

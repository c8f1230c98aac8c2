//! Where a command's results go.

use std::io::{ErrorKind, Write};
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use rankscope_report::Report;
use rankscope_views::plain;

#[derive(Clone, Debug, clap::Args)]
pub struct ReportFile {
    /// Where to write the report [default: a new rankscope-DATE-TIME-ID.json here]
    #[arg(long, short, value_name = "FILE")]
    output: Option<PathBuf>,
}

impl ReportFile {
    /// The file's name, after making sure that it can be written: measuring first would waste the measurement.
    pub fn choose(&self) -> anyhow::Result<PathBuf> {
        let path = self.output.clone().unwrap_or_else(|| {
            let time = humantime::format_rfc3339_seconds(SystemTime::now()).to_string();
            let time = time.replace(['-', ':', 'Z'], "").replace('T', "-");
            format!("rankscope-{time}-{}.json", std::process::id()).into()
        });
        Report::check_writable(&path)?;
        Ok(path)
    }
}

/// Saves a finished report, and says where.
pub fn save(report: &Report, path: &Path) -> anyhow::Result<()> {
    report.write(path)?;
    say(&format!("The report is in {}", path.display()));
    Ok(())
}

/// Writes to standard output. A reader that has gone, such as `head`, is no error.
pub fn print(text: &str) -> anyhow::Result<()> {
    match std::io::stdout().write_all(text.as_bytes()) {
        Err(error) if error.kind() != ErrorKind::BrokenPipe => Err(error.into()),
        _ => Ok(()),
    }
}

/// Writes untrusted lines to standard error, which may have been closed.
pub fn say(text: &str) {
    text.lines().for_each(|line| drop(writeln!(std::io::stderr(), "{}", plain(line))));
}

pub fn complain(error: &anyhow::Error) {
    say(&format!("rankscope: {error:#}"));
}

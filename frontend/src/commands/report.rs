//! `rankscope report`

use std::path::{Path, PathBuf};
use std::process::ExitCode;

use clap::ValueEnum;
use rankscope_report::Report;
use rankscope_views::{Error, Format, export, plain};

/// Show a saved report, or convert it for another tool
#[derive(clap::Args)]
pub struct Args {
    /// A report that rankscope wrote
    file: PathBuf,
    /// [default: by the ending of --output, or else text]
    #[arg(long, short, value_enum, ignore_case = true)]
    format: Option<Format>,
    /// Where to write [default: standard output or, if that cannot take the format, beside the report]
    #[arg(long, short, value_name = "PATH")]
    output: Option<PathBuf>,
    /// In text, show every finding, the call paths and the search
    #[arg(long, short)]
    verbose: bool,
}

pub fn run(args: Args) -> anyhow::Result<ExitCode> {
    let report = Report::read(&args.file)?;
    let format = args.format.or_else(|| format_of(args.output.as_deref()?)).unwrap_or_default();
    if args.output.is_some() || format.suits_stdout() {
        let output = args.output.as_deref().filter(|&path| path != "-");
        export(&report, format, output, args.verbose)?;
        return Ok(ExitCode::SUCCESS);
    }
    // The user did not choose this name, so what has it already must stay.
    let beside = args.file.with_extension(format.extension());
    if beside.symlink_metadata().is_ok() {
        return Err(Error::Exists(beside).into());
    }
    export(&report, format, Some(&beside), args.verbose)?;
    eprintln!("Wrote {}", plain(&beside.to_string_lossy()));
    Ok(ExitCode::SUCCESS)
}

fn format_of(path: &Path) -> Option<Format> {
    let name = path.file_name()?.to_string_lossy().to_lowercase();
    Format::value_variants()
        .iter()
        .copied()
        .find(|format| name.ends_with(&format!(".{}", format.extension())))
}

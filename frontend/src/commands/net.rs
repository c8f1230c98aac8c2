//! `rankscope net`

use std::process::ExitCode;

use rankscope_net_command::net;

use crate::output::{self, ReportFile};

#[derive(clap::Args)]
#[command(override_usage = "rankscope net [OPTIONS] -- <LAUNCHER>...")]
pub struct Args {
    #[command(flatten)]
    file: ReportFile,
    #[command(flatten)]
    measurement: net::Args,
}

pub fn run(args: Args) -> anyhow::Result<ExitCode> {
    let path = args.file.choose()?;
    let report = net::measure(&args.measurement)?;
    // Either may fail, and the other must still keep the result.
    let printed =
        report.network.iter().try_for_each(|network| output::print(&rankscope_logp::tables(network)));
    output::say(&format!("Measured in {:.1} s.", report.seconds));
    output::save(&report, &path).and(printed).map(|()| ExitCode::SUCCESS)
}

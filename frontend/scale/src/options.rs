//! The options of a study.

use std::ffi::OsString;
use std::path::PathBuf;
use std::time::Duration;

use anyhow::Context;
use rankscope_logp::Model;
use rankscope_report::network::LogGp;
use rankscope_scaling::{Networks, Questions};
use rankscope_search::{Settings, duration, percentage, read_network};

const PLAN: &str = "The runs";
const QUESTIONS: &str = "Questions";

#[derive(Clone, Debug, clap::Args)]
pub struct Options {
    /// Saved reports of `run` or `attach`, in place of a command
    #[arg(value_name = "REPORT", required_unless_present = "command")]
    #[arg(conflicts_with_all = ["command", "ranks", "threads", "repeat", "timeout", "runs", "fresh", "reuse"])]
    pub reports: Vec<PathBuf>,

    /// The job's command, in which {ranks}, {threads} and {size} are replaced
    #[arg(last = true)]
    pub command: Vec<OsString>,

    /// The numbers of ranks, such as 1,2,4,8
    #[arg(long, value_name = "LIST", value_delimiter = ',', value_parser = count::<u32>, help_heading = PLAN)]
    pub ranks: Vec<u32>,

    /// The numbers of threads in each rank; also sets OMP_NUM_THREADS
    #[arg(long, value_name = "LIST", value_delimiter = ',', value_parser = count::<u32>, help_heading = PLAN)]
    pub threads: Vec<u32>,

    /// The problem's size, from which the others follow; or all sizes; or that of each saved report
    #[arg(long, value_name = "LIST", value_delimiter = ',', value_parser = count::<u64>, help_heading = PLAN)]
    pub sizes: Vec<u64>,

    /// The power of the size with which the work grows: 3 if it is the side of a cube
    #[arg(long, value_name = "POWER", default_value = "1", value_parser = positive, help_heading = PLAN)]
    pub dimensions: f64,

    /// The problem grows with the processors, so that the ideal time stays the same
    #[arg(long, help_heading = PLAN)]
    pub weak: bool,

    /// How often to run each point
    #[arg(long, value_name = "N", default_value = "1", value_parser = count::<u32>, help_heading = PLAN)]
    pub repeat: u32,

    /// End a run after this long, such as 10min, and go on with the next
    #[arg(long, value_name = "TIME", value_parser = duration, help_heading = PLAN)]
    pub timeout: Option<Duration>,

    /// Where each run's report and output are kept [default: rankscope-runs, beside the report]
    #[arg(long, value_name = "FOLDER", help_heading = PLAN)]
    pub runs: Option<PathBuf>,

    /// Start again, and do not resume an unfinished study of this command
    #[arg(long, help_heading = PLAN)]
    pub fresh: bool,

    /// Use the runs of the last study of this command even if it finished, to add points or questions
    #[arg(long, conflicts_with = "fresh", help_heading = PLAN)]
    pub reuse: bool,

    /// The counts for which to predict the time [default: 2, 4 and 8 times the largest]
    #[arg(long, value_name = "LIST", value_delimiter = ',', value_parser = count::<u32>, help_heading = QUESTIONS)]
    pub predict: Vec<u32>,

    /// Name the count beyond which efficiency falls under this
    #[arg(long, value_name = "PERCENT", default_value = "50%", value_parser = percentage, help_heading = QUESTIONS)]
    pub efficiency: f64,

    /// What if the cache were this many times its size? Needs --sizes
    #[arg(long, value_name = "FACTOR", default_value = "2", value_parser = positive, help_heading = QUESTIONS)]
    pub cache: f64,

    /// What if the network had these values? Such as L=2us,o=300ns,g=500ns,G=0.1ns
    #[arg(long, value_name = "VALUES", value_parser = logp, help_heading = QUESTIONS)]
    pub logp: Option<Model>,

    /// What if the network were the one in this result of `rankscope net`?
    #[arg(long, value_name = "FILE", conflicts_with = "logp", help_heading = QUESTIONS)]
    pub other_network: Option<PathBuf>,
}

impl Options {
    pub(crate) fn questions(&self, settings: &Settings) -> anyhow::Result<Questions> {
        let measured = self.other_network.as_deref().map(read_network).transpose()?;
        let real = settings.network_model()?;
        let networks = measured.or(self.logp.clone()).map(|other| Networks {
            real,
            other,
            label: "the other network".into(),
        });
        Ok(Questions { weak: self.weak, dimensions: self.dimensions, cache_factor: self.cache, networks })
    }
}

fn count<T: TryFrom<u64>>(text: &str) -> Result<T, &'static str> {
    let number = text.trim().parse::<u64>().ok().filter(|&number| number > 0);
    number
        .and_then(|number| number.try_into().ok())
        .ok_or("give whole numbers above 0, with commas between them")
}

fn positive(text: &str) -> Result<f64, &'static str> {
    let number = text.trim().parse().ok().filter(|number| (1e-3..=1e6).contains(number));
    number.ok_or("give a number between 0.001 and 1000000")
}

fn logp(text: &str) -> Result<Model, String> {
    let mut values = LogGp::default();
    let read = text.split(',').try_for_each(|part| {
        let (name, time) = part.split_once('=').with_context(|| format!("{part:?} has no value"))?;
        let value = match name.trim() {
            "L" | "l" => &mut values.latency_s,
            "o" | "O" => &mut values.overhead_s,
            "g" => &mut values.gap_s,
            "G" => &mut values.gap_per_byte_s,
            name => anyhow::bail!("{name:?} is none of the values"),
        };
        *value = seconds(time).with_context(|| format!("{time:?} is no time with a unit"))?;
        Ok(())
    });
    read.and_then(|()| rankscope_scaling::network_of(values).context("L or o must be above zero")).map_err(|error| {
        format!("{error}; give latency, overhead, gap and the gap for each byte like L=2us,o=300ns,g=500ns,G=0.1ns")
    })
}

/// A `Duration` has no fractions of a nanosecond, and a byte takes less than one.
fn seconds(text: &str) -> Option<f64> {
    let units = [("ps", 1e-12), ("ns", 1e-9), ("us", 1e-6), ("µs", 1e-6), ("ms", 1e-3), ("s", 1.0)];
    let text = text.trim().to_lowercase();
    let (number, unit) = units.into_iter().find_map(|(name, unit)| Some((text.strip_suffix(name)?, unit)))?;
    number.trim().parse().ok().filter(|number| (0.0..1e12).contains(number)).map(|number: f64| number * unit)
}

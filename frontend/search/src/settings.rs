//! The options of a search.

use std::path::PathBuf;
use std::time::Duration;

use anyhow::Context;
use rankscope_analysis::strategy::Strategy;
use rankscope_logp::Model;
use rankscope_report::Report;

#[derive(Clone, Debug, clap::Args)]
pub struct Settings {
    /// What to measure; `rankscope strategies` lists the choices
    #[arg(long, value_name = "NAME", default_value = "auto", value_parser = strategy)]
    pub strategy: Strategy,

    /// How much the search may slow the job down while it measures
    #[arg(long, value_name = "PERCENT", default_value = "1%", value_parser = percentage)]
    pub budget: f64,

    /// Stop after this long, such as 4s or 2min
    #[arg(long, value_name = "TIME", value_parser = duration)]
    pub duration: Option<Duration>,

    /// Also keep one window's events, for the timeline and the trace exports
    #[arg(long)]
    pub trace: bool,

    /// A result of `rankscope net`, to judge transfer times by
    #[arg(long, value_name = "FILE")]
    pub network: Option<PathBuf>,
}

impl Default for Settings {
    fn default() -> Self {
        Self { strategy: Strategy::Auto, budget: 0.01, duration: None, trace: false, network: None }
    }
}

impl Settings {
    pub fn network_model(&self) -> anyhow::Result<Option<Model>> {
        let Some(path) = &self.network else { return Ok(None) };
        let model = Report::read(path)?.network.as_ref().and_then(Model::new);
        model
            .map(Some)
            .with_context(|| format!("{path:?} holds no network measurement; make one with `rankscope net`"))
    }
}

fn strategy(name: &str) -> Result<Strategy, String> {
    let named = Strategy::ALL.into_iter().find(|strategy| strategy.name().eq_ignore_ascii_case(name.trim()));
    named.ok_or_else(|| format!("the strategies are {}", Strategy::ALL.map(Strategy::name).join(", ")))
}

fn percentage(text: &str) -> Result<f64, &'static str> {
    // A bare number could be a fraction or a percentage.
    let percent = text.trim().strip_suffix('%').and_then(|number| number.trim().parse::<f64>().ok());
    let percent = percent.filter(|percent| *percent > 0.0 && *percent <= 100.0);
    percent
        .map(|percent| percent / 100.0)
        .ok_or("give a percentage above 0% and up to 100%, with its sign: 1%")
}

fn duration(text: &str) -> Result<Duration, &'static str> {
    let seconds = text.trim().parse().ok().and_then(|seconds| Duration::try_from_secs_f64(seconds).ok());
    let duration = seconds.or_else(|| humantime::parse_duration(text).ok());
    duration.filter(|duration| !duration.is_zero()).ok_or("give a time above zero, such as 500ms, 4s or 2min")
}

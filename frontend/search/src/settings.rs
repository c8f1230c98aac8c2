//! The options of a search.

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use anyhow::Context;
use rankscope_logp::Model;
use rankscope_report::Report;
use rankscope_script::{Script, Strategy, catalog};

/// A strategy, with its settings.
#[derive(Clone, Debug, clap::Args)]
pub struct Choice {
    /// What to measure: a script, or a name that `rankscope strategies` lists
    #[arg(long = "strategy", value_name = "NAME-or-FILE", default_value = "auto", value_parser = catalog::find)]
    pub script: Script,

    /// Replace a top-level constant of the strategy's script
    #[arg(long, value_name = "KEY=VALUE", value_parser = assignment)]
    pub set: Vec<(String, String)>,
}

impl Default for Choice {
    fn default() -> Self {
        Self { script: catalog::default(), set: Vec::new() }
    }
}

impl Choice {
    pub fn compile(&self) -> anyhow::Result<Strategy> {
        Ok(Strategy::compile(Arc::new(Script { settings: self.set.clone(), ..self.script.clone() }))?)
    }
}

#[derive(Clone, Debug, clap::Args)]
pub struct Settings {
    #[command(flatten)]
    pub strategy: Choice,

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
        Self { strategy: Choice::default(), budget: 0.01, duration: None, trace: false, network: None }
    }
}

impl Settings {
    /// Finds what is wrong with them before the job is touched.
    pub fn check(&self) -> anyhow::Result<Strategy> {
        self.network_model()?;
        let strategy = self.strategy.compile()?;
        strategy.rehearse()?;
        Ok(strategy)
    }

    pub fn network_model(&self) -> anyhow::Result<Option<Model>> {
        self.network.as_deref().map(read_network).transpose()
    }
}

pub fn read_network(path: &Path) -> anyhow::Result<Model> {
    let model = Report::read(path)?.network.as_ref().and_then(Model::new);
    model.with_context(|| format!("{path:?} holds no network measurement; make one with `rankscope net`"))
}

fn assignment(text: &str) -> Result<(String, String), &'static str> {
    let (key, value) = text.split_once('=').ok_or("give a constant's name and its value: limit=5%")?;
    Ok((key.trim().to_owned(), value.to_owned()))
}

pub fn percentage(text: &str) -> Result<f64, &'static str> {
    // A bare number could be a fraction or a percentage.
    let percent = text.trim().strip_suffix('%').and_then(|number| number.trim().parse::<f64>().ok());
    let percent = percent.filter(|percent| *percent > 0.0 && *percent <= 100.0);
    percent
        .map(|percent| percent / 100.0)
        .ok_or("give a percentage above 0% and up to 100%, with its sign: 1%")
}

pub fn duration(text: &str) -> Result<Duration, &'static str> {
    let seconds = text.trim().parse().ok().and_then(|seconds| Duration::try_from_secs_f64(seconds).ok());
    let duration = seconds.or_else(|| humantime::parse_duration(&text.to_lowercase()).ok());
    duration.filter(|duration| !duration.is_zero()).ok_or("give a time above zero, such as 500ms, 4s or 2min")
}

//! From the API's requests to the values that the command line would give.

use std::time::Duration;

use anyhow::{Context, ensure};
use rankscope_proto::v1::search::Strategy;
use rankscope_proto::v1::{AttachRequest, Search, SetProbesRequest, attach_request};
use rankscope_script::catalog;
use rankscope_search::target::{Placement, Target};
use rankscope_search::{Choice, Settings};

pub fn target(request: &AttachRequest) -> anyhow::Result<Target> {
    Ok(match request.target.as_ref().context("give a `pid` or a `slurm_job`; ListJobs lists them")? {
        attach_request::Target::Pid(pid) => Target { pid: Some(*pid), ..Target::default() },
        attach_request::Target::SlurmJob(name) => Target { job: Some(name.parse()?), ..Target::default() },
    })
}

pub fn placement(request: &AttachRequest, usual: &Placement) -> anyhow::Result<Placement> {
    let hosts = Some(request.hosts.trim()).filter(|hosts| !hosts.is_empty()).map(str::parse).transpose()?;
    Ok(Placement { hosts: hosts.or(usual.hosts.clone()), ..usual.clone() })
}

/// Checked, which runs the script and may take a moment.
pub fn settings(search: Search) -> anyhow::Result<Settings> {
    let script = match search.strategy {
        None => catalog::default(),
        Some(Strategy::Script(text)) => catalog::from_bytes("script", text.as_bytes())?,
        Some(Strategy::BuiltIn(name)) => catalog::built_in(&name)
            .with_context(|| format!("there is no strategy {name:?}; {}", catalog::choices()))?,
    };
    let budget = search.budget.unwrap_or(Settings::default().budget);
    ensure!(budget > 0.0 && budget <= 1.0, "give a `budget` above 0 and up to 1, such as 0.01, not {budget}");
    let duration = search.seconds.map(|seconds| {
        let duration = Duration::try_from_secs_f64(seconds).ok().filter(|duration| !duration.is_zero());
        duration.with_context(|| format!("give `seconds` above zero, not {seconds}"))
    });
    let settings = Settings {
        strategy: Choice { script, set: search.set.into_iter().collect() },
        budget,
        duration: duration.transpose()?,
        trace: search.trace,
        ..Settings::default()
    };
    settings.check()?;
    Ok(settings)
}

/// The search that holds the probes on, if any are wanted.
pub fn holding(request: SetProbesRequest) -> Option<Search> {
    (!request.probes.is_empty()).then(|| Search {
        strategy: Some(Strategy::Script(include_str!("probes.rhai").into())),
        set: [("probes".into(), request.probes.join(",").to_lowercase())].into(),
        budget: request.budget,
        ..Search::default()
    })
}

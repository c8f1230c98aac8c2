//! How the measurement was made.

use itertools::Itertools;
use rankscope_report::{Report, Step};

use super::{count, counted, ranks, seconds};
use crate::plain;

/// `events, 1.0 s: sampling on ranks 0-7; mpi-events on ranks 0-7`.
pub fn step(step: &Step) -> String {
    let mut probes = step.probes.iter().map(|probe| match step.ranks.get(probe) {
        Some(set) => format!("{probe} on {}", ranks(set)),
        None => probe.clone(),
    });
    let name = if step.name.is_empty() { "step" } else { &step.name };
    plain(&format!("{name}, {}: {}", seconds(step.seconds), probes.join("; "))).into_owned()
}

/// The circumstances of the measurement that are known, as names and values.
pub fn setting(report: &Report) -> Vec<(String, String)> {
    let (job, agents, coverage) = (&report.job, report.agents, &report.coverage);
    let when = |known: bool, value: String| if known { value } else { String::new() };
    let entered = &coverage.entered_ranks;
    let tree = format!("{} in {}", count(agents.count.into()), counted(agents.depth.into(), "level"));
    let facts = [
        ("command", job.command.clone()),
        ("directory", job.directory.clone()),
        ("began", when(job.measured_at > 0, began(report).strftime("%F %T UTC").to_string())),
        ("strategy", report.strategy.clone()),
        ("agents", when(agents.count > 0, tree)),
        ("probe loaded in", if entered.is_empty() { "no rank".into() } else { ranks(entered) }),
        ("clock error", when(coverage.clock_error_seconds > 0.0, seconds(coverage.clock_error_seconds))),
    ];
    let variables = job.environment.iter().map(|(name, value)| (name.as_str(), value.clone()));
    let known = facts.into_iter().filter(|(_, value)| !value.is_empty()).chain(variables);
    known.map(|(name, value)| (plain(name).into_owned(), plain(&value).into_owned())).collect()
}

/// When measuring began; 1970 if the report's time is out of range.
pub fn began(report: &Report) -> jiff::Timestamp {
    let second = i64::try_from(report.job.measured_at).unwrap_or_default();
    jiff::Timestamp::from_second(second).unwrap_or_default()
}

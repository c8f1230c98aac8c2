//! Whether two reports are of the same thing.

use itertools::Itertools;
use rankscope_report::Report;

use crate::shares::Shares;
use crate::{Criteria, Refusal};

/// Programs that share no code still share these names.
const IN_ANY_PROGRAM: [&str; 5] = ["main", "MAIN__", "<module>", "(unknown)", "(other)"];

/// Many programs are named `a.out` or `python3`.
pub fn check_code(shares: &[Shares; 2], program: &str, criteria: Criteria) -> Result<(), Refusal> {
    let own = |side: usize| {
        let functions =
            shares[side].functions.iter().filter(|(name, _)| !IN_ANY_PROGRAM.contains(&name.as_str()));
        let (common, all) = functions.fold((0.0, 0.0), |(common, all), (name, share)| {
            (common + share.value.min(shares[1 - side].of(name).0), all + share.value)
        });
        all > shares[side].computing / 2.0 && common < 0.02 * all
    };
    if own(0) && own(1) && !criteria.renamed { Err(Refusal::Code(program.into())) } else { Ok(()) }
}

/// What follows the program in its command.
pub fn arguments(report: &Report) -> &str {
    report.job.command.split_once(' ').map_or("", |(_, arguments)| arguments)
}

/// What may explain a change, other than the code.
pub fn differences(reports: [&Report; 2]) -> Vec<String> {
    let jobs = reports.map(|report| &report.job);
    let mut facts = vec![
        ("The arguments".to_owned(), reports.map(|report| arguments(report).to_owned())),
        ("The MPI library".to_owned(), jobs.map(|job| job.mpi.clone())),
        ("The number of hosts".to_owned(), jobs.map(|job| job.hosts.to_string())),
        ("The number of threads".to_owned(), jobs.map(|job| job.threads.to_string())),
    ];
    for name in jobs[0].environment.keys().merge(jobs[1].environment.keys()).dedup() {
        facts.push((name.clone(), jobs.map(|job| job.environment.get(name).cloned().unwrap_or_default())));
    }
    let differing = facts.into_iter().filter(|(_, [old, new])| old != new);
    let notes = differing.map(|(what, [old, new])| format!("{what} changed from \"{old}\" to \"{new}\"."));
    let partial = reports
        .into_iter()
        .zip(["old", "new"])
        .filter(|(report, _)| !report.coverage.missing_ranks.is_empty());
    let partial = partial
        .map(|(report, age)| format!("The {age} report lacks ranks {}.", report.coverage.missing_ranks));
    notes.chain(partial).collect()
}

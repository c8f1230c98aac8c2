//! The course of a watched job.

use rankscope_report::{Episode, History, Report};

use super::{counted, function, percent, place, ranks};
use crate::plain;

/// `Watched for 2:10:05 at 0.1% overhead, with 3 searches.`
pub fn watched(history: &History) -> String {
    let searches =
        if history.searches == 1 { "1 search".into() } else { format!("{} searches", history.searches) };
    let dropped = match history.dropped_episodes {
        0 => String::new(),
        count => format!(" The {} that cost least are left out.", counted(count, "episode")),
    };
    let (length, overhead) = (clock(history.seconds), percent(history.overhead));
    format!("Watched for {length} at {overhead} overhead, with {searches}.{dropped}")
}

/// `0:01:02 to 0:02:30: 25% wait-at-nxn at solver.c:88, caused by refine on rank 2`
pub fn episode(report: &Report, Episode { began, ended, finding }: &Episode) -> String {
    let cause = finding.causes.first().map_or_else(String::new, |cause| {
        format!(", caused by {} on {}", function(&cause.location), ranks(&cause.ranks))
    });
    format!(
        "{} to {}: {} {} at {}{cause}",
        clock(*began),
        ended.map_or("the end".into(), clock),
        percent(finding.severity),
        plain(&finding.property),
        place(report, &finding.site.location)
    )
}

/// `49:03:20`
pub fn clock(seconds: f64) -> String {
    let seconds = seconds.round() as u64;
    format!("{}:{:02}:{:02}", seconds / 3600, seconds / 60 % 60, seconds % 60)
}

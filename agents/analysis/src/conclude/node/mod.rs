//! The findings about the hosts that the job runs on.

mod cores;
mod counters;
mod file_calls;
mod files;
mod hosts;
mod loops;
mod memory;
mod symptoms;

use rankscope_report::{FileTotals, Finding};

pub use self::file_calls::file_totals;
pub use self::loops::hot_loops;
pub use self::memory::growth;
use super::Context;
use super::assessment::Assessment;
use crate::amount::Share;
use crate::property::LISTED;
use crate::strategy::NodeDigest;

/// Takes from `waits` the time that the node explains. Each may take only what the one before left.
pub fn assess(context: &Context, files: &[FileTotals], waits: &mut [Assessment]) -> Vec<Assessment> {
    let assessments = [
        cores::assess(context, waits),
        files::assess(context, files, waits),
        hosts::assess(context, waits),
        memory::paging(context),
        counters::assess(context),
    ];
    assessments.into_iter().flatten().collect()
}

pub fn digest(context: &Context) -> NodeDigest {
    let state = &context.evidence.node;
    NodeDigest {
        suspects: state.suspects.clone(),
        growing: state.hosts.values().any(|host| host.growth.is_some()),
        stalled: counters::stalled(context),
    }
}

fn finding(property: &str, meaning: &str, share: Share) -> Finding {
    Finding {
        property: property.to_owned(),
        meaning: meaning.to_owned(),
        severity: share.value,
        interval: share.interval(),
        confidence: share.confidence_above(LISTED),
        ..Finding::default()
    }
}

fn assessment(name: &'static str, tested: &[&'static str], mut findings: Vec<Finding>) -> Assessment {
    findings.sort_by(|a, b| b.severity.total_cmp(&a.severity));
    let severity = findings.iter().fold(0.0, |sum, finding| sum + finding.severity);
    Assessment { name, severity, tested: tested.to_vec(), findings }
}

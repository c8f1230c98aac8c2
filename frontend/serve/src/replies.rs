//! From jobs and reports to the API's messages.

use rankscope_proto::v1;
use rankscope_report::{Cause, Finding, Job, Location, Report, Step};

pub fn listed(job: rankscope_process::Job) -> v1::Job {
    v1::Job {
        pid: job.pid().unwrap_or_default(),
        slurm_job: job.slurm.map(|id| id.to_string()).unwrap_or_default(),
        ranks: job.size,
        command: job.command,
        mpi: job.mpi,
        directory: job.directory,
    }
}

pub fn attached(session: u64, job: Job) -> v1::Attached {
    let Job { ranks, command, mpi, directory, .. } = job;
    v1::Attached { session, job: Some(v1::Job { ranks, command, mpi, directory, ..v1::Job::default() }) }
}

pub fn step(step: &Step) -> v1::Step {
    v1::Step { number: step.step, name: step.name.clone(), probes: step.probes.clone() }
}

pub fn progress(report: &Report) -> v1::Outcome {
    v1::Outcome {
        verdict: serde_json::json!(report.verdict).as_str().unwrap_or_default().to_owned(),
        headline: rankscope_views::headline(report),
        findings: report.findings.iter().map(finding).collect(),
        seconds: report.seconds,
        overhead: report.coverage.overhead,
        notes: report.coverage.notes.clone(),
        complete: report.complete,
        report_json: String::new(),
    }
}

pub fn finished(report: &Report) -> serde_json::Result<v1::Outcome> {
    Ok(v1::Outcome { report_json: serde_json::to_string(report)?, ..progress(report) })
}

fn finding(finding: &Finding) -> v1::Finding {
    v1::Finding {
        property: finding.property.clone(),
        severity: finding.severity,
        confidence: finding.confidence,
        ranks: finding.ranks.to_string(),
        call: finding.site.call.clone(),
        location: Some(location(&finding.site.location)),
        causes: finding.causes.iter().map(cause).collect(),
        advice: finding.advice.clone(),
    }
}

fn cause(cause: &Cause) -> v1::Cause {
    v1::Cause {
        ranks: cause.ranks.to_string(),
        location: Some(location(&cause.location)),
        share: cause.share,
    }
}

fn location(location: &Location) -> v1::Location {
    v1::Location { function: location.function.clone(), file: location.file.clone(), line: location.line }
}

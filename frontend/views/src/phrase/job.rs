//! The job and its verdict as sentences.

use itertools::Itertools;
use rankscope_logp::units;
use rankscope_report::network::Link;
use rankscope_report::{CauseKind, Efficiency, Report, TimeSplit, Verdict};

use super::{counted, function, losses, percent, seconds, stall, study};
use crate::plain;

/// `lmp, 2 ranks on 1 host, Open MPI 4.1.4. Measured for 3.1 s at 0.6% overhead.`
pub fn job(report: &Report) -> String {
    if let Some(scaling) = &report.scaling {
        return study::setting(report, scaling);
    }
    let job = &report.job;
    let name = if job.program.is_empty() { &job.command } else { &job.program };
    let mut size = counted(job.ranks.into(), "rank");
    if job.threads > 1 {
        size += &format!(" of up to {} threads", job.threads);
    }
    if job.hosts > 0 {
        size += &format!(" on {}", counted(job.hosts.into(), "host"));
    }
    let what = [name, &size, &job.mpi].into_iter().filter(|part| !part.is_empty()).join(", ");
    let measured = match (report.seconds > 0.0, report.coverage.overhead) {
        (false, _) => String::new(),
        (true, 0.0) => format!(" Measured for {}.", seconds(report.seconds)),
        (true, cost) => format!(" Measured for {} at {} overhead.", seconds(report.seconds), percent(cost)),
    };
    format!("{}.{measured}", plain(&what))
}

/// `Parallel efficiency 54%: load balance 56%, communication 97%.`
pub fn efficiency(efficiency: &Efficiency) -> String {
    let hosts = efficiency.hosts.map(|hosts| {
        format!(" ({} within hosts, {} between them)", percent(hosts.within), percent(hosts.between))
    });
    let openmp = efficiency.openmp.map(|openmp| {
        let [all, serial, balance, scheduling] =
            [openmp.parallel, openmp.serial, openmp.balance, openmp.scheduling].map(percent);
        format!(", OpenMP {all} (serial parts {serial}, balance {balance}, scheduling {scheduling})")
    });
    format!(
        "Parallel efficiency {}: load balance {}{}, communication {}{}.",
        percent(efficiency.parallel),
        percent(efficiency.load_balance),
        hosts.unwrap_or_default(),
        percent(efficiency.communication),
        openmp.unwrap_or_default()
    )
}

/// `Time: 54% in the program's own code, 46% in MPI.`
pub fn time_split(report: &Report) -> Option<String> {
    let TimeSplit { user, mpi, openmp, io, off_cpu } = report.time;
    let places =
        [(user, "the program's own code"), (mpi, "MPI"), (openmp, "the OpenMP runtime"), (io, "I/O")];
    let seen = places.into_iter().filter(|&(share, _)| share >= 0.0005);
    let mut text = seen.map(|(share, place)| format!("{} in {place}", percent(share))).join(", ");
    if text.is_empty() {
        return None;
    }
    if off_cpu >= 0.02 {
        text += &format!(". Threads are off the CPU for {} of all time", percent(off_cpu));
    }
    if let Some(period) = report.iteration_seconds {
        text += &format!(". One iteration takes {}", seconds(period));
    }
    Some(format!("Time: {text}."))
}

/// The verdict in a sentence.
pub fn verdict(report: &Report) -> String {
    if let Some(network) = &report.network {
        return network_verdict(&network.link);
    }
    if let Some(scaling) = &report.scaling {
        return study::verdict(scaling);
    }
    match report.verdict {
        Verdict::Healthy if report.coverage.missing_ranks.is_empty() => {
            "Healthy: no significant loss of time was found.".into()
        }
        Verdict::Healthy => {
            "Healthy as far as seen: the ranks that answered lose no significant time.".into()
        }
        Verdict::LosesTime => {
            let lost: f64 = report.findings.iter().map(|finding| finding.severity).sum();
            format!("The findings account for {} of the job's time.", percent(lost.min(1.0)))
        }
        Verdict::NoProgress => stall::verdict(report),
        Verdict::TooShort => {
            "No verdict: the job or the search ended before anything was established.".into()
        }
        Verdict::NotMeasurable => "No verdict: the job could not be measured.".into(),
        Verdict::NotSearched => "Totals only: this strategy does not search for lost time.".into(),
    }
}

fn network_verdict(link: &Link) -> String {
    let timed = link.points.iter().filter(|point| point.one_way_s > 0.0);
    match (link.points.first(), timed.map(|point| point.bytes as f64 / point.one_way_s).reduce(f64::max)) {
        (Some(smallest), Some(best)) => {
            let (time, best) = (units::time(smallest.one_way_s), units::rate(best));
            format!("{}, a small message takes {time}, and large ones reach {best}.", link.title())
        }
        _ => "The network was not measured.".into(),
    }
}

/// The result so far in one line.
pub fn headline(report: &Report) -> String {
    match (report.verdict, losses(report).first()) {
        (Verdict::LosesTime | Verdict::TooShort, Some(loss)) => match loss.cause() {
            Some(cause) if cause.kind == CauseKind::Preempted => {
                loss.title() + "; the cause is a lack of cores"
            }
            Some(cause) if !cause.location.function.is_empty() => {
                let main = if loss.causes.len() > 1 { "main " } else { "" };
                format!("{}; the {main}cause is in {}", loss.title(), function(&cause.location))
            }
            _ => loss.title(),
        },
        (Verdict::TooShort, None)
            if !report.complete && report.network.is_none() && report.scaling.is_none() =>
        {
            match &report.efficiency {
                Some(efficiency) => format!("Parallel efficiency {}", percent(efficiency.parallel)),
                None => "No result yet".into(),
            }
        }
        _ => verdict(report).trim_end_matches('.').into(),
    }
}

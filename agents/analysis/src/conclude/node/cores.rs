//! The findings about threads that lack a core.

use itertools::Itertools;
use rankscope_data::Launcher;
use rankscope_report::{Cause, CauseKind, Finding};

use super::symptoms::Symptoms;
use super::{Assessment, Context, assessment, finding};
use crate::amount::ratio;
use crate::evidence::WHOLE;
use crate::node::{Diagnosis, STARVED, Shortage, Starved};
use crate::property::HOLDS;

const SHORTAGES: [Shortage; 3] = [Shortage::BadBinding, Shortage::Oversubscription, Shortage::Interference];

fn about(shortage: Shortage) -> (&'static str, &'static str) {
    match shortage {
        Shortage::BadBinding => ("bad-binding", "threads sharing a core while other cores go unused"),
        Shortage::Oversubscription => ("oversubscription", "more threads with work than the job has cores"),
        Shortage::Interference => ("interference", "another process taking the job's cores"),
    }
}

/// Nothing, unless the probe has been on.
pub fn assess(context: &Context, waits: &mut [Assessment]) -> Option<Assessment> {
    let starved = context.evidence.node.starved.values();
    let worst_first = starved.sorted_by_key(|starved| std::cmp::Reverse(starved.worst.0.0)).collect_vec();
    let findings = worst_first.iter().filter_map(|starved| of_shortage(context, starved, waits)).collect();
    (!worst_first.is_empty()).then(|| assessment("run-queue", &SHORTAGES.map(|one| about(one).0), findings))
}

fn of_shortage(context: &Context, starved: &Starved, waits: &mut [Assessment]) -> Option<Finding> {
    let (queued, diagnosis) = (ratio(starved.worst.0.0, WHOLE), &starved.worst.0.1);
    let own = starved.time.share_of(&context.evidence.tally.sampled.whole, None);
    // Ranks that share all cores on purpose queue mostly to poll, and lose nothing by it.
    let only_polls = diagnosis.crowded && diagnosis.shortage != Shortage::BadBinding && own.value < HOLDS;
    if only_polls || queued < STARVED {
        return None;
    }

    // A rank that loses its core inside MPI leaves waits with no cause in anyone's code. All ranks
    // can wait for as long as it is away; one that polls on its core keeps it away as long again.
    let explains =
        |cause: &Cause| cause.kind == CauseKind::Preempted && !cause.ranks.is_disjoint(&starved.ranks);
    let known = Symptoms { explains: &explains, besides: &|_| 0.0 }.with(own, waits);
    let possible = queued * if diagnosis.crowded { 2.0 } else { 1.0 };
    let vague: f64 =
        waits.iter().flat_map(|all| &all.findings).map(|wait| wait.severity * uncaused(wait)).sum();
    let part = ((possible - known.value) / vague.max(f64::MIN_POSITIVE)).clamp(0.0, 1.0);
    let symptoms = Symptoms { explains: &explains, besides: &|wait| part * uncaused(wait) };
    let share = symptoms.with(own, waits);
    if share.value < HOLDS {
        return None;
    }

    let (property, meaning) = about(diagnosis.shortage);
    Some(Finding {
        ranks: starved.ranks.clone(),
        evidence: [situation(diagnosis, queued)].into_iter().chain(symptoms.take(waits)).collect(),
        advice: advice(diagnosis),
        ..finding(property, meaning, share)
    })
}

/// The part of a wait for which no rank's own work is to blame. Ranks that merely take turns have none.
fn uncaused(wait: &Finding) -> f64 {
    let blamed = wait.causes.iter().filter(|cause| cause.kind != CauseKind::Mpi && cause.ratio != Some(1.0));
    blamed.fold(1.0, |left, cause| left - cause.share).max(0.0)
}

fn situation(diagnosis: &Diagnosis, queued: f64) -> String {
    let Diagnosis { rank, cores, sharers, unused, strangers, .. } = diagnosis;
    let named = |set: &str| format!("core{} {set}", if set.contains(['-', ',']) { "s" } else { "" });
    let why = match (diagnosis.shortage, diagnosis.quota) {
        (_, Some(quota)) => format!("its cgroup's CPU quota is {} cores", ratio(quota, 100)),
        (Shortage::BadBinding, _) => {
            format!("{sharers} threads are bound to {}, and none runs on {}", named(cores), named(unused))
        }
        (Shortage::Oversubscription, _) => format!("{sharers} threads share {}", named(cores)),
        _ if strangers.is_empty() => format!("other processes run on {}", named(cores)),
        _ => format!("it shares {} with {}", named(cores), strangers.join(", ")),
    };
    format!("Rank {rank} waits for a core {:.0}% of the time: {why}.", 100.0 * queued)
}

fn advice(diagnosis: &Diagnosis) -> String {
    let Diagnosis { threads, launcher, .. } = *diagnosis;
    match diagnosis.shortage {
        _ if diagnosis.quota.is_some() => {
            "raise the CPU limit of the job or its container, or run no more threads than it allows"
                .to_owned()
        }
        Shortage::BadBinding => {
            let flags = match launcher {
                Launcher::OpenMpi => format!("with `mpirun --map-by slot:PE={threads}`"),
                Launcher::Hydra => format!("with `mpiexec -bind-to core:{threads}`"),
                Launcher::Slurm => format!("with `srun --cpus-per-task={threads} --cpu-bind=cores`"),
                Launcher::Unknown => "without taskset or numactl".to_owned(),
            };
            let spread = if threads > 1 { ", and set `OMP_PLACES=cores OMP_PROC_BIND=spread`" } else { "" };
            format!("give each thread a core of its own: start the job {flags}{spread}")
        }
        Shortage::Oversubscription => {
            let flag = if launcher == Launcher::Slurm { "--ntasks-per-node" } else { "-n" };
            let fewer_threads = if threads > 1 { " or threads (`OMP_NUM_THREADS`)" } else { "" };
            format!("start fewer ranks (`{flag}`){fewer_threads}, or ask for a core for each")
        }
        Shortage::Interference => {
            let flag = if launcher == Launcher::Slurm { " (`sbatch --exclusive`)" } else { "" };
            format!("end the other process or move it with `taskset -p`, or ask for hosts of your own{flag}")
        }
    }
}

// Without MPI, a running program has no thread through which the probe could be loaded safely.
fn can_enter(job) {
    (job.uses_mpi || job.enter) && !job.shut_out
}

fn threads_are_known(job) {
    job.openmp.high < holds_at() || job.elapsed >= usual_seconds
        || job.elapsed >= 2.0 && job.openmp.margin <= 0.01 && job.worst.margin <= 0.01
}

// Prolongs a search until its threads' losses are clear, and probes the ranks whose threads lose time.
fn with_threads(step, job) {
    if step.is_stop() && threads_are_known(job) { return step; }

    let step = if step.is_stop() { paced("threads", job) } else { step };
    let suspected = job.openmp >= holds_at() || job.openmp > 0.0 && job.spent("count") > 0.0;
    if suspected && can_enter(job) { step.probe("openmp", |rank| rank.openmp >= holds_at()) } else { step }
}

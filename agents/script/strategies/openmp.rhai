//! Finds the time that OpenMP threads lose, however little it is

fn next(job) {
    if !job.held && job.elapsed >= 1.5 && threads_are_known(job) { return stop(); }

    let step = paced("threads", job);
    if can_enter(job) { step.probe("openmp") } else { step }
}

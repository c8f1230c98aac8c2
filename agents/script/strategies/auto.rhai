//! Looks from outside, and enters the ranks only if time is lost

fn next(job) {
    let step = among_ranks(job);
    if step.is_stop() && job.verdict == "no-progress" { return step; }
    with_node(with_threads(step, job), job)
}

fn among_ranks(job) {
    if job.enter || job.spent("count") > 0.0 { return find_waits(job); }

    let clear = job.mpi >= 4.0 * holds_at()
        || job.recurs && job.mpi.low >= holds_at();
    // A job may lose its time in one stretch of a longer iteration, so health takes a longer look.
    if !clear && job.elapsed < 2.0 {
        // Each step has a cost of its own, so a job that looks healthy gets the rest in one.
        let looks_healthy = job.elapsed > 0.0 && job.mpi < holds_at() && !job.held;
        return if looks_healthy { sampled("look", max(2.05 - job.elapsed, 0.6), job) } else { look_step(job) };
    }

    let parallel = job.uses_mpi && job.ranks > 1;
    if parallel && job.mpi >= holds_at() { return find_waits(job); }

    // Until a call is seen to end, this may be one long phase of a job that waits later.
    let unproven = parallel && !job.recurs && job.elapsed < longest_silence;
    // One more glance shows most of the calls that are too brief for samples.
    if unproven && !job.held && job.elapsed < 2.5 { return sampled("look", 0.5, job); }
    if job.held || unproven { look_step(job) } else { stop() }
}

//! Counts every MPI call, by call site, for the whole duration

fills_duration();
wants_every_call();
totals_only();

fn next(job) {
    if has_time(job) { paced("count", job).count() } else { stop() }
}

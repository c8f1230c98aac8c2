//! Records every MPI call for the whole duration

fills_duration();
wants_every_call();

fn next(job) {
    if has_time(job) { events_step("events", job) } else { stop() }
}

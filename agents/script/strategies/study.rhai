//! Accounts for all of a run's time, for `rankscope scale`

fills_duration();

// Every probe is on from the first instant, in one window for as long as its events fit.
fn next(job) {
    if !has_time(job) { return stop(); }

    let traces = job.uses_mpi && !job.shut_out;
    // The call rate must be learnt soon; after that, each review only disturbs the job.
    let seconds = if traces && job.elapsed == 0.0 { 0.02 } else { clamp(job.elapsed, 2.0, 10.0) };
    let step = sampled(if traces { "events" } else { "look" }, if job.held { seconds } else { min(seconds, 1.0) }, job);
    if traces { step = step.events(); }
    if traces && job.extendable && job.window < longest_search { step = step.extend(); }
    if can_enter(job) { step = step.probe("openmp"); }
    probe_node(step, job).probe("counters").probe("misses")
}

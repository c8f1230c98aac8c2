// How many seconds to watch a job in which no call completes.
const longest_silence = 25.0;

// Up to this many ranks, each one's stacks are kept before it is known to be a culprit.
const all_profiled = 64;

// Count, to learn the call rate; events, to find the waits; cause, to sample their culprits.
fn find_waits(job) {
    if job.shut_out || !job.uses_mpi { return only_look(job); }
    if job.spent("count") == 0.0 { return sampled("count", 0.02, job).count(); }
    if job.spent("events") == 0.0 { return events_step("events", job); }
    if !job.held && waits_are_known(job) { return stop(); }
    if job.culprits.is_empty { return events_step("events", job); }

    let cause = events_step("cause", job).density(0.6, job.all_ranks - job.culprits);
    if job.verdict != "no-progress" && job.spent("cause") == 0.0 { cause.lasting(1.0) } else { cause }
}

fn waits_are_known(job) {
    let hung = job.verdict == "no-progress" && job.confidence >= 0.9;
    let given_up = job.quiet >= longest_silence || job.elapsed >= longest_search;
    let covered = covers_iterations(job) || !job.extendable || job.iterations >= 12;
    let sharp = job.worst.margin <= max(job.worst.value / 20.0, 0.015) || job.elapsed >= 3.5;
    let recorded = job.spent("events") + job.spent("cause");
    let explained = job.spent("cause") >= 1.0
        || job.culprits.is_empty && recorded >= 1.0
        || job.ranks <= all_profiled && recorded >= 1.5;
    hung || given_up || job.verdict != "no-progress" && covered && sharp && explained
}

// Records events, in a window that grows until it holds several iterations.
fn events_step(name, job) {
    let events = paced(name, job).events();
    if job.extendable && !covers_iterations(job) && job.window < longest_search { events.extend() } else { events }
}

fn covers_iterations(job) {
    job.window_iterations >= 6 || job.window_iterations >= 2 && job.window >= 4.0
}

fn node_is_known(job) {
    let unsuspected = job.queued.is_empty && job.in_files.is_empty && job.paging.is_empty;
    // A sign that has only just shown leads to no finding until its probe has been on.
    let probed = job.verdict != "healthy" || job.spent("node") > 0.0;
    let sharp = probed && job.elapsed >= 2.0 && job.worst.margin <= 0.01;
    job.elapsed >= usual_seconds || !job.growing && (unsuspected || sharp)
}

// Each probe is on in the ranks that show its signs. None of them enters a rank.
fn probe_node(step, job) {
    step.probe("node", job.queued).probe("io", job.in_files).probe("faults", job.paging)
}

// Prolongs a search until it is clear what the hosts have to do with it.
fn with_node(step, job) {
    if step.is_stop() && node_is_known(job) { return step; }

    let step = probe_node(if step.is_stop() { paced("node", job) } else { step }, job);
    if can_enter(job) { step.probe("io-calls", job.in_files) } else { step }
}

// For a script that only defines properties: measures for them, and then for the refinements of those that hold.
fn next(job) {
    test_properties(job)
}

fn test_properties(job) {
    let newest = job.open_properties().pop();
    if newest == () { return find_waits(job); }
    if !job.held && job.spent(newest) >= usual_seconds { return stop(); }
    sampled(newest, if job.held { clamp(job.elapsed / 2.0, 0.5, 10.0) } else { 0.5 }, job).measure(job)
}

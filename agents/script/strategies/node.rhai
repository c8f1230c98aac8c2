//! Examines cores, files, memory and hardware counters; nothing enters the ranks

stays_outside();

// Hot code first, then its instructions a cycle, and its misses only if it stalls.
fn next(job) {
    if !has_time(job) { return stop(); }
    if job.elapsed == 0.0 { return look_step(job); }

    let counters = if job.stalled >= holds_at() { "misses" } else { "counters" };
    probe_node(paced("node", job), job).probe(counters, |rank| rank.user >= holds_at())
}

//! Takes light readings until it is interrupted

totals_only();

const seconds = 2.0;
const may_count = true;

fn next(job) {
    let reading = step("reading", seconds);
    if !may_count || !job.uses_mpi || job.shut_out { return reading; }

    // The budget lets the probe stay on only once a short try has shown the call rate.
    if job.spent("try") == 0.0 { step("try", 0.02).count() } else { reading.count() }
}

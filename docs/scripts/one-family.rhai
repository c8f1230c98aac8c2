//! Counts all MPI calls, then records only the family of the costliest, until its wait is clear

const precision = 0.02;
const most_seconds = 10.0;

fn next(job) {
    if job.spent("count") < 0.5 { return step("count", 0.5).count(); }
    if job.calls.is_empty || job.elapsed >= most_seconds { return stop(); }
    if job.spent("events") >= 2.0 && job.worst.margin <= precision { return stop(); }

    let is_collective = ["barrier", "reduce", "gather", "scatter", "bcast", "alltoall", "scan"]
        .some(|part| part in job.calls[0].name.to_lower());
    step("events", 1.0)
        .events([if is_collective { "collective" } else { "point-to-point" }])
        .density(0.5, |rank| rank.mpi > job.mpi)
}

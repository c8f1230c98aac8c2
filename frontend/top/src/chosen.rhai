//! Holds the probes that were chosen in the live view

const mpi = false;
const openmp = false;
const node = false;

fn next(job) {
    let iterated = job.iterations >= 6 || !job.extendable || job.elapsed >= 60.0;
    if job.elapsed >= 4.0 && iterated { return stop(); }

    let next = step("look", 1.0);
    if mpi && job.spent("count") == 0.0 { next = step("count", 0.02).count(); } else if mpi { next = step("events", 1.0).events(); }
    if mpi && job.extendable && job.window_iterations < 6 { next = next.extend(); }
    if openmp { next = next.probe("openmp"); }
    if node { next = next.probe("node").probe("io"); }
    next
}

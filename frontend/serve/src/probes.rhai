//! Holds the chosen probes on until it is interrupted

const probes = ["sampling"];

fn next(job) {
    // The budget lets an MPI probe stay on only once a short step has shown the call rate.
    let held = step("probes", if job.elapsed == 0.0 { 0.02 } else { 1.0 });
    let events = false;
    for name in probes {
        events = events || name == "mpi-events";
        if name == "mpi-count" { held = held.count(); }
        else if name != "mpi-events" && name != "sampling" { held = held.probe(name); }
    }
    if events { held.events() } else { held }
}

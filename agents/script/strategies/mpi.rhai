//! Finds MPI waits and their causes, however little time MPI takes

fn next(job) {
    find_waits(job)
}

// How many seconds to measure for, if neither --duration nor the job's end says so.
const usual_seconds = 3.0;

// The longest that a search takes, in seconds.
const longest_search = 120.0;

fn has_time(job) {
    job.held || job.elapsed < usual_seconds
}

// A step that samples, and more thinly as the search grows long.
fn sampled(name, seconds, job) {
    step(name, seconds).density(clamp(5.0 / job.elapsed, 0.1, 1.0))
}

// Steps grow with the search, so that the first answer is quick and a long search is cheap.
fn paced(name, job) {
    let longest = if job.held { 10.0 } else if job.elapsed < 4.0 { clamp(4.5 - job.elapsed, 0.8, 2.0) } else { 2.0 };
    sampled(name, clamp(job.elapsed * 0.8, 0.8, longest), job)
}

fn look_step(job) {
    if job.elapsed == 0.0 { sampled("look", 0.4, job) } else { paced("look", job) }
}

// Samples until the share of MPI is clear.
fn only_look(job) {
    let unclear = job.held || job.elapsed < 1.5 || job.mpi.margin > 0.02;
    if has_time(job) && unclear { look_step(job) } else { stop() }
}

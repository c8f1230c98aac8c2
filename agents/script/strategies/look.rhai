//! Samples from outside; nothing enters the ranks

stays_outside();
fills_duration();

fn next(job) {
    only_look(job)
}

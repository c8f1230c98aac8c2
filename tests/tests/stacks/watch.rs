//! What the sampler's tests share.

use std::path::Path;
use std::time::{Duration, Instant};

use rankscope_data::{CodeAddress, Sample, Symbol, ThreadSamples};
use rankscope_stacks::{Modules, Sampler, ThreadStack};
use rankscope_tests::{Folder, Output, Process, paths};

/// Runs a shell script in which `$SOURCES` is the folder of the sampler's test programs.
pub fn shell(folder: &Folder, script: &str) {
    let mut command = folder.command("sh");
    Output::of(command.args(["-ec", script]).env("SOURCES", paths::planted("stacks"))).succeeded();
}

/// Starts `./program` of the folder.
pub fn start(folder: &Folder, argument: &str) -> Process {
    let mut process = Process::spawn(folder.command(folder.path().join("program")).arg(argument));
    process.wait_for_line("ready");
    process
}

/// As an ordinary user, in this thread alone, if the tests run as root.
pub fn unprivileged<T: Send>(work: impl FnOnce() -> T + Send) -> T {
    use rustix::thread::{Gid, Uid, set_thread_res_gid, set_thread_res_uid};
    in_own_thread(|| {
        if nix::unistd::geteuid().is_root() {
            let (group, user) = (Gid::from_raw(65534), Uid::from_raw(65534));
            set_thread_res_gid(group, group, group).unwrap();
            set_thread_res_uid(user, user, user).unwrap();
        }
        work()
    })
}

pub fn in_own_thread<T: Send>(work: impl FnOnce() -> T + Send) -> T {
    std::thread::scope(|scope| scope.spawn(work).join().unwrap())
}

pub struct Watch {
    pub modules: Modules,
    pub samplers: Vec<Sampler>,
}

impl Watch {
    pub fn new(pids: &[i32]) -> Self {
        let modules = Modules::new();
        let samplers = pids.iter().map(|&pid| Sampler::open(pid as u32, &modules).unwrap()).collect();
        Self { modules, samplers }
    }

    /// The first process's main thread, once it has got to where `arrived` holds.
    pub fn main_thread(&mut self, arrived: impl Fn(&ThreadStack) -> bool) -> ThreadStack {
        let mut found = None;
        rankscope_tests::wait_until("the thread has arrived", || {
            let threads = Sampler::snapshot_all(&mut self.samplers).remove(0);
            found = threads.into_iter().find(|thread| thread.main && arrived(thread));
            found.is_some()
        });
        found.unwrap()
    }

    /// Each process's samples over a window of this length.
    pub fn sample(&mut self, hertz: f64, length: Duration) -> Vec<Vec<ThreadSamples>> {
        self.samplers.iter_mut().for_each(|sampler| sampler.set_rate(hertz));
        let (began, mut random) = (Instant::now(), fastrand::Rng::with_seed(1));
        while began.elapsed() < length {
            std::thread::sleep(Duration::from_micros(random.u64(5_000..30_000)));
            self.samplers.iter_mut().for_each(Sampler::poll);
        }
        self.samplers.iter_mut().map(Sampler::take).collect()
    }

    pub fn symbols(&self, frames: &[CodeAddress]) -> Vec<Symbol> {
        self.modules.resolve(frames).into_iter().flat_map(Option::unwrap).collect()
    }

    pub fn functions(&self, frames: &[CodeAddress]) -> Vec<String> {
        self.symbols(frames).into_iter().map(|symbol| symbol.function).collect()
    }

    pub fn is_in(&self, sample: &Sample, function: &str) -> bool {
        self.functions(&sample.stack.frames).iter().any(|name| name == function)
    }
}

/// Checks the share of a thread's time, gaps included, whose samples are `chosen`.
#[track_caller]
pub fn assert_share(thread: &ThreadSamples, expected: f64, margin: f64, chosen: impl Fn(&Sample) -> bool) {
    let time: u64 =
        thread.samples.iter().filter(|sample| chosen(sample)).map(|sample| sample.span.length()).sum();
    let whole = thread.samples.last().unwrap().span.end - thread.samples[0].span.start;
    let share = time as f64 / whole as f64;
    assert!((share - expected).abs() <= margin, "{share:.3} in place of {expected}");
}

/// The number of the line that holds `mark`.
pub fn line_of(source: &Path, mark: &str) -> u32 {
    std::fs::read_to_string(source).unwrap().lines().position(|line| line.contains(mark)).unwrap() as u32 + 1
}

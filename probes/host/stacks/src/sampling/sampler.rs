use std::os::unix::fs::MetadataExt;
use std::sync::LazyLock;
use std::sync::atomic::Ordering;
use std::time::Duration;
use std::{fs, io};

use rankscope_data::{CodeAddress, MILLISECOND, Nanos, ThreadSamples};

use super::hectic::CHECK_LENGTH;
use super::process::Process;
use super::task::Task;
use super::thread::Thread;
use super::tuning::Demand;
use super::{cost, limits, now};
use crate::Modules;
use crate::unwind::Role;

/// How often threads are counted, in case one that has no perf event made them.
const RECOUNT: Nanos = 200 * MILLISECOND;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("process {0} has ended")]
    Gone(u32),
    #[error("cannot read /proc/{pid}/maps ({source}); run rankscope as the owner of process {pid}")]
    Unreadable { pid: u32, source: io::Error },
}

/// Samples the compute threads of one process. It is off until it is given a rate.
pub struct Sampler {
    pub(super) process: Process,
    pub(super) threads: Vec<Thread>,
    hertz: f64,
    /// This sampler's part of [`Modules::threads`].
    counted: usize,
    next_count: Nanos,
    cost_of_ended: Nanos,
}

impl Sampler {
    /// What one sample costs on this machine.
    pub fn sample_cost() -> Nanos {
        *cost::INTERRUPT + cost::BEYOND_INTERRUPT
    }

    pub fn open(pid: u32, modules: &Modules) -> Result<Self, Error> {
        let process = Process::open(pid, modules).map_err(|source| match source.raw_os_error() {
            None | Some(libc::ENOENT | libc::ESRCH) => Error::Gone(pid),
            Some(_) => Error::Unreadable { pid, source },
        })?;
        let mut sampler =
            Self { process, threads: vec![], hertz: 0.0, counted: 0, next_count: 0, cost_of_ended: 0 };
        sampler.find_threads();
        // The measurement belongs to set-up.
        LazyLock::force(&cost::INTERRUPT);
        Ok(sampler)
    }

    /// Samples a second for each compute thread. At 0, nothing is attached to the process.
    pub fn set_rate(&mut self, hertz: f64) {
        if self.hertz == 0.0 && hertz > 0.0 {
            // Nothing has been told of libraries and threads in the meantime.
            self.process.refresh(100 * MILLISECOND);
            self.process.threads_changed = true;
        }
        self.hertz = hertz.max(0.0);
        self.poll_threads();
    }

    /// How long the rings can wait for a poll, if that is all that any thread needs of one.
    pub fn patience(&self) -> Option<Nanos> {
        let (time, mut followed) = (now(), self.threads.iter().filter(|thread| thread.is_followed()));
        followed.try_fold(Nanos::MAX, |least, thread| Some(least.min(thread.patience(time)?)))
    }

    /// To be called every 5 to 50 ms or as [`Self::patience`] allows, at times that do not keep
    /// step with the program.
    pub fn poll(&mut self) {
        if self.hertz > 0.0 {
            let (hertz, time) = (self.hertz, self.poll_threads());
            self.threads.iter_mut().for_each(|thread| thread.begin_check(&mut self.process, hertz, time));
        }
    }

    /// Ends the spot checks that a poll has begun, after the moment that they need. Left to the next
    /// poll, they would slow their threads down.
    pub fn end_checks<'a>(samplers: impl IntoIterator<Item = &'a mut Sampler>) {
        let samplers: Vec<_> = samplers
            .into_iter()
            .filter(|sampler| sampler.threads.iter().any(Thread::is_being_checked))
            .collect();
        if !samplers.is_empty() {
            std::thread::sleep(Duration::from_nanos(CHECK_LENGTH));
        }
        for Sampler { threads, process, .. } in samplers {
            threads.iter_mut().for_each(|thread| thread.end_check(process));
        }
    }

    fn poll_threads(&mut self) -> Nanos {
        let time = now();
        if self.hertz > 0.0 && (self.process.threads_changed || self.recount_differs(time)) {
            self.find_threads();
        }
        let demand = Demand::new(self.hertz, self.process.modules().threads().load(Ordering::Relaxed));
        for thread in &mut self.threads {
            thread.poll(&mut self.process, demand, time);
        }
        time
    }

    fn recount_differs(&mut self, time: Nanos) -> bool {
        if time < self.next_count {
            return false;
        }
        self.next_count = time + RECOUNT;
        let links =
            fs::metadata(format!("/proc/{}/task", self.process.pid)).map_or(0, |folder| folder.nlink());
        links.saturating_sub(2) != self.threads.iter().filter(|thread| !thread.ended).count() as u64
    }

    pub(super) fn find_threads(&mut self) {
        self.process.threads_changed = false;
        let entries = fs::read_dir(format!("/proc/{}/task", self.process.pid)).into_iter().flatten();
        let mut tids: Vec<u32> =
            entries.filter_map(|entry| entry.ok()?.file_name().to_str()?.parse().ok()).collect();
        tids.sort_unstable();
        for thread in &mut self.threads {
            match tids.binary_search(&thread.tid) {
                Ok(index) => drop(tids.remove(index)),
                Err(_) => thread.ended = true,
            }
        }
        self.threads.extend(tids.into_iter().map(|tid| Thread::new(tid, &mut self.process)));
        self.count(self.threads.iter().filter(|thread| thread.is_followed()).count());
    }

    fn count(&mut self, threads: usize) {
        let shared = self.process.modules().threads();
        shared.fetch_add(threads, Ordering::Relaxed);
        shared.fetch_sub(std::mem::replace(&mut self.counted, threads), Ordering::Relaxed);
    }

    /// What each compute thread has done since the last call, up to now.
    pub fn take(&mut self) -> Vec<ThreadSamples> {
        let time = self.poll_threads();
        let mut taken = Vec::new();
        for thread in &mut self.threads {
            let samples = thread.take(&mut self.process, time);
            thread.check_name();
            if thread.computes() && !samples.is_empty() {
                let (main, spot_checked) = (thread.role == Role::Main, thread.needs_checks());
                taken.push(ThreadSamples { tid: thread.tid, main, spot_checked, samples });
            }
        }
        self.cost_of_ended +=
            self.threads.extract_if(.., |thread| thread.ended).map(|thread| cost::of(&thread)).sum::<Nanos>();
        taken
    }

    /// Sentences on what could not be measured, and what would allow it.
    pub fn limits(&self) -> Vec<String> {
        let threads = || self.threads.iter().filter(|thread| thread.role != Role::Service);
        let much_in_kernel = |thread: &Thread| {
            let work = &thread.timeline.work;
            work.unexplained > 20 && work.unexplained * 10 > thread.ticks + work.hidden
        };
        let perf = threads().find_map(|thread| thread.refusal).map(limits::perf);
        let ptrace = threads().any(|thread| thread.task.refused).then(limits::ptrace);
        let kernel = threads().any(much_in_kernel).then(limits::kernel_time);
        let python = self.process.python_failure().map(limits::python);
        [perf, ptrace, kernel, python].into_iter().flatten().collect()
    }

    /// The estimated time that sampling has taken from the process, over all its threads.
    pub fn cost(&self) -> Nanos {
        self.cost_of_ended + self.threads.iter().map(cost::of).sum::<Nanos>()
    }

    /// Whether a signal or a debugger holds the process.
    pub fn stopped(&self) -> bool {
        matches!(Task::new(self.process.pid, self.process.pid).state(), Some(b'T' | b't'))
    }

    /// For a library that a thread which is not sampled has loaded.
    pub fn notice_new_code(&mut self) {
        self.process.refresh(0);
    }

    /// Names an address so that it means the same in every rank. For a call, pass the return
    /// address less one.
    pub fn locate(&mut self, address: u64) -> CodeAddress {
        self.process.locate(address)
    }
}

impl Drop for Sampler {
    fn drop(&mut self) {
        self.count(0);
    }
}

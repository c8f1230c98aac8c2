//! Follows one thread: through its perf event if it can have one, and through /proc.

use rankscope_data::{Activity, MILLISECOND, Nanos, SECOND, Sample};

use super::hectic::{Pace, SpotChecks};
use super::now;
use super::process::Process;
use super::script::{NATIVE_SHARE, Script};
use super::task::{Look, Task};
use super::tuning::{Demand, Tuning};
use crate::perf::{Event, Record, Refusal, Settings};
use crate::timeline::{Glimpses, Timeline};
use crate::unwind::{self, LiveMemory, Role, Unwound};

/// How long a refusal is believed.
const RETRY: Nanos = 250 * MILLISECOND;
/// The looks at a sleeping thread that can be saved up while it runs.
const MOST_LOOKS_SAVED: f64 = 4.0;
/// How long a thread that has slept, or has filled its ring with switches, is expected to do so again.
const RESTLESS_FOR: Nanos = 3 * SECOND;
const MANY_SWITCHES: u32 = 500;

pub struct Thread {
    pub tid: u32,
    pub task: Task,
    pub role: Role,
    /// Whether it has done anything. A library's idle pool of threads is no part of the job.
    stirred: bool,
    pub ended: bool,
    pub refusal: Option<Refusal>,
    pub ticks: u64,
    pub timeline: Timeline,
    /// Present if the thread runs Python.
    pub script: Option<Script>,
    pub cost_of_checks: Nanos,
    event: Option<Event>,
    pace: Pace,
    /// Present while the thread is too hectic for an event.
    checks: Option<SpotChecks>,
    glimpses: Option<Glimpses>,
    last_look: Look,
    demand: Demand,
    tuning: Tuning,
    next_open: Nanos,
    next_look: Nanos,
    restless_until: Nanos,
    /// The last reading of [`Task::time_in_files`], while samples in the kernel are refused.
    in_files: Option<Nanos>,
    samples: Vec<Sample>,
}

impl Thread {
    pub fn new(tid: u32, process: &mut Process) -> Self {
        let mut thread = Self {
            tid,
            task: Task::new(process.pid, tid),
            role: if tid == process.pid { Role::Main } else { Role::Unknown },
            stirred: false,
            ended: false,
            refusal: None,
            ticks: 0,
            timeline: Timeline::default(),
            script: None,
            cost_of_checks: 0,
            event: None,
            pace: Pace::default(),
            checks: None,
            glimpses: None,
            last_look: Look::Gone,
            demand: Demand::default(),
            tuning: Tuning::new(now()),
            next_open: 0,
            next_look: 0,
            restless_until: 0,
            in_files: None,
            samples: Vec::new(),
        };
        thread.check_name();
        if thread.role != Role::Service {
            thread.stack_at_rest(process);
        }
        thread.task.close();
        thread
    }

    /// Threads get their names after they start.
    pub fn check_name(&mut self) {
        if self.role == Role::Unknown && self.task.name().starts_with(b"rankscope") {
            self.role = Role::Service;
        }
    }

    pub fn learn_from(&mut self, unwound: &Unwound) {
        if self.role == Role::Unknown {
            self.role = unwind::role(unwound);
        }
        if self.script.is_none() && unwind::is_scripted(unwound) {
            self.script = Some(Script::default());
        }
    }

    pub fn computes(&self) -> bool {
        matches!(self.role, Role::Main | Role::OpenMpWorker) || self.role == Role::Own && self.stirred
    }

    /// How long it can go without a poll, unless it has to be looked at from outside.
    pub fn patience(&self, time: Nanos) -> Option<Nanos> {
        let unattended = self.script.is_none() && !self.timeline.is_lost() && time >= self.restless_until;
        let settings = self.event.as_ref().filter(|_| unattended)?.settings;
        Some(settings.period.saturating_mul((settings.ring / settings.copy as usize / 4) as u64))
    }

    pub fn is_followed(&self) -> bool {
        !self.ended && self.role != Role::Service
    }

    /// The frames of a thread that is not running. It may wake at any moment, so the caller has to
    /// make sure that it has not.
    pub fn stack_at_rest(&mut self, process: &mut Process) -> (Look, Option<Unwound>) {
        let look = self.task.look();
        let Look::AtRest(registers) = look else { return (look, None) };
        let unwound = process.unwind_at_rest(registers);
        let undisturbed = match &self.event {
            Some(event) if !event.has_news() => true,
            _ => self.task.look() == look,
        };
        if undisturbed {
            self.learn_from(&unwound);
        }
        (look, undisturbed.then_some(unwound))
    }

    pub fn poll(&mut self, process: &mut Process, demand: Demand, time: Nanos) {
        let sleeps = self.timeline.totals.sleeps;
        self.drain(process);
        self.end_check(process);
        if demand.hertz == 0.0 || !self.is_followed() {
            return self.stop(time);
        }
        if self.checks.is_none() {
            self.pace.add(self.timeline.totals.sleeps - sleeps, demand.hertz, time);
        }
        if self.needs_checks() != self.checks.is_some() {
            self.change_ways(time);
        }
        if self.checks.is_some() {
            return;
        }
        self.timeline.catch_up(time);
        let share = if self.script.is_some() { NATIVE_SHARE } else { 1.0 };
        self.tune(process, Demand { hertz: demand.hertz * share, ..demand }, time);
        if self.event.is_none() {
            self.glimpse(process, time);
            return;
        }
        if self.timeline.is_lost() {
            self.pick_up();
        }
        if self.timeline.sleeps_unseen() && time >= self.next_look {
            self.see_sleep(process, time);
        }
        if let Some(script) = &mut self.script {
            script.collect(process);
            if !self.timeline.is_asleep() {
                script.read(self.tid, &mut self.task, process, demand.hertz, time);
            }
        }
    }

    /// Spot checks do not read Python's frames.
    pub fn needs_checks(&self) -> bool {
        self.pace.is_hectic() && self.script.is_none()
    }

    /// Between an event and spot checks.
    fn change_ways(&mut self, time: Nanos) {
        let checks = self.needs_checks().then(|| SpotChecks::new(&self.task, time)).flatten();
        if checks.is_some() || self.checks.is_some() {
            self.stop(time);
            (self.checks, self.restless_until) = (checks, time + RESTLESS_FOR);
        }
    }

    pub fn begin_check(&mut self, process: &mut Process, hertz: f64, time: Nanos) {
        let Some(mut checks) = self.checks.take_if(|checks| checks.is_due(time)) else { return };
        let asleep = self.stack_at_rest(process).1.map(|unwound| process.present_stack(self.tid, &unwound));
        let placeholder = || Some(process.placeholders(self.role).asleep);
        checks.shares.asleep = asleep.or(checks.shares.asleep.take()).or_else(placeholder);
        self.pace.add(checks.take(&self.task, time, &mut self.samples), hertz, time);
        self.cost_of_checks += checks.begin(self.tid, hertz, time);
        self.checks = Some(checks);
    }

    pub fn is_being_checked(&self) -> bool {
        self.checks.as_ref().is_some_and(SpotChecks::is_under_way)
    }

    pub fn end_check(&mut self, process: &mut Process) {
        let read = |event: &mut Event| {
            let unwound = process.first_sample(event)?;
            let stack = process.stack(&unwound);
            Some((unwound, stack))
        };
        self.checks.as_mut().and_then(|checks| checks.end(read)).inspect(|unwound| self.learn_from(unwound));
    }

    fn drain(&mut self, process: &mut Process) {
        let Some(mut event) = self.event.take_if(|event| event.has_news()) else { return };
        let mut live = LiveMemory::new(process.pid);
        let mut switches = 0;
        event.drain(|record| match record {
            Record::SwitchedIn(time) => self.timeline.switch_in(time),
            Record::SwitchedOut { time, runnable } => {
                switches += if runnable { 1 } else { MANY_SWITCHES };
                self.timeline.switch_out(time, runnable);
            }
            Record::Tick(tick) => {
                let unwound = process.unwind_tick(&tick, &mut live);
                self.learn_from(&unwound);
                self.tuning.note(&unwound);
                self.ticks += 1;
                self.timeline.sample(tick.time, process.stack(&unwound), tick.after_system_call);
            }
            Record::Exited(time) => {
                self.timeline.lose(time);
                (self.ended, process.threads_changed) = (true, true);
            }
            Record::Forked => process.threads_changed = true,
            Record::Mapped => process.remapped = true,
            Record::Lost => self.timeline.lose(0),
        });
        if switches >= MANY_SWITCHES {
            self.restless_until = now() + RESTLESS_FOR;
        }
        self.stirred = true;
        self.event = Some(event);
    }

    fn stop(&mut self, time: Nanos) {
        if self.event.take().is_some() {
            self.timeline.lose(time);
        }
        if let Some(mut glimpses) = self.glimpses.take() {
            glimpses.take(time, &mut self.samples);
        }
        if let Some(mut checks) = self.checks.take() {
            checks.take(&self.task, time, &mut self.samples);
        }
        self.script.iter_mut().for_each(Script::stop);
        self.task.close();
        (self.next_open, self.in_files) = (0, None);
    }

    fn tune(&mut self, process: &mut Process, demand: Demand, time: Nanos) {
        let due = match self.event {
            Some(_) => self.tuning.is_due(time, &self.timeline) || demand != self.demand,
            None => time >= self.next_open,
        };
        if !due {
            return;
        }
        // A ring that the kernel had to halve stays as it is until another size is wanted.
        let ring =
            self.event.as_ref().filter(|_| demand.ring == self.demand.ring).map(|event| event.settings.ring);
        let wanted = self.tuning.settings(Demand { ring: ring.unwrap_or(demand.ring), ..demand });
        self.demand = demand;
        match &mut self.event {
            Some(event) if (event.settings.copy, event.settings.ring) == (wanted.copy, wanted.ring) => {
                event.set_period(wanted.period);
            }
            _ => self.reopen(process, wanted),
        }
        if let Some(event) = &self.event {
            self.timeline.restart_timer(now(), (!event.sees_kernel).then_some(event.settings.period));
        }
    }

    fn reopen(&mut self, process: &mut Process, mut settings: Settings) {
        let time = now();
        self.drain(process);
        if self.event.take().is_some() {
            self.timeline.lose(time);
        }
        let mut opened = Event::follow(self.tid, settings);
        while matches!(opened, Err(Refusal::LockedMemory)) && settings.ring > 4096 {
            settings = self.tuning.settings(Demand { ring: settings.ring / 2, ..self.demand });
            opened = Event::follow(self.tid, settings);
        }
        self.refusal = opened.as_ref().err().copied().filter(|&refusal| refusal != Refusal::ThreadGone);
        self.event = opened.ok();
        self.next_open = time + RETRY;
        self.in_files = self.in_files.or_else(|| self.hidden_time_in_files());
        if let Some(mut glimpses) = self.glimpses.take_if(|_| self.event.is_some()) {
            glimpses.take(time, &mut self.samples);
        }
    }

    fn hidden_time_in_files(&self) -> Option<Nanos> {
        self.event.as_ref().filter(|event| !event.sees_kernel).and_then(|_| self.task.time_in_files())
    }

    /// Learns from /proc what the thread is doing, unless its next record has come first.
    fn pick_up(&mut self) {
        let (time, look) = (now(), self.task.look());
        if look != Look::Gone && self.event.as_ref().is_some_and(|event| !event.has_news()) {
            self.timeline.resume(time, look != Look::Awake);
        }
    }

    fn see_sleep(&mut self, process: &mut Process, time: Nanos) {
        let interval = SECOND as f64 / self.demand.hertz;
        let earliest = time.saturating_sub((interval * MOST_LOOKS_SAVED) as Nanos);
        self.next_look = self.next_look.max(earliest).saturating_add(interval as Nanos);
        let (look, unwound) = self.stack_at_rest(process);
        let stack = unwound.map(|unwound| process.present_stack(self.tid, &unwound));
        // After a switch, it could be the stack of a later sleep.
        if let Some(stack) = stack.filter(|_| self.event.as_ref().is_some_and(|event| !event.has_news())) {
            self.timeline.see_sleep(stack);
        } else if look == Look::Hidden {
            self.next_look = time + RETRY;
        }
    }

    fn glimpse(&mut self, process: &mut Process, time: Nanos) {
        let (look, unwound) = self.stack_at_rest(process);
        self.stirred |= look == Look::Awake || look != self.last_look && self.glimpses.is_some();
        self.last_look = look;
        let stack = match (look, unwound) {
            (_, Some(unwound)) => Some(process.present_stack(self.tid, &unwound)),
            (Look::Awake | Look::Gone, _) => None,
            _ => Some(process.frameless(Activity::User)),
        };
        self.glimpses.get_or_insert_with(|| Glimpses::new(time)).see(time, stack);
    }

    /// The samples since the last call. The thread should just have been polled at `time`.
    pub fn take(&mut self, process: &mut Process, time: Nanos) -> Vec<Sample> {
        if self.event.is_some() && self.timeline.sleeps_unseen() {
            self.see_sleep(process, time);
        }
        let mut samples = std::mem::take(&mut self.samples);
        let (placeholders, in_files) = (process.placeholders(self.role), self.hidden_time_in_files());
        let added = in_files.zip(self.in_files).map_or(0, |(now, before)| now.saturating_sub(before));
        self.in_files = in_files;
        self.timeline.work.settle(added, &placeholders.in_files);
        self.timeline.take(time, &placeholders, &mut samples);
        if let Some(glimpses) = &mut self.glimpses {
            glimpses.take(time, &mut samples);
        }
        if let Some(checks) = &mut self.checks {
            checks.take(&self.task, time, &mut samples);
        }
        // They are out of order only if the thread has changed between ways of following it.
        samples.sort_by_key(|sample| sample.span.start);
        // A stack stands for time on both sides of a context switch, but was seen on only one.
        samples
            .iter_mut()
            .for_each(|sample| sample.at = sample.at.clamp(sample.span.start, sample.span.end - 1));
        if let Some(script) = &mut self.script {
            script.pairing.complete(&mut samples, process.modules());
        }
        samples
    }
}

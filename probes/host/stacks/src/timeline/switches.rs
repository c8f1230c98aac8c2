//! Cuts a thread's time into pieces at its context switches, and gives each piece a stack.
//!
//! The timer counts CPU time, but a thread that waits by yielding its core uses almost none. Such
//! polling shows as a run of very short turns on the CPU. It is kept on a clock of its own, so
//! that its wall-clock time goes to the wait and not to the work around it.

use std::sync::Arc;

use rankscope_data::{Activity, MICROSECOND, Nanos, Sample, Span, Stack, ThreadState};

use super::append;
use super::axis::Axis;
use super::sleeps::Sleeps;
use super::work::Work;

/// A turn on the CPU that is shorter than this did no more than poll.
const BRIEF: Nanos = 50 * MICROSECOND;
/// Brief turns in a row that hint at yielding, and that prove it. Other threads' wake-ups cause a few.
const HINT: u32 = 4;
const PROOF: u32 = 64;

#[derive(Clone, Copy, Default, PartialEq, Eq)]
enum Phase {
    #[default]
    Unknown,
    Running,
    Runnable,
    Asleep,
}

/// With the position of its start, or its stretch, on the clock that it belongs to.
enum Piece {
    Working(Nanos),
    Preempted(Nanos),
    Polling { work: Nanos, on_cpu: Span },
    Asleep,
}

/// Stacks without frames, for time whose kind is known but whose place is not.
pub struct Placeholders {
    pub asleep: Arc<Stack>,
    pub polling: Arc<Stack>,
    pub in_files: Arc<Stack>,
}

#[derive(Clone, Copy, Default)]
pub struct Totals {
    /// Time on the CPU, at work and polling.
    pub working: Nanos,
    pub polling: Nanos,
    /// Turns on the CPU, other than for polling.
    pub turns: u64,
    pub sleeps: u64,
}

#[derive(Default)]
pub struct Timeline {
    phase: Phase,
    /// The end of the last piece.
    since: Nanos,
    turn_start: Nanos,
    /// Whether the thread was runnable, not asleep, before this turn.
    waited_for_turn: bool,
    brief_turns: u32,
    longest_streak: u32,
    /// The brief turns that were given up while runnable, less the long ones.
    brief_surplus: i64,
    /// The samples of this turn, and whether each was at the end of a system call.
    in_turn: Vec<(Nanos, Arc<Stack>, bool)>,
    pieces: Vec<(Span, Piece)>,
    polls: Axis<Arc<Stack>>,
    sleeps: Sleeps,
    pub work: Work,
    pub totals: Totals,
}

impl Timeline {
    pub fn is_lost(&self) -> bool {
        self.phase == Phase::Unknown
    }

    fn yields(&self) -> bool {
        self.longest_streak >= PROOF || self.longest_streak >= HINT && self.brief_surplus > 0
    }

    /// Whether the thread waits by yielding, and no sample has yet shown where.
    pub fn polls_unseen(&self) -> bool {
        self.yields() && self.polls.nearest(0).is_none()
    }

    pub fn is_asleep(&self) -> bool {
        self.phase == Phase::Asleep
    }

    pub fn sleeps_unseen(&self) -> bool {
        self.is_asleep() && !self.sleeps.last_is_seen()
    }

    pub fn see_sleep(&mut self, stack: Arc<Stack>) {
        self.sleeps.see_last(stack);
    }

    /// Picks up a lost thread.
    pub fn resume(&mut self, time: Nanos, asleep: bool) {
        self.since = self.since.max(time);
        (self.turn_start, self.waited_for_turn) = (self.since, false);
        self.phase = if asleep { Phase::Asleep } else { Phase::Running };
        self.work.lose_phase(self.totals.working);
        if asleep {
            self.sleeps.begin(None);
        }
    }

    /// Nothing is known after `time`, or after the last record if that is later.
    pub fn lose(&mut self, time: Nanos) {
        self.cut(time.max(self.in_turn.last().map_or(0, |sample| sample.0)));
        self.phase = Phase::Unknown;
    }

    pub fn sample(&mut self, time: Nanos, stack: Arc<Stack>, after_system_call: bool) {
        if self.phase != Phase::Running {
            self.switch_in(time);
        }
        self.in_turn.push((time, stack, after_system_call));
    }

    /// The timer began a new period at `time`.
    pub fn restart_timer(&mut self, time: Nanos, blind_period: Option<Nanos>) {
        let running = if self.phase == Phase::Running { time.saturating_sub(self.since) } else { 0 };
        self.work.set_blind_period(blind_period);
        self.work.lose_phase(self.totals.working + running);
    }

    #[inline]
    pub fn switch_in(&mut self, time: Nanos) {
        match self.phase {
            Phase::Asleep => self.sleeps.end(Some(time)),
            // A thread that was picked up awake turns out not to have had the CPU.
            Phase::Running => self.phase = Phase::Runnable,
            _ => {}
        }
        self.cut(time);
        self.waited_for_turn = self.phase == Phase::Runnable;
        (self.phase, self.turn_start) = (Phase::Running, self.since);
    }

    #[inline]
    pub fn switch_out(&mut self, time: Nanos, runnable: bool) {
        let brief = self.phase == Phase::Running && time.saturating_sub(self.turn_start) < BRIEF;
        if brief && (runnable || self.waited_for_turn) {
            self.end_brief_turn(time);
        } else {
            self.brief_turns = 0;
            self.brief_surplus -= i64::from(runnable);
            self.totals.turns += 1;
            self.cut(time);
        }
        self.phase = if runnable { Phase::Runnable } else { Phase::Asleep };
        if !runnable {
            self.brief_turns = 0;
            self.totals.sleeps += 1;
            self.sleeps.begin(Some(self.since));
        }
    }

    fn end_brief_turn(&mut self, time: Nanos) {
        self.brief_turns = self.brief_turns.saturating_add(1);
        self.longest_streak = self.longest_streak.max(self.brief_turns);
        self.brief_surplus += 1;
        // The wait for this turn was polling too.
        if let Some((span, _)) = self.pieces.pop_if(|(_, piece)| matches!(piece, Piece::Preempted(_))) {
            self.poll(span, 0);
        }
        for (_, stack, _) in self.in_turn.drain(..).filter(|(_, stack, _)| is_waiting(stack)) {
            self.polls.mark(self.totals.polling, stack);
        }
        let turn = self.advance(time);
        self.poll(turn, turn.length());
        self.work.lose_phase(self.totals.working);
    }

    fn poll(&mut self, span: Span, on_cpu: Nanos) {
        let stretch = Span::new(self.totals.polling, self.totals.polling + on_cpu);
        self.totals.polling = stretch.end;
        match self.pieces.last_mut() {
            Some((last, Piece::Polling { on_cpu, .. })) if last.end == span.start => {
                (last.end, on_cpu.end) = (span.end, stretch.end);
            }
            _ => self.pieces.push((span, Piece::Polling { work: self.totals.working, on_cpu: stretch })),
        }
    }

    fn advance(&mut self, time: Nanos) -> Span {
        let span = Span::new(self.since, time.max(self.since));
        self.since = span.end;
        span
    }

    /// Makes a piece of the present phase up to `time`.
    fn cut(&mut self, time: Nanos) {
        let (span, position) = (self.advance(time), self.totals.working);
        match self.phase {
            Phase::Unknown => {}
            Phase::Asleep => self.pieces.push((span, Piece::Asleep)),
            Phase::Runnable if self.brief_turns > 0 => self.poll(span, 0),
            Phase::Runnable => self.pieces.push((span, Piece::Preempted(position))),
            Phase::Running => {
                for (time, stack, after_system_call) in self.in_turn.drain(..) {
                    self.work.sample(
                        position + time.saturating_sub(span.start),
                        time,
                        stack,
                        after_system_call,
                    );
                }
                self.totals.working += span.length();
                self.work.advance(self.totals.working, span.end);
                self.pieces.push((span, Piece::Working(position)));
            }
        }
    }

    /// Accounts for a long turn so far, which would otherwise count only once it ends.
    pub fn catch_up(&mut self, now: Nanos) {
        if self.phase == Phase::Running && now.saturating_sub(self.turn_start) >= BRIEF {
            self.cut(now);
        }
    }

    /// Appends the samples from the last call up to `now`.
    pub fn take(&mut self, now: Nanos, placeholders: &Placeholders, samples: &mut Vec<Sample>) {
        if self.phase == Phase::Running {
            self.catch_up(now)
        } else {
            self.cut(now)
        }
        let mut sleeps = self.sleeps.settle(self.phase == Phase::Asleep).into_iter();
        let work = &self.work.samples;
        let at_work = |position| work.nearest(position).map(|(_, stack)| stack);
        let yields = self.yields();
        for (span, piece) in self.pieces.drain(..) {
            match piece {
                Piece::Asleep => {
                    let stack = sleeps.next().flatten();
                    append(
                        samples,
                        span,
                        ThreadState::Blocked,
                        stack.as_ref().or(Some(&placeholders.asleep)),
                        None,
                    );
                }
                Piece::Preempted(position) => {
                    append(samples, span, ThreadState::Preempted, at_work(position), None)
                }
                Piece::Working(position) => {
                    for (part, (at, stack)) in work.divide(Span::new(position, position + span.length())) {
                        let start = span.start + (part.start - position);
                        append(
                            samples,
                            Span::new(start, start + part.length()),
                            ThreadState::Running,
                            Some(stack),
                            Some(*at),
                        );
                    }
                }
                Piece::Polling { work: position, on_cpu } => {
                    let stack = match yields {
                        true => self
                            .polls
                            .nearest(on_cpu.start.midpoint(on_cpu.end))
                            .or(Some(&placeholders.polling)),
                        false => at_work(position),
                    };
                    let border = span.start + on_cpu.length();
                    append(samples, Span::new(span.start, border), ThreadState::Running, stack, None);
                    append(samples, Span::new(border, span.end), ThreadState::Preempted, stack, None);
                }
            }
        }
        self.work.samples.trim();
        self.polls.trim();
    }
}

fn is_waiting(stack: &Stack) -> bool {
    matches!(stack.activity, Activity::Mpi | Activity::OpenMp)
        || stack.callee.as_ref().is_some_and(|callee| callee.ends_with("yield"))
}

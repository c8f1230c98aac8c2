//! The stacks of many ranks at one moment.

use std::sync::Arc;
use std::time::{Duration, Instant};

use rankscope_data::{Activity, CodeAddress, MICROSECOND, MILLISECOND, Stack, ThreadState};

use super::Sampler;
use super::process::Process;
use super::task::Look;
use super::thread::Thread;
use crate::perf::{Event, Record, Refusal, Settings};
use crate::unwind::{LiveMemory, Role, Unwound};

const PATIENCE: Duration = Duration::from_secs(1);
const ONE_SAMPLE: Settings = Settings { period: 100 * MICROSECOND, copy: 30 << 10, ring: 32 << 10 };

/// One compute thread at one instant.
#[derive(Clone, Debug)]
pub struct ThreadStack {
    pub tid: u32,
    pub main: bool,
    pub state: ThreadState,
    pub stack: Arc<Stack>,
    /// Every frame, the runtimes' too, innermost first. Empty if the thread could not be seen.
    pub frames: Vec<CodeAddress>,
}

enum Attempt {
    Waiting(Option<Event>),
    Done(ThreadState, Unwound),
    Skipped,
}

impl Attempt {
    fn advance(&mut self, thread: &mut Thread, process: &mut Process) {
        let Self::Waiting(event) = self else { return };
        if let Some(unwound) = event.as_mut().and_then(|event| first_sample(event, process)) {
            thread.learn_role(&unwound);
            *self = Self::Done(ThreadState::Running, unwound);
            return;
        }
        match thread.stack_at_rest(process) {
            (_, Some(unwound)) => *self = Self::Done(ThreadState::Blocked, unwound),
            (Look::Hidden, _) => *self = Self::Done(ThreadState::Blocked, Unwound::default()),
            (Look::Gone, _) => *self = Self::Skipped,
            _ if event.is_some() => {}
            _ => match Event::once(thread.tid, ONE_SAMPLE) {
                Ok(opened) => *event = Some(opened),
                // Other threads' events will make room.
                Err(Refusal::LockedMemory | Refusal::Descriptors | Refusal::ThreadGone) => {}
                Err(refusal) => {
                    thread.refusal = Some(refusal);
                    *self = Self::Done(ThreadState::Running, Unwound::default());
                }
            },
        }
    }

    fn finish(self, thread: &Thread, process: &Process) -> Option<ThreadStack> {
        let (state, unwound) = match self {
            Self::Done(state, unwound) => (state, unwound),
            Self::Waiting(_) => (ThreadState::Running, Unwound::default()),
            Self::Skipped => return None,
        };
        let seen = !unwound.places.is_empty();
        (!matches!(thread.role, Role::Unknown | Role::Service)).then(|| ThreadStack {
            tid: thread.tid,
            main: thread.role == Role::Main,
            state,
            stack: if seen { process.stack(&unwound) } else { process.frameless(Activity::User) },
            frames: unwound.places.iter().map(|place| place.address).collect(),
        })
    }
}

fn first_sample(event: &mut Event, process: &mut Process) -> Option<Unwound> {
    let mut first = None;
    event.drain(|record| {
        if let (Record::Tick(tick), None) = (record, &first) {
            first = Some(process.unwind_tick(&tick, &mut LiveMemory::new(process.pid)));
        }
    });
    first
}

impl Sampler {
    /// The stacks of these ranks' compute threads now, in the order given, at any rate of sampling.
    /// Waits for the running threads, all at once, for at most a second.
    pub fn snapshot_all<'a>(samplers: impl IntoIterator<Item = &'a mut Sampler>) -> Vec<Vec<ThreadStack>> {
        let begin = |sampler: &'a mut Sampler| {
            sampler.process.refresh(100 * MILLISECOND);
            sampler.find_threads();
            let attempt = |thread: &Thread| {
                if thread.is_followed() { Attempt::Waiting(None) } else { Attempt::Skipped }
            };
            let attempts: Vec<_> = sampler.threads.iter().map(attempt).collect();
            (sampler, attempts)
        };
        let mut ranks: Vec<_> = samplers.into_iter().map(begin).collect();
        let deadline = Instant::now() + PATIENCE;
        loop {
            let mut waiting = false;
            for (sampler, attempts) in &mut ranks {
                for (thread, attempt) in sampler.threads.iter_mut().zip(attempts) {
                    attempt.advance(thread, &mut sampler.process);
                    waiting |= matches!(attempt, Attempt::Waiting(_));
                }
            }
            if !waiting || Instant::now() >= deadline {
                break;
            }
            std::thread::sleep(Duration::from_millis(1));
        }
        let finish = |(sampler, attempts): (&mut Sampler, Vec<Attempt>)| {
            let pairs = sampler.threads.iter().zip(attempts);
            pairs.filter_map(|(thread, attempt)| attempt.finish(thread, &sampler.process)).collect()
        };
        ranks.into_iter().map(finish).collect()
    }
}

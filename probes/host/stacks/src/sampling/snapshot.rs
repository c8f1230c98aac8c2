//! The stacks of many ranks at one moment.

use std::sync::Arc;
use std::time::{Duration, Instant};

use rankscope_data::{CodeAddress, MICROSECOND, MILLISECOND, Stack, ThreadState};

use super::Sampler;
use super::process::Process;
use super::task::Look;
use super::thread::Thread;
use crate::code::Owner;
use crate::perf::{Event, Refusal, Settings};
use crate::python;
use crate::unwind::{Role, Unwound, classify, is_scripted};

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
    Done(ThreadStack),
    Skipped,
}

impl Attempt {
    fn advance(&mut self, thread: &mut Thread, process: &mut Process, last_chance: bool) {
        let Self::Waiting(event) = self else { return };
        let (state, unwound) = match event.as_mut().and_then(|event| process.first_sample(event)) {
            Some(unwound) => (ThreadState::Running, unwound),
            None => match thread.stack_at_rest(process) {
                (_, Some(unwound)) => (ThreadState::Blocked, unwound),
                (Look::Hidden, _) => (ThreadState::Blocked, Unwound::default()),
                (Look::Gone, _) => return *self = Self::Skipped,
                _ if !last_chance && may_yet_be_sampled(event, thread) => return,
                _ => (ThreadState::Running, Unwound::default()),
            },
        };
        *self = Self::Done(describe(thread, process, state, &unwound));
    }
}

fn may_yet_be_sampled(event: &mut Option<Event>, thread: &mut Thread) -> bool {
    if event.is_none() {
        match Event::once(thread.tid, ONE_SAMPLE) {
            Ok(opened) => *event = Some(opened),
            // Other threads' events will make room.
            Err(Refusal::LockedMemory | Refusal::Descriptors | Refusal::ThreadGone) => {}
            Err(refusal) => {
                thread.refusal = Some(refusal);
                return false;
            }
        }
    }
    true
}

/// What is known of a thread that has just been unwound, or could not be.
fn describe(
    thread: &mut Thread,
    process: &mut Process,
    state: ThreadState,
    unwound: &Unwound,
) -> ThreadStack {
    thread.learn_from(unwound);
    let python = is_scripted(unwound).then(|| process.python_frames(thread.tid)).flatten();
    let mut frames: Vec<_> = unwound.places.iter().map(|place| place.address).collect();
    if let Some(python) = &python {
        let interpreter = unwound.places.iter().position(|place| place.owner == Owner::Interpreter);
        frames.splice(interpreter.unwrap_or(frames.len()).., python.iter().copied());
    }
    let stack = python::under(&classify(&unwound.places), &python.unwrap_or_default());
    ThreadStack {
        tid: thread.tid,
        main: thread.role == Role::Main,
        state,
        stack: process.modules().intern(stack),
        frames,
    }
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
            let (mut waiting, last_chance) = (false, Instant::now() >= deadline);
            for (sampler, attempts) in &mut ranks {
                for (thread, attempt) in sampler.threads.iter_mut().zip(attempts) {
                    attempt.advance(thread, &mut sampler.process, last_chance);
                    waiting |= matches!(attempt, Attempt::Waiting(_));
                }
            }
            if !waiting {
                break;
            }
            std::thread::sleep(Duration::from_millis(1));
        }
        let finish = |(sampler, attempts): (&mut Sampler, Vec<Attempt>)| {
            let pairs = sampler.threads.iter().zip(attempts);
            let computing = pairs.filter(|(thread, _)| !matches!(thread.role, Role::Unknown | Role::Service));
            computing
                .filter_map(
                    |(_, attempt)| if let Attempt::Done(stack) = attempt { Some(stack) } else { None },
                )
                .collect()
        };
        ranks.into_iter().map(finish).collect()
    }
}

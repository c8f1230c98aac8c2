//! Plays a thread's life to a timeline, as the kernel and the polls would report it.

use proptest::prelude::*;
use rankscope_data::{Activity, MICROSECOND, MILLISECOND, SECOND};

use super::*;

const PERIOD: Nanos = 3_141_593;

fn stack(activity: Activity, callee: &str) -> Arc<Stack> {
    Arc::new(Stack { activity, callee: Some(callee.into()), frames: Vec::new(), region: None })
}

struct Life {
    timeline: Timeline,
    samples: Vec<Sample>,
    time: Nanos,
    until_tick: Nanos,
    next_poll: Nanos,
    random: fastrand::Rng,
}

impl Life {
    fn new() -> Self {
        let mut timeline = Timeline::default();
        timeline.resume(0, false);
        let random = fastrand::Rng::with_seed(1);
        Self { timeline, samples: Vec::new(), time: 0, until_tick: PERIOD, next_poll: 0, random }
    }

    /// Time on the CPU. `seen` says what a tick would record, if anything.
    fn spend(&mut self, length: Nanos, seen: Option<(&Arc<Stack>, bool)>) {
        let end = self.time + length;
        while self.time + self.until_tick <= end {
            self.time += std::mem::replace(&mut self.until_tick, PERIOD);
            if let Some((stack, after_system_call)) = seen {
                self.timeline.sample(self.time, stack.clone(), after_system_call);
            }
        }
        self.until_tick -= end - self.time;
        self.time = end;
    }

    fn run(&mut self, length: Nanos, stack: &Arc<Stack>) {
        self.spend(length, Some((stack, false)));
    }

    fn wait(&mut self, length: Nanos, asleep_in: Option<&Arc<Stack>>) {
        self.timeline.switch_out(self.time, asleep_in.is_none());
        while self.next_poll < self.time {
            self.next_poll += self.random.u64(5 * MILLISECOND..50 * MILLISECOND);
        }
        self.time += length;
        if let Some(stack) = asleep_in.filter(|_| self.next_poll < self.time) {
            self.timeline.see_sleep(stack.clone());
        }
        self.timeline.switch_in(self.time);
    }

    fn take(&mut self) {
        let unknown = stack(Activity::User, "unknown");
        let placeholders =
            Placeholders { asleep: unknown.clone(), polling: unknown.clone(), in_files: unknown };
        self.timeline.take(self.time, &placeholders, &mut self.samples);
    }

    /// Repeats an iteration for a while, and gives the share of the time that went to `stack`.
    fn share(mut self, seconds: u64, stack: &Arc<Stack>, iteration: impl Fn(&mut Self)) -> f64 {
        while self.time < seconds * SECOND {
            iteration(&mut self);
        }
        self.take();
        let own = self.samples.iter().filter(|sample| sample.stack == *stack);
        own.map(|sample| sample.span.length()).sum::<Nanos>() as f64 / self.time as f64
    }
}

#[test]
fn tells_sleeps_of_one_length_apart_by_their_surroundings() {
    let [first, second, work] = ["first", "second", "work"].map(|name| stack(Activity::User, name));
    let share = Life::new().share(3, &first, |life| {
        life.run(2 * MILLISECOND, &work);
        life.wait(4 * MILLISECOND, Some(&first));
        life.run(3 * MICROSECOND, &work);
        life.wait(4 * MILLISECOND, Some(&second));
    });
    assert!((share - 0.4).abs() < 0.005, "{share}");
}

#[test]
fn gives_a_yielding_wait_its_wall_clock_time() {
    let (work, wait) = (stack(Activity::User, "work"), stack(Activity::Mpi, "MPI_Recv"));
    let share = Life::new().share(3, &wait, |life| {
        life.run(MILLISECOND, &work);
        for _ in 0..30 {
            life.run(3 * MICROSECOND, &wait);
            life.wait(297 * MICROSECOND, None);
        }
    });
    assert!((share - 0.9).abs() < 0.005, "{share}");
}

#[test]
fn gives_time_in_the_kernel_to_the_system_call() {
    let (work, wait) = (stack(Activity::User, "work"), stack(Activity::Mpi, "MPI_Recv"));
    let mut life = Life::new();
    life.timeline.restart_timer(0, Some(PERIOD));
    let share = life.share(20, &wait, |life| {
        life.run(500 * MICROSECOND, &work);
        life.spend(400 * MICROSECOND, None);
        life.spend(100 * MICROSECOND, Some((&wait, true)));
    });
    assert!((share - 0.5).abs() < 0.02, "{share}");
}

#[test]
fn leaves_a_gap_where_records_were_lost() {
    let (work, mut life) = (stack(Activity::User, "work"), Life::new());
    life.run(3 * PERIOD, &work);
    life.timeline.lose(0);
    life.time += SECOND;
    life.run(3 * PERIOD, &work);
    life.take();
    assert_eq!(life.samples.iter().map(|sample| sample.span.length()).sum::<Nanos>(), 5 * PERIOD);
}

proptest! {
    #![proptest_config(crate::seeded())]
    #[test]
    fn covers_any_life_once(steps in prop::collection::vec((0..4, 0u32..24), 1..200)) {
        let (work, mut life) = (stack(Activity::Mpi, "work"), Life::new());
        life.run(PERIOD, &work);
        let mut asleep = 0;
        for (kind, size) in steps {
            match kind {
                0 => life.run(1 << size, &work),
                1 => life.wait(1 << size, None),
                2 => {
                    life.wait(1 << size, Some(&work));
                    asleep += 1 << size;
                }
                _ => life.take(),
            }
        }
        life.run(MILLISECOND, &work);
        life.take();
        let ends = life.samples.iter().map(|sample| sample.span.end);
        let starts = life.samples.iter().map(|sample| sample.span.start);
        prop_assert!([0].into_iter().chain(ends).eq(starts.chain([life.time])));
        let blocked = life.samples.iter().filter(|sample| sample.state == ThreadState::Blocked);
        prop_assert_eq!(blocked.map(|sample| sample.span.length()).sum::<Nanos>(), asleep);
    }
}

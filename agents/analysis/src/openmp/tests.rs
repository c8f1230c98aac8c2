//! Made-up teams whose losses are known exactly.

use std::sync::Arc;

use rankscope_data::{
    Activity, CodeAddress, Construct, InRegion, MICROSECOND, MILLISECOND, ModuleId, Nanos, OpenMpEvent,
    OpenMpStep, OpenMpTrace, Sample, Site, Span, Stack, ThreadSamples, ThreadState,
};

use super::ThreadProperty::{self, Imbalance, Serial};
use crate::amount::ratio;
use crate::evidence::Tally;
use crate::observation::Observation;

const THREADS: usize = 4;
const LENGTH: Nanos = 20_000 * MILLISECOND;
const SERIAL: u64 = 1;
const EVEN: u64 = 2;
const UNEVEN: u64 = 3;

fn address(offset: u64) -> CodeAddress {
    CodeAddress { module: ModuleId(1), offset }
}

/// In the region that is opened at this offset, at work or waiting at its end.
fn in_region(thread: usize, opener: u64, working: bool) -> Arc<Stack> {
    let body = working.then(|| address(100 + opener));
    let region = InRegion {
        depth: working.into(),
        body,
        outlined: None,
        after: None,
        in_task: false,
        managing: false,
    };
    Arc::new(Stack {
        activity: if working { Activity::User } else { Activity::OpenMp },
        callee: None,
        frames: body.into_iter().chain((thread == 0).then(|| address(opener))).collect(),
        region: Some(region),
    })
}

/// Each iteration has a unit of serial work, a region with two units for every thread, and one with
/// a unit for every thread and two more for a random one.
fn team(unit: Nanos, serial: Activity, recorded: bool) -> Observation {
    let mut random = fastrand::Rng::with_seed(unit);
    let (mut truth, mut events, mut now) = (vec![Vec::new(); THREADS], Vec::new(), 0);
    let outside =
        Arc::new(Stack { activity: serial, callee: None, frames: vec![address(SERIAL)], region: None });
    while now < LENGTH {
        now += unit;
        truth[0].push((now, outside.clone()));
        (1..THREADS).for_each(|thread| truth[thread].push((now, in_region(thread, 0, false))));
        let late = random.usize(..THREADS);
        for (site, opener, units) in [(0, EVEN, 2), (1, UNEVEN, 3)] {
            let mut event = |at, tid: usize, step| events.push(OpenMpEvent { at, tid: tid as u32, step });
            event(now, 0, OpenMpStep::Call(site));
            for (thread, truth) in truth.iter_mut().enumerate() {
                let done = now + unit * if opener == UNEVEN && thread != late { 1 } else { units };
                truth.push((done, in_region(thread, opener, true)));
                truth.push((now + units * unit, in_region(thread, opener, false)));
                event(now, thread, OpenMpStep::BeginRegion);
                event(done, thread, OpenMpStep::End);
            }
            now += units * unit;
            event(now, 0, OpenMpStep::Return(false));
        }
    }
    let sampled = |(thread, truth): (usize, &Vec<(Nanos, Arc<Stack>)>)| {
        let samples = (0..LENGTH).step_by(2 * MILLISECOND as usize).map(|start| {
            let span = Span::new(start, start + 2 * MILLISECOND);
            let at = random.u64(span.start..span.end);
            let stack = truth[truth.partition_point(|piece| piece.0 <= at)].1.clone();
            Sample { span, at, state: ThreadState::Running, stack }
        });
        ThreadSamples {
            tid: thread as u32,
            main: thread == 0,
            spot_checked: false,
            samples: samples.collect(),
        }
    };
    events.sort_by_key(|event| event.at);
    let sites =
        [EVEN, UNEVEN].map(|offset| Site { call: "GOMP_parallel".into(), address: address(offset) }).into();
    let span = Span::new(0, LENGTH);
    Observation {
        span,
        threads: truth.iter().enumerate().map(sampled).collect(),
        openmp: recorded.then_some(OpenMpTrace { span, sites, events }),
        ..Observation::default()
    }
}

/// The shares that are lost outside regions, at the uneven region, and anywhere else.
fn shares(seen: &Observation) -> [f64; 3] {
    let mut tally = Tally::default();
    super::tally(seen, 0, true, &mut tally);
    let share = |nanos| ratio(nanos, LENGTH * THREADS as u64);
    let at = |property: ThreadProperty, spot| {
        tally.threads.get(&(property, spot)).map_or(0, |loss| loss.time.total)
    };
    let (serial, uneven) =
        (at(Serial, None), at(Imbalance, Some((Construct::Parallel, Some(address(UNEVEN))))));
    let all: Nanos = tally.threads.values().map(|loss| loss.time.total).sum();
    [serial, uneven, all - serial - uneven].map(share)
}

#[track_caller]
fn assert_near(found: [f64; 3], expected: [f64; 3], tolerance: f64) {
    assert!(
        found.iter().zip(expected).all(|(found, expected)| (found - expected).abs() <= tolerance),
        "{found:?}"
    );
}

#[test]
fn samples_divide_the_time_at_any_grain() {
    for unit in [70 * MICROSECOND, MILLISECOND, 30 * MILLISECOND] {
        assert_near(shares(&team(unit, Activity::User, false)), [0.125, 0.25, 0.0], 0.015);
    }
}

#[test]
fn events_divide_it_exactly() {
    for unit in [MILLISECOND, 30 * MILLISECOND] {
        assert_near(shares(&team(unit, Activity::User, true)), [0.125, 0.25, 0.0], 1e-4);
    }
}

#[test]
fn idling_while_the_rank_is_in_mpi_is_counted_once() {
    for recorded in [false, true] {
        let seen = team(MILLISECOND, Activity::Mpi, recorded);
        assert_eq!(seen.threads_per_call(), THREADS as f64);
        assert_near(shares(&seen), [0.0, 0.25, 0.0], 0.015);
    }
}

#[test]
fn a_borrowed_stack_between_two_sleeps_is_no_wait() {
    use ThreadState::{Blocked, Running};
    let thread = |tid: usize, pieces: &[(u64, ThreadState, bool)]| {
        let mut now = 0;
        let samples = pieces.iter().map(|&(micros, state, working)| {
            let span = Span::new(now, now + micros * MICROSECOND);
            now = span.end;
            let at = if state == Running { span.start } else { span.start.midpoint(span.end) };
            Sample { span, at, state, stack: in_region(tid, EVEN, working) }
        });
        ThreadSamples { tid: tid as u32, main: tid == 0, spot_checked: false, samples: samples.collect() }
    };
    let early = thread(0, &[(25_000, Blocked, true), (25_020, Blocked, false)]);
    let late = thread(1, &[(25_000, Blocked, true), (20, Running, false), (25_000, Blocked, true)]);
    let seen = Observation { threads: vec![early, late], ..Observation::default() };
    let found = super::instances::find(&super::team::Team::of(&seen).unwrap(), 0);
    let found: Vec<_> = found.iter().map(|instance| (instance.span, instance.late)).collect();
    assert_eq!(found, [(Span::new(0, 50_020 * MICROSECOND), 1)]);
}

//! Jobs of any size, for the tests and the page's benchmark.

use rankscope_report::*;

const PERIOD: u64 = 10_000_000;

/// A ring in which one rank works longer, so that its neighbour waits for its message and all wait in
/// the reduction. Each rank makes three calls an iteration.
pub fn ring(report: &Report, ranks: u32, iterations: u64) -> Timeline {
    let late = 2;
    let sent = |rank: u32, iteration: u64| {
        let jitter = (u64::from(rank) * 7919 + iteration * 104_729) % 300_001;
        iteration * PERIOD + if rank == late { 8_500_000 } else { 5_000_000 } + jitter
    };
    let timeline = |rank| {
        let (mut own, left) = (RankTimeline { rank, ..RankTimeline::default() }, (rank + ranks - 1) % ranks);
        for iteration in 0..iterations {
            let (send, incoming) = (sent(rank, iteration), sent(left, iteration));
            let (receive, all_in) = (send + 60_000, sent(late, iteration) + 400_000);
            let received = receive.max(incoming) + 40_000;
            let reduce = if rank == late { all_in } else { received + 100_000 };
            let calls = [(send, send + 50_000, 2), (receive, received, 1), (reduce, all_in + 200_000, 0)];
            own.calls.extend(calls.map(|(entry, exit, site)| TimelineCall(entry, exit, site, 0)));
            own.messages.push(TimelineMessage(left, incoming, received, 8192, 7));
            let waits = [TimelineWait(receive, incoming, left, 0), TimelineWait(reduce, all_in, late, 1)];
            own.waits.extend(waits.into_iter().filter(|wait| wait.0 < wait.1));
        }
        own
    };
    Timeline {
        nanos: iterations * PERIOD,
        sites: report.calls.iter().take(3).map(|totals| totals.site.clone()).collect(),
        properties: vec!["late-sender".into(), "wait-at-nxn".into()],
        ranks: (0..ranks).map(timeline).collect(),
    }
}

/// The report spread over 131,072 ranks. It is not summed into blocks as the agents would sum it, its
/// rank sets are scattered, and it has hundreds of findings and thousands of stacks.
pub fn enlarged(mut report: Report) -> Report {
    const RANKS: u32 = 131_072;
    let is_late = |rank: &u32| (40_960..43_008).contains(rank) || rank % 9973 == 2;
    let (late, others): (Vec<_>, Vec<_>) = (0..RANKS).partition(is_late);
    report.job = Job { ranks: RANKS, hosts: 1024, ..report.job };
    for finding in &mut report.findings {
        finding.ranks = others.iter().copied().collect();
        finding.causes.iter_mut().for_each(|cause| cause.ranks = late.iter().copied().collect());
    }
    let named =
        |index: u32| Location { function: format!("physics::Kernel<{index}>::apply"), ..Location::default() };
    let small = (0..500).map(|index| Finding {
        property: format!("property-{index}"),
        severity: 1e-4,
        site: Site { call: "MPI_Wait".into(), location: named(index) },
        ..report.findings[2].clone()
    });
    report.findings.extend(small.collect::<Vec<_>>());

    let time = |rank: u32| {
        let user = if is_late(&rank) { 0.95 } else { 0.55 + 0.08 * (f64::from(rank) / 5000.0).sin() };
        RankTime {
            ranks: RankSet::one(rank),
            time: TimeSplit { user, mpi: 1.0 - user, ..TimeSplit::default() },
            ..RankTime::default()
        }
    };
    report.profile.ranks = (0..RANKS).map(time).collect();
    let first = report.profile.frames.len() as u32;
    report.profile.frames.extend((0..300).map(named));
    report.profile.stacks.extend((0..20_000u32).map(|index| StackTime {
        rank: index % 4,
        frames: vec![0, 2, first + index % 7, first + index % 31, first + index % 299],
        seconds: 1e-4,
    }));
    let pairs = (0..RANKS).flat_map(|from| [1, 8192].map(|step| (from, (from + step) % RANKS)));
    let traffic = pairs.map(|(from, to)| Traffic {
        from: RankSet::one(from),
        to: RankSet::one(to),
        messages: 300,
        bytes: if is_late(&from) { 4 << 20 } else { 2 << 20 },
    });
    Report { traffic: traffic.collect(), ..report }
}

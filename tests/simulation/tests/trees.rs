//! The analysis of simulated jobs, through trees of any shape.

use std::collections::BTreeMap;
use std::convert::Infallible;

use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use rankscope_analysis::LeafAnalysis;
use rankscope_analysis::conclude::{Context, Names};
use rankscope_analysis::protocol::{self, Order, PostOffice, Relay, Reply, Request, Window};
use rankscope_analysis::strategy::{Digest, MpiProbe, Probes};
use rankscope_data::{RankSet, SECOND};
use rankscope_leaf::Source;
use rankscope_report::Report;
use rankscope_simulation::{Job, Problem, Simulated};

enum Agent {
    Leaf(Box<(Simulated, LeafAnalysis, PostOffice)>),
    Relay(Relay, Vec<(RankSet, Agent)>),
}

impl Agent {
    /// Deals the ranks out at random, in runs or singly, down to leaves of random size.
    fn random(job: Job, ranks: &RankSet, rng: &mut fastrand::Rng) -> Self {
        if ranks.len() <= rng.u64(1..=u64::from(job.size) / 2) {
            return Self::leaf(job, ranks);
        }
        let mut parts = vec![RankSet::default(); rng.usize(2..6)];
        let run = rng.u32(1..8);
        let salt = rng.u64(..);
        for rank in ranks.iter() {
            let part = rankscope_data::stable_hash(&(rank / run, salt)) as usize % parts.len();
            parts[part].insert(rank);
        }
        let children = parts.into_iter().map(|part| (part.clone(), Self::random(job, &part, rng)));
        Self::Relay(Relay::default(), children.collect())
    }

    fn leaf(job: Job, ranks: &RankSet) -> Self {
        Self::Leaf(Box::new((
            Simulated::new(job, ranks.clone(), 16),
            LeafAnalysis::new(job.size),
            PostOffice::default(),
        )))
    }

    fn ask(&mut self, request: Request, ranks: &RankSet, rng: &mut fastrand::Rng) -> Reply {
        match self {
            Self::Relay(relay, children) => {
                let below: Vec<_> = children.iter().map(|child| child.0.clone()).collect();
                let requests = relay.route(request, &below).into_iter().zip(children);
                let mut replies: Vec<_> =
                    requests.map(|(request, (ranks, child))| child.ask(request, ranks, rng)).collect();
                rng.shuffle(&mut replies);
                relay.merge(replies, ranks)
            }
            Self::Leaf(leaf) => {
                let (source, analysis, office) = &mut **leaf;
                let mail = office.collect(request.mail, &request.order);
                let mut reply = Reply::default();
                match request.order {
                    Order::Begin(window) => {
                        source.begin(&window, &BTreeMap::new());
                        analysis.begin(window);
                    }
                    Order::Survey(end) => reply = analysis.survey(source.observe(end), 0),
                    Order::Match(scope) => reply.mail = analysis.announce(scope, &mail),
                    Order::Blame => reply.mail = analysis.blame(mail),
                    Order::Judge(scope) => reply.evidence = Some(Box::new(analysis.judge(&scope, mail))),
                    other => panic!("{other:?} is not part of a window"),
                }
                office.hold_local(&mut reply.mail, ranks);
                reply
            }
        }
    }
}

/// Measures two windows, from `start` on.
fn report(job: Job, mut top: Agent, start: u64, rng: &mut fastrand::Rng) -> Report {
    let world = RankSet::world(job.size);
    let mut ask = |request| Ok::<_, Infallible>(top.ask(request, &world, rng));
    let mut evidence = None;
    for number in 1..=2 {
        let start = start + u64::from(number) * SECOND;
        let window = Window {
            number,
            start,
            probes: Probes::all(MpiProbe::Events),
            hertz: 100.0,
            ..Window::default()
        };
        ask(Order::Begin(window).into()).unwrap();
        evidence = protocol::review(start + SECOND * 7 / 10, job.size, &mut ask).unwrap().evidence;
    }
    let evidence = evidence.unwrap();
    let addresses: Vec<_> = evidence.addresses().collect();
    let symbols = Simulated::new(job, world.clone(), 1).resolve(&addresses);
    let names = Names(addresses.into_iter().zip(symbols.into_iter().map(Into::into)).collect());
    let mut report = Report { seconds: 1.4, ..Report::new() };
    Context::new(&evidence, &names, None, job.size).conclude(&mut report, &mut Digest::default());
    report
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 40, rng_seed: RngSeed::Fixed(3), ..Default::default() })]
    #[test]
    fn any_tree_gives_the_same_report_and_it_names_the_planted_culprit(
        (problem, property) in prop::sample::select(vec![
            (Problem::Collective, "wait-at-nxn"),
            (Problem::Stencil, "late-sender"),
            (Problem::MasterWorker, "overloaded-master"),
        ]),
        size in prop_oneof![4 => 16u32..100, 1 => 1025u32..1500],
        start in 0..SECOND,
        seed: u64,
    ) {
        let (job, rng) = (Job { problem, size }, &mut fastrand::Rng::with_seed(seed));
        let world = RankSet::world(size);
        let flat = report(job, Agent::leaf(job, &world), start, rng);
        let deep = report(job, Agent::random(job, &world, rng), start, rng);
        prop_assert!(flat == deep, "{:#?}\n{:#?}", flat.findings, deep.findings);

        let [finding] = &flat.findings[..] else { panic!("{:#?}", flat.findings) };
        prop_assert_eq!(&finding.property, property);
        prop_assert!((finding.severity - job.planted()).abs() < 0.01, "{} planted, {finding:#?}", job.planted());
        let [cause] = &finding.causes[..] else { panic!("{finding:#?}") };
        prop_assert_eq!((&cause.ranks, cause.location.function.as_str()), (&RankSet::one(job.culprit()), "refine"));
        prop_assert!(cause.share > 0.9, "{finding:#?}");
    }
}

#[test]
fn slow_hosts_are_told_from_hosts_with_other_work_by_any_tree() {
    let rng = &mut fastrand::Rng::with_seed(1);
    let job = Job { problem: Problem::SlowHosts, size: 1536 };
    let world = RankSet::world(job.size);
    let flat = report(job, Agent::leaf(job, &world), 0, rng);
    assert!(flat == report(job, Agent::random(job, &world, rng), 0, rng));
    let [finding] = &flat.findings[..] else { panic!("{:#?}", flat.findings) };
    assert_eq!((finding.property.as_str(), &finding.ranks), ("slow-host", &job.late_ranks().into()));
    assert!((finding.severity - job.planted()).abs() < 0.01, "{finding:#?}");
    assert!(finding.causes.is_empty() && finding.advice.contains("--exclude=node64,node65"), "{finding:#?}");

    let job = Job { problem: Problem::BusyHosts, ..job };
    let busy = report(job, Agent::leaf(job, &world), 0, rng);
    let [finding] = &busy.findings[..] else { panic!("{:#?}", busy.findings) };
    assert_eq!(finding.causes[0].location.function, "refine");
}

//! From the whole job's evidence to its report. Thresholds are applied here and nowhere else.

mod assessment;
mod causes;
mod chains;
mod excess;
mod findings;
mod hang;
mod ledger;
mod names;
mod node;
mod openmp;
mod pace;
mod parts;
mod profile;
mod timeline;
mod transfers;

use std::collections::BTreeMap;

use itertools::Itertools;
pub use names::Names;
pub use pace::pace;
use rankscope_data::{Activity, CodeAddress, Nanos, RankSet, Stack, seconds};
use rankscope_logp::Model;
use rankscope_report::{Coverage, Finding, Location, Report, Verdict};
pub use timeline::timeline;

use self::assessment::Assessment;
use crate::amount::{Share, ratio};
use crate::evidence::{Basis, Evidence, StackId, median};
use crate::focus::Focus;
use crate::merge::{Table, merged};
use crate::property::Property;
use crate::strategy::Digest;

/// One call that was seen to end, with so small a share, is one of many that samples rarely meet.
const BRIEF_CALLS: f64 = 0.005;
/// Less than this much measured time establishes nothing.
const SHORTEST: f64 = 0.05;

/// The evidence, with what is looked up in it again and again.
pub struct Context<'a> {
    evidence: &'a Evidence,
    names: &'a Names,
    network: Option<&'a Model>,
    size: u32,
    /// How many iterations the windows with events hold, if any were seen.
    iterations: Option<u32>,
    places: BTreeMap<StackId, Location>,
    mpi_stacks: Vec<(StackId, Nanos)>,
}

impl<'a> Context<'a> {
    pub fn new(evidence: &'a Evidence, names: &'a Names, network: Option<&'a Model>, size: u32) -> Self {
        let tally = &evidence.tally;
        let places = tally.stacks.iter().map(|(&id, stack)| (id, names.place(&stack.frames))).collect();
        let mut mpi_stacks = BTreeMap::new();
        let sampled = tally
            .profiles
            .values()
            .flatten()
            .filter(|(doing, _)| tally.stacks[&doing.0].activity == Activity::Mpi);
        sampled.for_each(|(doing, &nanos)| mpi_stacks.add(doing.0, nanos));
        let iterations = Some(median(&evidence.progress.all_iterations)).filter(|&count| count > 0);
        Self {
            evidence,
            names,
            network,
            size,
            iterations,
            places,
            mpi_stacks: mpi_stacks.into_iter().collect(),
        }
    }

    fn stack(&self, id: StackId) -> &Stack {
        &self.evidence.tally.stacks[&id]
    }

    fn place(&self, id: StackId) -> &Location {
        &self.places[&id]
    }

    fn has_waits(&self) -> bool {
        self.evidence.tally.traced.whole.total > 0
    }

    fn basis(&self) -> &'a Basis {
        let tally = &self.evidence.tally;
        if self.has_waits() { &tally.traced } else { &tally.sampled }
    }

    fn is_traced_site(&self, address: CodeAddress) -> bool {
        self.has_waits()
            && self.basis().sites.keys().any(|site| site.address == address)
            && !self.names.is_users(address)
    }

    /// The margin that comes from letting some ranks stand for all.
    fn focus_error(&self, property: Property, severity: f64, losers: &RankSet) -> f64 {
        let focus = Focus { size: self.size, ..Focus::default() };
        if focus.is_whole() || !property.needs_matching() {
            return 0.0;
        }
        let losing = ratio(losers.len(), self.size.into()).clamp(1e-6, 1.0);
        1.96 * severity * ((1.0 - losing) / (losing * f64::from(focus.matched_ranks()))).sqrt()
    }

    /// Fills in all that the evidence decides. `report.seconds` is the time measured so far, and
    /// `digest` is brought up to date for the strategy.
    pub fn conclude(&self, report: &mut Report, digest: &mut Digest) {
        let evidence = self.evidence;
        let progress = &evidence.progress;
        let mpi = self.basis().mpi().share_of(&self.basis().whole, self.iterations);
        let mut all = findings::all(self);
        let period =
            Some(seconds(progress.period.0) / progress.period.1 as f64).filter(|period| period.is_finite());
        report.iteration_seconds = period.or(report.iteration_seconds);
        let quiet = seconds(progress.now.0.saturating_sub(progress.last_call.0)).min(report.seconds);
        let hang = hang::finding(self, quiet, progress.last_call.0 > 0, report.iteration_seconds);

        report.coverage = self.coverage(&all, report.seconds);
        let threads = openmp::assess(self);
        threads.iter().for_each(|threads| openmp::link_to_waits(&threads.findings, &mut all));
        let mut assessments = [self.assess_mpi(mpi, all)].into_iter().chain(threads).collect_vec();
        report.files = node::file_totals(self);
        let of_node = node::assess(self, &report.files, &mut assessments);
        assessments.extend(of_node);
        if let Some(step) = report.search.last_mut() {
            step.hypotheses = assessments.iter().flat_map(Assessment::hypotheses).collect();
        }
        report.findings = hang.map_or_else(|| assessment::listed(assessments), |hang| vec![hang]);
        report.findings.extend(node::growth(self));
        report.verdict = match report.findings.first() {
            _ if report.seconds < SHORTEST => Verdict::TooShort,
            Some(finding) if finding.property == Property::NoProgress.name() => Verdict::NoProgress,
            Some(_) => Verdict::LosesTime,
            None if self.basis().whole.total > 0 => Verdict::Healthy,
            None if progress.ended == evidence.ranks => Verdict::TooShort,
            None => Verdict::NotMeasurable,
        };
        if report.verdict == Verdict::TooShort {
            report.findings.clear();
        }
        report.job.threads = evidence.threads.0.max(report.job.threads);
        report.efficiency = profile::efficiency(self).map(|mpi| openmp::with_threads(self, mpi));
        report.time = profile::time_split(&merged(evidence.blocks.values().cloned()));
        report.calls = profile::calls(self);
        report.traffic = profile::traffic(self);
        report.profile = profile::profile(self);

        let worst = report.findings.first();
        let causes = report.findings.iter().flat_map(|finding| &finding.causes);
        // Without perf events, samples miss most of the time, and only the probe can tell.
        let sampled = seconds(evidence.tally.sampled.whole.total) / evidence.ranks.len().max(1) as f64;
        digest.enter |= digest.uses_mpi && report.seconds >= 0.8 && sampled < 0.6 * report.seconds;
        *digest = Digest {
            mpi,
            openmp: openmp::share(self),
            node: node::digest(self),
            quiet,
            recurs: evidence.tally.sampled.mpi().batches_seen() >= 3
                || (progress.last_call.0 > 0 || progress.unseen_calls) && mpi.value < BRIEF_CALLS,
            shut_out: evidence.coverage.entered.is_empty() && !evidence.coverage.sampled_only.is_empty(),
            window_iterations: median(&progress.iterations),
            iterations: self.iterations.unwrap_or(0),
            verdict: report.verdict,
            worst: worst.map_or(mpi, |finding| Share {
                value: finding.severity,
                margin: (finding.interval[1] - finding.interval[0]) / 2.0,
            }),
            confidence: worst.map_or(0.0, |finding| finding.confidence),
            culprits: merged(causes.map(|cause| cause.ranks.clone())),
            ..std::mem::take(digest)
        };
    }

    fn assess_mpi(&self, mpi: Share, findings: Vec<Finding>) -> Assessment {
        let tested = Property::ALL.iter().filter(|&&property| match property {
            Property::MpiTime | Property::NoProgress => false,
            Property::SlowTransfer => self.has_waits() && self.network.is_some(),
            _ => self.has_waits(),
        });
        let tested = tested.map(|property| property.name()).collect();
        Assessment { name: Property::MpiTime.name(), severity: mpi.value, tested, findings }
    }

    fn coverage(&self, findings: &[Finding], measured: f64) -> Coverage {
        let Evidence { coverage, ranks, tally, cost, .. } = self.evidence;
        let severity = |findings: &mut dyn Iterator<Item = &Finding>| {
            findings.fold(0.0, |sum, finding| sum + finding.severity)
        };
        let unplaced =
            severity(&mut findings.iter().filter(|finding| finding.site.location.function == names::UNKNOWN));
        let note = |(text, affected): (&String, &RankSet)| match affected == ranks {
            true => text.clone(),
            false => format!("On rank{} {affected}: {text}", if affected.len() == 1 { "" } else { "s" }),
        };
        Coverage {
            missing_ranks: RankSet::world(self.size).without(ranks),
            entered_ranks: coverage.entered.clone(),
            sampled_only_ranks: coverage.sampled_only.clone(),
            dropped_events: tally.dropped_events,
            overhead: crate::budget::knock_on(self.evidence) * seconds(cost.spent.0) / measured.max(SHORTEST),
            mpi_without_site: unplaced / severity(&mut findings.iter()).max(f64::MIN_POSITIVE),
            clock_error_seconds: seconds(coverage.clock_error.0),
            notes: coverage.notes.iter().map(note).collect(),
        }
    }
}

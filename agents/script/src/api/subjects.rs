//! The parts of a report that properties are about. A script sees each as a map.

use itertools::Itertools;
use rankscope_analysis::amount::Share;
use rankscope_analysis::strategy::{Fact, Facts};
use rankscope_data::RankSet;
use rankscope_report::{CallTotals, Cause, Finding, HotFunction, Location, RankTime, Report, Site};
use rhai::{Dynamic, Map};

use super::Value;

/// C++ names can be longer than a script's strings may be.
const LONGEST_TEXT: usize = 1000;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Kind {
    Calls,
    Functions,
    Ranks,
    Findings,
}

pub const KINDS: [(&str, Kind); 4] = [
    ("calls", Kind::Calls),
    ("functions", Kind::Functions),
    ("ranks", Kind::Ranks),
    ("findings", Kind::Findings),
];

pub struct Subject {
    /// Empty for ranks.
    pub site: Site,
    pub ranks: RankSet,
    pub causes: Vec<Cause>,
    pub facts: Facts,
}

impl Subject {
    pub fn share(&self) -> Share {
        match self.facts.get("share") {
            Some(Fact::Share(share)) => *share,
            _ => Share::default(),
        }
    }
}

impl Kind {
    /// Most time first, or in the order of the ranks.
    pub fn subjects(self, report: &Report) -> Box<dyn Iterator<Item = Subject> + '_> {
        match self {
            Self::Calls => Box::new(report.calls.iter().map(call)),
            Self::Functions => Box::new(report.profile.functions.iter().map(|hot| function(hot, report))),
            Self::Ranks => Box::new(report.profile.ranks.iter().map(ranks)),
            Self::Findings => Box::new(report.findings.iter().map(finding)),
        }
    }
}

fn call(totals: &CallTotals) -> Subject {
    let facts = [
        ("name", text(&totals.site.call)),
        ("share", share(totals.share, totals.margin)),
        ("count", Fact::Whole(totals.count)),
        ("bytes", Fact::Whole(totals.bytes)),
        ("seconds", Fact::Number(totals.seconds)),
        ("caller", text(&totals.site.location.function)),
    ];
    subject(totals.site.clone(), totals.ranks.clone(), facts.into_iter().chain(place(&totals.site.location)))
}

fn function(hot: &HotFunction, report: &Report) -> Subject {
    let facts = [
        ("name", text(&hot.location.function)),
        ("share", share(hot.share, hot.margin)),
        ("least", Fact::Number(hot.spread[0])),
        ("most", Fact::Number(hot.spread[1])),
        ("busiest_rank", Fact::Whole(hot.busiest_rank.into())),
    ];
    // A report does not say in which ranks a function runs, unless that is all of them.
    let ranks = RankSet::world(if hot.spread[0] > 0.0 { report.job.ranks } else { 0 });
    let site = Site { call: String::new(), location: hot.location.clone() };
    subject(site, ranks, facts.into_iter().chain(place(&hot.location)))
}

fn ranks(RankTime { ranks, time, margins }: &RankTime) -> Subject {
    let facts = [
        ("id", Fact::Whole(ranks.first().unwrap_or(0).into())),
        ("user", share(time.user, margins.user)),
        ("mpi", share(time.mpi, margins.mpi)),
        ("openmp", share(time.openmp, margins.openmp)),
        ("io", share(time.io, margins.io)),
        ("off_cpu", share(time.off_cpu, margins.off_cpu)),
    ];
    subject(Site::default(), ranks.clone(), facts)
}

fn finding(finding: &Finding) -> Subject {
    let cause = finding.causes.first().cloned().unwrap_or_default();
    let facts = [
        ("property", text(&finding.property)),
        ("name", text(&finding.site.call)),
        ("share", Fact::Share(severity(finding))),
        ("caller", text(&finding.site.location.function)),
        ("cause", text(&cause.location.function)),
        ("culprits", Fact::Ranks(cause.ranks)),
    ];
    let facts = facts.into_iter().chain(place(&finding.site.location));
    Subject { causes: finding.causes.clone(), ..subject(finding.site.clone(), finding.ranks.clone(), facts) }
}

pub fn severity(finding: &Finding) -> Share {
    let [low, high] = finding.interval;
    Share { value: finding.severity, margin: (high - finding.severity).max(finding.severity - low) }
}

fn subject(site: Site, ranks: RankSet, facts: impl IntoIterator<Item = (&'static str, Fact)>) -> Subject {
    let facts = facts.into_iter().chain([("ranks", Fact::Ranks(ranks.clone()))]);
    Subject {
        site,
        ranks,
        causes: Vec::new(),
        facts: facts.map(|(name, fact)| (name.to_owned(), fact)).collect(),
    }
}

fn place(location: &Location) -> [(&'static str, Fact); 3] {
    [
        ("file", text(location.file.as_deref().unwrap_or_default())),
        ("line", Fact::Whole(location.line.unwrap_or(0).into())),
        ("library", text(&location.module)),
    ]
}

fn text(text: &str) -> Fact {
    Fact::Text(text[..text.floor_char_boundary(LONGEST_TEXT)].to_owned())
}

fn share(value: f64, margin: f64) -> Fact {
    Fact::Share(Share { value, margin })
}

impl Value for Facts {
    fn value(&self) -> Dynamic {
        let value = |fact: &Fact| match fact {
            Fact::Whole(whole) => whole.value(),
            Fact::Number(number) => number.value(),
            Fact::Text(text) => text.value(),
            Fact::Share(share) => share.value(),
            Fact::Ranks(ranks) => ranks.value(),
        };
        self.iter().map(|(name, fact)| (name.into(), value(fact))).collect::<Map>().into()
    }
}

impl Value for Option<&Vec<Facts>> {
    fn value(&self) -> Dynamic {
        self.iter().copied().flatten().map(Value::value).collect_vec().into()
    }
}

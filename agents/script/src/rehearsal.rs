//! Tries a strategy on made-up jobs, so that most of its errors show before a real one is touched.

use std::sync::Arc;

use rankscope_analysis::strategy::Digest;
use rankscope_data::RankSet;
use rankscope_report::{
    CallTotals, Cause, Finding, HotFunction, Job, Location, RankTime, Report, Site, Step, TimeSplit, Verdict,
};

use crate::api::{property, step};
use crate::{ScriptError, Strategy};

const RANKS: u32 = 4;
const STEPS: usize = 8;

impl Strategy {
    /// An error that other numbers might have avoided, such as a division by zero, is let pass.
    pub fn rehearse(&self) -> Result<(), ScriptError> {
        let reports = [made_up(0.01), made_up(0.4)];
        let searches = reports.iter().map(|report| self.replay_steps(report.clone(), STEPS).map(drop));
        let properties = (0..self.properties).map(|index| self.rehearse_property(index, &reports[1]));
        searches.chain(properties).filter_map(Result::err).find(ScriptError::is_certain).map_or(Ok(()), Err)
    }

    /// Calls each of its closures, whether or not the property applies.
    fn rehearse_property(&self, index: usize, report: &Report) -> Result<(), ScriptError> {
        let job = Arc::new(Digest { ranks: RANKS, elapsed: report.seconds, ..Digest::default() });
        self.run(|| {
            let property = &property::all()[index];
            if let Some(measure) = &property.measure {
                let step = rhai::Dynamic::from(step::Step::default());
                self.ask::<step::Step>(measure, step, &job, "its step")?;
            }
            for subject in property.over.subjects(report).take(1) {
                self.applies(property, &subject, &job)?;
                self.finding(property, self.severity(property, &subject, &job)?, subject, &job)?;
            }
            Ok(())
        })
    }
}

fn made_up(mpi: f64) -> Report {
    let (ranks, seconds) = (RankSet::world(RANKS), 3.0);
    let location = Location {
        function: "solve".into(),
        file: Some("solve.c".into()),
        line: Some(7),
        ..Location::default()
    };
    let site = Site { call: "MPI_Allreduce".into(), location: location.clone() };
    let time = TimeSplit { user: 0.98 - mpi, mpi, openmp: 0.01, io: 0.01, off_cpu: 0.01 };
    let finding = Finding {
        property: "wait-at-nxn".into(),
        severity: mpi,
        interval: [0.95 * mpi, 1.05 * mpi],
        ranks: ranks.clone(),
        site: site.clone(),
        causes: vec![Cause { ranks: RankSet::one(0), location: location.clone(), ..Cause::default() }],
        ..Finding::default()
    };
    let calls = CallTotals { site, count: 300, bytes: 2400, seconds, ranks, share: mpi, margin: 0.0 };
    let loses = mpi >= rankscope_analysis::property::HOLDS;
    let mut report = Report {
        job: Job { ranks: RANKS, ..Job::default() },
        verdict: if loses { Verdict::LosesTime } else { Verdict::Healthy },
        seconds,
        time,
        iteration_seconds: Some(0.04),
        findings: loses.then_some(finding).into_iter().collect(),
        calls: vec![calls],
        search: vec![Step::default()],
        ..Report::new()
    };
    report.profile.functions =
        vec![HotFunction { location, share: time.user, spread: [0.5, 0.99], ..HotFunction::default() }];
    report.profile.ranks =
        (0..RANKS).map(|rank| RankTime { ranks: RankSet::one(rank), time, ..RankTime::default() }).collect();
    report
}

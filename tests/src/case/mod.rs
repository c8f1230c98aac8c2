//! A planted program, diagnosed and judged by its own statement.

mod judge;
mod memory;
mod statement;

use std::fmt::Write;
use std::time::Duration;

use rankscope_report::Report;
pub use statement::Statement;

use crate::process::PATIENCE;
use crate::{Launch, Measured, Mpi, Program, User};

#[derive(Clone, Debug)]
pub struct Case {
    program: Program,
    ranks: u32,
    options: Vec<String>,
    user: User,
    fixed: bool,
    sleeping: bool,
    unit: Option<Duration>,
    most_time: Option<Duration>,
    most_mib: Option<u64>,
}

impl Case {
    /// The path is relative to `tests/planted`.
    pub fn new(source: &str, ranks: u32) -> Self {
        Self {
            program: Program::new(source),
            ranks,
            options: Vec::new(),
            user: User::default(),
            fixed: false,
            sleeping: false,
            unit: None,
            most_time: None,
            most_mib: None,
        }
    }

    pub fn mpi(self, mpi: Mpi) -> Self {
        Self { program: self.program.mpi(mpi), ..self }
    }

    /// For the compiler.
    pub fn flags(self, flags: &[&str]) -> Self {
        Self { program: self.program.flags(flags), ..self }
    }

    /// For `rankscope attach`.
    pub fn options(mut self, options: &[&str]) -> Self {
        self.options.extend(options.iter().map(ToString::to_string));
        self
    }

    pub fn unprivileged(self) -> Self {
        Self { user: User::Unprivileged, ..self }
    }

    /// The variant without the problem: a control.
    pub fn fixed(self) -> Self {
        Self { fixed: true, ..self }
    }

    /// Work is a sleep, however few the ranks.
    pub fn sleeping(self) -> Self {
        Self { sleeping: true, ..self }
    }

    /// The length of a unit of work.
    pub fn unit(self, length: Duration) -> Self {
        Self { unit: Some(length), ..self }
    }

    /// A limit on the time from the start of `rankscope attach` to its end.
    pub fn within(self, limit: Duration) -> Self {
        Self { most_time: Some(limit), ..self }
    }

    /// A limit on any agent's peak memory.
    pub fn agents_under_mib(self, limit: u64) -> Self {
        Self { most_mib: Some(limit), ..self }
    }

    pub fn statement(&self) -> Statement {
        let statement = Statement::read(self.program.source(), self.ranks);
        if self.fixed { statement.fixed() } else { statement }
    }

    pub fn launch(&self) -> Launch {
        let mut launch = self.program.launch(self.ranks).user(self.user).patience(self.patience());
        if let Some(unit) = self.unit {
            launch = launch.env("PLANTED_UNIT_MS", unit.as_millis().to_string());
        }
        if self.sleeping {
            launch = launch.sleeping();
        }
        launch.env("PLANTED_FIXED", u8::from(self.fixed).to_string())
    }

    /// Attaches to the running program, ends it, prints planted beside measured, and judges.
    pub fn check(&self) -> Measured {
        let job = self.launch().start();
        let options: Vec<_> = self.options.iter().map(String::as_str).collect();
        let mut mib = None;
        let measured = job.attach_watching(&options, |frontend| {
            mib = self.most_mib.and_then(|_| memory::largest_agent(frontend, self.patience()));
        });
        let outside_work = job.finish().figure("share outside work");

        let (statement, elapsed) = (self.statement(), measured.output.elapsed);
        let mut faults = statement.faults(&measured.report);
        let mut figures = figures(&statement, &measured.report, outside_work, elapsed);
        if let Some(limit) = self.most_time.filter(|limit| elapsed > *limit) {
            faults.push(format!("it took over {limit:?}"));
        }
        if let Some(limit) = self.most_mib {
            let mib = mib.expect("the frontend starts an agent");
            write!(figures, ", agent {mib} MiB").expect("a string grows");
            faults.extend((mib >= limit).then(|| format!("an agent took {limit} MiB or more")));
        }
        print!("{figures} ");
        assert!(
            faults.is_empty(),
            "{}\n\n{figures}\nexpected {statement:?}\n\n{measured}",
            faults.join("\n")
        );
        measured
    }

    fn patience(&self) -> Duration {
        PATIENCE + 40 * self.unit.unwrap_or_default()
    }
}

fn figures(statement: &Statement, report: &Report, outside_work: f64, elapsed: Duration) -> String {
    let attach = format!("attach {:.1} s", elapsed.as_secs_f64());
    let Some(planted) = statement.severity.or(statement.properties.is_empty().then_some(0.0)) else {
        return format!("{:?}, {attach}", report.verdict);
    };
    let [planted, measured, timers] = [planted, statement.measured(report), outside_work].map(|s| 100.0 * s);
    format!("planted {planted:.1}%, measured {measured:.1}% (outside work {timers:.1}%), {attach}")
}

//! One measurement by the binary under test.

use std::fmt;
use std::process::Command;
use std::sync::atomic::{AtomicU32, Ordering};

use rankscope_report::Report;

use crate::{Folder, Output};

/// Prints as the command and all it wrote, for the message of an assertion.
#[derive(Clone, Debug)]
pub struct Measured {
    pub report: Report,
    pub output: Output,
}

impl Measured {
    /// Lets `execute` complete and run `rankscope VERB --output FILE`, which must succeed.
    pub fn by(folder: &Folder, verb: &str, execute: impl FnOnce(&mut Command) -> Output) -> Self {
        static REPORTS: AtomicU32 = AtomicU32::new(0);
        let name = format!("report-{}.json", REPORTS.fetch_add(1, Ordering::Relaxed));
        let output = execute(folder.rankscope().args([verb, "--output", &name])).succeeded();
        match Report::read(&folder.path().join(name)) {
            Ok(report) => Self { report, output },
            Err(error) => panic!("{error}\n{output}"),
        }
    }
}

impl fmt::Display for Measured {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.output.fmt(out)
    }
}

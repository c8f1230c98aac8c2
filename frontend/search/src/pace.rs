//! The pace of a job, for the reports that are saved and may be compared.

use rankscope_analysis::conclude;
use rankscope_analysis::protocol::Order;
use rankscope_report::Report;

use crate::Session;

impl Session {
    /// Completes the report of the search that has just ended.
    pub fn with_pace(&mut self, report: Report) -> anyhow::Result<Report> {
        let courses = self.ask(Order::Pace)?.courses;
        Ok(Report { pace: Some(conclude::pace(&courses, &self.names, &report)), ..report })
    }
}

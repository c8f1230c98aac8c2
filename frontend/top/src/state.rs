//! What the view shows, and how keys change it.

use std::collections::VecDeque;

use rankscope_report::{Report, Step};
use ratatui::crossterm::event::{KeyCode, KeyEvent, KeyModifiers};
use ratatui::widgets::ListState;

use crate::measure::{News, Probes};

/// More than any terminal has columns.
const HISTORY: usize = 1024;
/// A new search replaces the last one's report once it has measured for this many seconds.
const SETTLED: f64 = 1.5;

#[derive(Default)]
pub struct State {
    pub report: Option<Report>,
    /// Parallel efficiency after each step, latest first.
    pub efficiency: VecDeque<f64>,
    /// Of the search that is going on.
    pub steps: Vec<Step>,
    pub chosen: Option<Probes>,
    pub selected: ListState,
    /// How far the details are scrolled, while they are open.
    pub details: Option<u16>,
}

pub enum Outcome {
    Redraw,
    /// Other probes were chosen.
    Switch,
    Quit,
}

impl State {
    pub fn learn(&mut self, news: News) {
        match news {
            News::Step(step) => {
                self.steps.retain(|earlier| earlier.step < step.step);
                self.steps.push(step);
            }
            News::Report(report) => {
                self.steps.clone_from(&report.search);
                if report.seconds >= SETTLED
                    || self.report.as_ref().is_none_or(|shown| shown.seconds < report.seconds)
                {
                    report
                        .efficiency
                        .iter()
                        .for_each(|efficiency| self.efficiency.push_front(efficiency.parallel));
                    self.efficiency.truncate(HISTORY);
                    self.report = Some(*report);
                }
            }
        }
    }

    pub fn probes(&self) -> Probes {
        self.chosen.or_else(|| self.steps.last().map(Probes::of)).unwrap_or_default()
    }

    pub fn press(&mut self, key: KeyEvent) -> Outcome {
        let (on, before) = (self.probes(), self.chosen);
        match (key.code, &mut self.details) {
            (KeyCode::Char('c'), _) if key.modifiers.contains(KeyModifiers::CONTROL) => return Outcome::Quit,
            (KeyCode::Char('q'), _) => return Outcome::Quit,
            (KeyCode::Char('m'), _) => self.chosen = Some(Probes { mpi: !on.mpi, ..on }),
            (KeyCode::Char('o'), _) => self.chosen = Some(Probes { openmp: !on.openmp, ..on }),
            (KeyCode::Char('n'), _) => self.chosen = Some(Probes { node: !on.node, ..on }),
            (KeyCode::Char('a'), _) => self.chosen = None,
            (KeyCode::Enter, None) => self.details = Some(0),
            (KeyCode::Enter | KeyCode::Esc, Some(_)) => self.details = None,
            (KeyCode::Down | KeyCode::Char('j'), Some(scroll)) => *scroll = scroll.saturating_add(1),
            (KeyCode::Up | KeyCode::Char('k'), Some(scroll)) => *scroll = scroll.saturating_sub(1),
            (KeyCode::Down | KeyCode::Char('j'), None) => self.selected.select_next(),
            (KeyCode::Up | KeyCode::Char('k'), None) => self.selected.select_previous(),
            _ => {}
        }
        if self.chosen == before { Outcome::Redraw } else { Outcome::Switch }
    }
}

//! `rankscope top`: the live view of a job in the terminal.

#![forbid(unsafe_code)]

mod draw;
mod heat_map;
mod measure;
mod state;

use std::io::IsTerminal;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc;
use std::time::Duration;

use rankscope_report::Report;
use rankscope_search::Settings;
use rankscope_search::target::{Placement, Target};
use ratatui::crossterm::event::{self, Event};

use crate::measure::Controls;
use crate::state::{Outcome, State};

/// Shows the job until the user leaves, `interrupted` is raised or the job ends. Gives the last report.
pub fn show(
    target: &Target,
    placement: &Placement,
    settings: &Settings,
    interrupted: &AtomicBool,
) -> anyhow::Result<Option<Report>> {
    anyhow::ensure!(
        std::io::stdout().is_terminal(),
        "top needs a terminal; in a script, use `rankscope attach` or `rankscope watch`"
    );
    let mut session = placement.attach(target)?;
    let (controls, (sender, news)) = (Controls::default(), mpsc::channel());
    let mut state = State::default();
    std::thread::scope(|scope| {
        let (controls, session) = (&controls, &mut session);
        let measuring = scope.spawn(move || measure::repeatedly(session, settings, controls, &sender));
        let shown = ratatui::try_init().and_then(|mut terminal| {
            let mut changed = true;
            while !measuring.is_finished() && !interrupted.load(Ordering::Relaxed) {
                for item in news.try_iter() {
                    state.learn(item);
                    changed = true;
                }
                if std::mem::take(&mut changed) {
                    terminal.draw(|frame| draw::screen(frame, &mut state))?;
                }
                changed = event::poll(Duration::from_millis(100))?;
                if changed && let Event::Key(key) = event::read()? {
                    match state.press(key) {
                        Outcome::Quit => break,
                        Outcome::Switch => controls.choose(state.chosen),
                        Outcome::Redraw => {}
                    }
                }
            }
            Ok(())
        });
        ratatui::restore();
        controls.quit();
        measuring.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))?;
        anyhow::Ok(shown?)
    })?;
    Ok(state.report)
}

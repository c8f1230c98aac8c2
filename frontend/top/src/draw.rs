//! Lays the state out on the screen.

use rankscope_report::Report;
use rankscope_views::{Style as TextStyle, phrase, plain};
use ratatui::Frame;
use ratatui::layout::{Constraint, Layout, Rect};
use ratatui::style::{Style, Stylize};
use ratatui::text::{Line, Text};
use ratatui::widgets::{Block, List, Paragraph, RenderDirection, Sparkline, Wrap};

use crate::heat_map;
use crate::state::State;

fn line(text: &str) -> Line<'static> {
    Line::from(plain(text).into_owned())
}

fn pane(title: &str) -> Block<'static> {
    Block::bordered().title(line(&format!(" {title} ")).bold())
}

pub fn screen(frame: &mut Frame, state: &mut State) {
    let [head, body, keys] =
        Layout::vertical([Constraint::Length(1), Constraint::Fill(1), Constraint::Length(1)])
            .areas(frame.area());
    frame.render_widget(key_line(state), keys);
    let Some(report) = state.report.take() else { return frame.render_widget("Measuring...", head) };
    frame.render_widget(line(&phrase::job(&report)).bold(), head);
    match state.details {
        Some(scroll) => frame.render_widget(details(&report, state, body).scroll((scroll, 0)), body),
        None => overview(frame, &report, state, body),
    }
    state.report = Some(report);
}

fn overview(frame: &mut Frame, report: &Report, state: &mut State, area: Rect) {
    let [charts, findings, search] =
        Layout::vertical([Constraint::Fill(3), Constraint::Fill(5), Constraint::Fill(3)]).areas(area);
    let [history, ranks] = Layout::horizontal([Constraint::Fill(1); 2]).areas(charts);

    let now =
        state.efficiency.front().map_or(String::new(), |&parallel| format!(" {}", phrase::percent(parallel)));
    let percents: Vec<u64> = state.efficiency.iter().map(|parallel| (100.0 * parallel) as u64).collect();
    let chart = Sparkline::default().data(&percents).max(100).direction(RenderDirection::RightToLeft).cyan();
    frame.render_widget(chart.block(pane(&format!("Parallel efficiency{now}")).reset()), history);

    let block = pane("Ranks").title_bottom(heat_map::legend().right_aligned());
    frame.render_widget(
        Paragraph::new(heat_map::lines(&report.profile.ranks, block.inner(ranks))).block(block),
        ranks,
    );

    let losses = phrase::losses(report);
    let items = losses.iter().map(|loss| {
        let causes =
            loss.main_causes().iter().take(1).map(|blame| line(&format!("  {}", loss.explanation(blame))));
        let wait = line(&format!("  {}", loss.wait(&loss.parts[0])));
        Text::from_iter([line(&loss.title()).bold()].into_iter().chain(causes).chain([wait]))
    });
    if losses.is_empty() {
        frame.render_widget(
            Paragraph::new(line(&phrase::verdict(report))).wrap(Wrap::default()).block(pane("Findings")),
            findings,
        );
    } else {
        state.selected.select(state.selected.selected().or(Some(0)));
        let list = List::new(items)
            .highlight_symbol("> ")
            .highlight_style(Style::new().yellow())
            .block(pane("Findings"));
        frame.render_stateful_widget(list, findings, &mut state.selected);
    }

    let steps = state.steps.iter().map(|step| {
        let held = step.hypotheses.iter().filter(|hypothesis| hypothesis.holds);
        let held: Vec<_> =
            held.map(|held| format!("{} {}", held.property, phrase::percent(held.severity))).collect();
        let outcome = match step.hypotheses.is_empty() {
            true => "measuring".to_owned(),
            false if held.is_empty() => "nothing holds".to_owned(),
            false => held.join(", "),
        };
        line(&format!("{}. {} ({}): {outcome}", step.step, step.name, step.probes.join(", ")))
    });
    let hidden = state.steps.len().saturating_sub(usize::from(search.height.saturating_sub(2)));
    frame.render_widget(Paragraph::new(Text::from_iter(steps.skip(hidden))).block(pane("Search")), search);
}

/// The terminal report, narrowed to the selected loss.
fn details(report: &Report, state: &State, area: Rect) -> Paragraph<'static> {
    let losses = phrase::losses(report);
    let selected = losses.get(state.selected.selected().unwrap_or(0));
    let findings = selected.iter().flat_map(|loss| &loss.parts).map(|part| part.finding.clone()).collect();
    let style = TextStyle { colour: false, width: area.width.saturating_sub(2).into(), verbose: true };
    Paragraph::new(rankscope_views::text(&Report { findings, ..report.clone() }, style))
        .block(pane("Details"))
}

fn key_line(state: &State) -> Line<'static> {
    let on = state.probes();
    let switches =
        [("m MPI", on.mpi), ("o OpenMP", on.openmp), ("n node", on.node), ("a auto", state.chosen.is_none())];
    let switches = switches
        .map(|(name, on)| if on { format!("[x] {name}  ").bold() } else { format!("[ ] {name}  ").into() });
    let enter = if state.details.is_some() { "Enter back" } else { "Enter details" };
    switches.into_iter().chain([format!("↑↓  {enter}  q quit").into()]).collect()
}

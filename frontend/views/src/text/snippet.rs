//! Source lines as a compiler shows them.

use annotate_snippets::{AnnotationKind, Group, Level, Renderer, Snippet};
use rankscope_report::{Location, Report};

use super::screen::Screen;
use crate::excerpt::Excerpt;
use crate::phrase;

/// The place and, where the report has the text, its line with `context` lines either side.
pub fn snippet(screen: &mut Screen, report: &Report, location: &Location, context: u32) {
    place(screen, report, location);
    let Some(excerpt) = Excerpt::around(report, location, context) else { return };
    let marked = &excerpt.lines[excerpt.marked];
    let line_start: usize = excerpt.lines[..excerpt.marked].iter().map(|line| line.len() + 1).sum();
    let end = line_start + marked.len();
    // The snippet gets no path, or it would name a column, which a sample does not have.
    let snippet = Snippet::source(excerpt.lines.join("\n"))
        .line_start(excerpt.first_line as usize)
        .fold(false)
        .annotation(AnnotationKind::Primary.span(end - marked.trim_start().len()..end));
    let renderer = if screen.style.colour { Renderer::styled() } else { Renderer::plain() };
    let group = Group::with_level(Level::WARNING).element(snippet);
    screen.block(&renderer.term_width(screen.entry_width()).render(&[group]));
}

pub fn place(screen: &mut Screen, report: &Report, location: &Location) {
    let place = phrase::place(report, location);
    if location.file.is_some() || (screen.style.verbose || location.function.is_empty()) && !place.is_empty()
    {
        screen.block(&format!("--> {place}"));
    }
}

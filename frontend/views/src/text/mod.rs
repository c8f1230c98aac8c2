//! The terminal report.

use std::io::IsTerminal;

use rankscope_report::Report;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Style {
    pub colour: bool,
    pub width: usize,
    /// Every finding, with call paths and the search's log.
    pub verbose: bool,
}

impl Default for Style {
    /// For a file or a pipe.
    fn default() -> Self {
        Self { colour: false, width: 100, verbose: false }
    }
}

impl Style {
    /// What suits this stream, heeding `NO_COLOR`.
    pub fn of(stream: &(impl IsTerminal + std::os::fd::AsFd)) -> Self {
        let colour = stream.is_terminal()
            && std::env::var_os("NO_COLOR").is_none_or(|value| value.is_empty())
            && std::env::var_os("TERM").is_none_or(|name| name != "dumb");
        let width = terminal_size::terminal_size_of(stream).map(|(width, _)| usize::from(width.0));
        Self { colour, width: width.unwrap_or(Self::default().width), verbose: false }
    }
}

pub fn text(report: &Report, _style: Style) -> String {
    headline(report) + "\n"
}

pub fn headline(report: &Report) -> String {
    format!("{:?}", report.verdict)
}

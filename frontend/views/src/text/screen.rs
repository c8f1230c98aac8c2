//! Wrapping, labels, tables and colour. All text is made plain here, whatever its origin.

use anstyle::{AnsiColor, Style as Ink};
use textwrap::core::display_width;
use textwrap::{Options, WordSplitter};

use super::Style;
use crate::plain;

pub const BAD: Ink = AnsiColor::Red.on_default().bold();
pub const GOOD: Ink = AnsiColor::Green.on_default().bold();
pub const UNSURE: Ink = AnsiColor::Yellow.on_default().bold();
pub const STRONG: Ink = Ink::new().bold();
const LABEL: Ink = AnsiColor::Cyan.on_default().bold();
const FAINT: Ink = Ink::new().dimmed();

/// The column at which an entry's text begins.
const INDENT: usize = 9;

pub struct Screen {
    pub style: Style,
    text: String,
}

impl Screen {
    pub fn new(style: Style) -> Self {
        Self { style: Style { width: style.width.clamp(40, 120), ..style }, text: String::new() }
    }

    pub fn finish(self) -> String {
        self.text
    }

    /// The room for an entry's text.
    pub fn entry_width(&self) -> usize {
        self.style.width - INDENT
    }

    /// How many items of a list to show.
    pub fn at_most(&self, brief: usize) -> usize {
        if self.style.verbose { usize::MAX } else { brief }
    }

    pub fn gap(&mut self) {
        self.text.push('\n');
    }

    pub fn paragraph(&mut self, text: &str) {
        self.wrapped(String::new(), 0, text, Ink::new());
    }

    pub fn heading(&mut self, text: &str, ink: Ink) {
        self.gap();
        self.title(text, ink);
    }

    pub fn title(&mut self, text: &str, ink: Ink) {
        self.wrapped(String::new(), 0, text, ink);
    }

    pub fn notes(&mut self, notes: &[String]) {
        if !notes.is_empty() {
            self.gap();
        }
        notes.iter().for_each(|note| self.entry("note", note));
    }

    /// Text beside a label of up to six letters, which may be empty.
    pub fn entry(&mut self, label: &str, text: &str) {
        let lead = format!("  {}{}", self.paint(label, LABEL), " ".repeat(INDENT - 2 - label.len()));
        self.wrapped(lead, INDENT, text, Ink::new());
    }

    /// A lesser remark on the entry above.
    pub fn aside(&mut self, text: &str) {
        self.wrapped(" ".repeat(INDENT), INDENT, text, FAINT);
    }

    /// Lines that are laid out and made plain already, under the entry above.
    pub fn block(&mut self, lines: &str) {
        for line in lines.lines() {
            self.text += &format!("{:INDENT$}{}\n", "", line.trim_end());
        }
    }

    /// The first `numbers` columns are aligned right. The last wraps; the others set their own width.
    pub fn table<const N: usize>(&mut self, titles: [&str; N], numbers: usize, rows: &[[String; N]]) {
        let titles = titles.map(String::from);
        let all = || [&titles].into_iter().chain(rows);
        let widths: [usize; N] = std::array::from_fn(|column| {
            all().map(|row| display_width(&plain(&row[column]))).max().unwrap_or_default()
        });
        for (index, row) in all().enumerate() {
            let ink = if index == 0 { FAINT } else { Ink::new() };
            let mut lead = String::from("  ");
            for (column, cell) in row[..N - 1].iter().map(|cell| plain(cell)).enumerate() {
                let padding = " ".repeat(widths[column] - display_width(&cell));
                lead += &if column < numbers {
                    format!("{padding}{cell}  ")
                } else {
                    format!("{cell}{padding}  ")
                };
            }
            self.wrapped(self.paint(&lead, ink), display_width(&lead), &row[N - 1], ink);
        }
    }

    fn wrapped(&mut self, mut lead: String, indent: usize, text: &str, ink: Ink) {
        // Names stay whole, so that they can be copied and searched for.
        let options = Options::new(self.style.width.saturating_sub(indent).max(12))
            .break_words(false)
            .word_splitter(WordSplitter::NoHyphenation);
        for line in textwrap::wrap(&plain(text), options) {
            let line = lead + &self.paint(&line, ink);
            self.text += line.trim_end();
            self.text.push('\n');
            lead = " ".repeat(indent);
        }
    }

    fn paint(&self, text: &str, ink: Ink) -> String {
        if self.style.colour && !text.is_empty() { format!("{ink}{text}{ink:#}") } else { text.to_owned() }
    }
}

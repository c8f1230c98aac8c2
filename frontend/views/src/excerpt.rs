//! The source lines that a report kept around a place.

use std::collections::BTreeMap;

use rankscope_report::{Location, Report};

use crate::plain;

const LONGEST_LINE: usize = 400;

/// Consecutive lines, safe to show, with tabs expanded.
pub struct Excerpt {
    pub first_line: u32,
    pub lines: Vec<String>,
    /// The index of the place's own line.
    pub marked: usize,
}

impl Excerpt {
    pub fn around(report: &Report, location: &Location, context: u32) -> Option<Self> {
        let (kept, line) = (report.sources.get(location.file.as_ref()?)?, location.line?);
        kept.get(&line)?;
        let first_line = reach(kept, line, (line.saturating_sub(context)..line).rev());
        let last_line = reach(kept, line, (line..=line.saturating_add(context)).skip(1));
        let lines = kept.range(first_line..=last_line).map(|(_, text)| {
            plain(&text.trim_end().replace('\t', "    ")).chars().take(LONGEST_LINE).collect()
        });
        Some(Self { first_line, lines: lines.collect(), marked: (line - first_line) as usize })
    }
}

/// The farthest line with text on it that `outwards` reaches without a gap.
fn reach(kept: &BTreeMap<u32, String>, start: u32, outwards: impl Iterator<Item = u32>) -> u32 {
    let lines = outwards.map_while(|number| kept.get_key_value(&number));
    lines.filter(|(_, text)| !text.trim().is_empty()).last().map_or(start, |(&number, _)| number)
}

//! Each rank's share of time in its own code, by shade and colour alike.

use rankscope_report::RankTime;
use ratatui::layout::Rect;
use ratatui::style::{Color, Stylize};
use ratatui::text::{Line, Span};

/// From waiting to working, along a ramp from blue to yellow that colour-blind eyes can follow.
const SHADES: [(&str, u8); 5] = [("·", 25), ("░", 67), ("▒", 109), ("▓", 186), ("█", 226)];
const LABEL: usize = 7;
const WIDEST_CELL: usize = 8;

fn cell(useful: f64, width: usize) -> Span<'static> {
    let (shade, colour) = SHADES[((useful * SHADES.len() as f64) as usize).min(SHADES.len() - 1)];
    let gap = usize::from(width > 2);
    format!("{}{:gap$}", shade.repeat(width - gap), "").fg(Color::Indexed(colour))
}

pub fn legend() -> Line<'static> {
    let ramp = (0..SHADES.len()).map(|step| cell((step as f64 + 0.5) / SHADES.len() as f64, 1));
    [" waits ".into()].into_iter().chain(ramp).chain([" works ".into()]).collect()
}

/// Each line begins with its first rank. Where a cell holds several, it shows the busiest, since
/// that is the one that others wait for.
pub fn lines(ranks: &[RankTime], area: Rect) -> Vec<Line<'static>> {
    let columns = usize::from(area.width).saturating_sub(LABEL).max(1);
    let room = columns * usize::from(area.height).max(1);
    let cells: Vec<&[RankTime]> = ranks.chunks(ranks.len().div_ceil(room).max(1)).collect();
    let fits = |width: &usize| cells.len() <= columns / width * usize::from(area.height);
    let width = (1..=WIDEST_CELL).rev().find(fits).unwrap_or(1);
    let line = |row: &[&[RankTime]]| {
        let first = format!("{:>1$} ", row[0][0].ranks.first().unwrap_or(0), LABEL - 1).dim();
        let shades =
            row.iter().map(|ranks| cell(ranks.iter().map(|rank| rank.time.user).fold(0.0, f64::max), width));
        [first].into_iter().chain(shades).collect()
    };
    cells.chunks((columns / width).max(1)).map(line).collect()
}

#[cfg(test)]
mod tests {
    use rankscope_report::{RankSet, TimeSplit};

    use super::*;

    #[test]
    fn one_busy_rank_shows_among_more_than_fit() {
        let rank = |rank| RankTime {
            ranks: RankSet::one(rank),
            time: TimeSplit { user: if rank == 700 { 1.0 } else { 0.1 }, ..TimeSplit::default() },
            ..RankTime::default()
        };
        let lines = lines(&(0..1024).map(rank).collect::<Vec<_>>(), Rect::new(0, 0, 38, 3));
        assert!(lines.len() <= 3 && lines.iter().all(|line| line.width() <= 38));
        assert_eq!(lines.iter().map(|line| line.to_string().matches('█').count()).sum::<usize>(), 1);
    }
}

//! Where a measured line is in today's text, and whether the code around it has changed.

use std::collections::BTreeMap;

use itertools::Itertools;

/// How many lines on each side of a place count as its code.
const CONTEXT: u32 = 4;
/// A report cuts longer lines.
const LONGEST_LINE: usize = 400;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Drift {
    /// Counted from 0, as editors do.
    pub index: usize,
    pub changed: bool,
}

/// Follows line `number` from the lines that a report `kept` to the file as it reads `now`.
pub fn follow(kept: Option<&BTreeMap<u32, String>>, number: u32, now: &[&str]) -> Drift {
    let measured = number.saturating_sub(1) as usize;
    let in_place = measured.min(now.len().saturating_sub(1));
    let Some((kept, own)) = kept.and_then(|kept| Some((kept, kept.get(&number)?))) else {
        return Drift { index: in_place, changed: measured >= now.len() };
    };
    let around = kept.range(number.saturating_sub(CONTEXT)..=number.saturating_add(CONTEXT)).collect_vec();
    let differences = |index: usize| {
        let today = |other: u32| now.get((index + other as usize).checked_sub(number as usize)?);
        around.iter().filter(|(other, then)| !today(**other).is_some_and(|line| same(then, line))).count()
    };
    let candidates = now.iter().positions(|line| same(own, line)).chain([in_place]);
    let index = candidates.min_by_key(|&index| (differences(index), index.abs_diff(measured)));
    let index = index.unwrap_or(in_place);
    Drift { index, changed: differences(index) > 0 }
}

/// Indentation, line ends and a byte order mark are no change.
fn same(then: &str, now: &str) -> bool {
    let end = now.char_indices().nth(LONGEST_LINE).map_or(now.len(), |(end, _)| end);
    let is_blank = |character: char| character.is_whitespace() || character == '\u{feff}';
    then.trim_matches(is_blank) == now[..end].trim_matches(is_blank)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn second_line_in(now: &[&str]) -> (usize, bool) {
        let kept = (1..).zip(["solve();", "refine();", "send();"].map(String::from)).collect();
        let drift = follow(Some(&kept), 2, now);
        (drift.index, drift.changed)
    }

    #[test]
    fn code_that_only_moved_is_followed() {
        assert_eq!(second_line_in(&["\tsolve();\r", "refine();", "send();"]), (1, false));
        assert_eq!(second_line_in(&["", "refine();", "solve();", "refine();", "send();"]), (3, false));
    }

    #[test]
    fn an_edit_at_or_near_the_line_is_a_change() {
        assert_eq!(second_line_in(&["solve();", "refine(2);", "send();"]), (1, true));
        assert_eq!(second_line_in(&["solve();", "balance();", "refine();", "send();"]), (2, true));
        assert_eq!(second_line_in(&[]), (0, true));
    }
}

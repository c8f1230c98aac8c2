//! Functions that only pass time for their callers, by sleeping or spinning. Their time is their
//! caller's: that is the code which a user would change.

use std::collections::{BTreeMap, BTreeSet};

use itertools::Itertools;

use crate::Run;

/// A helper's name has one of these words, and no others but those of [`VAGUE`].
const IDLING: &str = "sleep usleep msleep nanosleep nap doze snooze pause idle delay spin spinwait busy busywait burn \
                      now wtime clock";
const VAGUE: &str = "do for until work wait loop cpu time get wall fake simulate s ms us ns sec secs seconds millis \
                     milliseconds micros microseconds";
/// Parts of the names of library functions that sleep or read a clock.
const TIMERS: [&str; 6] = ["sleep", "wtime", "clock", "gettime", "select", "::now"];
/// A loop that spins until a deadline spends at least this part of its time on the clock.
const ON_TIMERS: f64 = 0.02;

pub const UNKNOWN: &str = "(unknown)";

pub struct Helpers(BTreeSet<String>);

#[derive(Default)]
struct Use<'a> {
    callers: BTreeSet<&'a str>,
    own: f64,
    on_timers: f64,
}

impl Helpers {
    /// A name may say that a function is a helper. Otherwise it takes two of three signs: several
    /// functions call it, it waits for the clock, and its name says nothing.
    pub fn among(runs: &[Run]) -> Self {
        let mut uses: BTreeMap<&str, Use> = BTreeMap::new();
        for work in runs.iter().flat_map(|run| &run.ledger().work) {
            for (function, caller) in
                work.path.iter().tuple_windows().filter(|pair: &(_, _)| !is_entry(pair.1))
            {
                uses.entry(function).or_default().callers.insert(caller);
            }
            let Some(function) = work.path.first() else { continue };
            let call = work.call.as_deref().unwrap_or_default().to_lowercase();
            let used = uses.entry(function).or_default();
            used.own += work.share;
            used.on_timers += if TIMERS.iter().any(|timer| call.contains(timer)) { work.share } else { 0.0 };
        }
        let is_helper = |function: &str, used: &Use| {
            let waits = used.on_timers > ON_TIMERS * used.own;
            let signs = [used.callers.len() > 1, waits, is_vague(function)];
            idles(function) || signs.iter().filter(|&&sign| sign).count() > 1
        };
        Self(
            uses.iter()
                .filter(|(function, used)| is_helper(function, used))
                .map(|(name, _)| (*name).into())
                .collect(),
        )
    }

    /// The function that a path's time belongs to. To name `main` would say nothing.
    pub fn owner<'a>(&self, path: &'a [String]) -> &'a str {
        let mut pairs = path.iter().zip(path.iter().skip(1));
        let owner = pairs.find(|(function, caller)| !self.0.contains(*function) || is_entry(caller));
        owner.map(|pair| pair.0).or(path.last()).map_or(UNKNOWN, String::as_str)
    }
}

pub fn is_entry(function: &str) -> bool {
    ["main", "MAIN__", "_start", "<module>"].contains(&function)
}

/// The words of `ns::sleepFor_ms2`, without its namespace.
fn words(function: &str) -> Vec<String> {
    let name = function.rsplit("::").next().unwrap_or(function);
    let mut spaced = String::new();
    for letter in name.chars() {
        if letter.is_uppercase() && spaced.ends_with(char::is_lowercase) {
            spaced.push(' ');
        }
        spaced.push(letter);
    }
    let words = spaced.split(|letter: char| !letter.is_alphabetic()).filter(|word| !word.is_empty());
    words.map(str::to_lowercase).collect()
}

fn is_in(list: &str, word: &str) -> bool {
    list.split(' ').any(|listed| listed == word)
}

fn is_vague(function: &str) -> bool {
    let words = words(function);
    !words.is_empty() && words.iter().all(|word| is_in(IDLING, word) || is_in(VAGUE, word))
}

fn idles(function: &str) -> bool {
    is_vague(function) && words(function).iter().any(|word| is_in(IDLING, word))
}

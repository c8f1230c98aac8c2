//! Follows findings from one search to the next.

use rankscope_report::{Episode, Finding, History};

use crate::Event;

const MOST_EPISODES: usize = 100;
/// An episode begins at this severity, but lasts for as long as searches list its finding at all.
/// So a finding that hovers about either limit does not come and go.
const BEGINS_AT: f64 = 0.05;

/// Brings the episodes in line with the findings of a search, which have held `since` then.
pub fn update(history: &mut History, findings: &[Finding], since: f64) -> Vec<Event> {
    let mut events = Vec::new();
    let mut unmatched: Vec<_> = findings.iter().collect();
    for episode in history.episodes.iter_mut().filter(|episode| episode.ended.is_none()) {
        match unmatched.iter().position(|finding| is_same(finding, &episode.finding)) {
            Some(index) => episode.finding = unmatched.remove(index).clone(),
            None => {
                episode.ended = Some(since);
                events.push(Event::Ended(episode.clone()));
            }
        }
    }
    for finding in unmatched.into_iter().filter(|finding| finding.severity >= BEGINS_AT) {
        let episode = Episode { began: since, ended: None, finding: finding.clone() };
        events.push(Event::Began(episode.clone()));
        history.episodes.push(episode);
    }
    while history.episodes.len() > MOST_EPISODES {
        let losses = history.episodes.iter().map(lost_seconds).enumerate();
        let Some((least, _)) = losses.min_by(|a, b| a.1.total_cmp(&b.1)) else { break };
        history.episodes.remove(least);
        history.dropped_episodes += 1;
    }
    events
}

fn is_same(a: &Finding, b: &Finding) -> bool {
    a.property == b.property && a.site == b.site
}

fn lost_seconds(episode: &Episode) -> f64 {
    episode.ended.map_or(f64::INFINITY, |ended| (ended - episode.began) * episode.finding.severity)
}

//! Questions about a running subtree.

use rankscope_data::RankSet;
use rankscope_proto::tree::Member;

/// The agent and all below it.
fn all(member: &Member) -> Vec<&Member> {
    std::iter::once(member).chain(member.children.iter().flat_map(all)).collect()
}

/// Those that have ranks, in the order in which they were planned.
pub fn leaves(member: &Member) -> Vec<&Member> {
    let mut leaves = all(member);
    leaves.retain(|member| !member.ranks.is_empty());
    leaves.sort_by_key(|leaf| leaf.agent);
    leaves
}

/// This only ever falls, so it also tells one state of a subtree from another.
pub fn agents(member: &Member) -> u32 {
    1 + member.children.iter().map(agents).sum::<u32>()
}

/// The levels of agents below this one.
pub fn height(member: &Member) -> u32 {
    member.children.iter().map(|child| height(child) + 1).max().unwrap_or(0)
}

pub fn ranks(member: &Member) -> RankSet {
    union(all(member).into_iter().map(|member| read_ranks(&member.ranks)))
}

/// The leaves that found ranks which an earlier one has too: their host was listed under two names.
pub fn doubles(member: &Member) -> Vec<u32> {
    let mut seen = RankSet::default();
    let is_double = |leaf: &&Member| {
        let ranks = read_ranks(&leaf.ranks);
        let is_double = ranks.is_subset(&seen);
        seen.add(&ranks);
        is_double
    };
    let mut leaves = leaves(member);
    leaves.sort_by_key(|leaf| leaf.host.is_some());
    leaves.into_iter().filter(is_double).map(|leaf| leaf.agent).collect()
}

pub fn notes(member: &Member) -> Vec<String> {
    all(member).into_iter().flat_map(|member| member.notes.clone()).collect()
}

pub fn read_ranks(text: &str) -> RankSet {
    text.parse().expect("an agent writes only what `RankSet` prints")
}

pub fn union(sets: impl IntoIterator<Item = RankSet>) -> RankSet {
    sets.into_iter().fold(RankSet::default(), |mut union, set| {
        union.add(&set);
        union
    })
}

/// A host as messages name it.
pub fn place(host: Option<&str>) -> &str {
    host.unwrap_or("this host")
}

/// Ranks as messages name them.
pub fn name_ranks(ranks: &RankSet) -> String {
    format!("{} {ranks}", if ranks.len() == 1 { "rank" } else { "ranks" })
}

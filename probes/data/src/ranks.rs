//! Sets of ranks, kept as ranges and written as `0-2,4`.

use std::fmt;
use std::ops::RangeInclusive;
use std::str::FromStr;

use range_set_blaze::RangeSetBlaze;
use serde::{Deserialize, Deserializer, Serialize, Serializer};

/// A rank in `MPI_COMM_WORLD`.
pub type Rank = u32;

#[derive(Clone, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct RankSet(RangeSetBlaze<Rank>);

impl RankSet {
    pub fn one(rank: Rank) -> Self {
        Self::from(rank..=rank)
    }

    /// The ranks of a job of this size.
    pub fn world(size: u32) -> Self {
        size.checked_sub(1).map(|last| Self::from(0..=last)).unwrap_or_default()
    }

    pub fn insert(&mut self, rank: Rank) {
        self.0.insert(rank);
    }

    pub fn add(&mut self, other: &RankSet) {
        self.0 |= &other.0;
    }

    pub fn without(&self, other: &RankSet) -> RankSet {
        Self(&self.0 - &other.0)
    }

    pub fn intersection(&self, other: &RankSet) -> RankSet {
        Self(&self.0 & &other.0)
    }

    pub fn contains(&self, rank: Rank) -> bool {
        self.0.contains(rank)
    }

    pub fn is_subset(&self, other: &RankSet) -> bool {
        self.0.is_subset(&other.0)
    }

    pub fn is_disjoint(&self, other: &RankSet) -> bool {
        self.0.is_disjoint(&other.0)
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn len(&self) -> u64 {
        self.0.len()
    }

    pub fn first(&self) -> Option<Rank> {
        self.0.first()
    }

    pub fn iter(&self) -> impl Iterator<Item = Rank> + '_ {
        self.0.iter()
    }

    pub fn ranges(&self) -> impl Iterator<Item = RangeInclusive<Rank>> + '_ {
        self.0.ranges()
    }
}

impl From<RangeInclusive<Rank>> for RankSet {
    fn from(range: RangeInclusive<Rank>) -> Self {
        Self(RangeSetBlaze::from_iter([range]))
    }
}

impl FromIterator<Rank> for RankSet {
    fn from_iter<I: IntoIterator<Item = Rank>>(ranks: I) -> Self {
        Self(ranks.into_iter().collect())
    }
}

impl fmt::Display for RankSet {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        for (index, range) in self.ranges().enumerate() {
            let comma = if index == 0 { "" } else { "," };
            match range.into_inner() {
                (first, last) if first == last => write!(out, "{comma}{first}")?,
                (first, last) => write!(out, "{comma}{first}-{last}")?,
            }
        }
        Ok(())
    }
}

impl fmt::Debug for RankSet {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, "\"{self}\"")
    }
}

#[derive(Debug, thiserror::Error)]
#[error("{0:?} is not a rank or a range of ranks; write a set of ranks like 0-2,4")]
pub struct BadRanks(String);

impl FromStr for RankSet {
    type Err = BadRanks;

    fn from_str(text: &str) -> Result<Self, BadRanks> {
        let parts = text.split(',').map(str::trim).filter(|part| !part.is_empty());
        let ranges = parts.map(|part| {
            let (first, last) = part.split_once('-').unwrap_or((part, part));
            match (first.trim().parse::<Rank>(), last.trim().parse()) {
                (Ok(first), Ok(last)) if first <= last => Ok(first..=last),
                _ => Err(BadRanks(part.to_owned())),
            }
        });
        ranges.collect::<Result<_, _>>().map(Self)
    }
}

impl Serialize for RankSet {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}

impl<'de> Deserialize<'de> for RankSet {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        String::deserialize(deserializer)?.parse().map_err(serde::de::Error::custom)
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    #[test]
    fn reads_sets_as_people_type_them() {
        assert_eq!(" 4, 0 - 2,".parse::<RankSet>().unwrap().to_string(), "0-2,4");
        assert!("3-1".parse::<RankSet>().is_err());
        assert!("one".parse::<RankSet>().is_err());
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..Default::default() })]
        #[test]
        fn text_round_trips(ranks in prop::collection::vec(0u32..60, 0..40)) {
            let set: RankSet = ranks.into_iter().collect();
            prop_assert_eq!(set.to_string().parse::<RankSet>().unwrap(), set);
        }
    }
}

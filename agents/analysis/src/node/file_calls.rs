//! The totals of file calls, in groups of files whose paths differ only in numbers. A job with a
//! file for each rank and step then has as few groups as one with a single file.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use itertools::Itertools;
use rankscope_data::{FileCalls, Rank, RankSet, Site, Totals};
use serde::{Deserialize, Serialize};

use crate::merge::{Merge, Table, mergeable};

/// A rank's further groups, which have less time, lose their paths.
const MOST_GROUPS: usize = 32;

/// The text around a path's numbers. It is empty for a file without a name.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct PathShape(Vec<String>);

/// The numbers of paths of one shape, where all of them have the same.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Numbers(Vec<Option<String>>);

impl Merge for Numbers {
    fn merge(&mut self, other: Self) {
        self.0
            .iter_mut()
            .zip(other.0)
            .for_each(|(mine, other)| drop(mine.take_if(|mine| Some(&*mine) != other.as_ref())));
    }
}

mergeable! {
    pub struct FileGroup {
        pub totals: Totals,
        pub ranks: RankSet,
        pub numbers: Numbers,
    }
}

impl PathShape {
    fn of(path: &str) -> (Self, Numbers) {
        let (mut around, mut numbers, mut rest) = (Vec::new(), Vec::new(), path);
        while !rest.is_empty() {
            let (text, from_number) =
                rest.split_at(rest.find(|c: char| c.is_ascii_digit()).unwrap_or(rest.len()));
            rest = from_number.trim_start_matches(|c: char| c.is_ascii_digit());
            around.push(text.to_owned());
            numbers.extend(from_number.strip_suffix(rest).map(|number| Some(number.to_owned())));
        }
        // A path that ends in text has an empty last number, which must not match a real one.
        around.extend(path.ends_with(|c: char| c.is_ascii_digit()).then(String::new));
        (Self(around), Numbers(numbers))
    }

    pub fn is_named(&self) -> bool {
        !self.0.is_empty()
    }

    /// The path, with `*` for each number that varies.
    pub fn with(&self, numbers: &Numbers) -> String {
        let numbers = numbers.0.iter().map(|number| number.as_deref().unwrap_or("*"));
        self.0.iter().map(String::as_str).interleave(numbers).collect()
    }
}

pub fn grouped(rank: Rank, calls: &FileCalls) -> BTreeMap<(Site, PathShape), FileGroup> {
    let mut groups = BTreeMap::new();
    for ((site, path), &totals) in calls.iter().filter(|(_, totals)| totals.count > 0) {
        let (shape, numbers) = PathShape::of(path);
        groups.add((site.clone(), shape), FileGroup { totals, ranks: RankSet::one(rank), numbers });
    }
    let by_time = groups.into_iter().sorted_by_key(|(_, group): &(_, FileGroup)| Reverse(group.totals.nanos));
    let mut kept = BTreeMap::new();
    for (place, ((site, shape), group)) in by_time.enumerate() {
        match place < MOST_GROUPS {
            true => kept.add((site, shape), group),
            false => {
                kept.add((site, PathShape::default()), FileGroup { numbers: Numbers::default(), ..group })
            }
        }
    }
    kept
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    fn shown(paths: &[&str]) -> Vec<String> {
        let mut groups = BTreeMap::<PathShape, Numbers>::new();
        paths.iter().map(|path| PathShape::of(path)).for_each(|(shape, numbers)| groups.add(shape, numbers));
        groups.iter().map(|(shape, numbers)| shape.with(numbers)).collect()
    }

    #[test]
    fn only_the_numbers_that_vary_are_left_out() {
        assert_eq!(shown(&["/run7/u.10.h5", "/run7/u.9.h5", "/run7/u.10.h5"]), ["/run7/u.*.h5"]);
        assert_eq!(shown(&["/log", "/log1", "/log2"]), ["/log", "/log*"]);
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: proptest::test_runner::RngSeed::Fixed(1), ..ProptestConfig::default() })]
        #[test]
        fn one_path_stays_as_it_is_and_order_does_not_matter(paths in prop::collection::vec("[aé01]{0,4}", 1..8)) {
            let mut paths = paths.iter().map(String::as_str).collect_vec();
            prop_assert_eq!(shown(&paths[..1]), &paths[..1]);
            let forwards = shown(&paths);
            paths.reverse();
            prop_assert_eq!(shown(&paths), forwards);
        }
    }
}

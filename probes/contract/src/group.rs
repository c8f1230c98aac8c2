//! Lists of ranks: the members of communicators, and the neighbours in their topologies.

/// The place of a list in [`Measurements::group_words`](crate::Measurements::group_words).
pub type ListId = u16;

/// Most ranks in a group that [`Members::decode`] accepts.
const MOST_MEMBERS: usize = 1 << 24;

/// The world ranks of a communicator, window, file or group, in their order there.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Members {
    /// The calling rank's place in `local`.
    pub position: u32,
    pub local: Vec<u32>,
    /// Empty but for an inter-communicator.
    pub remote: Vec<u32>,
}

impl Members {
    /// Writes runs of evenly spaced ranks, so that the usual groups take a few words at any size.
    pub fn encode(&self) -> Vec<u32> {
        let mut words = vec![self.position, self.local.len() as u32];
        for mut rest in [&self.local[..], &self.remote[..]] {
            while let [first, others @ ..] = rest {
                let stride = others.first().map_or(0, |second| second.wrapping_sub(*first));
                let steps =
                    rest.windows(2).take_while(|pair| pair[1].wrapping_sub(pair[0]) == stride).count();
                words.extend([*first, stride, steps as u32 + 1]);
                rest = &others[steps..];
            }
        }
        words
    }

    pub fn decode(words: &[u32]) -> Option<Self> {
        let (&[position, local_size], runs) = words.split_first_chunk()?;
        let mut local = Vec::new();
        for &[first, stride, length] in runs.as_chunks().0 {
            if local.len() + length as usize > MOST_MEMBERS {
                return None;
            }
            local.extend((0..length).map(|step| first.wrapping_add(stride.wrapping_mul(step))));
        }
        let remote = (local_size as usize <= local.len()).then(|| local.split_off(local_size as usize))?;
        Some(Self { position, local, remote })
    }

    /// The ranks that a peer's or root's number refers to.
    pub fn peers(&self) -> &[u32] {
        if self.remote.is_empty() { &self.local } else { &self.remote }
    }
}

/// A rank's neighbours, numbered as in the communicator. `MPI_PROC_NULL` is a number past its end.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Topology {
    pub sources: Vec<u32>,
    pub destinations: Vec<u32>,
}

impl Topology {
    pub fn encode(&self) -> Vec<u32> {
        [&[self.sources.len() as u32][..], &self.sources, &self.destinations].concat()
    }

    pub fn decode(words: &[u32]) -> Option<Self> {
        let (&sources, ranks) = words.split_first()?;
        let (sources, destinations) = ranks.split_at_checked(sources as usize)?;
        Some(Self { sources: sources.to_vec(), destinations: destinations.to_vec() })
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    #[test]
    fn a_column_of_a_large_job_takes_five_words() {
        let column =
            Members { position: 3, local: (7..1_000_000).step_by(1000).collect(), remote: Vec::new() };
        assert_eq!(column.encode().len(), 5);
    }

    #[test]
    fn refuses_an_absurd_group() {
        assert_eq!(Members::decode(&[0, 1, 0, 1, u32::MAX]), None);
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..Default::default() })]
        #[test]
        fn members_round_trip(
            position in 0u32..9,
            local in prop::collection::vec(0u32..6, 0..30),
            remote in prop::collection::vec(0u32..6, 0..30),
        ) {
            let members = Members { position, local, remote };
            prop_assert_eq!(Members::decode(&members.encode()), Some(members));
        }
    }
}

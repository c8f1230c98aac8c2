//! The tree's shape: balanced, with neighbouring leaves under one relay.

use rankscope_proto::tree::Plan;
use serde::Serialize;

use crate::Error;

/// One leaf that is to be started.
#[derive(Clone, Debug)]
pub struct LeafSpec<S> {
    /// `None` is the frontend's own host.
    pub host: Option<String>,
    pub setup: S,
}

/// The frontend's children, and all below them. Leaves are numbered from 1, in their order.
pub fn plan<S: Serialize>(leaves: &[LeafSpec<S>], fanout: usize) -> Result<Vec<Plan>, Error> {
    if fanout < 2 {
        return Err(Error::Fanout(fanout));
    }
    let mut next = 0;
    let mut number = || {
        next += 1;
        next
    };
    let leaves = leaves.iter().map(|LeafSpec { host, setup }| {
        Ok(Plan {
            agent: number(),
            host: host.clone(),
            setup: postcard::to_vec(setup)?,
            children: Vec::new(),
        })
    });
    let leaves = leaves.collect::<Result<_, Error>>()?;
    Ok(group(leaves, fanout, &mut number))
}

fn group(leaves: Vec<Plan>, fanout: usize, number: &mut impl FnMut() -> u32) -> Vec<Plan> {
    let count = leaves.len();
    if count <= fanout {
        return leaves;
    }
    // The least depth that will do, and then the least width, so that all levels share the load.
    let depth = (count - 1).ilog(fanout) + 1;
    let width = (2..fanout).find(|width| width.pow(depth) >= count).unwrap_or(fanout);
    let mut leaves = leaves.into_iter();
    let subtree = |index: usize| {
        let size = count * (index + 1) / width - count * index / width;
        let mut children = group(leaves.by_ref().take(size).collect(), fanout, number);
        if children.len() == 1 {
            return children.remove(0);
        }
        // Other hosts may have no name for the frontend's, so what runs there is started from there.
        let stays_here = children.iter().any(|child| child.host.is_none());
        let host = if stays_here { None } else { children[0].host.clone() };
        Plan { agent: number(), host, setup: Vec::new(), children }
    };
    (0..width).map(subtree).collect()
}

/// The levels of agents below this one.
pub fn height(plan: &Plan) -> u32 {
    plan.children.iter().map(|child| height(child) + 1).max().unwrap_or(0)
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    fn planned(leaves: usize, fanout: usize) -> Vec<Plan> {
        let leaves = (0..leaves).map(|leaf| LeafSpec { host: Some(format!("node{leaf}")), setup: leaf });
        plan(&leaves.collect::<Vec<_>>(), fanout).unwrap()
    }

    fn leaves_of(children: &[Plan], fanout: usize) -> Vec<usize> {
        assert!(children.len() <= fanout);
        let below = |child: &Plan| match child.children.as_slice() {
            [] => vec![postcard::from_bytes(&child.setup).unwrap()],
            children => leaves_of(children, fanout),
        };
        children.iter().flat_map(below).collect()
    }

    #[test]
    fn the_root_has_about_as_many_children_at_any_size() {
        assert_eq!([64, 1024, 8192].map(|leaves| planned(leaves, 16).len()), [8, 11, 10]);
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..Default::default() })]
        #[test]
        fn keeps_every_leaf_in_order_at_the_least_depth(leaves in 2usize..300, fanout in 2usize..20) {
            let children = planned(leaves, fanout);
            prop_assert_eq!(leaves_of(&children, fanout), (0..leaves).collect::<Vec<_>>());
            let relay_levels = children.iter().map(height).max().unwrap();
            prop_assert!(fanout.pow(relay_levels) < leaves);
        }
    }
}

//! Finds the loops of a function in its machine code.

use std::collections::{BTreeMap, BTreeSet};

use crate::x86_64::{self, Block};

#[derive(Default)]
pub struct Loops {
    blocks: Vec<Block>,
    /// For each block, the first block of the innermost loop around it.
    heads: Vec<Option<usize>>,
    /// For each such head, the branches that repeat or end its loop.
    branches: BTreeMap<usize, Vec<u64>>,
}

impl Loops {
    pub fn find(code: &[u8], address: u64) -> Self {
        let blocks = x86_64::blocks(code, address);
        let mut before = vec![Vec::new(); blocks.len()];
        for (index, block) in blocks.iter().enumerate() {
            block.next.iter().for_each(|&next| before[next].push(index));
        }
        let bodies = returns(&blocks)
            .into_iter()
            .filter_map(|(head, tails)| Some((head, body(head, tails, &before)?)));
        let mut bodies: Vec<_> = bodies.collect();
        // Inner loops come last, and take their blocks from the outer ones.
        bodies.sort_by_key(|(_, body)| std::cmp::Reverse(body.len()));
        let mut heads = vec![None; blocks.len()];
        for (head, body) in &bodies {
            body.iter().for_each(|&block| heads[block] = Some(*head));
        }
        let branches = |(head, body): &(usize, BTreeSet<usize>)| {
            let own =
                || body.iter().filter(|&&block| heads[block] == Some(*head)).map(|&block| &blocks[block]);
            let decides = |block: &&Block| {
                block.next.len() == 2 && block.next.iter().any(|next| next == head || !body.contains(next))
            };
            let deciding: Vec<_> = own().filter(decides).map(|block| block.last).collect();
            let endless = own().filter(|block| block.next.contains(head)).map(|block| block.last);
            (*head, if deciding.is_empty() { endless.collect() } else { deciding })
        };
        Self { branches: bodies.iter().map(branches).collect(), heads, blocks }
    }

    /// The branches that repeat or end the innermost loop around an instruction.
    pub fn branches_around(&self, address: u64) -> &[u64] {
        let block = self.blocks.partition_point(|block| block.start <= address).checked_sub(1);
        block.and_then(|block| self.branches.get(&self.heads[block]?)).map_or(&[], Vec::as_slice)
    }
}

/// The blocks that control can come back to, each with those from which it does.
fn returns(blocks: &[Block]) -> BTreeMap<usize, Vec<usize>> {
    let mut found = BTreeMap::<usize, Vec<usize>>::new();
    // How many of its successors each block has tried, and whether it is on the path.
    let mut states = vec![(0, false); blocks.len()];
    let mut path = Vec::from_iter((!blocks.is_empty()).then_some(0));
    while let Some(&block) = path.last() {
        let next = blocks[block].next.get(states[block].0);
        states[block] = (states[block].0 + 1, next.is_some());
        match next {
            Some(&next) if states[next].1 => found.entry(next).or_default().push(block),
            Some(&next) if states[next].0 == 0 => path.push(next),
            Some(_) => {}
            None => drop(path.pop()),
        }
    }
    found
}

/// Gives nothing for a cycle that can be entered without passing `head`. Most of those are not real:
/// they lead through a call that never returns.
fn body(head: usize, mut open: Vec<usize>, before: &[Vec<usize>]) -> Option<BTreeSet<usize>> {
    let mut body = BTreeSet::from([head]);
    while let Some(block) = open.pop() {
        if body.insert(block) {
            open.extend(before.get(block).filter(|_| block != 0)?);
        }
    }
    Some(body)
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    #[test]
    fn an_instruction_belongs_to_the_innermost_loop_around_it() {
        let code = [
            0xeb, 0x08, // 0: jmp 10, the outer loop's test
            0xff, 0xc0, // 2: inc eax
            0xff, 0xc9, // 4: dec ecx
            0x75, 0xfc, // 6: jnz 4
            0xff, 0xca, // 8: dec edx
            0x75, 0xf6, // 10: jnz 2
            0xc3, // 12: ret
        ];
        let loops = Loops::find(&code, 0);
        let around = [0, 2, 4, 6, 8, 10, 12].map(|address| loops.branches_around(address).first().copied());
        assert_eq!(around, [None, Some(10), Some(6), Some(6), Some(10), Some(10), None]);
    }

    proptest! {
        #![proptest_config(crate::seeded())]
        #[test]
        fn any_bytes_give_branches_among_them(
            code in prop::collection::vec(prop_oneof![Just(0x75), Just(0xeb), 0xf0u8.., 0u8..8, any::<u8>()], 0..80),
            address in 0u64..100,
        ) {
            let loops = Loops::find(&code, 10);
            prop_assert!(loops.branches_around(address).iter().all(|branch| (10..90).contains(branch)));
        }
    }
}

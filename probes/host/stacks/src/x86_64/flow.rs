//! Cuts a function's machine code into the blocks between its branches.

use iced_x86::{Decoder, DecoderOptions, FlowControl, Instruction, Mnemonic};

/// Instructions that run one after the other.
#[derive(Debug)]
pub struct Block {
    pub start: u64,
    /// The address of its last instruction.
    pub last: u64,
    /// The indexes of the blocks that can follow it.
    pub next: Vec<usize>,
}

fn goes_on(instruction: &Instruction) -> bool {
    use FlowControl::{Exception, IndirectBranch, Return, UnconditionalBranch};
    !matches!(instruction.flow_control(), UnconditionalBranch | IndirectBranch | Return | Exception)
}

fn target(instruction: &Instruction) -> Option<u64> {
    matches!(instruction.flow_control(), FlowControl::UnconditionalBranch | FlowControl::ConditionalBranch)
        .then(|| instruction.near_branch_target())
}

/// In the order of their addresses. The function begins with the first.
pub fn blocks(code: &[u8], address: u64) -> Vec<Block> {
    let mut instructions = Vec::<Instruction>::new();
    for instruction in Decoder::with_ip(64, code, address, DecoderOptions::NONE) {
        let is_padding = instruction.mnemonic() == Mnemonic::Nop && !instructions.last().is_some_and(goes_on);
        instructions.extend((!is_padding).then_some(instruction));
    }
    let mut targets: Vec<_> = instructions.iter().filter_map(target).collect();
    targets.sort_unstable();
    let runs: Vec<_> = instructions
        .chunk_by(|one, next| {
            goes_on(one) && target(one).is_none() && targets.binary_search(&next.ip()).is_err()
        })
        .map(|run| (run[0].ip(), &run[run.len() - 1]))
        .collect();

    let inside = address..address.saturating_add(code.len() as u64);
    let block_at = |to: u64| inside.contains(&to).then(|| runs.partition_point(|run| run.1.ip() < to));
    let mut blocks = Vec::<Block>::new();
    let mut switch = None;
    for (index, &(start, last)) in runs.iter().enumerate() {
        // Code that nothing else leads to is taken for a case of the jump table before it.
        let is_orphan = index > 0 && !goes_on(runs[index - 1].1) && targets.binary_search(&start).is_err();
        if let Some(switch) = switch.filter(|_| is_orphan) {
            blocks.get_mut(switch).into_iter().for_each(|switch: &mut Block| switch.next.push(index));
        }
        switch = if last.flow_control() == FlowControl::IndirectBranch { Some(index) } else { switch };
        let next =
            [goes_on(last).then_some(index + 1), target(last).and_then(block_at)].into_iter().flatten();
        blocks.push(Block { start, last: last.ip(), next: next.filter(|&next| next < runs.len()).collect() });
    }
    blocks
}

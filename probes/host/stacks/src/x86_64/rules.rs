//! Turns `.eh_frame` into one small rule for each instruction.

use std::ops::Range;

use gimli::{
    BaseAddresses, CfaRule, EhFrame, EhFrameHdr, EndianSlice, FrameDescriptionEntry, LittleEndian, Operation,
    RegisterRule, UnwindContext, UnwindExpression, UnwindSection, X86_64,
};
use object::LittleEndian as LE;

use super::Registers;
use crate::code::elf::Elf;

type Bytes<'a> = EndianSlice<'a, LittleEndian>;

/// How to get from a frame to its caller's.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Rule {
    /// The thread began here.
    Outermost,
    /// The kernel made this frame to run a signal handler.
    Signal,
    Frame {
        top: Top,
        bp: SavedBp,
    },
}

/// Where the stack pointer was before the call: just above the return address.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Top {
    AboveSp(i64),
    AboveBp(i64),
    /// A function that realigns its stack stores it, this far from the frame pointer.
    StoredAtBp(i64),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum SavedBp {
    Unchanged,
    AtTop(i64),
    AtBp(i64),
    Lost,
}

/// The places of registers in the context that the kernel saves for a signal handler.
const CONTEXT_BP: u64 = 120;
const CONTEXT_SP: u64 = 160;
const CONTEXT_PC: u64 = 168;

impl Rule {
    pub fn needs_bp(self) -> bool {
        matches!(self, Self::Frame { top: Top::AboveBp(_) | Top::StoredAtBp(_), .. })
    }

    /// The caller's registers. `read` gives a word of the stack.
    pub fn caller(self, now: Registers, mut read: impl FnMut(u64) -> Option<u64>) -> Option<Registers> {
        match self {
            Self::Outermost => None,
            Self::Signal => {
                let mut saved = |place| read(now.sp.wrapping_add(place));
                Some(Registers { pc: saved(CONTEXT_PC)?, sp: saved(CONTEXT_SP)?, bp: saved(CONTEXT_BP) })
            }
            Self::Frame { top, bp } => {
                let top = match top {
                    Top::AboveSp(distance) => now.sp.checked_add_signed(distance)?,
                    Top::AboveBp(distance) => now.bp?.checked_add_signed(distance)?,
                    Top::StoredAtBp(distance) => read(now.bp?.checked_add_signed(distance)?)?,
                };
                bp.caller(now, top, read)
            }
        }
    }

    /// The caller's registers, supposing that the frame's top is `top`.
    pub fn caller_above(
        rule: Option<Self>,
        now: Registers,
        top: u64,
        read: impl FnMut(u64) -> Option<u64>,
    ) -> Option<Registers> {
        let bp = if let Some(Self::Frame { bp, .. }) = rule { bp } else { SavedBp::Lost };
        bp.caller(now, top, read)
    }
}

impl SavedBp {
    fn caller(self, now: Registers, top: u64, mut read: impl FnMut(u64) -> Option<u64>) -> Option<Registers> {
        let slot = top.checked_sub(8).filter(|&slot| slot >= now.sp)?;
        let bp = match self {
            Self::Unchanged => now.bp,
            // An epilogue has popped it, though compilers do not say so.
            Self::AtTop(distance) if top.wrapping_add_signed(distance) < now.sp => now.bp,
            Self::AtTop(distance) => read(top.wrapping_add_signed(distance)),
            Self::AtBp(distance) => now.bp.and_then(|bp| read(bp.wrapping_add_signed(distance))),
            Self::Lost => None,
        };
        Some(Registers { pc: read(slot)?, sp: top, bp })
    }
}

/// A module's unwind tables.
pub struct FrameTable {
    entries: Vec<u8>,
    /// Empty in static executables, which are searched from end to end.
    index: Vec<u8>,
    bases: BaseAddresses,
}

impl FrameTable {
    pub fn read(elf: &Elf) -> Option<Self> {
        let mut bases = BaseAddresses::default();
        let mut index = Vec::new();
        if let Some(segment) = elf.segments(object::elf::PT_GNU_EH_FRAME).next() {
            bases = bases.set_eh_frame_hdr(segment.p_vaddr.get(LE));
            index = elf.loaded(segment.p_vaddr.get(LE), segment.p_filesz.get(LE))?;
        }
        let (address, length) = match elf.section(".eh_frame") {
            Some(section) => (section.sh_addr.get(LE), section.sh_size.get(LE)),
            None => {
                let header = EhFrameHdr::new(&index, LittleEndian).parse(&bases, 8).ok()?;
                (header.eh_frame_ptr().direct().ok()?, u64::MAX)
            }
        };
        Some(Self { entries: elf.loaded(address, length)?, index, bases: bases.set_eh_frame(address) })
    }

    fn section(&self) -> EhFrame<Bytes<'_>> {
        EhFrame::new(&self.entries, LittleEndian)
    }

    fn entry(&self, address: u64) -> Option<FrameDescriptionEntry<Bytes<'_>>> {
        let header = EhFrameHdr::new(&self.index, LittleEndian).parse(&self.bases, 8).ok();
        match header.as_ref().and_then(|header| header.table()) {
            Some(table) => {
                table.fde_for_address(&self.section(), &self.bases, address, EhFrame::cie_from_offset)
            }
            None => self.section().fde_for_address(&self.bases, address, EhFrame::cie_from_offset),
        }
        .ok()
    }

    /// The addresses of the function that holds this one.
    pub fn function(&self, address: u64) -> Option<Range<u64>> {
        self.entry(address).map(|entry| entry.initial_address()..entry.end_address())
    }

    /// The function that holds this address, and the rule there unless it needs other registers.
    pub fn lookup(&self, address: u64) -> Option<(Range<u64>, Option<Rule>)> {
        let entry = self.entry(address)?;
        Some((entry.initial_address()..entry.end_address(), self.rule(&entry, address)))
    }

    fn rule(&self, entry: &FrameDescriptionEntry<Bytes<'_>>, address: u64) -> Option<Rule> {
        if entry.is_signal_trampoline() {
            return Some(Rule::Signal);
        }
        let mut context = UnwindContext::new();
        let row = entry.unwind_info_for_address(&self.section(), &self.bases, &mut context, address).ok()?;
        match row.register(X86_64::RA) {
            None | Some(RegisterRule::Undefined) => return Some(Rule::Outermost),
            Some(RegisterRule::Offset(-8)) => {}
            Some(_) => return None,
        }
        let operations = |expression: &UnwindExpression<usize>| {
            let mut operations = expression.get(&self.section()).ok()?.operations(entry.cie().encoding());
            Some(std::iter::from_fn(|| operations.next().ok()?).collect::<Vec<_>>())
        };
        let top = match row.cfa() {
            &CfaRule::RegisterAndOffset { register: X86_64::RSP, offset } => Top::AboveSp(offset),
            &CfaRule::RegisterAndOffset { register: X86_64::RBP, offset } => Top::AboveBp(offset),
            CfaRule::RegisterAndOffset { .. } => return None,
            CfaRule::Expression(expression) => match operations(expression)?[..] {
                [
                    Operation::RegisterOffset { register: X86_64::RBP, offset, .. },
                    Operation::Deref { .. },
                ] => Top::StoredAtBp(offset),
                // A lazy-binding stub, which pushes a word before its last instruction.
                [_, Operation::RegisterOffset { register: X86_64::RA, .. }, ..] => {
                    Top::AboveSp(if address % 16 < 11 { 8 } else { 16 })
                }
                _ => return None,
            },
        };
        let bp = match row.register(X86_64::RBP) {
            None | Some(RegisterRule::Undefined | RegisterRule::SameValue) => SavedBp::Unchanged,
            Some(RegisterRule::Offset(offset)) => SavedBp::AtTop(offset),
            Some(RegisterRule::Expression(expression)) => match operations(&expression)?[..] {
                [Operation::RegisterOffset { register: X86_64::RBP, offset, .. }] => SavedBp::AtBp(offset),
                _ => SavedBp::Lost,
            },
            Some(_) => SavedBp::Lost,
        };
        Some(Rule::Frame { top, bp })
    }
}

//! Recognises calls and jumps in machine code.

use crate::symbols::Routine;

pub const LONGEST_CALL: u64 = 7;
pub const STUB_LENGTH: u64 = 16;

/// Where an instruction sends control.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Target {
    Code(u64),
    /// To the address that is stored at this one.
    Slot(u64),
    Computed,
}

/// What a call reaches, seen through stubs and slots.
pub enum Call {
    Direct(u64),
    Import(Routine),
    Indirect,
}

fn relative(next: u64, distance: [u8; 4]) -> u64 {
    next.wrapping_add_signed(i32::from_le_bytes(distance).into())
}

/// Each way to read the end of `code` as a call that returns to `next`, the likeliest first.
pub fn calls_ending(code: &[u8], next: u64) -> impl Iterator<Item = Target> {
    let fixed = match *code {
        [.., 0xe8, a, b, c, d] => Some(Target::Code(relative(next, [a, b, c, d]))),
        [.., 0xff, 0x15, a, b, c, d] => Some(Target::Slot(relative(next, [a, b, c, d]))),
        _ => None,
    };
    let computed =
        (0..code.len()).any(|start| indirect_call_length(&code[start..]) == Some(code.len() - start));
    fixed.into_iter().chain(computed.then_some(Target::Computed))
}

fn indirect_call_length(code: &[u8]) -> Option<usize> {
    let [0xff, operand, ref rest @ ..] = *code else { return None };
    let (mode, operation, base) = (operand >> 6, operand >> 3 & 7, operand & 7);
    let indexed = mode != 3 && base == 4;
    let base = if indexed { rest.first()? & 7 } else { base };
    let displacement = match (mode, base) {
        (0, 5) | (2, _) => 4,
        (1, _) => 1,
        _ => 0,
    };
    (operation == 2).then_some(2 + usize::from(indexed) + displacement)
}

/// Where the procedure-linkage stub at `address` jumps.
pub fn stub_target(stub: &[u8], address: u64) -> Target {
    let slot =
        jumps(stub, address).map(|(_, target)| target).find(|target| matches!(target, Target::Slot(_)));
    slot.unwrap_or(Target::Computed)
}

/// Whatever looks like a jump in `code`, with the address of its last byte. Instructions are not
/// told apart, so the caller has to check the targets.
pub fn jumps(code: &[u8], address: u64) -> impl Iterator<Item = (u64, Target)> {
    (0..code.len()).filter_map(move |start| {
        let after = |length: u64| address.wrapping_add(start as u64 + length);
        Some(match code[start..] {
            [0xe9, a, b, c, d, ..] => (after(4), Target::Code(relative(after(5), [a, b, c, d]))),
            [0x0f, 0x80..=0x8f, a, b, c, d, ..] => (after(5), Target::Code(relative(after(6), [a, b, c, d]))),
            [0xff, 0x25, a, b, c, d, ..] => (after(5), Target::Slot(relative(after(6), [a, b, c, d]))),
            [0xff, 0x20..=0x23 | 0x60..=0x67 | 0xe0..=0xe7, ..] => (after(1), Target::Computed),
            [0xeb, near, ..] => (after(1), Target::Code(after(2).wrapping_add_signed((near as i8).into()))),
            _ => return None,
        })
    })
}

/// As [`jumps`], for calls with a fixed target.
pub fn calls(code: &[u8], address: u64) -> impl Iterator<Item = (u64, Target)> {
    (0..code.len()).filter_map(move |start| {
        let after = |length: u64| address.wrapping_add(start as u64 + length);
        Some(match code[start..] {
            [0xe8, a, b, c, d, ..] => (after(4), Target::Code(relative(after(5), [a, b, c, d]))),
            [0xff, 0x15, a, b, c, d, ..] => (after(5), Target::Slot(relative(after(6), [a, b, c, d]))),
            _ => return None,
        })
    })
}

/// The addresses that `code` may leave as the first argument of a call that follows it, the
/// likeliest first. A compiler may load the address far earlier, into another register.
pub fn first_arguments(code: &[u8], address: u64) -> impl Iterator<Item = u64> {
    const RDI: u8 = 7;
    const SETTING_UP: usize = 160;
    let register = |rex: u8, operand: u8| (rex & 4) << 1 | operand >> 3 & 7;
    let load = move |start: usize, wanted: u8| match code[start..] {
        [rex @ (0x48 | 0x4c), 0x8d, operand, a, b, c, d, ..]
            if operand & 0xc7 == 5 && register(rex, operand) == wanted =>
        {
            Some(relative(address.wrapping_add(start as u64 + 7), [a, b, c, d]))
        }
        [0xbf, a, b, c, d, ..] if wanted == RDI => Some(u32::from_le_bytes([a, b, c, d]).into()),
        _ => None,
    };
    (0..code.len()).rev().take(SETTING_UP).filter_map(move |start| match code[start..] {
        [rex @ (0x48 | 0x4c), 0x89, operand, ..] if operand & 0xc7 == 0xc0 | RDI => {
            (0..start).rev().find_map(|earlier| load(earlier, register(rex, operand)))
        }
        _ => load(start, RDI),
    })
}

pub const SYSTEM_CALL: [u8; 2] = [0x0f, 0x05];

/// Whether `code` seems to hold the instruction that marks a spin loop.
pub fn pauses(code: &[u8]) -> bool {
    code.array_windows().any(|pair| *pair == [0xf3, 0x90])
}

/// The last instruction in `code` that puts `value`, an address, into a register.
pub fn last_load_of(value: u64, code: &[u8], address: u64) -> Option<u64> {
    (0..code.len()).rev().find_map(|start| {
        let here = address.wrapping_add(start as u64);
        let loaded = match code[start..] {
            [0x8d, operand, a, b, c, d, ..] if operand & 0xc7 == 5 => {
                relative(here.wrapping_add(6), [a, b, c, d])
            }
            [0xb8..=0xbf, a, b, c, d, ..] => u32::from_le_bytes([a, b, c, d]).into(),
            _ => return None,
        };
        (loaded == value).then_some(here)
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn recognises_each_form_of_call() {
        let target = |code: &[u8]| calls_ending(code, 0x1000).next();
        assert_eq!(target(&[0x90, 0xe8, 0xf0, 0xff, 0xff, 0xff]), Some(Target::Code(0xff0)));
        assert_eq!(target(&[0xff, 0x15, 0x10, 0, 0, 0]), Some(Target::Slot(0x1010)));
        let computed: [&[u8]; 5] = [
            &[0x41, 0xff, 0xd6],
            &[0xff, 0x50, 0x18],
            &[0xff, 0x54, 0x24, 0x08],
            &[0xff, 0x90, 0, 1, 0, 0],
            &[0xff, 0x14, 0xc5, 0, 1, 0, 0],
        ];
        assert_eq!(computed.map(target), [Some(Target::Computed); 5]);
        assert_eq!(target(&[0xff, 0xe0]), None);
        assert_eq!(target(&[0xff, 0xd0, 0x90]), None);
    }
}

//! Ways into the parsers, for `tests/fuzz`.

use std::fs::File;

use crate::code::Module;
use crate::code::elf::Elf;

pub fn perf_record(bytes: &[u8]) {
    std::hint::black_box(crate::perf::Record::parse(bytes));
}

/// Names addresses all over a small library, as a file and as a copy from memory.
pub fn module(file: File) {
    let copy = file.try_clone().ok().and_then(|copy| Elf::parse_copy(copy, 0));
    for elf in [Elf::parse(file), copy] {
        let module = Module::new("/nowhere/libfuzz.so".into(), elf, None);
        for offset in (0..0x2000).step_by(37).chain([u64::MAX]) {
            module.place(offset, offset % 2 == 0).function.map(|start| module.tail_calls(start));
            crate::symbols::resolve(&module, offset);
        }
    }
}

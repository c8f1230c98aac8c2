//! libFuzzer, on the target that `FUZZ_TARGET` names.

#![no_main]

use std::sync::LazyLock;

use libfuzzer_sys::{fuzz_mutator, fuzz_target, fuzzer_mutate};

static NAME: LazyLock<String> = LazyLock::new(|| std::env::var("FUZZ_TARGET").expect("FUZZ_TARGET is set"));

fuzz_target!(|bytes: &[u8]| rankscope_fuzz::target(&NAME)(bytes));

fuzz_mutator!(|bytes: &mut [u8], size: usize, most: usize, seed: u32| {
    let keeps_syntax = *NAME == "report" && !seed.is_multiple_of(8);
    let edited = keeps_syntax.then(|| rankscope_fuzz::json::mutate(&bytes[..size], seed.into())).flatten();
    match edited.filter(|edited| edited.len() <= most) {
        Some(edited) => {
            bytes[..edited.len()].copy_from_slice(&edited);
            edited.len()
        }
        None => fuzzer_mutate(bytes, size, most),
    }
});

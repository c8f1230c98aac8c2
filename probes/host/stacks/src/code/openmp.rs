//! What machine code tells about OpenMP, where runtimes have no symbols and constructs no frames.

use rankscope_data::Construct;

use super::module::{LONGEST_FUNCTION, Module};
use crate::x86_64::{self, Call, Target};

/// What is found by reading one function through.
#[derive(Default)]
pub struct Landmarks {
    /// Its calls into an OpenMP runtime, by the address of their last byte.
    calls: Vec<(u64, Construct)>,
    /// Whether it has a loop that spins.
    pub waits: bool,
}

impl Landmarks {
    pub fn of_user_code(module: &Module, function: u64) -> Option<Self> {
        let (elf, code) = (module.elf.as_ref()?, code_of(module, function)?);
        let imports = x86_64::calls(&code, function).filter_map(|(address, target)| {
            let Call::Import(routine) = module.follow(elf, target)? else { return None };
            // The next iteration of an ordered loop may be waited for, but is not itself ordered.
            let is_next = routine.name.contains("_ordered_") && routine.name.starts_with("GOMP_loop");
            Some((address, if is_next { Construct::Loop } else { Construct::of(&routine.name)? }))
        });
        // Compilers move the calls that only ask for a number, so those mark no place.
        let calls = imports.filter(|&(_, construct)| construct != Construct::Other).collect();
        Some(Self { calls, waits: false })
    }

    pub fn of_runtime(module: &Module, function: u64) -> Option<Self> {
        let (frames, code) = (module.frames()?, code_of(module, function)?);
        // libomp may keep the instruction in a function of its own.
        let calls_pause = |(_, target)| match target {
            Target::Code(callee)
                if frames.function(callee).is_some_and(|body| body.end - body.start <= 16) =>
            {
                code_of(module, callee).is_some_and(|code| x86_64::pauses(&code))
            }
            _ => false,
        };
        let waits = x86_64::pauses(&code) || x86_64::calls(&code, function).any(calls_pause);
        Some(Self { calls: Vec::new(), waits })
    }

    pub fn last_before(&self, address: u64) -> Option<Construct> {
        self.calls.iter().rev().find(|call| call.0 < address).map(|call| call.1)
    }
}

/// The function that gcc has made of the region which the call ending at `call` opens.
pub fn outlined(module: &Module, function: u64, call: u64) -> Option<u64> {
    let code = code_of(module, function)?;
    let is_outlined =
        |&start: &u64| module.functions().names(start, Some(start)).any(|name| name.contains("._omp_fn."));
    x86_64::first_arguments(code.get(..(call - function) as usize)?, function).find(is_outlined)
}

fn code_of(module: &Module, function: u64) -> Option<Vec<u8>> {
    let body = module.frames()?.function(function)?;
    module.elf.as_ref()?.loaded(body.start, (body.end - body.start).min(LONGEST_FUNCTION))
}

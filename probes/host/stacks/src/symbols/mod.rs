//! Gives addresses their function, file and line.

mod debug_file;
mod dwarf;
mod loops;
mod names;
mod paged;
mod routine;

use rankscope_data::{Loop, Symbol};
use rustc_hash::FxHashMap;

use crate::code::tables::Functions;
use crate::code::{Module, Owner};
use crate::{python, x86_64};
use dwarf::{Dwarf, Inlined};
use loops::Loops;
pub use routine::{Routine, Work, mpi_call_name};

/// How far before an OpenMP region's body the function that starts it is sought.
const REGION_SEARCH: u64 = 256 << 10;
/// Longer functions are not searched for loops, nor a loop's further branches for its line.
const LOOP_SEARCH: u64 = 256 << 10;
const MOST_BRANCHES: usize = 8;

/// What a module's debug information adds to its own symbol table.
#[derive(Default)]
pub struct Source {
    dwarf: Option<Dwarf>,
    /// The symbol table of a separate debug file.
    functions: Functions,
    /// By the start of their function.
    loops: FxHashMap<u64, Loops>,
}

impl Source {
    fn read(module: &Module) -> Option<Self> {
        let elf = module.elf.as_ref()?;
        let separate = elf.section(".debug_info").is_none().then(|| debug_file::separate(module)).flatten();
        let (elf, path) = separate.as_ref().map_or((elf, &module.path), |(elf, path)| (elf, path));
        Some(Self {
            dwarf: Dwarf::read(elf, debug_file::supplement(module, elf, path).as_ref()),
            functions: if separate.is_some() { Functions::read(elf) } else { Functions::default() },
            loops: FxHashMap::default(),
        })
    }

    /// The functions at this address, innermost first. Only the last is sure to exist as code.
    fn functions_at(&self, module: &Module, offset: u64) -> Vec<Inlined> {
        let mut frames = self.dwarf.as_ref().map(|dwarf| dwarf.frames(offset)).unwrap_or_default();
        let mut outermost = frames.pop().unwrap_or_default();
        let start = function_start(module, offset);
        let symbol = self.functions.name(offset, start).or_else(|| module.functions().name(offset, start));
        // Only the symbol has the namespace of a static C++ function, and the public name of libc's.
        let better = |symbol: &str| symbol.starts_with("_Z") || module.owner == Owner::System;
        if let Some(symbol) = symbol.filter(|symbol| outermost.name.is_none() || better(symbol)) {
            outermost.name = Some(symbol.into_owned());
        }
        frames.push(outermost);
        frames
    }

    /// The innermost loop around an address, and the index of its function among `frames`, which are
    /// those of the address.
    fn loop_around(&mut self, module: &Module, offset: u64, frames: &[Inlined]) -> Option<(usize, Loop)> {
        let body = module.frames()?.function(offset).filter(|body| body.end - body.start <= LOOP_SEARCH)?;
        let find = || {
            Some(Loops::find(&module.elf.as_ref()?.loaded(body.start, body.end - body.start)?, body.start))
        };
        self.loops.entry(body.start).or_insert_with(|| find().unwrap_or_default());
        let branches = self.loops[&body.start].branches_around(offset).iter().take(MOST_BRANCHES);
        // A `break`, or a test in inlined code, comes after the loop's own line or lies deeper.
        let (branch, of_branch) = (branches.map(|&branch| (branch, self.functions_at(module, branch))))
            .min_by_key(|(_, frames)| (frames[0].line.is_none(), frames.len(), frames[0].line))?;
        // A compiler may move a caller's instruction into the loop of what it has inlined.
        let calls_alike = |depth: &usize| {
            let (own, theirs) = (&frames[..frames.len() - depth], &of_branch[..of_branch.len() - depth]);
            matches!((own, theirs), ([.., callee, caller], [.., other, by]) if (&callee.name, caller.line) == (&other.name, by.line))
        };
        let depth = (0..).take_while(calls_alike).count();
        Some((
            frames.len() - 1 - depth,
            Loop { line: of_branch[of_branch.len() - 1 - depth].line, offset: branch },
        ))
    }

    /// The function that starts an OpenMP region, whose body clang emits after it without a name.
    fn region_parent(&self, module: &Module, offset: u64) -> Option<String> {
        let (elf, mut body) = (module.elf.as_ref()?, function_start(module, offset)?);
        loop {
            let start = body.saturating_sub(REGION_SEARCH).max(elf.code_around(body)?.start);
            let code = elf.loaded(start, body - start)?;
            let Some(fork) = x86_64::last_load_of(body, &code, start) else {
                // Unoptimised, the body is called by a wrapper that follows it.
                let wrapper = module.frames()?.function(body)?.end.next_multiple_of(16);
                let fork = x86_64::last_load_of(wrapper, &code, start)?;
                return self.named_function(module, fork);
            };
            if let Some(name) = self.named_function(module, fork) {
                return Some(name);
            }
            body = function_start(module, fork).filter(|&outer| outer < body)?;
        }
    }

    fn named_function(&self, module: &Module, offset: u64) -> Option<String> {
        self.functions_at(module, offset)
            .iter()
            .find_map(|frame| names::readable(frame.name.as_ref()?, frame.is_c))
    }
}

fn function_start(module: &Module, offset: u64) -> Option<u64> {
    Some(module.frames()?.function(offset)?.start)
}

pub fn resolve(module: &Module, offset: u64) -> Vec<Symbol> {
    let mut source = module.source.lock().unwrap();
    let source = source.get_or_insert_with(|| Source::read(module).unwrap_or_default());
    let module_name = module.path.file_name().unwrap_or_default().to_string_lossy();
    let runtime =
        module.place(offset, false).owner != Owner::User || python::is_numerical_library(&module.path);
    let frames = source.functions_at(module, offset);
    let around = (!runtime).then(|| source.loop_around(module, offset, &frames)).flatten();
    let symbol = |(index, frame): (usize, Inlined)| {
        let function = match &frame.name {
            Some(name) => names::readable(name, frame.is_c)
                .or_else(|| source.region_parent(module, offset))
                .unwrap_or_else(|| "OpenMP region".to_owned()),
            None => format!("{module_name}+{:#x}", function_start(module, offset).unwrap_or(offset)),
        };
        Symbol {
            runtime: runtime || names::is_runtime(&function, frame.file.as_deref()),
            function,
            file: frame.file,
            line: frame.line,
            module: module_name.to_string(),
            in_loop: around.filter(|around| around.0 == index).map(|around| around.1),
        }
    };
    frames.into_iter().enumerate().map(symbol).collect()
}

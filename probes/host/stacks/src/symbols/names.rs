//! Turns the names that compilers make into those that programmers wrote.

use cpp_demangle::DemangleOptions;

use crate::code::listed;

/// The function's name without arguments, template parameters, hashes or the compiler's
/// suffixes. The body of an OpenMP region is named after the function that it stands in;
/// nothing is returned if the symbol does not tell which. `is_c` keeps a trailing underscore.
pub fn readable(symbol: &str, is_c: bool) -> Option<String> {
    if listed(".omp* __omp_outlined* omp_outlined*", symbol) {
        return None;
    }
    if let Some(rust) = rust(symbol) {
        return Some(rust);
    }
    // `.isra.0`, `.cold`, `._omp_fn.1`, `.omp_outlined`, `@GLIBC_2.17`
    let plain = symbol.split(['.', '@']).next().filter(|plain| !plain.is_empty()).unwrap_or(symbol);
    let name = cpp(plain).or_else(|| (!is_c).then(|| fortran(plain))?);
    Some(name.unwrap_or_else(|| without_templates(plain)))
}

fn rust(symbol: &str) -> Option<String> {
    let demangled = rustc_demangle::try_demangle(symbol).ok()?;
    let name = format!("{demangled:#}");
    // Without a hash, it is C++ in the same scheme.
    let is_rust = symbol.starts_with("_R") || name != demangled.to_string();
    is_rust.then(|| without_templates(&implementing_type(&name)).replace("::::", "::"))
}

/// `Type::method` of `<Type as Trait>::method`, or `Trait::method` if the type is generic.
fn implementing_type(name: &str) -> String {
    let Some(rest) = name.strip_prefix('<') else { return name.to_owned() };
    let Some((qualified, method)) = closing(rest, '<', '>').map(|end| (&rest[..end], &rest[end + 1..]))
    else {
        return name.to_owned();
    };
    let qualified = without_templates(qualified);
    let owner = match qualified.split_once(" as ") {
        Some((kind, _)) if kind.contains("::") => kind,
        Some((_, interface)) => interface,
        None => &qualified,
    };
    format!("{}{method}", owner.trim_start_matches('&').trim_start_matches("mut "))
}

fn cpp(symbol: &str) -> Option<String> {
    let parsed = cpp_demangle::Symbol::new(symbol.starts_with("_Z").then_some(symbol)?).ok()?;
    let name = parsed.demangle_with_options(&DemangleOptions::new().no_params().no_return_type()).ok()?;
    let name =
        name.replace("(anonymous namespace)::", "").replace("[abi:cxx11]", "").replace("::__cxx11", "");
    Some(without_groups(&without_templates(&name), '(', ')').replace(" const", ""))
}

fn fortran(symbol: &str) -> Option<String> {
    let scoped = |(module, procedure): (&str, &str)| format!("{module}::{procedure}");
    let lower = !symbol.starts_with('_') && !symbol.bytes().any(|byte| byte.is_ascii_uppercase());
    if matches!(symbol, "MAIN__" | "MAIN_" | "_QQmain") {
        Some("MAIN".to_owned())
    } else if let Some(flang) = symbol.strip_prefix("_Q") {
        let scopes: Vec<_> = flang.split(char::is_uppercase).filter(|scope| !scope.is_empty()).collect();
        (!scopes.is_empty()).then(|| scopes.join("::"))
    } else if lower {
        let name = symbol.strip_suffix('_')?;
        Some(name.split_once("_mp_").map_or_else(|| name.to_owned(), scoped))
    } else {
        symbol.strip_prefix("__")?.split_once("_MOD_").map(scoped)
    }
}

fn without_templates(name: &str) -> String {
    without_groups(name, '<', '>')
}

/// Drops each bracketed group, but leaves the names of operators whole.
fn without_groups(name: &str, open: char, close: char) -> String {
    let (mut kept, mut rest) = (String::new(), name);
    while let Some((before, after)) = rest.split_once(open) {
        kept.push_str(before);
        let operator = kept.ends_with("operator")
            || open == '<' && kept.ends_with("operator<") && after.starts_with(['<', ' ', '=']);
        rest = match closing(after, open, close).filter(|_| !operator) {
            Some(end) => &after[end + 1..],
            None => {
                kept.push(open);
                after
            }
        };
    }
    kept.push_str(rest);
    kept.trim_end().to_owned()
}

/// Where the bracket that was opened just before `text` closes.
fn closing(text: &str, open: char, close: char) -> Option<usize> {
    let mut depth = 1;
    let closes = |&(index, letter): &(usize, char)| {
        depth += i32::from(letter == open) - i32::from(letter == close && !text[..index].ends_with('-'));
        depth == 0
    };
    text.char_indices().find(closes).map(|(index, _)| index)
}

/// Whether a function, known by its readable name, came from a language's or MPI's own sources.
pub fn is_runtime(function: &str, file: Option<&str>) -> bool {
    const NAMES: &str = "std::* core::* alloc::* mpi::* mpi_sys::* __rust* __gnu_cxx::* __gthread_* MPI::* \
        boost::mpi::* RSMPI_*";
    const FOLDERS: [&str; 7] = [
        "/include/c++/",
        "/lib/gcc/",
        "/lib/clang/",
        "/usr/include/x86_64-linux-gnu/bits/",
        "/usr/include/bits/",
        "/ompi/mpi/cxx/",
        "/rustlib/src/",
    ];
    // Fortran programs have modules of their own named `core` and `alloc`.
    let fortran =
        file.and_then(|file| file.rsplit_once('.')).is_some_and(|(_, kind)| kind.starts_with(['f', 'F']));
    listed(NAMES, function) && !fortran
        || file
            .is_some_and(|file| file.starts_with("/rustc/") || FOLDERS.iter().any(|part| file.contains(part)))
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    #[test]
    fn gives_the_names_that_were_written() {
        for (symbol, name) in [
            ("relax.isra.0.cold", "relax"),
            ("relax._omp_fn.3", "relax"),
            ("relax.omp_outlined", "relax"),
            ("_ZN9LAMMPS_NS9PairLJCut7computeEii", "LAMMPS_NS::PairLJCut::compute"),
            ("_ZN4Grid4stepEv", "Grid::step"),
            ("_ZNSt6vectorIiSaIiEE9push_backERKi.part.0", "std::vector::push_back"),
            ("_ZN12_GLOBAL__N_14workIdEEvT_", "work"),
            ("_ZNK4GridclEii", "Grid::operator()"),
            ("_ZNK4GridltERKS_", "Grid::operator<"),
            ("_ZN4GridlsEi", "Grid::operator<<"),
            ("_ZN4GridptEv", "Grid::operator->"),
            ("_ZZ5solveiENKUliE_clEi", "solve::{lambda#1}::operator()"),
            ("_ZN6solver4step17h0123456789abcdefE", "solver::step"),
            (
                "_ZN44_$LT$solver..Grid$u20$as$u20$solver..Run$GT$3run17h0123456789abcdefE",
                "solver::Grid::run",
            ),
            ("__mesh_MOD_refine", "mesh::refine"),
            ("__mesh_MOD_refine._omp_fn.0", "mesh::refine"),
            ("mesh_mp_refine_", "mesh::refine"),
            ("_QMmeshPrefine", "mesh::refine"),
            ("dgemm_", "dgemm"),
            ("MAIN__", "MAIN"),
        ] {
            assert_eq!(readable(symbol, false).as_deref(), Some(name));
        }
        assert_eq!(readable("step_", true).as_deref(), Some("step_"));
        assert_eq!(readable(".omp_outlined..7", false), None);
    }

    #[test]
    fn tells_runtime_code_from_the_users() {
        assert!(is_runtime("mpi::collective::Root::broadcast_into", None));
        assert!(is_runtime("operator[]", Some("/usr/include/c++/12/bits/stl_vector.h")));
        assert!(!is_runtime("core::step", Some("/home/ann/core.f90")));
        assert!(!is_runtime("standard::step", Some("/home/ann/step.cpp")));
    }

    proptest! {
        #![proptest_config(crate::seeded())]
        #[test]
        fn leaves_a_plain_name_alone(name in "[a-z][a-z0-9]{0,12}", suffix in r"(\.(isra|part|cold|[0-9]))*") {
            prop_assert_eq!(readable(&format!("{name}{suffix}"), false), Some(name));
        }

        #[test]
        fn names_any_symbol(symbol in r"(_Z|_ZN|_R|_Q|__|<|)[a-zA-Z0-9<>()_$é-]{0,24}") {
            prop_assert!(readable(&symbol, false).is_some());
        }
    }
}

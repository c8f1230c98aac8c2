//! Ranks, functions, places and properties by name.

use itertools::Itertools;
use rankscope_report::{Location, RankSet, Report};

use super::count;
use crate::plain;

const MOST_RANGES: usize = 6;
const LONGEST_FUNCTION: usize = 80;

/// `rank 2`, `ranks 0-1,3` or, for a scattered set, `512 ranks (0,2,4,...,1022)`.
pub fn ranks(set: &RankSet) -> String {
    match set.len() {
        0 => "an unknown rank".into(),
        1 => format!("rank {set}"),
        _ if set.ranges().nth(MOST_RANGES).is_none() => format!("ranks {set}"),
        size => {
            let first = set.ranges().take(3).map(RankSet::from).join(",");
            let last = set.ranges().last().map(RankSet::from).unwrap_or_default();
            format!("{} ranks ({first},...,{last})", count(size))
        }
    }
}

/// The function's name, without its template arguments if it is long.
pub fn function(location: &Location) -> String {
    let name = plain(&location.function);
    if name.is_empty() {
        return match location.module.as_str() {
            "" => "unknown code".into(),
            module => format!("unnamed code of {}", plain(module)),
        };
    }
    if name.chars().count() <= LONGEST_FUNCTION {
        return name.into_owned();
    }
    let short = without_template_arguments(&name);
    match short.char_indices().nth(2 * LONGEST_FUNCTION) {
        Some((end, _)) => format!("{}...", &short[..end]),
        None => short,
    }
}

fn without_template_arguments(name: &str) -> String {
    let mut short = String::new();
    let mut depth = 0;
    for character in name.chars() {
        match character {
            // A Rust name may open with `<Type as Trait>`, which is no argument list.
            '<' if !short.is_empty() && !short.trim_end_matches('<').ends_with("operator") => depth += 1,
            '>' if depth > 0 => {
                depth -= 1;
                if depth == 0 {
                    short.push_str("<...>");
                }
            }
            _ if depth == 0 => short.push(character),
            _ => {}
        }
    }
    if depth == 0 { short } else { name.to_owned() }
}

/// `mesh.c:41` or, without debug information, `liblammps.so+0x5a10`; empty if neither is known.
pub fn place(report: &Report, location: &Location) -> String {
    let place = match (&location.file, location.line, location.offset) {
        (Some(file), Some(line), _) => format!("{}:{line}", relative(report, file)),
        (Some(file), None, _) => relative(report, file).to_owned(),
        (None, _, Some(offset)) => format!("{}+{offset:#x}", location.module),
        (None, _, None) => location.module.clone(),
    };
    plain(&place).into_owned()
}

/// The path as seen from the job's working directory, if it lies below that. It is not made plain.
pub fn relative<'a>(report: &Report, file: &'a str) -> &'a str {
    let directory = report.job.directory.trim_end_matches('/');
    let below = file.strip_prefix(directory).and_then(|rest| rest.strip_prefix('/'));
    below.filter(|_| !directory.is_empty()).unwrap_or(file)
}

/// `late receiver` for `late-receiver`.
pub fn property(name: &str) -> String {
    let name = plain(name);
    let mut words = name.split('-').map(|word| match word {
        "mpi" => "MPI",
        "omp" => "OpenMP",
        "io" => "I/O",
        "rma" => "RMA",
        "nxn" => "NxN",
        word => word,
    });
    words.join(" ")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn scattered_ranks_are_abbreviated() {
        assert_eq!(ranks(&"0-1,3".parse().unwrap()), "ranks 0-1,3");
        assert_eq!(ranks(&(0..4096).step_by(2).collect()), "2,048 ranks (0,2,4,...,4094)");
    }

    #[test]
    fn only_long_names_lose_their_template_arguments() {
        let named = |name: String| function(&Location { function: name, ..Location::default() });
        let arguments = "std::vector<double>, ".repeat(5);
        assert_eq!(named("Grid<3>::sweep".into()), "Grid<3>::sweep");
        assert_eq!(named(format!("Grid<{arguments}3>::operator<<")), "Grid<...>::operator<<");
        assert_eq!(named("é".repeat(500)).chars().count(), 163);
    }
}

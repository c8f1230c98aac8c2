//! Moves an OpenMP finding to the line of its directive.
//!
//! gcc gives some of its calls into the runtime no line of their own, so they get that of whatever
//! code comes before them. gfortran gives others the line at which the construct ends.

use std::path::Path;

use rankscope_report::{Finding, Location, Report};

const FARTHEST: usize = 200;

pub fn find(report: &mut Report) {
    for Finding { site, path, .. } in &mut report.findings {
        let Some(construct) = site.call.strip_prefix("omp ") else { continue };
        let at_directive = |place: &Location| {
            let line =
                directive_line(&super::read(Path::new(place.file.as_ref()?))?, construct, place.line?)?;
            Some(Location { line: Some(line), ..place.clone() })
        };
        // The code before may be that of an inlined function.
        let places = [&site.location].into_iter().chain(&*path);
        let first = places.enumerate().find_map(|(index, place)| Some((index, at_directive(place)?)));
        if let Some((inlined, found)) = first {
            site.location = found;
            path.drain(..inlined);
        }
    }
}

fn directive_line(text: &str, construct: &str, line: u32) -> Option<u32> {
    // With how many lines below the call's its directive can be.
    let (words, below): (&[&str], usize) = match construct {
        "barrier" => (&["barrier", "for", "do", "loop", "sections", "workshare", "single"], 0),
        "single" => (&["single", "master", "masked"], 8),
        "for" => (&["for", "do", "loop", "sections"], 0),
        "task" => (&["task", "taskloop"], 0),
        "taskwait" => (&["taskwait", "taskgroup"], 2),
        "parallel" => (&["parallel"], 0),
        "critical" | "ordered" => (&[construct], 2),
        _ => return None,
    };
    let line = line as usize;
    let near = || (1usize..).zip(text.lines()).take(line + FARTHEST).skip(line.saturating_sub(FARTHEST));
    // The barrier of a combined construct is its region's end, and no call of the program's.
    let fits = |text: &str| opens(text, words) && !(construct == "barrier" && opens(text, &["parallel"]));
    let directives = || near().filter(|(_, text)| fits(text)).map(|(number, _)| number);
    let nearest =
        directives().filter(|&number| number <= line + below).min_by_key(|number| number.abs_diff(line));
    // A region's first construct may have the line of the region.
    let region = near().filter(|&(number, text)| number <= line && opens(text, &["parallel"])).last();
    let found = match region {
        Some((start, _)) if nearest.is_none_or(|nearest| nearest < start) => {
            directives().find(|&number| number > line)
        }
        _ => nearest,
    };
    found.map(|number| number as u32)
}

fn opens(line: &str, constructs: &[&str]) -> bool {
    let line = line.trim_start().to_ascii_lowercase();
    let in_c =
        || line.strip_prefix('#')?.trim_start().strip_prefix("pragma")?.trim_start().strip_prefix("omp");
    let in_fortran = || line.strip_prefix(['!', 'c', '*'])?.strip_prefix("$omp");
    let clauses =
        in_c().or_else(in_fortran).and_then(|rest| rest.split(['/', '!']).next()).unwrap_or_default();
    let mut words = clauses
        .split(|letter: char| !letter.is_alphanumeric() && letter != '_')
        .filter(|word| !word.is_empty());
    words.clone().next() != Some("end") && words.any(|word| constructs.contains(&word))
}

#[cfg(test)]
mod tests {
    use super::directive_line;

    #[test]
    fn a_call_moves_to_its_own_directive() {
        let c = "#pragma omp parallel // for all\n{\nf();\n  # pragma omp single\ng();\n#pragma omp for\nfor (;;)\nh();\n}";
        assert_eq!(directive_line(c, "single", 3), Some(4));
        assert_eq!(directive_line(c, "barrier", 8), Some(6));
        assert_eq!(directive_line(c, "barrier", 1), Some(4));
        assert_eq!(directive_line(c, "critical", 3), None);
        let fortran = "!$OMP PARALLEL DO\r\ndo i = 1, n\r\nend do\r\n!$OMP END PARALLEL DO\r\n";
        assert_eq!(directive_line(fortran, "parallel", 4), Some(1));
    }
}

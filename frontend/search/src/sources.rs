//! Keeps the source lines around each finding and cause, so that a report can show them anywhere.

mod directives;

use std::path::Path;

use rankscope_report::Report;

const CONTEXT: u32 = 4;
const LARGEST_FILE: u64 = 32 << 20;
const LONGEST_LINE: usize = 400;

pub fn keep(report: &mut Report) {
    directives::find(report);
    let findings = report.findings.iter();
    let places = findings.flat_map(|finding| {
        finding.causes.iter().map(|cause| &cause.location).chain([&finding.site.location])
    });
    for (file, line) in places.filter_map(|place| place.file.as_ref().zip(place.line)) {
        if report.sources.get(file).is_some_and(|lines| {
            lines.contains_key(&line.saturating_add(CONTEXT))
                && lines.contains_key(&line.saturating_sub(CONTEXT).max(1))
        }) {
            continue;
        }
        let Some(text) = read(Path::new(file)) else { continue };
        let lines = (1u32..).zip(text.lines()).filter(|(number, _)| number.abs_diff(line) <= CONTEXT);
        let lines = lines.map(|(number, text)| (number, text.chars().take(LONGEST_LINE).collect()));
        report.sources.entry(file.clone()).or_default().extend(lines);
    }
}

/// Debug information can name anything, a pipe or a device too.
fn read(path: &Path) -> Option<String> {
    path.metadata().ok().filter(|file| file.is_file() && file.len() <= LARGEST_FILE)?;
    Some(String::from_utf8_lossy(&std::fs::read(path).ok()?).into_owned())
}

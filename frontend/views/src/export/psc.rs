//! Periscope's list of properties.

use rankscope_report::Report;

use super::Error;
use super::interner::Interner;
use super::xml::Xml;
use crate::phrase;

/// The format lists a finding's ranks one by one.
const MOST_MILLION_RANKS: u64 = 10;

pub fn experiment(report: &Report) -> Result<Vec<u8>, Error> {
    if report.findings.iter().map(|finding| finding.ranks.len()).sum::<u64>() > MOST_MILLION_RANKS * 1_000_000
    {
        return Err(Error::TooLarge(MOST_MILLION_RANKS));
    }
    let (job, began) = (&report.job, phrase::began(report));
    let threads = job.threads.max(1);
    let mut xml = Xml::new();
    xml.open("Experiment", &[("xmlns", &"http://www.lrr.in.tum.de/Periscope")]);
    xml.text("date", began.strftime("%F")).text("time", began.strftime("%T"));
    xml.text("numProcs", job.ranks).text("numThreads", threads).text("dir", &job.directory);

    let mut files = Interner::new();
    for finding in &report.findings {
        let place = &finding.site.location;
        let (file, line) = (place.file.as_ref().unwrap_or(&place.module), place.line.unwrap_or_default());
        let file_id = files.index(file) + 1;
        let region = if finding.site.call.starts_with("MPI_") { "MPI_CALL" } else { "SUB_REGION" };
        xml.open("property", &[("cluster", &(finding.ranks.len() > 1)), ("ID", &finding.property)]);
        xml.text(
            "name",
            format!("{} in {}", phrase::property(&finding.property), phrase::caller(&finding.site)),
        );
        xml.open(
            "context",
            &[
                ("FileID", &file_id),
                ("FileName", file),
                ("RFL", &line),
                ("Config", &format!("{}x{threads}", job.ranks)),
                ("Region", &region),
                ("RegionId", &format!("{file_id}-{line}")),
            ],
        );
        for rank in finding.ranks.iter() {
            xml.empty("execObj", &[("process", &rank), ("thread", &0)]);
        }
        xml.close()
            .text("severity", format!("{:.4}", finding.severity * 100.0))
            .text("confidence", finding.confidence);
        xml.open("addInfo", &[]);
        for cause in &finding.causes {
            let place = phrase::place(report, &cause.location);
            xml.text("cause", format!("{} {place}", phrase::cause(cause, finding)).trim_end());
        }
        xml.text("advice", &finding.advice).close().close();
    }
    Ok(xml.finish())
}

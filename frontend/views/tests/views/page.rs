use rankscope_report::{Report, Verdict};
use rankscope_views::{Format, plain};
use serde_json::json;

use crate::readers::{exported, node, run};
use crate::reports::{HOSTILE, hostile, network, solver, study, traced};
use crate::simulated::enlarged;

#[test]
fn nodejs_the_scripts_are_typed_and_pass_the_linter() {
    run("npm", &["run", "--silent", "check"], None::<&str>);
}

/// One test, because the browser takes long to start.
#[test]
fn nodejs_pages_work_in_a_browser_without_errors_or_network() {
    let hung = Report { verdict: Verdict::NoProgress, ..solver() };
    let reports = [
        traced(400),
        hostile(&traced(3)),
        enlarged(solver()),
        network(),
        hung,
        Report::new(),
        hostile(&study()),
    ];
    let pages = reports.map(|report| exported(&report, Format::Html));
    let seen = node("tests/readers/use_page.js", &pages);
    for index in 0..pages.len() {
        assert_eq!(
            (&seen[index]["problems"], &seen[index]["images"]),
            (&json!([]), &json!(0)),
            "page {index}"
        );
        assert_ne!(seen[index]["light"], seen[index]["dark"]);
    }

    let small = &seen[0];
    assert_eq!(small["headline"], "30% of the job's time is lost waiting for rank 2; the cause is in refine");
    let sections = ["Causes", "Timeline", "Efficiency", "Ranks", "Stacks", "Messages", "Totals", "Search"];
    assert_eq!(small["sections"], json!(sections));
    assert_eq!(small["marked"], "        split(&mesh->cell[i]);");
    assert_eq!(small["rank"], "rank 2: 97% in the program's own code");
    assert_eq!(small["traffic"], "rank 2 to rank 3: 300 messages, 2.3 MiB");
    assert_eq!(small["frame"], "refine: 61% of the culprit's time, 19% of the peers'");
    assert!(small["wait"].as_str().unwrap().contains("ms for rank 2 ("), "{small}");
    assert_eq!(small["whole"], "4.00 s from 0 ns; heights show shares of time; zoom in to see messages");
    for (zoom, key) in
        [("near", "call"), ("near", "waiting"), ("near", "path"), ("far", "waiting"), ("far", "path")]
    {
        assert!(small[zoom][key].as_u64().unwrap() > 500, "{zoom} {key}: {small}");
    }

    for part in ["headline", "marked", "frame", "wait"] {
        assert!(seen[1][part].as_str().unwrap().contains(&*plain(HOSTILE)), "{part}: {}", seen[1]);
    }
    assert!(pages[2].path.metadata().unwrap().len() <= 5 << 20);
    assert!(seen[2]["rank"].as_str().unwrap().starts_with("ranks 256-383: "));
    assert_eq!(seen[3]["plotted"], 22 * 6 + 2);
    assert_eq!(seen[6]["sections"], json!(["Scaling", "Losses", "Models", "Failures"]));
    assert_eq!(seen[4]["headline"], "No progress: the job is most likely held up by rank 2");
}

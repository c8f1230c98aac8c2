//! The POP efficiencies as a tree, in which each figure is the product of those below it.

use maud::{Html, html};
use rankscope_report::Report;

use super::widgets::gauge;

/// POP regards less than this as worth looking into.
const ACCEPTABLE: f64 = 0.8;

pub fn section(report: &Report) -> Option<Html> {
    let efficiency = report.efficiency.as_ref()?;
    let hosts = efficiency.hosts.iter().flat_map(|hosts| {
        [
            factor("Within hosts", "between the ranks of one host", hosts.within, []),
            factor("Between hosts", "from one host to another", hosts.between, []),
        ]
    });
    let balance = factor(
        "Load balance",
        "the mean rank's work over the busiest rank's",
        efficiency.load_balance,
        hosts,
    );
    let communication = factor(
        "Communication",
        "the share of time that the busiest rank is outside MPI",
        efficiency.communication,
        [],
    );
    let openmp = efficiency.openmp.map(|openmp| {
        let parts = [
            factor(
                "Serial parts",
                "lowered by threads that idle outside parallel regions",
                openmp.serial,
                [],
            ),
            factor("Balance", "lowered by uneven work within parallel regions", openmp.balance, []),
            factor("Scheduling", "lowered by the runtime's own work", openmp.scheduling, []),
        ];
        factor("OpenMP", "the share of the threads' time outside MPI that is work", openmp.parallel, parts)
    });
    let parts = [balance, communication].into_iter().chain(openmp);
    let all = factor(
        "Parallel efficiency",
        "the share of all time that is useful work",
        efficiency.parallel,
        parts,
    );
    Some(html! {
        p.intro { "Each figure is the product of those indented below it. Under 80%, it is worth a look." }
        ul.card.tree { (all) }
    })
}

fn factor(name: &str, meaning: &str, value: f64, parts: impl IntoIterator<Item = Html>) -> Html {
    let mut parts = parts.into_iter().peekable();
    html! {
        li {
            .factor.poor[value < ACCEPTABLE] {
                span { b { (name) } " " span.aside { (meaning) } } (gauge(value))
            }
            @if parts.peek().is_some() { ul { @for part in parts { (part) } } }
        }
    }
}

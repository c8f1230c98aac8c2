//! What the probe on file calls adds to each, from alternating slices of one run, beside what it
//! charges to the budget.

use std::io::{BufRead, BufReader, Write};
use std::process::{ExitCode, Stdio};
use std::time::Duration;

use rankscope_data::SECOND;
use rankscope_link::{Link, Lobby, Mode};
use rankscope_tests::{Folder, Program, Row, Table, Turn, User, median, wait_until};

const CALLS: [&str; 5] = ["pwrite", "fputc", "fprintf", "ostream", "open+close"];
const COUNT: u64 = 4_000;
const SLICES: usize = 41;

fn main() -> ExitCode {
    let (program, folder) = (Program::new("files/costs.cpp").build(), Folder::new(User::default()));
    let (_turn, mut lobby, mut table) = (Turn::take(), Lobby::open(Mode::Off).unwrap(), Table::default());
    let mut command = folder.command(program);
    let mut child =
        command.envs(lobby.environment()).stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
    let mut answers = BufReader::new(child.stdout.take().unwrap()).lines().map(Result::unwrap);
    assert_eq!(answers.next().unwrap(), "ready");
    let mut link = Link::adopt(&lobby.arrivals(Duration::from_secs(10))[0]).unwrap();
    for call in CALLS {
        let mut slice = |link: &mut Link| -> f64 {
            wait_until("the slots are switched", || link.poll().is_ok() && link.settled());
            writeln!(child.stdin.as_ref().unwrap(), "{call} {COUNT}").unwrap();
            answers.next().unwrap().parse().unwrap()
        };
        let pair = |_| {
            let off = slice(&mut link);
            link.count_file_calls(SECOND);
            let added = slice(&mut link) - off;
            (off, (added, (SECOND as i64 - link.stop_file_calls()) as f64 / COUNT as f64))
        };
        let (off, (added, charged)): (Vec<_>, (Vec<_>, Vec<_>)) = (0..SLICES).map(pair).unzip();
        let row = Row::new(format!("File probe: added to `{call}`"), median(added), "ns");
        table.add(row.beside("the call itself", median(off)).at_most(median(charged).round()));
    }
    child.wait().unwrap();
    table.finish()
}

//! What a default `attach` costs a job that has a rank on every core, by the job's own clock.
//!
//! Arguments, both optional: the number of attaches, and part of one job's name.

mod pace;
mod slices;

use std::process::ExitCode;

use rankscope_logp::Estimate;
use rankscope_tests::{Launch, Mpi, Program, Row, Table, median, paths};

use crate::pace::{Lengths, Pace, Stretch};
use crate::slices::{Attach, Slice};

const ATTACHES: usize = 30;

fn lammps(ranks: u32, filled: &str) -> Launch {
    let counter = Program::new("overhead/count_receives.c").flags(&["-shared", "-fPIC"]).build();
    Launch::installed(Mpi::OpenMpi, ranks, "lmp")
        .before_program(&["-x", &format!("LD_PRELOAD={}", counter.display())])
        .args(&["-in", "melt.in", "-log", "none", "-var", "filled", filled])
        .input(&paths::planted("overhead/melt.in"))
        .env("OMP_NUM_THREADS", "1")
        .ready_line("Step")
}

fn main() -> ExitCode {
    let attaches = std::env::args().nth(1).map_or(ATTACHES, |count| count.parse().expect("a number"));
    let only = std::env::args().nth(2).unwrap_or_default();
    let ranks = std::thread::available_parallelism().unwrap().get() as u32 / 2 * 2;
    let jobs = [
        ("ping-pong", Program::new("overhead/ping_pong.c").launch(ranks)),
        ("uneven LAMMPS", lammps(ranks, "0.6")),
        ("even LAMMPS", lammps(ranks, "1")),
    ];
    let mut table = Table::default();
    for (name, launch) in jobs.into_iter().filter(|(name, _)| name.contains(&only)) {
        let pace = Pace::new();
        let job = launch.own_cores().env("PACE_FILE", pace.path()).start();
        slices::rest();
        let cycles = (0..attaches).map(|_| (Slice::control(&pace), Slice::attached(&job, &pace)));
        let (controls, (attached, attaches)): (Vec<_>, (Vec<_>, Vec<_>)) = cycles.unzip();
        drop(job);
        Run { name, pace, controls, attached, attaches }.rows().into_iter().for_each(|row| table.add(row));
    }
    table.finish()
}

struct Run {
    name: &'static str,
    pace: Pace,
    controls: Vec<Slice>,
    attached: Vec<Slice>,
    attaches: Vec<Attach>,
}

impl Run {
    /// How much slower, and how much more stalled, the job is in these stretches than around the slice.
    fn change(&self, slice: &Slice, stretches: &[Stretch]) -> (f64, f64) {
        let (inside, around) = (self.pace.during(stretches), self.pace.during(&slice.margins()));
        (1.0 - inside.0 / around.0, inside.1 - around.1)
    }

    fn percent(&self, what: &str, pick: fn((f64, f64)) -> f64) -> Row {
        let estimate = |slices: &[Slice]| {
            let each = slices.iter().map(|slice| 100.0 * pick(self.change(slice, &slice.measuring)));
            Estimate::of(&each.collect::<Vec<_>>())
        };
        let (attached, control) = (estimate(&self.attached), estimate(&self.controls));
        Row::new(format!("{}: {what}", self.name), attached.value, "%")
            .within(attached.error)
            .beside("unattached", control.value)
            .beside("stated", 100.0 * median(self.attaches.iter().map(|attach| attach.stated_overhead)))
    }

    fn set_up_loss(&self, slice: &Slice) -> f64 {
        let lost = |stretches: &[Stretch]| {
            self.change(slice, stretches).0 * stretches.iter().cloned().flatten().count() as f64
        };
        lost(std::slice::from_ref(&slice.whole)) - lost(&slice.measuring)
    }

    fn rows(&self) -> Vec<Row> {
        let row = |what: &str, value, unit| Row::new(format!("{}: {what}", self.name), value, unit);
        let set_up =
            Estimate::of(&self.attached.iter().map(|slice| self.set_up_loss(slice)).collect::<Vec<_>>());
        let seconds = median(self.attached.iter().map(|slice| slice.whole.clone().count() as f64 / 1e3));
        let is_ping_pong = self.name == "ping-pong";
        let mut rows = vec![
            self.percent("slowdown while measuring", |(slower, _)| slower).at_most(1.0),
            row("lost to set-up", set_up.value, "ms").within(set_up.error).at_most(200.0),
            row("first result", median(self.attaches.iter().map(|attach| attach.first_result_s)), "s")
                .at_most(1.0),
            row("final result", seconds, "s").at_most(if is_ping_pong { 5.0 } else { 3.0 }),
        ];
        if is_ping_pong {
            rows.push(self.percent("more time in round trips of over 3 µs", |(_, stalled)| stalled));
            let [attached, control] = [&self.attached, &self.controls].map(|slices| {
                let mut lengths = Lengths::new();
                slices.iter().for_each(|slice| lengths.add(&slice.lengths[0], &slice.lengths[1]));
                lengths
            });
            rows.extend([50.0, 99.0, 99.9, 99.99, 99.999].map(|percent| {
                row(&format!("round trip, percentile {percent}"), attached.quantile(percent / 100.0), "ns")
                    .beside("unattached", control.quantile(percent / 100.0))
            }));
        }
        rows
    }
}

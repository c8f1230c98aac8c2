//! Debian's LAMMPS with atoms in part of its box, against an independent trace of a whole run.

use std::collections::HashMap;
use std::time::Duration;

use rankscope_data::RankSet;
use rankscope_tests::{Folder, Launch, Mpi, Output, Program, paths};

fn lammps() -> Launch {
    let launch = Launch::installed(Mpi::OpenMpi, 2, "lmp").args(&["-in", "lammps.in", "-log", "none"]);
    launch.input(&paths::planted("applications/lammps.in")).env("OMP_NUM_THREADS", "1").ready_line("Step")
}

fn thermodynamics(output: &Output) -> Vec<&str> {
    let table = output.stdout.lines().skip_while(|line| !line.trim().starts_with("Step"));
    let table: Vec<_> = table.take_while(|line| !line.starts_with("Loop time")).collect();
    assert!(table.len() > 10, "{output}");
    table
}

/// The share of the run that senders waited, matching each channel's nth send with its nth receive.
fn traced_late_receiver(folder: &Folder) -> f64 {
    let mut sends = HashMap::<_, Vec<(f64, f64)>>::new();
    let mut receives = HashMap::<_, Vec<f64>>::new();
    let mut total = 0.0;
    for rank in 0..2 {
        for line in folder.read(&format!("trace.{rank}")).lines() {
            let words: Vec<_> = line.split(' ').collect();
            let [peer, tag] = [words[1], words[2]].map(|word| word.parse::<i32>().unwrap());
            let [entry, exit] = [words[3], words[4]].map(|word| word.parse::<f64>().unwrap());
            match words[0] {
                "send" => sends.entry((rank, peer, tag)).or_default().push((entry, exit)),
                "receive" => receives.entry((peer, rank, tag)).or_default().push(entry),
                _ => total += exit - entry,
            }
        }
    }
    let mut waited = 0.0;
    for (channel, sends) in sends {
        assert_eq!(sends.len(), receives[&channel].len(), "the trace misses calls on {channel:?}");
        for ((entry, exit), posted) in sends.into_iter().zip(&receives[&channel]) {
            waited += if (entry..exit).contains(posted) { posted - entry } else { 0.0 };
        }
    }
    waited / total
}

/// Gives the time that the attach took.
fn diagnose() -> Duration {
    let tracer = Program::new("applications/tracer.c").flags(&["-shared", "-fPIC"]).build();
    let preload = format!("LD_PRELOAD={}", tracer.display());
    let (untouched, folder) = lammps().before_program(&["-x", &preload]).start().wait_and_keep_files();
    let traced = traced_late_receiver(&folder);
    print!("traced {:.1}%, ", 100.0 * traced);

    let job = lammps().start();
    let measured = job.attach(&[]);
    assert_eq!(thermodynamics(&job.wait()), thermodynamics(&untouched));

    let findings = &measured.report.findings;
    let late = findings.iter().filter(|f| f.property == "late-receiver").fold(0.0, |sum, f| sum + f.severity);
    print!("measured {:.1}%, attach {:.1} s ", 100.0 * late, measured.output.elapsed.as_secs_f64());
    assert!((late - traced).abs() <= 0.03, "the trace says {traced:.3}, not {late:.3}:\n{measured}");
    assert_eq!(findings[0].property, "late-receiver", "{measured}");
    let cause = findings[0].causes.first().unwrap_or_else(|| panic!("no cause:\n{measured}"));
    assert_eq!(cause.ranks, RankSet::one(0), "{measured}");
    assert!(cause.location.function.contains("PairLJCut::compute"), "{measured}");
    measured.output.elapsed
}

cases! {
    quick {}
    full {
        uneven_box_in_5_s: assert!(diagnose() <= Duration::from_secs(5));
    }
}

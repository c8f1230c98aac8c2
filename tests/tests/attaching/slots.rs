//! A job of `situations/busy.c`, whose import slots show from outside whether the probe is on.

use std::fs::File;
use std::os::unix::fs::FileExt;

use rankscope_tests::{Job, Launch, Mpi, Program};

/// The shortest search that enters the ranks.
pub const BRIEFLY: [&str; 4] = ["--strategy", "trace", "--duration", "30ms"];

pub fn busy(mpi: Mpi, ranks: u32, place: &str) -> Launch {
    Program::new("situations/busy.c").mpi(mpi).flags(&["-fno-plt"]).launch(ranks).arg(place)
}

pub struct Slots(Vec<(File, u64, u64)>);

impl Slots {
    pub fn of(job: &Job) -> Self {
        let slots = job.rank_pids().into_iter().enumerate().map(|(rank, pid)| {
            let text = job.folder().read(&format!("slot.{rank}"));
            let (address, original) = text.split_once(' ').unwrap();
            (
                File::open(format!("/proc/{pid}/mem")).unwrap(),
                address.parse().unwrap(),
                original.parse().unwrap(),
            )
        });
        Self(slots.collect())
    }

    /// In how many ranks the probe is on.
    pub fn patched(&self) -> usize {
        let is_patched = |(memory, address, original): &&(File, u64, u64)| {
            let mut value = [0; 8];
            memory.read_exact_at(&mut value, *address).unwrap();
            u64::from_ne_bytes(value) != *original
        };
        self.0.iter().filter(is_patched).count()
    }
}

//! Each property and its control, on both runtimes and in both ways of measuring.

use rankscope_tests::OpenMp::{self, Gnu, Llvm};
use rankscope_tests::{Launch, Measured, Output, Program, Statement, paths};

struct Planted {
    statement: Statement,
    launch: Launch,
}

fn planted(name: &str, runtime: OpenMp) -> Planted {
    let source = format!("openmp/{name}");
    let launch =
        Program::new(&source).openmp(runtime).launch(1).without_launcher().env("OMP_NUM_THREADS", "2");
    Planted { statement: Statement::read(&paths::planted(&source), 1), launch }
}

impl Planted {
    fn fixed(self) -> Self {
        Self { statement: self.statement.fixed(), launch: self.launch.env("PLANTED_FIXED", "1") }
    }

    fn waiting(self, policy: &str) -> Self {
        Self { launch: self.launch.env("OMP_WAIT_POLICY", policy), ..self }
    }

    fn sampled(self) {
        let job = self.launch.start();
        let measured = job.attach(&[]);
        let output = job.finish();
        assert!(measured.report.coverage.entered_ranks.is_empty(), "{measured}");
        self.judge(&measured, &output);
    }

    fn probed(self) {
        self.probed_for(130);
    }

    fn probed_for(self, iterations: u64) {
        let measured = self.launch.clone().iterations(iterations).run(&["--strategy", "openmp"]);
        assert!(measured.output.stdout.contains("result ok"), "{measured}");
        let probed = measured
            .report
            .search
            .iter()
            .any(|step| step.ranks.get("openmp").is_some_and(|on| on.contains(0)));
        assert!(probed && measured.report.coverage.entered_ranks.contains(0), "{measured}");
        self.judge(&measured, &measured.output);
    }

    fn judge(mut self, measured: &Measured, output: &Output) {
        let report = &measured.report;
        let is_control = self.statement.properties.is_empty();
        let by_timers = self.statement.severity.is_none() && !is_control;
        let planted =
            if by_timers { output.figure("share lost") } else { self.statement.severity.unwrap_or(0.0) };
        let found = self.statement.measured(report);
        print!("planted {:.1}%, measured {:.1}% ", 100.0 * planted, 100.0 * found);
        self.statement.severity = None;
        let faults = self.statement.faults(report);
        assert!(faults.is_empty() && (found - planted).abs() <= 0.03, "{faults:?}\n{measured}");
        let efficiency = report.efficiency.as_ref().map(|efficiency| efficiency.parallel);
        assert!(
            efficiency.is_some_and(|share| (1.0 - share - planted).abs() < 0.06),
            "{efficiency:?}\n{measured}"
        );
    }
}

/// The program and its control, with both runtimes and in both ways.
fn in_every_way(name: &str) {
    for runtime in [Gnu, Llvm] {
        for (way, measure) in [("sampled", Planted::sampled as fn(Planted)), ("probed", Planted::probed)] {
            print!("\n  {runtime:?} {way}: ");
            measure(planted(name, runtime));
            print!("\n  {runtime:?} {way}, control: ");
            measure(planted(name, runtime).fixed());
        }
    }
}

cases! {
    quick {
        imbalance_gnu_sampled: planted("imbalance.c", Gnu).sampled();
        imbalance_llvm_control: planted("imbalance.c", Llvm).fixed().sampled();
        moving_gnu_passive_sampled: planted("moving.c", Gnu).waiting("passive").sampled();
        moving_llvm_probed: planted("moving.c", Llvm).probed();
        serial_llvm_sampled: planted("serial.c", Llvm).sampled();
        single_gnu_probed: planted("single.c", Gnu).probed();
        critical_gnu_sampled: planted("critical.c", Gnu).sampled();
        lock_llvm_probed: planted("lock.c", Llvm).probed();
        tasks_gnu_probed: planted("tasks.cpp", Gnu).probed();
    }
    full {
        many_shared_llvm_probed: planted("many_shared.c", Llvm).probed();
        fortran_gnu_probed: planted("imbalance.f90", Gnu).probed();
        imbalance: in_every_way("imbalance.c");
        moving: in_every_way("moving.c");
        serial: in_every_way("serial.c");
        single: in_every_way("single.c");
        critical: in_every_way("critical.c");
        lock: in_every_way("lock.c");
        overhead: in_every_way("overhead.c");
        tasks: in_every_way("tasks.cpp");
        ordered_gnu_sampled: planted("ordered.c", Gnu).sampled();
        ordered_gnu_probed: planted("ordered.c", Gnu).probed_for(14);
        ordered_llvm_sampled: planted("ordered.c", Llvm).sampled();
        ordered_llvm_probed: planted("ordered.c", Llvm).probed_for(14);
        fortran_gnu_sampled: planted("imbalance.f90", Gnu).sampled();
        fortran_llvm_sampled: planted("imbalance.f90", Llvm).sampled();
        fortran_llvm_probed: planted("imbalance.f90", Llvm).probed();
        imbalance_gnu_active_sampled: planted("imbalance.c", Gnu).waiting("active").sampled();
        imbalance_llvm_passive_sampled: planted("imbalance.c", Llvm).waiting("passive").sampled();
        serial_gnu_passive_sampled: planted("serial.c", Gnu).waiting("passive").sampled();
        serial_llvm_passive_probed: planted("serial.c", Llvm).waiting("passive").probed();
    }
}

//! Real programs pass their own checks under `attach` and `run`, and their calls have sites.

use std::path::{Path, PathBuf};

use rankscope_tests::{Case, Folder, Launch, Measured, Mpi, Output, Turn, User, paths};

struct Application {
    launch: Launch,
    /// What the program must have left, whether or not it was measured.
    check: fn(&Output, &Folder),
}

fn two_ranks(program: &str) -> Launch {
    Launch::installed(Mpi::OpenMpi, 2, program).env("OMP_NUM_THREADS", "1").env("OPENBLAS_NUM_THREADS", "1")
}

fn hpcc() -> Application {
    Application {
        launch: two_ranks("hpcc")
            .input(&paths::planted("applications/hpccinf.txt"))
            .ready_file("hpccoutf.txt"),
        check: |_, folder| {
            let results = folder.read("hpccoutf.txt");
            assert!(results.contains("\nSuccess=1\n") && !results.contains("FAILED"), "{results}");
        },
    }
}

/// Makes a run file for GROMACS in `inputs`.
pub fn water(inputs: &Folder) -> PathBuf {
    let _turn = Turn::take();
    inputs.copy(&paths::planted("applications/water.mdp"));
    inputs.copy(&paths::planted("applications/water.top"));
    // Whole copies of the equilibrated box, so that no molecules overlap at the edges.
    let fill = "solvate -cs spc216 -box 3.72412 3.72412 1.86206 -o water.gro -p water.top";
    for step in [fill, "grompp -f water.mdp -c water.gro -p water.top -o water.tpr"] {
        Output::of(inputs.command("gmx").args(step.split(' '))).succeeded();
    }
    inputs.path().join("water.tpr")
}

fn gromacs(inputs: &Folder) -> Application {
    let launch = two_ranks("gmx_mpi").args(&["mdrun", "-deffnm", "water", "-reprod", "-dlb", "no"]);
    Application {
        launch: launch.input(&water(inputs)).ready_line("starting mdrun"),
        check: |_, folder| {
            let log = folder.read("water.log");
            let drift = log.lines().find_map(|line| line.trim().strip_prefix("Conserved energy drift:"));
            let drift: f64 = drift.and_then(|rest| rest.split_whitespace().next()?.parse().ok()).expect(&log);
            // GROMACS's own default tolerance, in kJ/mol/ps per atom.
            assert!(drift.abs() < 0.005 && log.contains("Finished mdrun"), "{log}");
        },
    }
}

fn quantum_espresso() -> Application {
    let launch = two_ranks("pw.x").args(&["-in", "silicon.in"]).ready_line("Self-consistent Calculation");
    Application {
        launch: launch
            .input(&paths::planted("applications/silicon.in"))
            .input(Path::new("/usr/share/espresso/pseudo/Si.pz-vbc.UPF")),
        check: |output, _| {
            let line = output.stdout.lines().find(|line| line.starts_with("!    total energy"));
            let energy: Option<f64> = line.and_then(|line| line.split_whitespace().nth(4)?.parse().ok());
            // In Ry, from a run without rankscope.
            assert!(energy.is_some_and(|energy| (energy + 15.85344418).abs() < 1e-6), "{output}");
        },
    }
}

fn mpi4py() -> Application {
    Application {
        launch: Case::new("languages/late_sender.py", 2).launch().iterations(400),
        check: |output, _| assert!(output.stdout.contains("result ok"), "{output}"),
    }
}

impl Application {
    fn attach(self) {
        let job = self.launch.start();
        let measured = job.attach(&[]);
        let (output, folder) = job.wait_and_keep_files();
        (self.check)(&output, &folder);
        calls_have_sites(&measured);
    }

    fn run(self) {
        let folder = self.launch.prepare();
        let measured = self.launch.run_in(&folder, &[]);
        (self.check)(&measured.output, &folder);
        calls_have_sites(&measured);
    }
}

fn calls_have_sites(measured: &Measured) {
    let report = &measured.report;
    let (in_mpi, without_site) = (report.time.mpi, report.coverage.mpi_without_site);
    print!("{:.1}% in MPI, {:.1}% of it without a site ", 100.0 * in_mpi, 100.0 * without_site);
    assert!(report.job.ranks == 2 && report.coverage.missing_ranks.is_empty() && in_mpi > 0.0, "{measured}");
    assert!(without_site < 0.05, "{measured}");
}

cases! {
    quick {}
    full {
        hpcc_attach: hpcc().attach();
        hpcc_run: hpcc().run();
        gromacs_attach: gromacs(&Folder::new(User::Current)).attach();
        gromacs_run: gromacs(&Folder::new(User::Current)).run();
        quantum_espresso_attach: quantum_espresso().attach();
        quantum_espresso_run: quantum_espresso().run();
        mpi4py_attach: mpi4py().attach();
        mpi4py_run: mpi4py().run();
    }
}

//! The commands that take a job, on a small one and on one of each kind of large.

use std::time::Instant;

use nix::sys::signal::Signal;
use rankscope_report::Report;
use rankscope_tests::{Job, Launch, OpenMp, Process, Program, Row, Table, Terminal, paths};

use crate::timed::Timed;

const BALLAST_COPIES: usize = 150;

pub struct Subject {
    pub name: &'static str,
    pub launch: fn() -> Launch,
    /// The function that the report must blame.
    cause: &'static str,
}

pub const SUBJECTS: [Subject; 5] = [
    Subject { name: "2 ranks", launch: || Program::new("waits/wait_at_nxn.c").launch(2), cause: "refine" },
    Subject { name: "64 ranks", launch: || Program::new("waits/wait_at_nxn.c").launch(64), cause: "refine" },
    Subject { name: "large C++ binary", launch: large_binary, cause: "refine" },
    Subject {
        name: "100,000 call sites",
        launch: || Program::new("large/call_sites.c").flags(&["-O0"]).launch(2),
        cause: "refine",
    },
    Subject { name: "256 threads", launch: many_threads, cause: "assemble" },
];

fn large_binary() -> Launch {
    let ballast = Program::new("large/ballast.cpp").flags(&["-c", "-O0"]).build();
    let program = Program::new("languages/templates.cpp").flags(&[ballast.to_str().unwrap(); BALLAST_COPIES]);
    eprintln!("The large binary has {} MiB.", program.build().metadata().unwrap().len() >> 20);
    program.launch(2)
}

fn many_threads() -> Launch {
    let launch = Program::new("openmp/serial.c").openmp(OpenMp::Gnu).launch(1).without_launcher().sleeping();
    launch.env("OMP_NUM_THREADS", "256").env("OMP_WAIT_POLICY", "passive").env("PLANTED_UNIT_MS", "100")
}

impl Subject {
    pub fn time(&self, table: &mut Table) {
        let job = (self.launch)().start();
        let (folder, pid) = (job.folder(), job.pid().to_string());
        let named = |command: &str| format!("`{command}`, {}", self.name);

        let procps = Timed::of(folder, folder.command("ps").arg("-ef"));
        let ps = Timed::of(folder, folder.rankscope().arg("ps"));
        table.add(ps.row(&named("ps")).beside("ps -ef", procps.milliseconds).at_most(100.0));

        let rank = job.rank_pids().first().copied().unwrap_or(job.pid()).to_string();
        let mut gdb = folder.command("gdb");
        gdb.args(["-nx", "-batch", "-ex", "thread apply all bt", "-p", &rank]);
        let gdb = Timed::once(folder, &gdb, |_| {});
        let stacks = Timed::of(folder, folder.rankscope().args(["stacks", &pid]));
        table.add(stacks.row(&named("stacks")).beside("gdb, on one rank", gdb.milliseconds));

        let (began, mut first) = (Instant::now(), 0.0);
        let attach =
            Timed::once(folder, folder.rankscope().args(["attach", &pid, "-o", "r.json"]), |attach| {
                attach.wait_for_line("So far");
                first = milliseconds(began);
            });
        let report = Report::read(&folder.path().join("r.json")).unwrap();
        let cause = report.findings.iter().flat_map(|finding| &finding.causes).next();
        assert!(
            cause.is_some_and(|cause| cause.location.function.contains(self.cause)),
            "{:#?}",
            report.findings
        );
        table.add(Row::new(named("attach") + ": first result", first, "ms").at_most(1000.0));
        table.add(attach.row(&(named("attach") + ": final result")).at_most(5000.0));
        table.add(
            Row::new(named("attach") + ": stated overhead", 100.0 * report.coverage.overhead, "%")
                .at_most(1.0),
        );

        table.add(Row::new(named("watch") + ": first reading", watch(&job), "ms"));
        table.add(Row::new(named("top") + ": first finding", top(&job), "ms"));
        table.add(
            api(&job)
                .row(&(named("serve") + ": a search by the Python client"))
                .beside("attach", attach.milliseconds),
        );
        job.finish();
    }
}

fn milliseconds(since: Instant) -> f64 {
    1e3 * since.elapsed().as_secs_f64()
}

fn watch(job: &Job) -> f64 {
    let began = Instant::now();
    let mut watch = Process::spawn(job.folder().rankscope().args(["watch", &job.pid().to_string()]));
    watch.wait_for_line(r#"{"event":"reading""#);
    let taken = milliseconds(began);
    watch.signal(Signal::SIGTERM);
    watch.wait().succeeded();
    taken
}

fn top(job: &Job) -> f64 {
    let began = Instant::now();
    let binary = paths::rankscope();
    let words = [binary.to_str().unwrap(), "top", &job.pid().to_string()];
    let terminal = Terminal::open(job.folder(), (120, 40), &words);
    terminal.shows(&["Parallel efficiency", "is lost"]);
    let taken = milliseconds(began);
    terminal.press("q");
    terminal.closes();
    taken
}

fn api(job: &Job) -> Timed {
    let folder = job.folder();
    let mut server = Process::spawn(folder.rankscope().arg("serve"));
    server.wait_for_line("Serving on");
    let mut client = folder.command(paths::tool("python/bin/python"));
    Timed::once(folder, client.arg(paths::root().join("proto/client.py")).arg(job.pid().to_string()), |_| {})
}

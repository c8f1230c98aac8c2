//! The loader alone, on a program whose service thread checks its own state.

use std::fs;

use nix::sys::signal::Signal;
use procfs::process::Process as Proc;
use rankscope_inject::{InjectError, load};
use rankscope_tests::{Folder, Output, Process, User, paths, wait_until};

struct Bench {
    folder: Folder,
    flags: Vec<String>,
}

impl Bench {
    fn new(flags: &[String]) -> Self {
        let bench = Self { folder: Folder::new(User::Current), flags: flags.to_vec() };
        bench.compile("service.c", "libucs.so", &["-shared"]);
        bench.compile("host.c", "host", &["libucs.so", "-ldl", "-Wl,-rpath,$ORIGIN"]);
        bench
    }

    fn compile(&self, source: &str, name: &str, flags: &[&str]) -> Vec<u8> {
        let mut gcc = self.folder.command("gcc");
        gcc.args(["-O1", "-fPIC", "-pthread", "-o", name]).arg(paths::planted("loading").join(source));
        Output::of(gcc.args(flags).args(&self.flags)).succeeded();
        fs::read(self.folder.path().join(name)).unwrap()
    }

    fn guest(&self, flag: &str) -> Vec<u8> {
        self.compile("guest.c", "guest.so", &["-shared", flag])
    }

    fn start(&self, script: &str, first_line: &str) -> (Process, u32) {
        let mut host = Process::spawn(self.folder.command("sh").args(["-c", script]));
        host.wait_for_line(first_line);
        let pid = host.pid() as u32;
        (host, pid)
    }

    fn host(&self) -> (Process, u32) {
        self.start("exec ./host", "ready")
    }
}

fn descriptors(pid: u32) -> usize {
    Proc::new(pid as i32).unwrap().fd_count().unwrap()
}

fn loads_each_library_once(bench: &Bench) {
    let (host, pid) = bench.host();
    let (before, older) = (descriptors(pid), bench.guest("-g0"));
    std::thread::scope(|scope| (0..4).for_each(|_| drop(scope.spawn(|| load(pid, &older).unwrap()))));
    load(pid, &[&older[..], b"newer"].concat()).unwrap();
    let refusal = load(pid, &bench.guest("-DBROKEN")).unwrap_err().to_string();
    assert!(refusal.ends_with("undefined symbol: missing"), "{refusal}");
    assert_eq!(descriptors(pid), before);
    assert_eq!(host.wait().succeeded().stdout, "ready\nloaded\nloaded\nstate kept\ninterruptions 0\n");
}

#[test]
fn a_library_loads_once_a_newer_one_too_and_the_thread_is_as_it_was() {
    loads_each_library_once(&Bench::new(&[]));
}

#[test]
fn conda_glibc_with_dlopen_in_libdl() {
    let root = paths::tool("glibc-2.28/x86_64-conda-linux-gnu/sysroot").display().to_string();
    loads_each_library_once(&Bench::new(&[
        format!("--sysroot={root}"),
        format!("-B{root}/usr/lib64"),
        format!("-Wl,--dynamic-linker={root}/lib64/ld-2.28.so,--disable-new-dtags,-rpath,{root}/lib64"),
    ]));
}

#[test]
fn what_is_not_safe_is_refused_with_its_reason() {
    let bench = Bench::new(&[]);
    let guest = bench.guest("-g0");
    bench.compile("guest.c", "waiting.so", &["-shared", "-DWAITS"]);
    for (script, first_line, reason) in [
        ("exec ./host alone", "ready", "no MPI service thread"),
        ("exec ./host in-loader", "loaded", "inside the dynamic loader"),
        ("exec prlimit --nofile=4 ./host", "ready", "ulimit -n"),
        ("exec prlimit --fsize=100 ./host", "ready", "ulimit -f"),
        ("exec prlimit --stack=131072 ./host", "ready", "ulimit -s"),
    ] {
        let (host, pid) = bench.start(script, first_line);
        let refusal = load(pid, &guest).unwrap_err().to_string();
        assert!(refusal.contains(reason), "{script}: {refusal}");
        assert!(!host.wait().succeeded().stdout.contains("changed"));
        assert!(matches!(load(pid, &guest), Err(InjectError::Ended)));
    }
    let (host, pid) = bench.host();
    host.signal(Signal::SIGSTOP);
    wait_until("it has stopped", || Proc::new(pid as i32).unwrap().stat().unwrap().state == 'T');
    assert!(matches!(load(pid, &guest), Err(InjectError::Stopped)));
}

/// The injector is this test again. Its library fails at the last step, so it can go on for ever.
#[test]
fn an_injector_may_be_killed_at_any_instant() {
    const TARGET: &str = "INJECTOR_TARGET";
    if let Ok(pid) = std::env::var(TARGET) {
        let (pid, broken) = (pid.parse().unwrap(), fs::read("guest.so").unwrap());
        println!("\ninjecting");
        loop {
            assert!(matches!(load(pid, &broken), Err(InjectError::Dlopen(_))));
        }
    }
    let bench = Bench::new(&[]);
    bench.guest("-DBROKEN");
    let (host, pid) = bench.host();
    let (before, mut random) = (descriptors(pid), fastrand::Rng::with_seed(1));
    for _ in 0..300 {
        let mut again = bench.folder.command(std::env::current_exe().unwrap());
        again.args(["--nocapture", "an_injector_may_be_killed"]).env(TARGET, pid.to_string());
        let mut injector = Process::spawn(&mut again);
        injector.wait_for_line("injecting");
        std::thread::sleep(std::time::Duration::from_micros(random.u64(..4000)));
        injector.signal(Signal::SIGKILL);
        let output = injector.wait();
        assert!(output.status.code().is_none(), "{output}");
    }
    load(pid, &bench.guest("-g0")).unwrap();
    assert_eq!(descriptors(pid), before);
    assert!(host.wait().succeeded().stdout.starts_with("ready\nloaded\nstate kept\n"));
}

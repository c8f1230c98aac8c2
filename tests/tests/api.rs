//! `rankscope serve`, through the Python client and grpcurl.

#[expect(dead_code, reason = "the tests of attaching use the rest")]
#[path = "attaching/slots.rs"]
mod slots;

use std::fs::{Permissions, set_permissions};
use std::os::unix::fs::PermissionsExt;
use std::process::Command;
use std::time::{Duration, Instant};

use nix::sys::signal::Signal;
use rankscope_report::Report;
use rankscope_tests::{Folder, Mpi, Output, Process, Program, User, paths, wait_until};
use serde_json::{Value, json};

use crate::slots::{Slots, busy};

struct Server {
    process: Process,
    folder: Folder,
}

impl Server {
    fn start(folder: Folder) -> Self {
        let mut process = Process::spawn(folder.rankscope().arg("serve"));
        process.wait_for_line("Serving on");
        Self { process, folder }
    }

    fn new() -> Self {
        Self::start(Folder::new(User::Current))
    }

    fn python(&self, arguments: &[&str]) -> Output {
        let mut python = self.folder.command(paths::tool("python/bin/python"));
        Output::of(python.arg(paths::root().join("proto/client.py")).args(arguments))
    }

    fn grpcurl(&self, client: &Folder, method: &str, request: Value) -> Command {
        let mut grpcurl = client.command(client.reachable(&paths::tool("grpcurl/bin/grpcurl")));
        grpcurl.args(["-plaintext", "-connect-timeout", "5", "-d", &request.to_string()]);
        grpcurl.arg(format!("unix://{}/rankscope.sock", self.folder.path().display())).arg(method);
        grpcurl
    }

    fn begin(&self, method: &str, request: Value) -> Process {
        Process::spawn(&mut self.grpcurl(&self.folder, &format!("rankscope.v1.Rankscope/{method}"), request))
    }

    fn call(&self, method: &str, request: Value) -> Output {
        self.begin(method, request).wait()
    }

    fn health(&self, client: &Folder) -> Output {
        let request = json!({"service": "rankscope.v1.Rankscope"});
        Output::of(&mut self.grpcurl(client, "grpc.health.v1.Health/Check", request))
    }
}

fn messages(output: &Output) -> Vec<Value> {
    serde_json::Deserializer::from_str(&output.stdout).into_iter().map(Result::unwrap).collect()
}

#[test]
fn the_python_client_finds_the_cause() {
    let (server, job) = (Server::new(), Program::new("situations/turning.c").launch(2).sleeping().start());
    job.folder().write("uneven", "");
    let pid = job.pid().to_string();
    let listed = server.python(&[]).succeeded();
    assert!(listed.stdout.lines().any(|line| line.starts_with(&format!("{pid} 2 "))), "{listed}");

    let output = server.python(&[&pid, "--output", "report.json"]).succeeded();
    job.finish();
    assert!(output.stderr.contains("So far:"), "{output}");
    assert!(
        output.stdout.contains("wait-at-barrier in MPI_Barrier\n    caused by refine on ranks 0"),
        "{output}"
    );
    assert!(Report::read(&server.folder.path().join("report.json")).unwrap().complete);
}

#[test]
fn conda_grpcurl_runs_scripts_and_leaves_no_probe_on() {
    let (server, job) = (Server::new(), busy(Mpi::OpenMpi, 2, "mpi").start());
    let slots = Slots::of(&job);
    let script = r#"fn next(job) { if job.elapsed == 0.0 { step("mine", 0.2).count() } else { stop() } }"#;
    let output = server.call("Attach", json!({"pid": job.pid(), "search": {"script": script}})).succeeded();
    let [attached, step, _progress, finished, detached] = &messages(&output)[..] else { panic!("{output}") };
    assert_eq!(attached["attached"]["job"]["ranks"], 2, "{output}");
    assert_eq!(step["step"]["name"], "mine", "{output}");
    assert!(finished["finished"]["reportJson"].as_str().unwrap().contains("MPI_Allreduce"), "{output}");
    assert_eq!(detached["detached"], json!({}), "{output}");

    // A rank restores its own slots, a moment after it is told to.
    let expect_off = || {
        let told = Instant::now();
        wait_until("the probe is off", || slots.patched() == 0);
        assert!(told.elapsed() < Duration::from_secs(1), "{:?}", told.elapsed());
    };
    let hold = |session: u32| {
        server
            .call("SetProbes", json!({"session": session, "probes": ["mpi-count"], "budget": 1}))
            .succeeded();
        wait_until("the probe is on", || slots.patched() == 2);
    };
    let stay = |session: u32| {
        let mut client = server.begin("Attach", json!({"pid": job.pid(), "stay": true}));
        client.wait_for_line(&format!(r#""session": "{session}""#));
        hold(session);
        client
    };
    let mut client = stay(2);
    server.call("SetProbes", json!({"session": 2})).succeeded();
    expect_off();
    server.call("RunSearch", json!({"session": 2, "search": {"script": script}})).succeeded();
    client.wait_for_line(r#""name": "mine""#);
    hold(2);
    server.call("Detach", json!({"session": 2})).succeeded();
    expect_off();
    client.wait().succeeded();

    stay(3).signal(Signal::SIGKILL);
    wait_until("the lost client's agents have ended", || server.process.descendants().is_empty());
    expect_off();

    let client = stay(4);
    server.process.signal(Signal::SIGTERM);
    client.wait().succeeded();
    server.process.wait().succeeded();
    expect_off();
    assert!(!server.folder.path().join("rankscope.sock").exists());
    job.finish();
}

#[test]
fn conda_grpcurl_is_told_what_is_wrong() {
    let (server, no_process) = (Server::new(), i32::MAX);
    let search = |search| json!({"pid": no_process, "search": search});
    for (method, request, code, words) in [
        ("Attach", json!({}), "InvalidArgument", "give a `pid`"),
        ("Attach", search(json!({})), "FailedPrecondition", "there is no process"),
        ("Attach", search(json!({"script": "fn next(job) {\n  1 +* 2 }"})), "InvalidArgument", "script:2:"),
        ("Attach", search(json!({"built_in": "rankscope.sock"})), "InvalidArgument", "there is no strategy"),
        ("Attach", search(json!({"budget": 5})), "InvalidArgument", "`budget`"),
        ("Attach", search(json!({"seconds": -1})), "InvalidArgument", "`seconds`"),
        ("SetProbes", json!({"session": 9, "probes": ["x-ray"]}), "InvalidArgument", "none of the probes"),
        ("Detach", json!({"session": 9}), "NotFound", "no session 9"),
    ] {
        let output = server.call(method, request);
        assert!(output.stderr.contains(code) && output.stderr.contains(words), "{output}");
    }
}

#[test]
fn conda_grpcurl_gets_in_as_the_owner_only() {
    let server = Server::new();
    let socket = server.folder.path().join("rankscope.sock");
    assert_eq!(socket.metadata().unwrap().permissions().mode() & 0o777, 0o600);
    assert_eq!(messages(&server.health(&server.folder).succeeded()), [json!({"status": "SERVING"})]);
    if !nix::unistd::geteuid().is_root() {
        return eprintln!("Only root can try the socket as another user, so just its mode was checked.");
    }

    let stranger = Folder::new(User::Unprivileged);
    set_permissions(server.folder.path(), Permissions::from_mode(0o755)).unwrap();
    let refused = server.health(&stranger);
    assert!(refused.stderr.contains("permission denied"), "{refused}");
    set_permissions(&socket, Permissions::from_mode(0o666)).unwrap();
    let dropped = server.health(&stranger);
    assert!(!dropped.status.success() && !dropped.stderr.contains("permission denied"), "{dropped}");
}

#[test]
fn a_server_replaces_only_a_dead_servers_socket() {
    let Server { process, folder } = Server::new();
    folder.write("notes", "kept");
    for taken in ["rankscope.sock", "notes"] {
        let output = Output::of(folder.rankscope().args(["serve", "--socket", taken]));
        assert!(output.status.code() == Some(2) && output.stderr.contains("--socket"), "{output}");
    }
    assert_eq!(folder.read("notes"), "kept");
    process.signal(Signal::SIGKILL);
    process.wait();
    Server::start(folder).python(&[]).succeeded();
}

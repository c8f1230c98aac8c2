//! The commands that take a report, on a real one, and on ten and a hundred times as much.

use std::io::Write;

use rankscope_report::{Location, Report};
use rankscope_tests::{Folder, Launch, Mpi, Row, Table, User, paths};
use serde_json::json;

use crate::timed::Timed;

const FORMATS: [&str; 8] = ["text", "html", "sarif", "psc", "cube", "otf2", "perfetto", "pprof"];
const FACTORS: [u32; 3] = [1, 10, 100];

fn usual_report() -> Report {
    let launch = Launch::installed(Mpi::OpenMpi, 8, "lmp").args(&["-in", "melt.in", "-var", "filled", "0.8"]);
    let launch = launch.input(&paths::planted("overhead/melt.in")).env("OMP_NUM_THREADS", "1");
    launch.ready_line("Step").start().attach(&["--trace"]).report
}

/// As if the program had so many times the functions, and the trace so many times the length.
fn multiplied(report: &Report, factor: u32) -> Report {
    let mut whole = report.clone();
    for copy in 1..factor {
        let mut part = report.clone();
        let rename = |place: &mut Location| place.function += &format!("_{copy}");
        part.findings.iter_mut().for_each(|finding| rename(&mut finding.site.location));
        part.findings
            .iter_mut()
            .flat_map(|finding| &mut finding.causes)
            .for_each(|cause| rename(&mut cause.location));
        part.calls.iter_mut().for_each(|call| rename(&mut call.site.location));
        part.profile.functions.iter_mut().for_each(|function| rename(&mut function.location));
        part.profile.frames.iter_mut().for_each(rename);
        let first = whole.profile.frames.len() as u32;
        part.profile.stacks.iter_mut().flat_map(|stack| &mut stack.frames).for_each(|frame| *frame += first);
        whole.findings.append(&mut part.findings);
        whole.calls.append(&mut part.calls);
        whole.profile.functions.append(&mut part.profile.functions);
        whole.profile.frames.append(&mut part.profile.frames);
        whole.profile.stacks.append(&mut part.profile.stacks);

        let (trace, later) = (whole.trace.as_mut().unwrap(), part.trace.unwrap());
        let shift = trace.nanos;
        trace.nanos += later.nanos;
        for (rank, mut later) in trace.ranks.iter_mut().zip(later.ranks) {
            later.calls.iter_mut().for_each(|call| (call.0, call.1) = (call.0 + shift, call.1 + shift));
            later.waits.iter_mut().for_each(|wait| (wait.0, wait.1) = (wait.0 + shift, wait.1 + shift));
            later.messages.iter_mut().for_each(|sent| (sent.1, sent.2) = (sent.1 + shift, sent.2 + shift));
            rank.calls.append(&mut later.calls);
            rank.waits.append(&mut later.waits);
            rank.messages.append(&mut later.messages);
        }
    }
    whole
}

pub fn time(table: &mut Table) {
    let (folder, usual) = (Folder::new(User::Current), usual_report());
    for factor in FACTORS {
        let file = folder.path().join(format!("{factor}.json"));
        multiplied(&usual, factor).write(&file).unwrap();
        eprintln!("The report at {factor}x has {} KiB.", file.metadata().unwrap().len() >> 10);
    }
    let mut add = |name: &str, limit: Option<f64>, time: &dyn Fn(&str) -> Timed| {
        let [usual, ten, hundred] = FACTORS.map(|factor| time(&format!("{factor}.json")));
        let row = usual.row(name).beside("at 10x", ten.milliseconds).beside("at 100x", hundred.milliseconds);
        table.add(limit.into_iter().fold(row, Row::at_most));
        let [time, memory] = [hundred.milliseconds / ten.milliseconds, hundred.mebibytes / ten.mebibytes];
        if limit.is_some() {
            let growth = Row::new(format!("{name}: time, from 10x to 100x"), time, "times");
            table.add(growth.beside("memory", memory).beside("input", 10.0));
        }
    };
    let rankscope = |words: &[&str]| Timed::of(&folder, folder.rankscope().args(words));
    add("Python's json.load", None, &|file| {
        let load = "import json, sys; json.load(open(sys.argv[1]))";
        Timed::of(&folder, folder.command("/usr/bin/python3").args(["-c", load, file]))
    });
    for format in FORMATS {
        add(&format!("`report`, as {format}"), Some(100.0), &|file| {
            Timed::repeated(|run| {
                let words =
                    ["report", file, "--format", format, "--output", &format!("{file}.{run}.{format}")];
                Timed::once(&folder, folder.rankscope().args(words), |_| {})
            })
        });
    }
    add("`diff`", Some(100.0), &|file| rankscope(&["diff", file, file]));
    add("`replay`", None, &|file| rankscope(&["replay", file]));
    add("`lsp`, to open a report", None, &|file| language_server(&folder, file));
    for command in ["strategies", "doctor"] {
        table.add(rankscope(&[command]).row(&format!("`{command}`")));
    }
}

fn language_server(folder: &Folder, file: &str) -> Timed {
    let messages = [
        json!({"id": 1, "method": "initialize", "params": {"capabilities": {}}}),
        json!({"method": "initialized", "params": {}}),
        json!({"id": 2, "method": "workspace/executeCommand", "params": {"command": "rankscope.openReport", "arguments": [file]}}),
        json!({"id": 3, "method": "shutdown"}),
        json!({"method": "exit"}),
    ];
    Timed::once(folder, folder.rankscope().arg("lsp"), |server| {
        for mut message in messages {
            message["jsonrpc"] = "2.0".into();
            let text = message.to_string();
            write!(server.stdin(), "Content-Length: {}\r\n\r\n{text}", text.len()).unwrap();
        }
    })
}

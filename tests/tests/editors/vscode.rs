//! The packaged extension in code-server, under Chromium.

use std::time::Duration;

use rankscope_tests::{Folder, Output, Process, Program, User, paths, wait_until};
use serde_json::json;

use crate::{PROGRAM, checkout, line_with};

#[test]
#[ignore = "slow: `make test-vscode` runs it"]
fn a_click_on_the_cause_opens_its_line() {
    let (folder, home) = (checkout(), Folder::new(User::Current));
    let extension = paths::root().join("frontend/vscode");
    let code_server = || {
        let tools = paths::tool("code-server/bin");
        let mut command = home.command(tools.join("code-server"));
        command
            .env_clear()
            .env("HOME", home.path())
            .env("PATH", format!("{}:/usr/bin:/bin", tools.display()));
        command.arg("--user-data-dir").arg(home.path());
        command
    };
    std::fs::create_dir(home.path().join("Machine")).unwrap();
    home.write("Machine/settings.json", json!({ "rankscope.path": paths::rankscope() }).to_string());
    Output::of(code_server().arg("--install-extension").arg(extension.join("rankscope.vsix"))).succeeded();
    let options =
        "--bind-addr 127.0.0.1:0 --disable-telemetry --disable-update-check --disable-workspace-trust";
    let mut serve = code_server();
    serve.env("EXTENSIONS_GALLERY", "{}").args(options.split(' ')).arg(folder.path());
    let _server = Process::spawn(&mut serve);
    let after = |label: &str, file: &str| {
        let text = std::fs::read_to_string(home.path().join(file)).ok()?;
        Some(text.split_once(label)?.1.split_once('\n')?.0.to_owned())
    };
    let address =
        || after("HTTP server listening on ", ".local/share/code-server/coder-logs/code-server-stdout.log");
    wait_until("code-server listens", || address().is_some());

    let job = Program::new(PROGRAM).launch(2).sleeping().start();
    let mut user = home.command(paths::tool("code-server/bin/node"));
    user.arg(extension.join("tests/jump.mts")).args([address().unwrap(), job.pid().to_string()]);
    user.env("PASSWORD", after("password: ", ".config/code-server/config.yaml").unwrap());
    let seen = Process::spawn(&mut user).patience(Duration::from_secs(300)).wait().succeeded();
    job.finish();
    assert_eq!(seen.stdout.trim(), format!("late_sender.c Ln {}, Col 1", line_with("void refine")), "{seen}");
}

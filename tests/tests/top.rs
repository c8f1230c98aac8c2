//! The live view, in a real terminal.

use rankscope_tests::{Case, Folder, Output, paths, wait_until};

/// A tmux server of its own, which ends with this.
struct Terminal<'a>(&'a Folder, String);

impl Terminal<'_> {
    fn tmux(&self, arguments: &[&str]) -> Output {
        Output::of(self.0.command("tmux").args(["-u", "-f", "/dev/null", "-S", &self.1]).args(arguments))
    }

    fn shows(&self, parts: &[&str]) {
        wait_until(&format!("the screen shows {parts:?}"), || {
            let screen = self.tmux(&["capture-pane", "-p"]).stdout;
            parts.iter().all(|part| screen.contains(part))
        });
    }

    fn press(&self, key: &str) {
        self.tmux(&["send-keys", key]).succeeded();
    }
}

impl Drop for Terminal<'_> {
    fn drop(&mut self) {
        self.tmux(&["kill-server"]);
    }
}

#[test]
fn shows_findings_switches_probes_and_restores_the_terminal() {
    let job = Case::new("waits/late_sender.c", 4).launch().start();
    for (columns, rows) in [("80", "24"), ("200", "50")] {
        let script = r#"before=$(stty -g); "$0" top "$1"; status=$?; [ "$(stty -g)" = "$before" ] && echo "restored $status"; read line"#;
        let (terminal, binary, pid) =
            (Terminal(job.folder(), format!("tmux-{columns}")), paths::rankscope(), job.pid().to_string());
        let command = ["sh", "-c", script, binary.to_str().unwrap(), &pid];
        terminal
            .tmux(&[&["new-session", "-d", "-x", columns, "-y", rows][..], &command].concat())
            .succeeded();
        terminal.shows(&[
            "late_sender, 4 ranks",
            "Parallel efficiency",
            "█",
            "waiting for ranks 0,2",
            "refine",
            "[x] m MPI",
            "q quit",
        ]);
        terminal.press("Enter");
        terminal.shows(&["Details", "late_sender.c:"]);
        terminal.press("Enter");
        terminal.press("o");
        terminal.shows(&["[x] o OpenMP", "[ ] a auto", "openmp"]);
        terminal.press("q");
        terminal.shows(&["restored 0"]);
        assert_eq!(terminal.tmux(&["display", "-p", "#{alternate_on}#{cursor_flag}"]).stdout.trim(), "01");
    }
    job.finish();
}

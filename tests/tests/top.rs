//! The live view, in a real terminal.

use rankscope_tests::{Case, Terminal, paths};

#[test]
fn shows_findings_switches_probes_and_restores_the_terminal() {
    let job = Case::new("waits/late_sender.c", 4).launch().start();
    for size in [(80, 24), (200, 50)] {
        let script = r#"before=$(stty -g); "$0" top "$1"; status=$?; [ "$(stty -g)" = "$before" ] && echo "restored $status"; read line"#;
        let (binary, pid) = (paths::rankscope(), job.pid().to_string());
        let terminal =
            Terminal::open(job.folder(), size, &["sh", "-c", script, binary.to_str().unwrap(), &pid]);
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

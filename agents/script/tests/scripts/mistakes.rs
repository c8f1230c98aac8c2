use crate::compile;

/// What the user is told before any job is touched.
fn complaint(text: &str, settings: &[(&str, &str)]) -> String {
    let outcome = compile(text, settings).and_then(|strategy| strategy.rehearse());
    outcome.expect_err(text).to_string()
}

#[track_caller]
fn assert_refused(text: &str, beginning: &str, reason: &str) {
    let complaint = complaint(text, &[]);
    assert!(complaint.starts_with(beginning) && complaint.contains(reason), "{text}\n{complaint}");
}

#[test]
fn an_error_quotes_its_line() {
    assert_eq!(
        complaint("fn next(job) {\n    step(\"a\", -1)\n}", &[]),
        "mine.rhai:2:5: a step lasts 0.01 to 3600 seconds, not -1\n      step(\"a\", -1)\n      ^"
    );
}

#[test]
fn errors_have_a_line_and_a_column() {
    for (text, place, reason) in [
        ("fn next(job) {\n  let = 1;\n}", "2:7", "name of a variable"),
        ("fn next(job) {\n  find_waits(job)\n", "2:18", "bracket"),
        ("\u{feff}fn next(job) {\r\n  limit\r\n}", "2:3", "limit"),
        ("fn next(job) {\n  job.elapsd\n}", "2:7", "elapsd"),
        ("fn next(job) {\n  3\n}", "1:14", "a step or `stop()`"),
        ("fn next(job) {\n  paced(7, job)\n}", "2:3", "step"),
        ("fn next(job) {\n  step(\"a\", 1).probe(\"oi\")\n}", "2:16", "io"),
        ("fn next(job) {\n  step(\"a\", 1).probe(\"io\", |rank| 1)\n}", "2:35", "true or false"),
        ("fn next(job) {\n  step(\"a\", 1).density(2)\n}", "2:16", "budget"),
        ("stays_outside();\nfn next(job) { step(\"a\", 1).count() }", "2:29", "stays_outside"),
        ("fn next(job) {\n  totals_only()\n}", "2:3", "top level"),
    ] {
        assert_refused(text, &format!("mine.rhai:{place}: "), reason);
    }
    assert_refused("", "mine.rhai: ", "fn next(job)");
}

#[test]
fn a_misspelling_is_found_in_a_branch_that_is_not_taken() {
    assert_refused("fn next(job) { if false { job.mip.low; } stop() }", "mine.rhai:1:31: ", "no field `mip`");
    assert_refused("fn next(job) { if false { stop().extnd(); } stop() }", "mine.rhai:1:34: ", "`extnd`");
}

#[test]
fn a_faulty_property_is_refused() {
    for (definition, reason) in [
        ("", "needs `over`"),
        ("over: \"call\"", "calls, functions"),
        ("over: \"calls\", wehn: |site| true", "no `wehn`"),
        ("over: \"calls\", when: true", "must be a closure"),
        ("over: \"calls\", refines: \"nothing\"", "late-sender"),
        ("over: \"calls\", threshold: 5", "from 0 to 1"),
        ("over: \"calls\", when: |site| false, advice: |site| site.nmae", "nmae"),
        ("over: \"calls\", severity: |site| 0.5", "interval"),
        ("over: \"calls\", measure: |step| step.functions(\"MPI_Send\")", "count()"),
        ("over: \"calls\", measure: |step| step.functions(\"f(int)\")", "nm -D"),
        ("over: \"ranks\"", "needs a `severity`"),
    ] {
        assert_refused(&format!("property(\"mine\", #{{ {definition} }});"), "mine.rhai:1:", reason);
    }
}

#[test]
fn nothing_outside_the_script_is_within_reach() {
    for (text, reason) in [
        ("import \"other\";", "import"),
        ("eval(\"1\")", "eval"),
        ("sleep(5)", "sleep"),
        ("timestamp()", "timestamp"),
        ("open_file(\"other\")", "open_file"),
    ] {
        assert_refused(text, "mine.rhai:1:", reason);
    }
}

#[test]
fn endless_and_hungry_scripts_are_stopped() {
    for (body, reason) in [
        ("loop {}", "operations"),
        ("loop { try { loop {} } catch {} }", "operations"),
        ("next(job)", "nested"),
        ("let text = \"a\"; loop { text += text; }", "memory"),
        ("let list = [1]; loop { list += list; }", "memory"),
        ("let list = []; list.pad(1 << 40, 1)", "memory"),
        ("let list = []; loop { list = [list]; }", "stopped"),
        ("let last = || 1; loop { let held = last; last = || held; }", "operations"),
        (
            "let big = []; big.pad(9000, 1); let last = || 1; loop { let a = big; let b = last; last = || [a, b]; }",
            "memory",
        ),
        ("let big = []; big.pad(9000, 1); loop { big.reverse(); }", "stopped"),
        ("step(\"a\", 1).probe(\"io\", |rank| { loop {} })", "operations"),
    ] {
        assert_refused(&format!("fn next(job) {{ {body} }}"), "mine.rhai:1:", reason);
    }
}

#[test]
fn a_bad_setting_names_the_good_ones() {
    let script = "const limit = 0.05; fn next(job) { stop() }";
    assert_eq!(complaint(script, &[("limt", "1")]), "mine.rhai: cannot set \"limt\": the settings are limit");
    assert!(complaint(script, &[("limit", "high")]).contains("give a number"));
}

#[test]
fn a_file_that_is_no_script_is_refused() {
    assert_refused(&"// words\n".repeat(10_000), "mine.rhai: ", "at most 64 KiB");
    assert_refused("f\0n\0", "mine.rhai: ", "UTF-8");
}

//! Headless Neovim, set up with the lines of the manual.

use rankscope_tests::{Output, Program, paths};

use crate::{PROGRAM, checkout, line_with};

#[test]
fn conda_neovim_follows_a_search_and_later_edits() {
    let folder = checkout();
    let manual = include_str!("../../../docs/editors.md");
    let setup = manual.split("```lua\n").nth(1).and_then(|rest| rest.split("```").next());
    folder.write("init.lua", setup.expect("the manual sets Neovim up"));
    folder.write("user.lua", include_str!("user.lua"));
    std::os::unix::fs::symlink(paths::rankscope(), folder.path().join("rankscope")).unwrap();

    let job = Program::new(PROGRAM).launch(2).sleeping().start();
    let mut neovim = folder.command(paths::tool("nvim/bin/nvim"));
    neovim
        .env_clear()
        .env("HOME", folder.path())
        .env("PATH", format!("{}:/usr/bin:/bin", folder.path().display()));
    neovim.args(["--headless", "-n", "-u", "init.lua", "-l", "user.lua", PROGRAM, &job.pid().to_string()]);
    neovim.args([line_with("// waits here"), line_with("void refine")].map(|line| line.to_string()));
    let seen = Output::of(&mut neovim).succeeded();
    job.finish();
    assert!(seen.stdout.contains("all as expected"), "{seen}");
}

//! One sleeping stack resolves alike, however the program was built and whatever became of its files.

use std::fs;

use rankscope_data::{Activity, CodeAddress, ModuleId, Symbol, ThreadState};
use rankscope_stacks::{AddressSpace, Error, Modules, Sampler};
use rankscope_tests::{Folder, Process, Turn, User, paths};

use crate::watch::{Watch, line_of, shell, start, unprivileged};

const SHARED: &str = "gcc -O2 -g -fPIC -shared -DLIBRARY $SOURCES/rest.c -o librest.so
    gcc -O2 -g -DPROGRAM $SOURCES/rest.c -L. -lrest -Wl,-rpath,$PWD -o program";

/// The user's frames, resolved by an ordinary user after the process has ended.
fn symbols(build: &str, while_running: &str) -> Vec<Symbol> {
    let _turn = Turn::take();
    let (built, folder) = (Folder::new(User::Current), Folder::new(User::Unprivileged));
    shell(&built, &format!("cd {}\n{build}", folder.path().display()));
    let process = start(&folder, "");
    shell(&built, &format!("cd {}\n{while_running}", folder.path().display()));
    unprivileged(|| {
        let mut watch = Watch::new(&[process.pid()]);
        let stack = watch.main_thread(|thread| thread.state == ThreadState::Blocked).stack;
        assert_eq!(stack.activity, Activity::Io, "{build}");
        assert_eq!(stack.callee.as_deref(), Some("read"), "{build}");
        process.wait().succeeded();
        watch.symbols(&stack.frames)
    })
}

#[track_caller]
fn assert_lines(build: &str, while_running: &str) {
    let source = paths::planted("stacks/rest.c");
    let expected = ["listen", "rest", "main"].map(|function| {
        (
            function.to_owned(),
            source.to_str().map(str::to_owned),
            Some(line_of(&source, &format!("line of {function}"))),
        )
    });
    let found =
        symbols(build, while_running).into_iter().map(|symbol| (symbol.function, symbol.file, symbol.line));
    assert_eq!(found.collect::<Vec<_>>(), expected, "{build}");
}

#[test]
fn every_kind_of_build_gives_the_same_lines() {
    let compilers =
        ["gcc -O2", "gcc -O0", "gcc -O2 -no-pie", "gcc -O2 -fno-plt", "gcc -O2 -gz", "gcc -O2 -static"];
    for compiler in compilers.into_iter().chain(["clang -O2", "clang -O0"]) {
        assert_lines(&format!("{compiler} -g $SOURCES/rest.c -o program"), "");
    }
    assert_lines(SHARED, "");
    assert_lines(&SHARED.replace("-O2", "-O0"), "");
}

#[test]
fn debug_information_is_found_through_its_link() {
    for build_id in ["sha1", "none"] {
        let build = format!(
            "gcc -O2 -g -Wl,--build-id={build_id} $SOURCES/rest.c -o program
            objcopy --only-keep-debug program program.debug
            objcopy --strip-all --add-gnu-debuglink=program.debug program"
        );
        assert_lines(&build, "");
        let foreign = symbols(&build, "gcc -O1 -g $SOURCES/rest.c -o program.debug");
        assert!(foreign.iter().all(|symbol| symbol.line.is_none()), "{foreign:?}");
    }
}

#[test]
fn a_program_that_is_deleted_or_rebuilt_keeps_its_lines() {
    let build = "gcc -O2 -g $SOURCES/rest.c -o program";
    assert_lines(build, "rm program");
    assert_lines(build, "gcc -O2 -g $SOURCES/busy.c -o program");
}

#[test]
fn a_deleted_library_keeps_its_exported_names() {
    let functions: Vec<_> =
        symbols(SHARED, "rm librest.so").into_iter().map(|symbol| symbol.function).collect();
    assert_eq!(functions, ["rest", "main"]);
}

#[test]
fn stripped_code_is_named_by_the_start_of_its_function() {
    let notes = Folder::new(User::Current);
    let build = format!(
        "gcc -O2 $SOURCES/rest.c -o program; nm program > {}/nm; strip program",
        notes.path().display()
    );
    let found = symbols(&build, "");
    let listing = notes.read("nm");
    let start =
        listing.lines().find_map(|line| line.strip_suffix(" T rest")).unwrap().trim_start_matches('0');
    assert_eq!((found[0].function.clone(), found[0].line), (format!("program+0x{start}"), None));
}

#[test]
fn the_maps_of_an_ended_process_still_locate_its_code() {
    let (_turn, folder) = (Turn::take(), Folder::new(User::Current));
    shell(&folder, "gcc -O2 -no-pie $SOURCES/rest.c -o program; nm program > nm");
    let process = start(&folder, "");
    let (pid, modules) = (process.pid() as u32, Modules::new());
    let maps = fs::read_to_string(format!("/proc/{pid}/maps")).unwrap();
    process.wait().succeeded();
    assert!(matches!(Sampler::open(pid, &modules), Err(Error::Gone(_))));

    let listing = folder.read("nm");
    let rest =
        listing.lines().find_map(|line| u64::from_str_radix(line.strip_suffix(" T rest")?, 16).ok()).unwrap();
    let space = AddressSpace::from_maps(&maps, &modules);
    let (known, unknown) = (space.locate(rest + 1), space.locate(8));
    assert_eq!(unknown, CodeAddress { module: ModuleId::UNKNOWN, offset: 8 });
    let resolved = modules.resolve(&[known, unknown]);
    assert_eq!((resolved[0].as_ref().unwrap()[0].function.as_str(), &resolved[1]), ("rest", &None));

    // A mapped file would now raise SIGBUS.
    fs::write(folder.path().join("program"), "").unwrap();
    assert_eq!(modules.resolve(&[space.locate(rest + 2)])[0].as_ref().unwrap()[0].function, "rest");
}

#[test]
fn files_are_found_in_the_ranks_own_mounts_and_by_build_id() {
    let (_turn, folder) = (Turn::take(), Folder::new(User::Current));
    let script = r"mkdir private; mount -t tmpfs none private; mount -t tmpfs none /usr/lib/debug
        gcc -O2 -g -Wl,--build-id=0xabcdef12 $0 -o private/program
        mkdir -p /usr/lib/debug/.build-id/ab
        objcopy --only-keep-debug private/program /usr/lib/debug/.build-id/ab/cdef12.debug
        strip private/program; exec private/program";
    let source = paths::planted("stacks/rest.c");
    let mut process =
        Process::spawn(folder.command("unshare").args(["-rm", "sh", "-ec", script]).arg(&source));
    process.wait_for_line("ready");
    let mut watch = Watch::new(&[process.pid()]);
    let stack = watch.main_thread(|thread| thread.state == ThreadState::Blocked).stack;
    assert_eq!(watch.symbols(&stack.frames)[0].line, Some(line_of(&source, "line of listen")));
}

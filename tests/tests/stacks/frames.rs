//! Stacks of running and stopped threads, in each language.

use nix::sys::signal::Signal;
use rankscope_data::{Activity, ThreadState};
use rankscope_stacks::Sampler;
use rankscope_tests::{Folder, Mpi, Program, Turn, User, paths, wait_until};

use crate::watch::{Watch, line_of, shell, start};

/// Checks the user's functions while the program spins, and again once it is stopped.
#[track_caller]
fn assert_path(compiler: &str, way: &str, expected: &[&str]) {
    let (_turn, folder) = (Turn::take(), Folder::new(User::Current));
    shell(&folder, &format!("{compiler} $SOURCES/busy.c -o program"));
    let process = start(&folder, way);
    let mut watch = Watch::new(&[process.pid()]);
    for state in [ThreadState::Running, ThreadState::Blocked] {
        let thread = watch.main_thread(|thread| thread.state == state && thread.stack.callee.is_none());
        let mut path = watch.functions(&thread.stack.frames);
        path.dedup();
        assert_eq!(path, expected, "{compiler}, {state:?}");
        assert_eq!(watch.functions(&thread.frames).last().unwrap(), "_start");
        process.signal(Signal::SIGSTOP);
        wait_until("it has stopped", || watch.samplers[0].stopped());
    }
}

#[test]
fn a_frame_larger_than_a_sample_is_crossed() {
    assert_path("gcc -O2", "large", &["spin", "large_frame", "main"]);
    assert_path("gcc -O0", "large", &["spin", "large_frame", "main"]);
}

#[test]
fn a_function_that_ends_in_a_jump_keeps_its_frame() {
    assert_path("gcc -O2", "jump", &["spin", "jumper", "main"]);
}

#[test]
fn a_signal_handler_is_crossed() {
    assert_path("gcc -O2", "signal", &["spin", "handler", "main"]);
}

#[test]
fn code_without_unwind_tables_is_crossed() {
    assert_path("gcc -O2 -fno-asynchronous-unwind-tables", "large", &["spin", "large_frame", "main"]);
}

#[test]
fn an_openmp_region_is_named_after_its_function() {
    for compiler in ["gcc -O2 -g", "gcc -O2", "clang -O2 -g", "clang -O2", "clang -O0 -g"] {
        assert_path(&format!("{compiler} -fopenmp"), "region", &["spin", "region", "main"]);
    }
}

#[test]
fn an_idle_openmp_worker_is_in_its_runtime() {
    let (_turn, folder) = (Turn::take(), Folder::new(User::Current));
    shell(&folder, "gcc -O2 -fopenmp $SOURCES/busy.c -o program");
    let process = start(&folder, "region");
    let mut watch = Watch::new(&[process.pid()]);
    wait_until("the worker idles", || {
        let threads = Sampler::snapshot_all(&mut watch.samplers).remove(0);
        threads.iter().map(|thread| thread.stack.activity).eq([Activity::User, Activity::OpenMp])
    });
}

#[test]
fn fortran_calls_have_their_c_names_in_both_libraries() {
    for (mpi, binding) in
        [Mpi::OpenMpi, Mpi::Mpich].into_iter().flat_map(|mpi| [(mpi, "mpi"), (mpi, "mpi_f08")])
    {
        let flags = [&format!("-DBINDING={binding}"), "-fstack-arrays", "-fno-inline"];
        let job = Program::new("stacks/waiting.F90").mpi(mpi).flags(&flags).launch(1).start();
        let mut watch = Watch::new(&job.rank_pids());
        let stack = watch.main_thread(|thread| thread.stack.activity == Activity::Mpi).stack;
        assert_eq!(stack.callee.as_deref(), Some("MPI_Recv"));
        assert_eq!(watch.functions(&stack.frames)[..2], ["halo::exchange", "waiting"]);
        let line = line_of(&paths::planted("stacks/waiting.F90"), "call MPI_Recv");
        assert_eq!(watch.symbols(&stack.frames)[0].line, Some(line));
    }
}

#[test]
fn rusts_library_is_marked_as_runtime() {
    let (_turn, folder) = (Turn::take(), Folder::new(User::Current));
    shell(&folder, "rustc -O -g $SOURCES/doze.rs -o program");
    let process = start(&folder, "");
    let mut watch = Watch::new(&[process.pid()]);
    let stack = watch.main_thread(|thread| thread.state == ThreadState::Blocked).stack;
    let own = watch.symbols(&stack.frames).into_iter().filter(|symbol| !symbol.runtime);
    assert_eq!(own.map(|symbol| symbol.function).collect::<Vec<_>>(), ["doze::doze", "doze::main", "main"]);
}

#[test]
fn a_static_mpi_is_known_by_its_symbols() {
    let flags = ["-l:libmpich.a", "-lucp", "-lucs", "-l:libhwloc.so.15", "-lm"];
    let job = Program::new("stacks/uneven.c").mpi(Mpi::Mpich).flags(&flags).launch(2).start();
    let mut watch = Watch::new(&job.rank_pids()[1..]);
    let thread = watch.main_thread(|thread| thread.stack.callee.as_deref() == Some("MPI_Barrier"));
    assert_eq!(thread.stack.activity, Activity::Mpi);
    assert_eq!(watch.functions(&thread.stack.frames), ["meet", "main"]);
    let entry =
        watch.symbols(&thread.frames).into_iter().find(|symbol| symbol.function.ends_with("MPI_Barrier"));
    assert_eq!(entry.map(|symbol| (symbol.module, symbol.runtime)), Some(("uneven".to_owned(), true)));
    job.finish();
}

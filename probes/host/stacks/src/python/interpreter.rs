//! Reads an interpreter's frames through py-spy, without pausing it.

use std::fs;
use std::path::{Path, PathBuf};

use py_spy::config::LockingStrategy;
use py_spy::{Config, Frame, PythonSpy};
use rankscope_data::{CodeAddress, Symbol};

use crate::Modules;

pub struct Interpreter {
    spy: PythonSpy,
    folder: PathBuf,
}

impl Interpreter {
    /// Fails without ptrace permission, and for a version that py-spy does not know.
    pub fn open(pid: u32) -> Result<Self, String> {
        let config = Config {
            blocking: LockingStrategy::NonBlocking,
            collect_thread_names: false,
            full_filenames: true,
            ..Config::default()
        };
        let spy = PythonSpy::new(pid as i32, &config).map_err(|error| error.root_cause().to_string())?;
        Ok(Self { spy, folder: fs::read_link(format!("/proc/{pid}/cwd")).unwrap_or_default() })
    }

    /// The user's frames in a thread, innermost first. Nothing if they changed while being read.
    pub fn frames(&mut self, tid: u32, modules: &Modules) -> Option<Vec<CodeAddress>> {
        let threads = self.spy.get_stack_traces().ok()?;
        // Before Python 3.11 threads carry no id of the kernel's. The oldest is the main one.
        let main =
            threads.last().filter(|thread| thread.os_thread_id.is_none() && tid == self.spy.pid as u32);
        let thread = threads.iter().find(|thread| thread.os_thread_id == Some(tid.into())).or(main)?;
        let own = thread.frames.iter().filter(|frame| !is_runtime(&frame.filename));
        Some(own.map(|frame| self.address(frame, modules)).collect())
    }

    fn address(&self, frame: &Frame, modules: &Modules) -> CodeAddress {
        let path = Path::new(&frame.filename);
        let function = Symbol {
            function: frame.name.clone(),
            // Code from `-c` or `exec` is in a file named like `<string>`.
            file: (!frame.filename.starts_with('<'))
                .then(|| self.folder.join(path).to_string_lossy().into_owned()),
            module: path.file_name().unwrap_or_default().to_string_lossy().into_owned(),
            runtime: super::is_numerical_library(path) || frame.filename.starts_with("<__array_function__"),
            ..Symbol::default()
        };
        CodeAddress { module: modules.script(function), offset: frame.line.max(0) as u64 }
    }
}

/// Whether a file belongs to the standard library or to mpi4py.
fn is_runtime(file: &str) -> bool {
    let standard = file.contains("/lib/python3") || file.contains("/lib64/python3");
    file.starts_with("<frozen ")
        || file.contains("-packages/mpi4py/")
        || standard && !file.contains("-packages/")
}

//! Compiling a test program, once for each content, MPI and set of flags.

use std::fs;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Duration;

use crate::{Launch, Mpi, Output, Process, Turn, paths};

/// conda-forge's wrappers would otherwise look for conda-forge's compilers.
const SYSTEM_COMPILERS: [(&str, &str); 6] = [
    ("OMPI_CC", "gcc"),
    ("OMPI_CXX", "g++"),
    ("OMPI_FC", "gfortran"),
    ("MPICH_CC", "gcc"),
    ("MPICH_CXX", "g++"),
    ("MPICH_FC", "gfortran"),
];

/// An OpenMP runtime, with the compilers that use it.
#[derive(Clone, Copy, Debug, Hash, PartialEq, Eq)]
pub enum OpenMp {
    Gnu,
    Llvm,
}

/// A source file in C, C++, Fortran, Python or Rust. It may use `tests/planted/support`.
#[derive(Clone, Debug, Hash)]
pub struct Program {
    source: PathBuf,
    mpi: Mpi,
    flags: Vec<String>,
    openmp: Option<OpenMp>,
}

impl Program {
    /// The path is relative to `tests/planted`.
    pub fn new(source: impl AsRef<Path>) -> Self {
        Self { source: paths::planted(source), mpi: Mpi::default(), flags: Vec::new(), openmp: None }
    }

    pub fn mpi(mut self, mpi: Mpi) -> Self {
        self.mpi = mpi;
        self
    }

    /// Compiler or linker flags. They follow `-O2 -g` and the source, so they override the former.
    pub fn flags(mut self, flags: &[&str]) -> Self {
        self.flags.extend(flags.iter().map(ToString::to_string));
        self
    }

    /// A program that calls no MPI function is then not linked to MPI.
    pub fn openmp(mut self, runtime: OpenMp) -> Self {
        self.openmp = Some(runtime);
        let is_gfortran_on_libomp = runtime == OpenMp::Llvm && self.language().starts_with(['f', 'F']);
        self.flags(&["-fopenmp", "-Wl,--as-needed"]).flags(if is_gfortran_on_libomp {
            &["-l:libomp.so.5"]
        } else {
            &[]
        })
    }

    pub fn source(&self) -> &Path {
        &self.source
    }

    /// Builds the program, and prepares a job of that many ranks.
    pub fn launch(&self, ranks: u32) -> Launch {
        let built = self.build();
        if self.language() == "py" {
            let modules = [built.with_file_name("libplanted.so"), built.with_file_name("planted.py")];
            let launch = Launch::installed(self.mpi, ranks, "/usr/bin/python3").arg(self.name(true));
            return modules.iter().fold(launch.input(&built), |launch, module| launch.input(module));
        }
        Launch::built(self.mpi, ranks, built)
    }

    /// The executable, or for Python the script.
    pub fn build(&self) -> PathBuf {
        // A compiler would disturb another test's job.
        let _turn = Turn::take();
        if self.language() == "rs" {
            return self.build_with_cargo();
        }
        let folder = paths::target().join(format!("planted/{:016x}", self.fingerprint()));
        let built = folder.join(self.name(self.language() == "py"));
        let done = folder.join("done");
        if !done.exists() {
            fs::create_dir_all(&folder).expect("make the build folder");
            self.compile(&folder, &built);
            fs::write(done, "").expect("mark the build as done");
        }
        built
    }

    fn compile(&self, folder: &Path, built: &Path) {
        let support = paths::planted("support");
        let run = |command: &mut Command| Output::of(command.current_dir(folder)).succeeded();
        run(Command::new("gcc").args(["-O2", "-g", "-fPIC", "-c"]).arg(support.join("planted.c")));
        let (wrapper, modules) = match self.language() {
            "c" => ("mpicc", None),
            "cpp" => ("mpicxx", None),
            "f" | "f90" | "F90" => ("mpif90", Some(support.join("planted_fortran.f90"))),
            "py" => {
                run(Command::new("gcc").args(["-shared", "planted.o", "-o", "libplanted.so"]));
                run(Command::new("cp").arg(support.join("planted.py")).arg(&self.source).arg("."));
                return;
            }
            other => panic!("{:?}: no compiler is known for .{other}", self.source),
        };
        let mut compiler = Command::new(self.mpi.command(wrapper));
        compiler.envs(SYSTEM_COMPILERS).args(["-O2", "-g", "-pthread", "-I"]).arg(&support);
        if self.openmp == Some(OpenMp::Llvm) {
            compiler.envs([
                ("OMPI_CC", "clang"),
                ("OMPI_CXX", "clang++"),
                ("MPICH_CC", "clang"),
                ("MPICH_CXX", "clang++"),
            ]);
        }
        compiler.args(self.mpi.link_flag());
        run(compiler.args(modules).arg(&self.source).arg("planted.o").args(&self.flags).arg("-o").arg(built));
    }

    /// The workspace's own build links Open MPI. Any other needs a target folder of its own.
    fn build_with_cargo(&self) -> PathBuf {
        assert!(self.flags.is_empty(), "cargo builds {:?}, so it takes no flags", self.source);
        if self.mpi == Mpi::OpenMpi {
            return paths::binary(self.name(false));
        }
        let target = paths::target().join("planted").join(self.mpi.name());
        let mut cargo = Command::new(env!("CARGO"));
        cargo.current_dir(paths::root()).args(["build", "--release", "-p", "rankscope-planted"]);
        cargo.env("CARGO_TARGET_DIR", &target).env("MPICC", self.mpi.command("mpicc")).envs(SYSTEM_COMPILERS);
        cargo.envs(self.mpi.link_flag().map(|flag| ("RUSTFLAGS", format!("-Clink-arg={flag}"))));
        Process::spawn(&mut cargo).patience(Duration::from_secs(900)).wait().succeeded();
        target.join("release").join(self.name(false))
    }

    /// Covers what the source could include: its neighbours and the support files.
    fn fingerprint(&self) -> u64 {
        let folders = [self.source.with_file_name(""), paths::planted("support")];
        let entries = folders.iter().flat_map(|folder| fs::read_dir(folder).expect("list the sources"));
        let mut files: Vec<_> = entries.map(|entry| entry.expect("list the sources").path()).collect();
        files.sort();
        let mut hasher = DefaultHasher::new();
        (self, self.mpi.link_flag()).hash(&mut hasher);
        for file in files.iter().filter(|file| file.is_file()) {
            fs::read(file).expect("read a source").hash(&mut hasher);
        }
        hasher.finish()
    }

    fn language(&self) -> &str {
        self.source.extension().and_then(|extension| extension.to_str()).unwrap_or_default()
    }

    fn name(&self, with_extension: bool) -> &str {
        let name = if with_extension { self.source.file_name() } else { self.source.file_stem() };
        name.and_then(|name| name.to_str()).expect("a source has a plain name")
    }
}

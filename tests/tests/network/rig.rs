//! Running `rankscope net`, `rankscope diff` and NetPIPE; shared with the benchmark.

use std::path::PathBuf;
use std::process::Command;
use std::time::Duration;

use rankscope_report::Report;
use rankscope_report::network::Network;
use rankscope_tests::{Folder, Mpi, Output, Process, Turn, User, paths};

const OPEN_MPI_TCP: &str = "--mca btl tcp,self --mca btl_tcp_if_include lo";
const MPICH_TCP: &str = "-genv MPIR_CVAR_NOLOCAL 1 -genv UCX_TLS tcp,self -genv UCX_NET_DEVICES lo";

/// Two ranks of one MPI on this host.
pub struct Rig {
    pub folder: Folder,
    pub launcher: String,
    pub program: PathBuf,
    mpi: Mpi,
    _turn: Turn,
}

impl Rig {
    pub fn new(mpi: Mpi) -> Self {
        let _turn = Turn::take();
        let launcher = mpi.launcher(2, false).join(" ".as_ref()).display().to_string();
        Self { folder: Folder::new(User::Current), launcher, program: program(mpi), mpi, _turn }
    }

    pub fn over_tcp(self) -> Self {
        let options = if self.mpi == Mpi::OpenMpi { OPEN_MPI_TCP } else { MPICH_TCP };
        Self { launcher: format!("{} {options}", self.launcher), ..self }
    }

    /// Completes a command that runs rankscope. Options and launcher are words between spaces.
    pub fn run_net(&self, rankscope: &mut Command, options: &str, launcher: &str) -> Output {
        rankscope.arg("net").arg("--program").arg(&self.program).args(options.split_whitespace());
        Process::spawn(rankscope.arg("--").args(launcher.split_whitespace()))
            .patience(Duration::from_secs(180))
            .wait()
    }

    /// Writes the file `name`, with more options for rankscope and for the launcher.
    pub fn measure(&self, name: &str, options: &str, launcher_options: &str) -> (Network, Output) {
        let (options, launcher) =
            (format!("--output {name} {options}"), format!("{} {launcher_options}", self.launcher));
        let output = self.run_net(&mut self.folder.rankscope(), &options, &launcher).succeeded();
        (self.read(name), output)
    }

    pub fn read(&self, name: &str) -> Network {
        Report::read(&self.folder.path().join(name)).unwrap().network.expect("a network report")
    }

    pub fn diff(&self, arguments: &str) -> Output {
        Output::of(self.folder.rankscope().arg("diff").args(arguments.split_whitespace()))
    }

    /// Leaves its file in `np.out`.
    pub fn netpipe(&self, options: &str) -> Output {
        let program = if self.mpi == Mpi::OpenMpi { "NPopenmpi" } else { "NPmpich2" };
        let line = format!("{} {program} {options}", self.launcher);
        Process::spawn(self.folder.command("env").args(line.split_whitespace()))
            .patience(Duration::from_secs(180))
            .wait()
            .succeeded()
    }

    /// Open MPI's options that make sends above 64 MiB take longer by the share `slowdown`.
    pub fn slow_sends(&self, slowdown: f64) -> String {
        let mut compiler = self.folder.command(self.mpi.command("mpicc"));
        compiler.args(["-O2", "-shared", "-fPIC", "-o", "slow_sends.so", &format!("-DSLOWDOWN={slowdown}")]);
        Output::of(compiler.arg(paths::planted("network/slow_sends.c"))).succeeded();
        "-x LD_PRELOAD=./slow_sends.so".into()
    }
}

/// Whether a comparison found a regression in exactly the sizes that `slow_sends` slows.
pub fn names_the_planted_range(diff: &Output) -> bool {
    diff.status.code() == Some(1)
        && diff.stdout.starts_with("Regression: messages of 128 MiB to 256 MiB are slower.")
}

/// The workspace's own build links Open MPI. Any other needs a target folder of its own.
fn program(mpi: Mpi) -> PathBuf {
    if mpi == Mpi::OpenMpi {
        return paths::binary("rankscope-net");
    }
    let target = paths::target().join("planted").join(mpi.name());
    let mut cargo = Command::new(env!("CARGO"));
    cargo.current_dir(paths::root()).args(["build", "--release", "-p", "rankscope-net"]);
    cargo.env("CARGO_TARGET_DIR", &target).env("MPICC", mpi.command("mpicc"));
    Process::spawn(&mut cargo).patience(Duration::from_secs(900)).wait().succeeded();
    target.join("release/rankscope-net")
}

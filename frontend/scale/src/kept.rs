//! The folder in which a study keeps its runs, so that it can resume.

use std::collections::BTreeSet;
use std::ffi::OsString;
use std::fs;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use anyhow::Context;
use rankscope_report::Report;

use crate::Options;
use crate::plan::Planned;

/// A study with this file is over, and the same command then measures again.
const FINISHED: &str = "finished";

pub struct Kept {
    pub folder: PathBuf,
}

impl Kept {
    /// Studies of one command are numbered, so that none overwrites another's runs.
    pub fn open(options: &Options, plan: &[Planned], output: &Path) -> anyhow::Result<Self> {
        let is_device = output.metadata().is_ok_and(|existing| !existing.is_file());
        let beside = if is_device { Path::new("report") } else { output }.with_file_name("rankscope-runs");
        let parent = options.runs.clone().unwrap_or(beside);
        let words: BTreeSet<_> = plan.iter().flat_map(|run| run.command(&options.command)).collect();
        let identity = (&options.command, std::env::current_dir().ok(), executables(&words));
        let name = rankscope_data::stable_hash(&identity) as u32;
        let numbered = |number: usize| parent.join(format!("{name:08x}-{number}"));
        let last = (1..).take_while(|&number| numbered(number).exists()).count();
        let goes_on =
            last > 0 && !options.fresh && (options.reuse || !numbered(last).join(FINISHED).exists());
        let folder = numbered(if goes_on { last } else { last + 1 });
        fs::create_dir_all(&folder).with_context(|| {
            format!("cannot keep the runs in {folder:?}; choose another place with --runs")
        })?;
        Ok(Self { folder })
    }

    pub fn report(&self, run: &Planned) -> PathBuf {
        self.folder.join(run.file_stem() + ".json")
    }

    pub fn log(&self, run: &Planned) -> PathBuf {
        self.folder.join(run.file_stem() + ".log")
    }

    /// A file that cannot be read is measured again, and so is one that is older than its program,
    /// which a script may hide from the study's command.
    pub fn find(&self, run: &Planned) -> Option<Report> {
        let changed = |path: &Path| path.metadata().and_then(|file| file.modified()).ok();
        let report = Report::read(&self.report(run)).ok()?;
        let words = report.job.command.split(' ').map(|word| Path::new(&report.job.directory).join(word));
        let program =
            words.filter(|path| path.ends_with(&report.job.program)).find_map(|path| changed(&path));
        (program <= changed(&self.report(run))).then_some(report)
    }

    pub fn finish(&self) -> anyhow::Result<()> {
        fs::write(self.folder.join(FINISHED), "")
            .with_context(|| format!("cannot write in {:?}", self.folder))
    }
}

/// The length and age of each program that the words name: a rebuilt one makes another study.
/// Other files may be the job's output.
fn executables(words: &BTreeSet<OsString>) -> BTreeSet<(u64, i64, i64)> {
    let search_path = std::env::var_os("PATH").unwrap_or_default();
    let folders: Vec<_> = [PathBuf::new()].into_iter().chain(std::env::split_paths(&search_path)).collect();
    let find = |word: &OsString| {
        let mut files = folders.iter().filter_map(|folder| folder.join(word).metadata().ok());
        files.find(|file| file.is_file() && file.mode() & 0o111 != 0)
    };
    words.iter().filter_map(find).map(|file| (file.len(), file.mtime(), file.mtime_nsec())).collect()
}

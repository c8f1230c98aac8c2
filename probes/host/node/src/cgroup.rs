//! The limits that a process's cgroups set, in either version of the interface.

use std::fs;
use std::path::{Path, PathBuf};

use rankscope_data::{CoreSet, MICROSECOND, Nanos};

use crate::field;

const MOUNT: &str = "/sys/fs/cgroup";

/// The folders of a process's cgroups and of all above them, innermost first.
pub struct Cgroups(Vec<PathBuf>);

impl Cgroups {
    pub fn of(pid: u32) -> Self {
        let listing = fs::read_to_string(format!("/proc/{pid}/cgroup")).unwrap_or_default();
        Self::listed(&listing, Path::new(MOUNT))
    }

    fn listed(listing: &str, mount: &Path) -> Self {
        let mut folders = Vec::new();
        for (controllers, path) in listing.lines().filter_map(|line| line.split_once(':')?.1.split_once(':'))
        {
            if controllers.split(',').any(|name| ["", "cpu", "cpuset", "memory"].contains(&name)) {
                let above = Path::new(path.trim_start_matches('/')).ancestors();
                folders.extend(above.map(|path| mount.join(controllers).join(path)));
            }
        }
        Self(folders)
    }

    /// What `parse` makes of each folder. It is given a way to read the first of some files there.
    fn each<T>(&self, parse: impl Fn(&dyn Fn(&[&str]) -> Option<String>) -> Option<T>) -> Vec<T> {
        let read = |folder: &Path, names: &[&str]| {
            names.iter().find_map(|name| Some(fs::read_to_string(folder.join(name)).ok()?.trim().to_owned()))
        };
        self.0.iter().filter_map(|folder| parse(&|names| read(folder, names))).collect()
    }

    pub fn cpuset(&self) -> Option<CoreSet> {
        let sets = self.each(|read| read(&["cpuset.cpus.effective", "cpuset.effective_cpus"])?.parse().ok());
        sets.into_iter().next()
    }

    /// In cores.
    pub fn quota(&self) -> Option<f64> {
        let quotas = self.each(|read| {
            let apart =
                || Some(format!("{} {}", read(&["cpu.cfs_quota_us"])?, read(&["cpu.cfs_period_us"])?));
            let both = read(&["cpu.max"]).or_else(apart)?;
            let (quota, period) = both.split_once(' ')?;
            Some(quota.parse::<u64>().ok()? as f64 / period.parse::<f64>().ok()?)
        });
        quotas.into_iter().reduce(f64::min)
    }

    pub fn throttled(&self) -> Nanos {
        let times = self.each(|read| {
            let text = read(&["cpu.stat"])?;
            field(&text, "throttled_usec")
                .map(|micros| micros * MICROSECOND)
                .or(field(&text, "throttled_time"))
        });
        times.into_iter().sum()
    }

    /// The bytes left below the tightest limit. Cached files give way, so they do not count.
    pub fn memory_room(&self) -> Option<u64> {
        let rooms = self.each(|read| {
            let limit: u64 = read(&["memory.max", "memory.limit_in_bytes"])?.parse().ok()?;
            let text = read(&["memory.stat"])?;
            Some(limit.saturating_sub(field(&text, "anon").or(field(&text, "total_rss"))?))
        });
        rooms.into_iter().min()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn limits(listing: &str, files: &[(&str, &str)]) -> (Option<String>, Option<f64>, Nanos, Option<u64>) {
        let mount = tempfile::tempdir().unwrap();
        for (name, text) in files {
            let path = mount.path().join(name);
            fs::create_dir_all(path.parent().unwrap()).unwrap();
            fs::write(path, format!("{text}\n")).unwrap();
        }
        let cgroups = Cgroups::listed(listing, mount.path());
        let cpuset = cgroups.cpuset().map(|cores| cores.to_string());
        (cpuset, cgroups.quota(), cgroups.throttled(), cgroups.memory_room())
    }

    #[test]
    fn finds_the_limits_of_a_job_above_its_task() {
        let files = [
            ("cpuset.cpus.effective", "0-63"),
            ("job/cpuset.cpus.effective", "4-7"),
            ("job/cpu.max", "150000 100000"),
            ("job/cpu.stat", "nr_throttled 3\nthrottled_usec 7"),
            ("job/memory.max", "1000"),
            ("job/memory.stat", "anon_thp 1\nanon 300\nfile 600"),
            ("job/task/cpu.max", "max 100000"),
            ("job/task/memory.max", "max"),
        ];
        assert_eq!(limits("0::/job/task\n", &files), (Some("4-7".into()), Some(1.5), 7000, Some(700)));
    }

    #[test]
    fn reads_the_first_version_too() {
        let files = [
            ("cpuset/job/cpuset.effective_cpus", "4-7"),
            ("cpu,cpuacct/cpu.cfs_quota_us", "-1"),
            ("cpu,cpuacct/cpu.cfs_period_us", "100000"),
            ("cpu,cpuacct/job/cpu.cfs_quota_us", "150000"),
            ("cpu,cpuacct/job/cpu.cfs_period_us", "100000"),
            ("cpu,cpuacct/job/cpu.stat", "throttled_time 7000"),
            ("memory/job/memory.limit_in_bytes", "1000"),
            ("memory/job/memory.stat", "total_rss_huge 1\ntotal_rss 300"),
        ];
        let listing = "4:memory:/job\n3:cpuset:/job\n2:cpu,cpuacct:/job\n1:name=systemd:/\n";
        assert_eq!(limits(listing, &files), (Some("4-7".into()), Some(1.5), 7000, Some(700)));
        assert_eq!(limits("", &files), (None, None, 0, None));
    }
}

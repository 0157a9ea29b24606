//! The memory budget, and the refusal of work that would exceed it.

use std::fmt::Display;
use std::path::Path;
use std::sync::LazyLock;

use sysinfo::{MemoryRefreshKind, RefreshKind, System};

use crate::{Error, Result, Run};

/// A model keeps its centres dense, whatever the budget, so that it can be saved and opened.
const MAX_CENTER_BYTES: f64 = (8_u64 << 30) as f64;

/// Half of what the machine has, or its container, service or job may use, which leaves room for the data and for others.
pub(super) static DEFAULT_BUDGET: LazyLock<usize> = LazyLock::new(|| {
    let memory = MemoryRefreshKind::nothing().with_ram();
    let system = System::new_with_specifics(RefreshKind::nothing().with_memory(memory));
    let allowed = cgroup_limit(Path::new("/")).unwrap_or(u64::MAX);
    usize::try_from(system.total_memory().min(allowed) / 2).unwrap_or(usize::MAX)
});

/// The lowest memory limit on this process's control group and those above it, in the file system
/// at `root`. `sysinfo` reads only the topmost, on which systemd and Slurm set none.
fn cgroup_limit(root: &Path) -> Option<u64> {
    let groups = std::fs::read_to_string(root.join("proc/self/cgroup")).ok()?;
    let limit = |line: &str| {
        let (controllers, group) = line.split_once(':')?.1.split_once(":/")?;
        let (mount, files): (_, &[_]) = match controllers {
            "" => ("sys/fs/cgroup", &["memory.max", "memory.high"]),
            _ if controllers.split(',').any(|name| name == "memory") => {
                ("sys/fs/cgroup/memory", &["memory.limit_in_bytes"])
            }
            _ => return None,
        };
        // A container may see its own group at the mount, and none of the folders below.
        let folders = Path::new(group).ancestors().map(|group| root.join(mount).join(group));
        let paths = folders.flat_map(|folder| files.iter().map(move |file| folder.join(file)));
        paths.filter_map(|path| std::fs::read_to_string(path).ok()?.trim().parse().ok()).min()
    };
    groups.lines().filter_map(limit).min()
}

/// Refuses `what` if its `bytes` are beyond the run's budget. A failed allocation would end the process.
pub(crate) fn check_memory(what: impl Display, bytes: f64, remedy: &str, run: &Run) -> Result<()> {
    check_within(what, bytes, ("budget", run.memory() as f64), remedy)
}

/// Refuses more dense centres than a model may hold, which very wide sparse rows can ask for.
pub(crate) fn check_centers_fit(n_clusters: usize, n_cols: usize) -> Result<()> {
    check_within(
        format_args!("{n_clusters} centres of {n_cols} columns"),
        8.0 * n_clusters as f64 * n_cols as f64,
        ("limit", MAX_CENTER_BYTES),
        "drop the columns that no row uses, or ask for fewer clusters",
    )
}

/// Refuses `what` if its `bytes` are above a named limit.
pub(crate) fn check_within(
    what: impl Display,
    bytes: f64,
    (name, limit): (&str, f64),
    remedy: &str,
) -> Result<()> {
    if bytes <= limit {
        return Ok(());
    }
    let [needed, limit] = [bytes, limit].map(|bytes| match bytes / f64::from(1 << 20) {
        mebibytes @ ..1024.0 => format!("{mebibytes:.1} MiB"),
        mebibytes => format!("{:.1} GiB", mebibytes / 1024.0),
    });
    Err(Error::Resources(format!(
        "{what} would take {needed} of memory, above the {name} of {limit}; {remedy}"
    )))
}

/// The memory of a method that keeps some bytes for each pair of rows.
#[derive(Clone, Copy)]
pub(crate) struct PairMemory {
    pub method: &'static str,
    pub bytes: usize,
    pub remedy: &'static str,
}

impl PairMemory {
    /// The most rows that the budget allows.
    pub fn max_rows(self, run: &Run) -> usize {
        (run.memory() / self.bytes).isqrt()
    }

    pub fn check(self, n_rows: usize, run: &Run) -> Result<()> {
        let Self { method, bytes, remedy } = self;
        let remedy = format!("that allows {} distinct rows, so {remedy}", self.max_rows(run));
        check_memory(
            format_args!("{method} on {n_rows} rows"),
            bytes as f64 * (n_rows as f64).powi(2),
            &remedy,
            run,
        )
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn limit_in(groups: &str, files: &[(&str, &str)]) -> Option<u64> {
        let root = tempfile::tempdir().unwrap();
        let files = files.iter().map(|(name, text)| (format!("sys/fs/cgroup/{name}"), *text));
        for (name, text) in files.chain([("proc/self/cgroup".to_owned(), groups)]) {
            let path = root.path().join(name);
            std::fs::create_dir_all(path.parent().unwrap()).unwrap();
            std::fs::write(path, format!("{text}\n")).unwrap();
        }
        cgroup_limit(root.path())
    }

    #[test]
    fn the_lowest_limit_from_the_own_group_upwards_holds() {
        let files = [
            ("a.slice/memory.max", "900"),
            ("a.slice/b.service/memory.max", "max"),
            ("a.slice/c.service/memory.max", "500"),
            ("a.slice/d:1.scope/memory.high", "300"),
        ];
        assert_eq!(limit_in("0::/a.slice/b.service", &files), Some(900));
        assert_eq!(limit_in("0::/a.slice/c.service", &files), Some(500));
        assert_eq!(limit_in("0::/a.slice/d:1.scope", &files), Some(300));
        assert_eq!(limit_in("0::/", &files), None);
        assert_eq!(limit_in("0::/", &[("memory.max", "700")]), Some(700));
    }

    #[test]
    fn version_one_is_read_through_its_memory_controller() {
        let files = [
            ("memory/memory.limit_in_bytes", "9223372036854771712"),
            ("memory/slurm/job_7/memory.limit_in_bytes", "400"),
            ("memory/other/memory.limit_in_bytes", "100"),
        ];
        let groups = "5:cpu,cpuacct:/other\n4:memory:/slurm/job_7/step_0\n0::/";
        assert_eq!(limit_in(groups, &files), Some(400));
        let container = [("memory/memory.limit_in_bytes", "600")];
        assert_eq!(limit_in("4:memory:/docker/0af3", &container), Some(600));
    }
}

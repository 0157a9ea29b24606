//! How much memory a call may take when the caller does not say.

use std::sync::LazyLock;

use sysinfo::{MemoryRefreshKind, RefreshKind, System};

/// Half of what the machine or its container has, which leaves room for the data and for others.
pub(super) static DEFAULT_BUDGET: LazyLock<usize> = LazyLock::new(|| {
    let memory = MemoryRefreshKind::nothing().with_ram();
    let system = System::new_with_specifics(RefreshKind::nothing().with_memory(memory));
    let container = system.cgroup_limits().map_or(u64::MAX, |limits| limits.total_memory);
    usize::try_from(system.total_memory().min(container) / 2).unwrap_or(usize::MAX)
});

//! What the process itself is using.

use cascade_resilience::metrics::{self, Registry, gauge};

pub(crate) fn register(registry: &Registry) -> metrics::Result<()> {
    let memory = || memory_stats::memory_stats().map_or(f64::NAN, |it| it.physical_mem as f64);
    let descriptors = || std::fs::read_dir("/dev/fd").map_or(f64::NAN, |it| it.count() as f64);
    gauge(registry, "process_resident_memory_bytes", "Memory in use.", &[], memory)?;
    gauge(registry, "process_open_fds", "Open sockets and files.", &[], descriptors)
}

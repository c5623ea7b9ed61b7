//! What the process itself is using.

use super::Scrape;

impl Scrape {
    pub(crate) fn process(&mut self) {
        if let Some(memory) = memory_stats::memory_stats() {
            self.gauge(
                "process_resident_memory_bytes",
                "Memory in use.",
                &[],
                memory.physical_mem as f64,
            );
        }
        if let Ok(descriptors) = std::fs::read_dir("/dev/fd") {
            self.gauge(
                "process_open_fds",
                "Open sockets and files.",
                &[],
                descriptors.count() as f64,
            );
        }
    }
}

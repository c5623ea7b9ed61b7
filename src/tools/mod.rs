//! The programs that the lab runs but does not contain: PostgreSQL, Toxiproxy, k6 and Prometheus.
//!
//! [`locate`] prefers a working copy that the machine already has, then one from the lab's cache
//! folder, and only then installs one there. `docs/tools.md` is the manual.

mod cache;
#[cfg(test)]
mod fake;
mod install;
mod probe;
mod search;
mod slot;
mod tool;
mod user;

use std::path::PathBuf;

use anyhow::Context;

pub use cache::cache_dir;
pub use tool::Tool;
pub use user::database_user;

use slot::Slot;

/// Returns the path of a working executable of `tool`, installing the tool if there is none.
///
/// For PostgreSQL this is the real `postgres`, with `initdb` beside it. Any number of threads and
/// processes may call this at once: one installs while the others wait.
pub async fn locate(tool: Tool) -> anyhow::Result<PathBuf> {
    tool.check_request()?;
    let passed_over = match search::first_working(tool, search::folders(tool)).await {
        Ok(executable) => return Ok(executable),
        Err(passed_over) => passed_over,
    };
    let from_cache = async {
        let slot = Slot::new(&cache_dir()?, tool);
        slot.get_or_install(|prefix, scratch| install::install(tool, prefix, scratch)).await
    };
    from_cache.await.with_context(|| install::advice(tool, &passed_over))
}

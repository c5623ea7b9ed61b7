//! Past capacity, a deep queue serves everybody, and everybody too late. The server is fully busy,
//! and none of its work is of use.
//!
//! The rule: bound the queue by how long a request has waited, not by how many wait. Work that
//! matters less waits less, so it is refused first, and what matters moves up to the front. The cost:
//! a burst that a longer wait would have absorbed is refused.

use std::time::Duration;

use serde::{Deserialize, Serialize};

use crate::millis;

/// How long a request may wait for one of the [`Slots`](crate::Slots).
///
/// ```
/// use cascade_resilience::SheddingPolicy;
///
/// let policy = SheddingPolicy::default();
/// let (read, write) = (policy.longest_wait(true), policy.longest_wait(false));
/// assert!(read < write);
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct SheddingPolicy {
    /// When off, a request waits for as long as its deadline allows.
    pub enabled: bool,
    /// For a read, such as a seat map, which costs the caller little to ask for again.
    pub read_wait_ms: u32,
    /// For a write, such as a confirm.
    pub write_wait_ms: u32,
}

impl Default for SheddingPolicy {
    fn default() -> Self {
        Self { enabled: true, read_wait_ms: 100, write_wait_ms: 1_000 }
    }
}

impl SheddingPolicy {
    /// The longest wait for a request, or `None` if there is no limit.
    pub fn longest_wait(&self, is_read: bool) -> Option<Duration> {
        self.enabled.then(|| millis(if is_read { self.read_wait_ms } else { self.write_wait_ms }))
    }
}

//! A call with no timeout waits as long as the dependency likes, and holds the caller's slot for
//! all that time. That is how slowness spreads upstream.
//!
//! The rule: an attempt gets the smaller of its timeout and the request's deadline. The cost: a
//! timeout says nothing about what happened. The dependency may have done the work.

use serde::{Deserialize, Serialize};

use crate::{Deadline, millis};

/// How long one attempt may take.
///
/// ```
/// use cascade_resilience::{Deadline, TimeoutPolicy, millis};
///
/// let policy = TimeoutPolicy::default();
/// assert!(!policy.for_attempt(Deadline::NEVER).has_room_for(millis(800)));
/// assert!(!policy.for_attempt(Deadline::after(millis(300))).has_room_for(millis(300)));
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct TimeoutPolicy {
    /// When off, an attempt is bounded by the request's deadline alone.
    pub enabled: bool,
    /// The limit on one attempt, from connecting to the last byte of the reply.
    pub attempt_ms: u32,
    /// The dependency is told this much less than we wait, so that its own "I gave up" still
    /// reaches us.
    pub margin_ms: u32,
}

impl Default for TimeoutPolicy {
    fn default() -> Self {
        Self { enabled: true, attempt_ms: 800, margin_ms: 50 }
    }
}

impl TimeoutPolicy {
    /// The deadline of an attempt that starts now.
    pub fn for_attempt(&self, request: Deadline) -> Deadline {
        if self.enabled { request.at_most(millis(self.attempt_ms)) } else { request }
    }
}

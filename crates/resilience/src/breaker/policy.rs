//! When a breaker opens, and what counts against a dependency.

use std::time::Duration;

use serde::{Deserialize, Serialize};

use crate::{Failure, millis};

/// When to stop calling, and when to try again.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct BreakerPolicy {
    /// When off, the rates are still measured, but the breaker never opens.
    pub enabled: bool,
    /// How many of the latest calls are judged.
    pub window: u32,
    /// The breaker does not open on fewer calls than this.
    pub least_calls: u32,
    /// It opens when this share of the window failed.
    pub failure_percent: u32,
    /// It also opens when this share was slow, even if every call succeeded.
    pub slow_percent: u32,
    /// A call that takes this long is slow.
    pub slow_ms: u32,
    /// How long it stays open.
    pub open_ms: u32,
    /// How many trial calls are let through after that. All must be good for it to close.
    pub probes: u32,
}

impl Default for BreakerPolicy {
    fn default() -> Self {
        Self {
            enabled: true,
            window: 20,
            least_calls: 10,
            failure_percent: 50,
            slow_percent: 50,
            slow_ms: 600,
            open_ms: 3_000,
            probes: 3,
        }
    }
}

/// What one call says about the dependency's health.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Verdict {
    /// It brought no answer, by the dependency's fault.
    pub failed: bool,
    /// It took at least the slow threshold.
    pub slow: bool,
}

impl BreakerPolicy {
    /// Judges a call that was `given` so long (`None` is for ever) and `took` so long.
    ///
    /// Only the dependency is on trial. Our own refusals, its refusal of a bad request, and its
    /// "come back later" give no verdict. Nor does a timeout that was shorter than the slow
    /// threshold: otherwise one impatient caller could open the breaker for everybody.
    pub fn judge(
        &self,
        failure: Option<Failure>,
        given: Option<Duration>,
        took: Duration,
    ) -> Option<Verdict> {
        use Failure::*;
        let threshold = millis(self.slow_ms);
        let slow = took >= threshold;
        match failure {
            None => Some(Verdict { failed: false, slow }),
            Some(Unreachable | ConnectionLost | Broken(_) | Tripped(_)) => {
                Some(Verdict { failed: true, slow })
            }
            Some(TimedOut) => given
                .is_none_or(|given| given >= threshold)
                .then_some(Verdict { failed: true, slow: true }),
            Some(
                CircuitOpen(_) | BulkheadFull | DeadlineSpent | Busy(_) | Rejected | RefusedForGood,
            ) => None,
        }
    }
}

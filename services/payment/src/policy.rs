//! Payment's protections and limits. There is no retry among them: that is booking's job.

use cascade_resilience::{BreakerPolicy, BulkheadPolicy, LanePolicy, SlotsPolicy, TimeoutPolicy};
use cascade_service::policy::{self, Capacity, DeadlinePolicy, PoolPolicy, Profile, Review};
use serde::{Deserialize, Serialize};

/// Everything about payment that an experiment may change.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Policy {
    pub deadline: DeadlinePolicy,
    pub slots: SlotsPolicy,
    pub pool: PoolPolicy,
    pub breaker: BreakerPolicy,
    pub bulkhead: BulkheadPolicy,
    pub timeout: TimeoutPolicy,
    /// After a 429, nothing is sent to the PSP until its `Retry-After` has passed.
    pub obey_retry_after: bool,
    /// The lane for the calls of booking's reconciler. They may take seconds, and in the buyers' lane
    /// they would use up its half-open probes.
    pub reconciler: LanePolicy,
    pub mistakes: Mistakes,
}

/// Wrong behaviours, which only lab mode has.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Mistakes {
    /// Tries the PSP three times, although booking is trying payment three times.
    pub retries_too: bool,
}

impl Policy {
    /// The lane in which buyers' calls go to the PSP.
    pub(crate) fn lane(&self) -> LanePolicy {
        LanePolicy { breaker: self.breaker, bulkhead: self.bulkhead, timeout: self.timeout }
    }
}

impl policy::Policy for Policy {
    fn for_profile(profile: Profile) -> Self {
        let (slow_ms, calls_at_once) = match profile {
            Profile::Fast => (500, 48),
            Profile::Card => (2_200, 192),
        };
        // The caller's deadline is usually the one that binds. This is for a caller with none.
        let timeout = TimeoutPolicy { attempt_ms: 9_900, ..Default::default() };
        Self {
            deadline: DeadlinePolicy { enabled: true, limit_ms: 10_000 },
            timeout,
            slots: SlotsPolicy { limit: 1_000, ..Default::default() },
            // Its statements take a fraction of a millisecond, and each connection costs PostgreSQL 2 MB.
            pool: PoolPolicy { size: 6, ..Default::default() },
            mistakes: Mistakes::default(),
            obey_retry_after: true,
            // It reopens sooner than booking's breaker, so that booking's probes find it ready.
            breaker: BreakerPolicy { slow_ms, open_ms: 2_000, ..Default::default() },
            // Above booking's limit, so that booking refuses first, which costs less.
            bulkhead: BulkheadPolicy { enabled: true, limit: calls_at_once },
            reconciler: LanePolicy {
                timeout,
                breaker: BreakerPolicy { slow_ms: 9_400, open_ms: 2_000, ..Default::default() },
                bulkhead: BulkheadPolicy { enabled: true, limit: 32 },
            },
        }
    }

    fn capacity(&self) -> Capacity {
        Capacity { deadline: self.deadline, slots: self.slots, shedding: None, pool: self.pool }
    }

    fn review(&self, review: &mut Review) {
        review.capacity(self.capacity());
        review.lane("", self.lane());
        review.lane("reconciler.", self.reconciler);
        review.protection("obey_retry_after", self.obey_retry_after);
        review.protection("mistakes.retries_too", !self.mistakes.retries_too);
        let (attempt, limit) = (self.timeout.attempt_ms, self.deadline.limit_ms);
        if self.deadline.enabled && self.timeout.enabled && attempt >= limit {
            let sum =
                format!("1 attempt x {attempt} ms does not fit in the deadline of {limit} ms");
            review.only_in_the_lab("deadline.limit_ms", sum);
        }
    }
}

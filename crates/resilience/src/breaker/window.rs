//! The last few verdicts, and how many of them were bad.

use std::collections::VecDeque;

use super::{BreakerPolicy, Verdict};

/// A window counted in calls, not seconds, so that it reacts as fast as the traffic comes.
#[derive(Debug, Default)]
pub(super) struct Window {
    verdicts: VecDeque<Verdict>,
    failed: u32,
    slow: u32,
}

impl Window {
    pub(super) fn record(&mut self, verdict: Verdict, size: u32) {
        self.verdicts.push_back(verdict);
        self.failed += u32::from(verdict.failed);
        self.slow += u32::from(verdict.slow);
        if self.calls() > size
            && let Some(oldest) = self.verdicts.pop_front()
        {
            self.failed -= u32::from(oldest.failed);
            self.slow -= u32::from(oldest.slow);
        }
    }

    /// Two failures out of two calls prove little, hence the least number of calls.
    pub(super) fn is_too_bad_for(&self, policy: &BreakerPolicy) -> bool {
        self.calls() >= policy.least_calls
            && (self.failure_percent() >= f64::from(policy.failure_percent)
                || self.slow_percent() >= f64::from(policy.slow_percent))
    }

    pub(super) fn failure_percent(&self) -> f64 {
        self.percent(self.failed)
    }

    pub(super) fn slow_percent(&self) -> f64 {
        self.percent(self.slow)
    }

    pub(super) fn calls(&self) -> u32 {
        self.verdicts.len() as u32
    }

    fn percent(&self, count: u32) -> f64 {
        100.0 * f64::from(count) / f64::from(self.calls().max(1))
    }
}

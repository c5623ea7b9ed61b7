//! The metrics of each protection.

use cascade_resilience::{Lane, Retrier, Slots};

use super::Scrape;

impl Scrape {
    /// A lane's breaker, bulkhead and attempts.
    pub fn lane(&mut self, lane: &Lane) {
        let name = &[("name", lane.name())];
        let (breaker, bulkhead) = (lane.breaker().stats(), lane.bulkhead());
        #[rustfmt::skip]
        let gauges = [
            ("circuit_breaker_state", "0 closed, 1 open, 2 half-open.", f64::from(breaker.state as u8)),
            ("circuit_breaker_failure_percent", "Failed calls in the window.", breaker.failure_percent),
            ("circuit_breaker_slow_percent", "Slow calls in the window.", breaker.slow_percent),
            ("bulkhead_limit", "The most calls at once.", bulkhead.limit().into()),
            ("bulkhead_available", "Places left below the limit.", bulkhead.available().into()),
            ("bulkhead_in_flight", "Calls in progress.", bulkhead.in_flight().into()),
        ];
        for (metric, help, value) in gauges {
            self.gauge(metric, help, name, value);
        }
        let transitions = ("to", breaker.transitions);
        self.counters("circuit_breaker_transitions_total", "Changes of state.", name, transitions);
        let attempts = ("outcome", lane.attempts().counts());
        self.counters("dependency_attempts_total", "Attempts, sent or refused.", name, attempts);
    }

    /// A retrier and its budget.
    pub fn retrier(&mut self, retrier: &Retrier) {
        let (name, stats) = (&[("name", retrier.name())], retrier.stats());
        for (metric, help, by, tally) in [
            ("retries_total", "Retries, by the failure before them.", "reason", &stats.retries),
            ("retries_skipped_total", "Failures that were not retried.", "reason", &stats.skipped),
            ("retry_calls_total", "Calls that were allowed to retry.", "kind", &stats.calls),
        ] {
            self.counters(metric, help, name, (by, tally.counts()));
        }
        let available = retrier.budget().available() as f64;
        self.gauge(
            "retry_budget_available",
            "Retries that could be paid for now.",
            name,
            available,
        );
    }

    pub(crate) fn slots(&mut self, slots: &Slots) {
        self.gauge("http_slots_limit", "The most requests in progress.", &[], slots.limit());
        self.gauge("http_slots_busy", "Requests in progress.", &[], slots.busy());
        self.gauge("http_queue_length", "Requests waiting for a slot.", &[], slots.queued());
    }
}

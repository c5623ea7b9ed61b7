//! The metrics of each protection.

use cascade_resilience::{Bulkhead, CircuitBreaker, Lane, Retrier, Slots};

use super::Scrape;

impl Scrape {
    /// A lane's breaker, bulkhead and attempts.
    pub fn lane(&mut self, lane: &Lane) {
        self.breaker(lane.name(), lane.breaker());
        self.bulkhead(lane.name(), lane.bulkhead());
        let (name, attempts) = (&[("name", lane.name())], ("outcome", lane.attempts().counts()));
        self.counters("dependency_attempts_total", "Attempts, sent or refused.", name, attempts);
    }

    /// The breaker on the dependency called `name`.
    pub fn breaker(&mut self, name: &str, breaker: &CircuitBreaker) {
        let (name, stats) = (&[("name", name)], breaker.stats());
        self.gauge(
            "circuit_breaker_state",
            "0 closed, 1 open, 2 half-open.",
            name,
            stats.state as u8,
        );
        let (failed, slow) = (stats.failure_percent, stats.slow_percent);
        self.gauge("circuit_breaker_failure_percent", "Failed calls in the window.", name, failed);
        self.gauge("circuit_breaker_slow_percent", "Slow calls in the window.", name, slow);
        let transitions = ("to", stats.transitions);
        self.counters("circuit_breaker_transitions_total", "Changes of state.", name, transitions);
    }

    /// The bulkhead on the dependency called `name`.
    pub fn bulkhead(&mut self, name: &str, bulkhead: &Bulkhead) {
        let name = &[("name", name)];
        self.gauge("bulkhead_limit", "The most calls at once.", name, bulkhead.limit());
        self.gauge(
            "bulkhead_available",
            "Places left below the limit.",
            name,
            bulkhead.available(),
        );
        self.gauge("bulkhead_in_flight", "Calls in progress.", name, bulkhead.in_flight());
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

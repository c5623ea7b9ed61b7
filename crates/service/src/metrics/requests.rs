//! Rate, errors and latency per route.

use std::time::Duration;

use prometheus::proto::MetricFamily;
use prometheus::{HistogramOpts, HistogramVec, IntCounterVec, Opts, Registry};

use crate::http::Answer;

/// From a cached seat map to a collapse. 0.05 and 0.3 are the milestone's limits.
const BUCKETS: [f64; 17] = [
    0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.3, 0.6, 1.0, 2.0, 3.0, 4.0, 5.0, 6.0, 10.0,
    30.0,
];

pub(crate) struct RequestMetrics {
    registry: Registry,
    count: IntCounterVec,
    latency: HistogramVec,
}

impl RequestMetrics {
    pub(crate) fn new() -> prometheus::Result<Self> {
        let count = Opts::new("http_requests_total", "Requests answered.");
        let count = IntCounterVec::new(count, &["method", "route", "status", "code"])?;
        let help = "Time to answer, with the wait for a slot.";
        let latency = HistogramOpts::new("http_request_duration_seconds", help);
        let latency = HistogramVec::new(latency.buckets(BUCKETS.into()), &["method", "route"])?;
        let registry = Registry::new();
        registry.register(Box::new(count.clone()))?;
        registry.register(Box::new(latency.clone()))?;
        Ok(Self { registry, count, latency })
    }

    pub(crate) fn record(&self, answer: &Answer, took: Duration) {
        let labels = [answer.method, &answer.route, answer.status.as_str(), answer.code];
        self.count.with_label_values(&labels).inc();
        self.latency.with_label_values(&labels[..2]).observe(took.as_secs_f64());
    }

    pub(crate) fn gather(&self) -> Vec<MetricFamily> {
        self.registry.gather()
    }
}

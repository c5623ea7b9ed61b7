//! Which charts the report has, from the harm at the top to its causes below.

use crate::charts::{Chart, Scale};
use crate::scenario::{Plan, Protection};

/// One chart, drawn once for each variant.
pub(super) struct Row {
    pub(super) chart: Chart,
    /// How to read it.
    pub(super) hint: &'static str,
    /// A level to mark, if the variant has one.
    pub(super) limit: fn(&Plan) -> Option<u32>,
    /// The protection that it shows. A variant that lacks it is captioned so.
    pub(super) protection: Option<Protection>,
}

pub(super) const ROWS: [Row; 6] = [
    Row {
        chart: Chart {
            title: "Latency, p99",
            scale: Scale::Latency,
            lines: &[("browse.p99_ms", "seat map"), ("confirm.p99_ms", "confirm")],
        },
        hint: "By when the request was sent, with its wait for a slot. Each gridline is ten times the last.",
        limit: |_| None,
        protection: None,
    },
    Row {
        chart: Chart {
            title: "Successes per second",
            scale: Scale::Linear,
            lines: &[
                ("browse.prompt.count", "seat maps within 300 ms"),
                ("confirm.served.finished", "seats sold"),
                ("confirm.503.finished", "confirms turned away"),
            ],
        },
        hint: "An open breaker sells nothing. That is the price of keeping the rest alive.",
        limit: |_| None,
        protection: None,
    },
    Row {
        chart: Chart {
            title: "Busy slots",
            scale: Scale::Linear,
            lines: &[("booking.busy_slots", "busy slots")],
        },
        hint: "All of booking's routes share these. Once they are full, every request queues.",
        limit: |plan| Some(plan.booking.slots.limit),
        protection: None,
    },
    Row {
        chart: Chart {
            title: "Circuit breaker",
            scale: Scale::BreakerStates,
            lines: &[("booking.breaker", "state")],
        },
        hint: "Booking's breaker on payment. While it is open, a confirm gets its 503 at once.",
        limit: |_| None,
        protection: Some(Protection::Breaker),
    },
    Row {
        chart: Chart {
            title: "Bulkhead",
            scale: Scale::Linear,
            lines: &[("booking.calls_in_flight", "calls to payment in flight")],
        },
        hint: "Each call to payment keeps a slot busy. The bulkhead is a limit on them.",
        limit: |plan| plan.booking.bulkhead.enabled.then_some(plan.booking.bulkhead.limit),
        protection: Some(Protection::Bulkhead),
    },
    Row {
        chart: Chart {
            title: "Retries per second",
            scale: Scale::Linear,
            lines: &[("booking.retries.increase", "retries")],
        },
        hint: "Booking's retries of calls to payment. The budget and the breaker keep them few.",
        limit: |_| None,
        protection: Some(Protection::Retry),
    },
];

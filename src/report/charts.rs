//! Which charts the report has, from the harm at the top to its causes below.

use crate::scenario::{Plan, Protection};

pub(super) struct Chart {
    pub(super) title: &'static str,
    /// How to read it.
    pub(super) hint: &'static str,
    pub(super) scale: Scale,
    /// Each line's series and legend. They are drawn in [`STYLES`] order.
    pub(super) lines: &'static [(&'static str, &'static str)],
    /// A level to mark, if the variant has one.
    pub(super) limit: fn(&Plan) -> Option<u32>,
    /// The protection that it shows. A variant that lacks it is captioned so.
    pub(super) protection: Option<Protection>,
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Scale {
    Linear,
    /// Milliseconds, with a tick at each power of ten.
    Latency,
    BreakerStates,
}

/// A line's colour, and its dashes, so that it can be told apart without the colour.
pub(super) struct Style {
    pub(super) rgb: (u8, u8, u8),
    pub(super) dash: Option<(u32, u32)>,
}

pub(super) const STYLES: [Style; 3] = [
    Style { rgb: (0, 94, 184), dash: None },
    Style { rgb: (200, 90, 0), dash: Some((7, 4)) },
    Style { rgb: (90, 90, 90), dash: Some((2, 4)) },
];

pub(super) const CHARTS: [Chart; 6] = [
    Chart {
        title: "Latency, p99",
        hint: "By when the request was sent, with its wait for a slot. Each gridline is ten times the last.",
        scale: Scale::Latency,
        lines: &[("browse.p99_ms", "seat map"), ("confirm.p99_ms", "confirm")],
        limit: |_| None,
        protection: None,
    },
    Chart {
        title: "Successes per second",
        hint: "An open breaker sells nothing. That is the price of keeping the rest alive.",
        scale: Scale::Linear,
        lines: &[
            ("browse.prompt.count", "seat maps within 300 ms"),
            ("confirm.served.finished", "seats sold"),
            ("confirm.503.finished", "confirms turned away"),
        ],
        limit: |_| None,
        protection: None,
    },
    Chart {
        title: "Busy slots",
        hint: "All of booking's routes share these. Once they are full, every request queues.",
        scale: Scale::Linear,
        lines: &[("booking.busy_slots", "busy slots")],
        limit: |plan| Some(plan.booking.slots.limit),
        protection: None,
    },
    Chart {
        title: "Circuit breaker",
        hint: "Booking's breaker on payment. While it is open, a confirm gets its 503 at once.",
        scale: Scale::BreakerStates,
        lines: &[("booking.breaker", "state")],
        limit: |_| None,
        protection: Some(Protection::Breaker),
    },
    Chart {
        title: "Bulkhead",
        hint: "Each call to payment keeps a slot busy. The bulkhead is a limit on them.",
        scale: Scale::Linear,
        lines: &[("booking.calls_in_flight", "calls to payment in flight")],
        limit: |plan| plan.booking.bulkhead.enabled.then_some(plan.booking.bulkhead.limit),
        protection: Some(Protection::Bulkhead),
    },
    Chart {
        title: "Retries per second",
        hint: "Booking's retries of calls to payment. The budget and the breaker keep them few.",
        scale: Scale::Linear,
        lines: &[("booking.retries.increase", "retries")],
        limit: |_| None,
        protection: Some(Protection::Retry),
    },
];

//! A run over time, for the charts and for `--json`.

use std::collections::BTreeMap;

use crate::chain::Service;
use crate::run::Recording;
use crate::scenario::Window;

/// Seconds since the load began, and a value.
pub type Point = (f64, f64);

/// Points by the name of their measure or signal.
pub type Series = BTreeMap<String, Vec<Point>>;

/// Longer runs get wider steps, so that a report's size has a bound.
const MOST_STEPS: u32 = 200;

/// These are measured step by step. The counts among them are given per second.
const LATENCIES: [&str; 3] = ["browse.p99_ms", "hold.p99_ms", "confirm.p99_ms"];
const COUNTS: [&str; 6] = [
    "comeback.count",
    "comeback.served.count",
    "browse.prompt.count",
    "confirm.served.finished",
    "confirm.503.finished",
    "booking.retries.increase",
];
/// These have every sample.
const GAUGES: [(Service, &str); 10] = [
    (Service::Booking, "busy_slots"),
    (Service::Booking, "queue"),
    (Service::Booking, "breaker"),
    (Service::Booking, "calls_in_flight"),
    (Service::Booking, "pending"),
    (Service::Psp, "queue"),
    (Service::Booking, "oldest_pending_s"),
    (Service::Booking, "connections"),
    (Service::Booking, "map_queries"),
    (Service::Booking, "sockets"),
];

pub(super) fn of(recording: &Recording) -> Series {
    let step_s = f64::from(recording.seconds.div_ceil(MOST_STEPS));
    let stepped = |name: &str, divisor: f64| {
        let points = (0..(f64::from(recording.seconds) / step_s) as u32).filter_map(|step| {
            let from_s = f64::from(step) * step_s;
            let value = super::named(recording, name, Window { from_s, until_s: from_s + step_s })?;
            Some(rounded((from_s + step_s / 2.0, value / divisor)))
        });
        (name.to_owned(), points.collect())
    };
    let sampled = |(service, name): (Service, &str)| {
        let samples = recording
            .signal(service, name)
            .filter(|sample| sample.at_s <= recording.seconds.into());
        (
            format!("{service}.{name}"),
            samples.map(|sample| rounded((sample.at_s, sample.value))).collect(),
        )
    };
    let (latencies, counts) =
        (LATENCIES.map(|name| stepped(name, 1.0)), COUNTS.map(|name| stepped(name, step_s)));
    latencies.into_iter().chain(counts).chain(GAUGES.map(sampled)).collect()
}

fn rounded((at_s, value): Point) -> Point {
    ((at_s * 100.0).round() / 100.0, (value * 100.0).round() / 100.0)
}

//! One JSON object per line on standard output. Lines written during a request carry its id.

use opentelemetry_sdk::trace::SdkTracer;
use tracing::level_filters::LevelFilter;
use tracing_subscriber::filter::Targets;
use tracing_subscriber::prelude::*;

pub(crate) fn start(level: LevelFilter, tracer: Option<SdkTracer>) {
    // Libraries stay at `warn`: at `debug` they print SQL parameters, and a booking's id is a secret.
    let filter =
        Targets::new().with_default(level.min(LevelFilter::WARN)).with_target("cascade", level);
    let lines = tracing_subscriber::fmt::layer()
        .json()
        .flatten_event(true)
        .with_span_list(false)
        .with_target(false)
        .with_filter(filter);
    // Attempts and backoffs are spans at `debug`, which cost nothing while traces are off.
    let spans = tracer.map(|tracer| {
        let layer = tracing_opentelemetry::layer()
            .with_tracer(tracer)
            .with_location(false)
            .with_threads(false);
        layer
            .with_tracked_inactivity(false)
            .with_filter(Targets::new().with_target("cascade", LevelFilter::DEBUG))
    });
    tracing_subscriber::registry().with(lines).with(spans).init();
}

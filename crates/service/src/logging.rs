//! One JSON object per line on standard output. Lines written during a request carry its id.

use tracing::level_filters::LevelFilter;
use tracing_subscriber::filter::Targets;
use tracing_subscriber::prelude::*;

pub(crate) fn start(level: LevelFilter) {
    // Libraries stay at `warn`: at `debug` they print SQL parameters, and a booking's id is a secret.
    let filter =
        Targets::new().with_default(level.min(LevelFilter::WARN)).with_target("cascade", level);
    let lines = tracing_subscriber::fmt::layer()
        .json()
        .flatten_event(true)
        .with_span_list(false)
        .with_target(false)
        .with_filter(filter);
    tracing_subscriber::registry().with(lines).init();
}

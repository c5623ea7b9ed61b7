//! How many bookings are pending, for the metrics.

use std::sync::Arc;
use std::time::Instant;

use cascade_resilience::metrics::{self, Registry};
use parking_lot::Mutex;

use crate::store::Backlog;

/// The last count, and when it was made.
#[derive(Clone)]
pub(super) struct LastCount(Arc<Mutex<(Backlog, Instant)>>);

impl LastCount {
    pub(super) fn new() -> Self {
        Self(Arc::new(Mutex::new((Backlog::default(), Instant::now()))))
    }

    pub(super) fn set(&self, backlog: Backlog) {
        *self.0.lock() = (backlog, Instant::now());
    }

    /// While the database is down nothing is counted, and nothing settles either. So the oldest booking goes
    /// on ageing, and its alert can fire.
    fn oldest_s(&self) -> f64 {
        let (Backlog { count, oldest_s }, counted_at) = *self.0.lock();
        if count == 0 { 0.0 } else { oldest_s + counted_at.elapsed().as_secs_f64() }
    }

    pub(super) fn register(&self, registry: &Registry) -> metrics::Result<()> {
        let gauge = |name, help, read: fn(&Self) -> f64| {
            let last = self.clone();
            metrics::gauge(registry, name, help, &[], move || read(&last))
        };
        gauge("bookings_pending", "Bookings whose payment's outcome is unknown.", |it| {
            it.0.lock().0.count as f64
        })?;
        gauge(
            "bookings_pending_oldest_seconds",
            "How long the oldest has been pending.",
            Self::oldest_s,
        )
    }
}

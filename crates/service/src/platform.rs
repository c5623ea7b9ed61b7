//! The state that every service has: its database, its slots, and whether it is stopping.

use std::sync::Arc;

use cascade_resilience::Slots;
use parking_lot::Mutex;
use tokio_util::sync::CancellationToken;
use tokio_util::task::TaskTracker;

use crate::database::{Database, Migrations, migrate};
use crate::metrics::{RequestMetrics, Scrape};
use crate::policy::{Capacity, Policy, PoolPolicy};
use crate::settings::{Secret, Settings};
use crate::{logging, traces};

/// Enough for a few sweeps at once, each of them one short statement.
const BACKGROUND_POOL: PoolPolicy = PoolPolicy { size: 4, timeout_ms: 5_000 };

/// What a service stands on.
pub struct Platform {
    /// The pool for requests.
    pub database: Database,
    /// The pool for background work, which therefore cannot take a connection from a buyer.
    pub background_database: Database,
    /// Cancelled when the service has been told to stop.
    pub stopping: CancellationToken,
    pub(crate) in_progress: TaskTracker,
    pub(crate) slots: Slots,
    pub(crate) capacity: Mutex<Capacity>,
    pub(crate) admin_token: Secret,
    pub(crate) requests: RequestMetrics,
}

impl Platform {
    /// Starts logging, waits for the database and migrates it.
    pub async fn open(
        settings: &Settings<impl Policy>,
        migrations: Migrations,
    ) -> anyhow::Result<Arc<Self>> {
        let tracer = settings
            .trace_collector
            .as_ref()
            .map(|collector| traces::start(settings.name, collector));
        logging::start(settings.log_level, tracer.transpose()?);
        migrate(&settings.database_url, migrations).await?;
        let capacity = settings.policy.capacity();
        Ok(Arc::new(Self {
            database: Database::new(&settings.database_url, capacity.pool),
            background_database: Database::new(&settings.database_url, BACKGROUND_POOL),
            stopping: CancellationToken::new(),
            in_progress: TaskTracker::new(),
            slots: Slots::new(capacity.slots),
            capacity: Mutex::new(capacity),
            admin_token: settings.admin_token.clone(),
            requests: RequestMetrics::new()?,
        }))
    }

    pub(crate) fn reconfigure(&self, capacity: Capacity) {
        *self.capacity.lock() = capacity;
        self.slots.reconfigure(capacity.slots);
        self.database.reconfigure(capacity.pool);
    }

    pub(crate) fn measure(&self, scrape: &mut Scrape) {
        scrape.slots(&self.slots);
        scrape.process();
        let (requests, background) = (self.database.usage(), self.background_database.usage());
        for (metric, help, value) in [
            (
                "db_pool_in_use",
                "Connections in use, by requests and background work.",
                requests.in_use + background.in_use,
            ),
            ("db_pool_limit", "The most connections for requests.", requests.limit),
            ("db_pool_waiting", "Requests waiting for a connection.", requests.waiting),
        ] {
            scrape.gauge(metric, help, &[], value as f64);
        }
    }
}

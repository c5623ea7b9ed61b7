//! A connection that is held while payment is called turns a slow PSP into an empty pool, and an
//! open transaction also keeps its locks.
//!
//! The rule: the only thing that a [`Database`] does is run one statement, which commits by itself.
//! It hands out no connection and no transaction, so no HTTP call can be written inside one. The
//! cost: whatever must be atomic has to fit in one statement.

mod batch;
mod error;
mod migrate;
mod url;

use std::sync::Arc;
use std::sync::atomic::{AtomicU32, Ordering::Relaxed};
use std::time::Duration;

use cascade_resilience::{Deadline, millis};
use deadpool::managed::QueueMode;
use deadpool_postgres::{Manager, Object, Pool};
use futures_util::future::BoxFuture;
pub use tokio_postgres::Row;
use tokio_postgres::types::ToSql;

pub use self::batch::Batched;
pub use self::error::DbError;
pub use self::migrate::Migrations;
pub(crate) use self::migrate::migrate;
pub use self::url::DatabaseUrl;
use crate::policy::PoolPolicy;

/// The server's own limit on a statement, for those that nobody is waiting for any more.
const STATEMENT_TIMEOUT: Duration = Duration::from_secs(5);

/// The values of a statement's `$1`, `$2` and so on.
pub type Params<'a> = &'a [&'a (dyn ToSql + Sync)];

/// A pool of connections to a service's own database.
#[derive(Clone)]
pub struct Database {
    pool: Pool,
    timeout_ms: Arc<AtomicU32>,
}

/// How busy a pool is.
#[derive(Clone, Copy, Debug)]
pub struct PoolUse {
    pub in_use: usize,
    pub waiting: usize,
    pub limit: usize,
}

impl Database {
    /// A pool that connects when it is first used.
    pub fn new(url: &DatabaseUrl, policy: PoolPolicy) -> Self {
        let mut config = url.config.clone();
        // Every statement is written for an index. Left to choose, the planner scans a table while
        // it is tiny, and the cached plan goes on scanning as the table grows. One plan
        // does for all values, so none is made anew for each.
        let options = format!(
            "-c statement_timeout={} -c enable_seqscan=off -c plan_cache_mode=force_generic_plan -c jit=off {}",
            STATEMENT_TIMEOUT.as_millis(),
            config.get_options().unwrap_or_default()
        );
        config.options(options);
        let pool = Pool::builder(Manager::new(config, url.tls.clone()))
            .max_size(policy.size as usize)
            // The connection that was used last has its statements planned, and its memory in the cache.
            .queue_mode(QueueMode::Lifo)
            .build()
            .expect("only a pool with timeouts of its own can fail to build");
        Self { pool, timeout_ms: Arc::new(policy.timeout_ms.into()) }
    }

    /// Changes the pool's size and timeout.
    pub fn reconfigure(&self, policy: PoolPolicy) {
        self.pool.resize(policy.size as usize);
        self.timeout_ms.store(policy.timeout_ms, Relaxed);
    }

    /// Runs one statement, within the deadline and the pool's own timeout.
    pub async fn rows(
        &self,
        deadline: Deadline,
        sql: &str,
        params: Params<'_>,
    ) -> Result<Vec<Row>, DbError> {
        deadline
            .run(self.run(deadline, sql, params))
            .await
            .map_err(|_| DbError::DeadlineExceeded)?
    }

    /// Runs a write whose caller must know whether it was made. The deadline can keep it from being
    /// sent, but once it has been, only the pool's timeout ends the wait: it would commit all the same.
    pub async fn change(
        &self,
        deadline: Deadline,
        sql: &str,
        params: Params<'_>,
    ) -> Result<Option<Row>, DbError> {
        Ok(self.run(deadline, sql, params).await?.pop())
    }

    /// Runs a statement that returns one row or none.
    pub async fn row(
        &self,
        deadline: Deadline,
        sql: &str,
        params: Params<'_>,
    ) -> Result<Option<Row>, DbError> {
        Ok(self.rows(deadline, sql, params).await?.pop())
    }

    /// Runs a statement that always returns one row.
    pub async fn one(
        &self,
        deadline: Deadline,
        sql: &str,
        params: Params<'_>,
    ) -> Result<Row, DbError> {
        let row = self.row(deadline, sql, params).await?;
        row.ok_or_else(|| DbError::Bug("it returned no row".to_owned()))
    }

    /// Takes a connection out of the pool until the result is dropped. Nothing can be run on it. It is
    /// here only so that an experiment can show what keeping one costs.
    pub async fn waste_connection(&self) -> Option<impl Send + use<>> {
        tokio::time::timeout(millis(self.timeout_ms.load(Relaxed)), self.pool.get())
            .await
            .ok()?
            .ok()
    }

    /// How busy the pool is now.
    pub fn usage(&self) -> PoolUse {
        let status = self.pool.status();
        let in_use = status.size.saturating_sub(status.available);
        PoolUse { in_use, waiting: status.waiting, limit: status.max_size }
    }

    /// It is boxed so that the pool and the driver are compiled once, and not in each service.
    fn run<'a>(
        &'a self,
        send_by: Deadline,
        sql: &'a str,
        params: Params<'a>,
    ) -> BoxFuture<'a, Result<Vec<Row>, DbError>> {
        let statement = async move {
            let connection =
                send_by.run(self.pool.get()).await.map_err(|_| DbError::DeadlineExceeded)?;
            let connection = connection.map_err(|error| {
                DbError::Unavailable(format!("{:#}", anyhow::Error::new(error)))
            })?;
            let mut busy = Busy(None);
            let connection = busy.0.insert(connection);
            let result =
                async { connection.query(&connection.prepare_cached(sql).await?, params).await }
                    .await;
            drop(busy.0.take());
            Ok(result?)
        };
        Box::pin(async move {
            let timeout = millis(self.timeout_ms.load(Relaxed));
            let answer = tokio::time::timeout(timeout, statement).await;
            answer.unwrap_or_else(|_| {
                Err(DbError::Unavailable(format!("no answer within {timeout:?}")))
            })
        })
    }
}

/// A connection with a statement in progress. If the caller gives up, the statement runs on, and the
/// next borrower would wait behind it. So the connection goes back only once it answers again.
struct Busy(Option<Object>);

impl Drop for Busy {
    fn drop(&mut self) {
        let Some(connection) = self.0.take() else { return };
        let Ok(runtime) = tokio::runtime::Handle::try_current() else { return };
        runtime.spawn(async move {
            let idle = tokio::time::timeout(STATEMENT_TIMEOUT, connection.batch_execute("")).await;
            if !matches!(idle, Ok(Ok(()))) {
                drop(Object::take(connection));
            }
        });
    }
}

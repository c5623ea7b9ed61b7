//! Waits for the database at start-up, and brings its schema up to date.

use std::time::Duration;

use anyhow::{Context, bail};
use futures_util::future::BoxFuture;
use refinery_core::{Migration, Runner};
use tokio::time::{Instant, sleep, timeout};
use tokio_postgres::Client;
use tokio_postgres::error::SqlState;

use super::DatabaseUrl;

/// Containers start in any order, and a database that recovers from a crash takes a while.
const PATIENCE: Duration = Duration::from_secs(60);
const ONE_TRY: Duration = Duration::from_secs(5);
const BETWEEN_TRIES: Duration = Duration::from_millis(200);

/// A service's migrations, oldest first: each one's name (`V1__what_it_does`) and SQL.
pub type Migrations = &'static [(&'static str, &'static str)];

/// It is boxed so that it is compiled once, and not in each service.
pub(crate) fn migrate(
    url: &DatabaseUrl,
    migrations: Migrations,
) -> BoxFuture<'_, anyhow::Result<()>> {
    Box::pin(wait_and_migrate(url, migrations))
}

async fn wait_and_migrate(url: &DatabaseUrl, migrations: Migrations) -> anyhow::Result<()> {
    let migrations: Vec<_> = migrations
        .iter()
        .map(|(name, sql)| Migration::unapplied(name, sql))
        .collect::<Result<_, _>>()?;
    let mut client = wait_for(url).await?;
    // Replicas that start together take turns. The lock ends with the connection.
    client.batch_execute("SELECT pg_advisory_lock(hashtext('cascade migrations'))").await?;
    // Grouped, a migration and the record of it commit together, so a crash cannot part them.
    let runner = Runner::new(&migrations).set_grouped(true);
    runner.run_async(&mut client).await.context("cannot migrate the database")?;
    Ok(())
}

async fn wait_for(url: &DatabaseUrl) -> anyhow::Result<Client> {
    let give_up_at = Instant::now() + PATIENCE;
    let mut last_cause = String::new();
    while Instant::now() < give_up_at {
        let cause = match timeout(ONE_TRY, url.connect()).await {
            Ok(Ok(client)) => return Ok(client),
            Ok(Err(error))
                if error.code().is_some_and(|code| *code != SqlState::CANNOT_CONNECT_NOW) =>
            {
                return Err(error).context("the database in DATABASE_URL refuses the connection");
            }
            Ok(Err(error)) => format!("{:#}", anyhow::Error::new(error)),
            Err(_) => "no answer".to_owned(),
        };
        if cause != last_cause {
            tracing::warn!(cause, "waiting for the database");
            last_cause = cause;
        }
        sleep(BETWEEN_TRIES).await;
    }
    bail!("cannot reach the database in DATABASE_URL after {PATIENCE:?}: {last_cause}")
}

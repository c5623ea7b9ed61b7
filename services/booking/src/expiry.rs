//! Frees the seats of holds that were never paid.

use std::time::Duration;

use crate::store::Store;

/// A lapsed seat is back on sale within this time.
const PAUSE: Duration = Duration::from_millis(250);
/// Few enough that the statement holds its locks for only a few milliseconds.
const BATCH: i64 = 500;

pub(crate) async fn run(store: Store) {
    loop {
        match store.expire_holds(BATCH).await {
            Ok(BATCH) => continue,
            Ok(_) => {}
            Err(cause) => tracing::warn!(%cause, "cannot expire holds"),
        }
        tokio::time::sleep(PAUSE).await;
    }
}

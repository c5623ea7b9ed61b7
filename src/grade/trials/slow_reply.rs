//! One confirm, while payment's reply is late.

use std::time::Duration;

use anyhow::{Context, Result, anyhow};
use cascade_service::database::DatabaseUrl;
use tokio::time::{sleep, timeout};

use super::SLOW;
use crate::grade::exam::{Exam, POLL};
use crate::grade::marks::{flunk, judge};

/// The milestone's bound on a confirm.
pub(super) const LONGEST_CONFIRM: Duration = Duration::from_secs(6);
/// How long a call is watched for a transaction.
const WATCH_FOR: Duration = Duration::from_secs(1);

/// A transaction that is working is never idle for this long. One that waits for payment is.
const IDLE_TRANSACTIONS: &str = "
    SELECT count(*) FROM pg_stat_activity
    WHERE datname = current_database() AND state LIKE 'idle in transaction%'
      AND state_change < clock_timestamp() - interval '200 ms'";

pub(in crate::grade) async fn answered_in_time(exam: &Exam<'_>) -> Result<String> {
    exam.recover().await?;
    let booking = exam.hold().await?.id;
    exam.fault(SLOW).await?;
    let reply = exam.confirm(booking).send().await;
    if reply.status == 0 {
        return flunk(booking, reply.to_string());
    }
    let seen = format!("{}, after {:.1} s", reply.status, reply.took.as_secs_f64());
    judge(reply.took <= LONGEST_CONFIRM, booking, seen)
}

pub(in crate::grade) async fn no_transaction(exam: &Exam<'_>) -> Result<String> {
    let url = exam.chain.endpoints.database_urls.booking.parse::<DatabaseUrl>();
    let database = url.map_err(|cause| anyhow!(cause))?.connect().await;
    let database = database.context("cannot look at the database's connections")?;
    exam.recover().await?;
    let booking = exam.hold().await?.id;
    exam.fault(SLOW).await?;
    let sight = async {
        while database.query_one(IDLE_TRANSACTIONS, &[]).await?.get::<_, i64>(0) == 0 {
            sleep(POLL / 2).await;
        }
        exam.journal.note(
            Some(booking),
            "PostgreSQL has a session that is idle in a transaction".to_owned(),
        );
        anyhow::Ok(())
    };
    let watch = async {
        let sighted = timeout(WATCH_FOR, sight).await;
        exam.heal().await?;
        sighted.ok().transpose()
    };
    let confirm = exam.confirm(booking).keyless();
    let (_, sighted) = tokio::join!(confirm.send(), watch);
    if sighted?.is_some() {
        return flunk(booking, "a session is idle in a transaction while payment is being called");
    }
    if exam.attempts(booking).await?.is_empty() {
        return flunk(booking, "the confirm did not call payment");
    }
    Ok("none was open".to_owned())
}

//! The reconciler's queue, which is simply the pending bookings in the order of `due_at`.

use std::time::Duration;

use cascade_resilience::Deadline;
use cascade_service::database::DbError;

use super::Store;
use crate::model::OpenPayment;

/// A pending booking that this replica is to check now.
#[derive(Clone, Copy, Debug)]
pub struct Leased {
    pub payment: OpenPayment,
    /// Whether the buyer has stopped trying, or the hold has lapsed.
    pub given_up: bool,
    /// The earlier checks that settled nothing.
    pub checks: u32,
}

/// How many bookings are pending, and for how long the oldest has been.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Backlog {
    pub(crate) count: i64,
    pub(crate) oldest_s: f64,
}

impl Store {
    /// Takes up to `limit` of the bookings that are due, and hides them from other replicas for the
    /// length of the lease. No lock outlives the statement, so a replica that dies blocks nobody.
    pub async fn lease_pending(&self, limit: i64, lease: Duration) -> Result<Vec<Leased>, DbError> {
        let sql = "
            UPDATE bookings SET due_at = now() + make_interval(secs => $2)
            WHERE id = ANY (ARRAY(
                SELECT id FROM bookings WHERE status = 'PAYMENT_PENDING' AND due_at <= now()
                ORDER BY due_at LIMIT $1 FOR UPDATE SKIP LOCKED))
            RETURNING id, payment_id, give_up_at <= now() AS given_up, checks";
        let rows =
            self.database.rows(Deadline::NEVER, sql, &[&limit, &lease.as_secs_f64()]).await?;
        let leased = rows.iter().map(|row| Leased {
            payment: OpenPayment { id: row.get("payment_id"), booking_id: row.get("id") },
            given_up: row.get("given_up"),
            checks: row.get::<_, i32>("checks") as u32,
        });
        Ok(leased.collect())
    }

    /// Ends a lease. The next check comes after `wait`, or when it is time to cancel if that is
    /// sooner. If that time came while a lookup was on its way, it is now.
    pub(crate) async fn check_later(&self, leased: &Leased, wait: Duration) -> Result<(), DbError> {
        let sql = "
            UPDATE bookings SET checks = checks + 1,
                due_at = least(now() + make_interval(secs => $3), CASE WHEN NOT $4 THEN give_up_at END)
            WHERE id = $1 AND payment_id = $2 AND status = 'PAYMENT_PENDING'";
        let Leased { payment, given_up, .. } = leased;
        self.database
            .rows(
                Deadline::NEVER,
                sql,
                &[&payment.booking_id, &payment.id, &wait.as_secs_f64(), given_up],
            )
            .await?;
        Ok(())
    }

    pub(crate) async fn backlog(&self) -> Result<Backlog, DbError> {
        let sql = "
            SELECT count(*), coalesce(extract(epoch FROM now() - min(pending_since)), 0)::float8
            FROM bookings WHERE status = 'PAYMENT_PENDING' AND due_at IS NOT NULL";
        let row = self.database.one(Deadline::NEVER, sql, &[]).await?;
        Ok(Backlog { count: row.get(0), oldest_s: row.get(1) })
    }
}

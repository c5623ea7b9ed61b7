//! Taking seats, and giving them back.

use cascade_resilience::Deadline;
use cascade_service::database::DbError;
use uuid::Uuid;

use super::{Store, booking_from};
use crate::model::{Booking, HoldRequest};

/// How an attempt to take seats went. Unless it is `Made`, nothing was written.
pub(crate) enum Claim {
    Made(Booking),
    /// A seat is taken, or the key has been used.
    Conflict,
    /// There is no such event, or it has fewer seats.
    NoSuchSeats,
}

impl Store {
    /// Nothing to `HELD`. No code checks that the seats are free: the primary key of `seat_claims`
    /// refuses a second owner, and the whole statement with it. Every hold claims its seats in
    /// ascending order, so two of them cannot deadlock.
    pub(crate) async fn claim_seats(
        &self,
        deadline: Deadline,
        request: &HoldRequest,
        key: Option<&str>,
    ) -> Result<Claim, DbError> {
        let sql = concat!(
            "WITH held AS (
                INSERT INTO bookings (id, event_id, seats, amount, currency, hold_expires_at, due_at)
                SELECT $1, id, $3, amount * cardinality($3::integer[]), currency, ends, ends
                FROM events, LATERAL (SELECT now() + make_interval(secs => hold_seconds) AS ends) AS hold
                WHERE id = $2 AND seat_count >= ALL ($3)
                RETURNING *
            ), claimed AS (
                INSERT INTO seat_claims (event_id, number, booking_id)
                SELECT event_id, unnest(seats), id FROM held
            ), keyed AS (
                INSERT INTO hold_keys (key, event_id, seats, booking_id)
                SELECT $4, event_id, seats, id FROM held WHERE $4::text IS NOT NULL
            )
            SELECT",
            booking_columns!(),
            "FROM held"
        );
        match self
            .0
            .change(deadline, sql, &[&Uuid::new_v4(), &request.event_id, &request.seats, &key])
            .await
        {
            Ok(Some(row)) => Ok(Claim::Made(booking_from(&row))),
            Ok(None) => Ok(Claim::NoSuchSeats),
            Err(DbError::Duplicate(_)) => Ok(Claim::Conflict),
            Err(other) => Err(other),
        }
    }

    /// Records that a key's request found a seat taken. False if the key had been used before.
    pub(crate) async fn record_refused_hold(
        &self,
        deadline: Deadline,
        request: &HoldRequest,
        key: &str,
    ) -> Result<bool, DbError> {
        let sql = "INSERT INTO hold_keys (key, event_id, seats) VALUES ($1, $2, $3)
                   ON CONFLICT DO NOTHING RETURNING true";
        Ok(self.0.row(deadline, sql, &[&key, &request.event_id, &request.seats]).await?.is_some())
    }

    /// The request that first used a key, and the booking that it made, if it made one.
    pub(crate) async fn hold_key(
        &self,
        deadline: Deadline,
        key: &str,
    ) -> Result<Option<(HoldRequest, Option<Uuid>)>, DbError> {
        let sql = "SELECT event_id, seats, booking_id FROM hold_keys WHERE key = $1";
        Ok(self.0.row(deadline, sql, &[&key]).await?.map(|row| {
            (
                HoldRequest { event_id: row.get("event_id"), seats: row.get("seats") },
                row.get("booking_id"),
            )
        }))
    }

    /// `HELD` to `CANCELLED`, or to `EXPIRED` if the hold has lapsed.
    pub(crate) async fn end_hold(
        &self,
        deadline: Deadline,
        id: Uuid,
    ) -> Result<Option<Booking>, DbError> {
        let sql = concat!(
            "WITH ended AS (
                UPDATE bookings SET due_at = NULL,
                    status = CASE WHEN hold_expires_at <= now() THEN 'EXPIRED' ELSE 'CANCELLED' END::booking_status
                WHERE id = $1 AND status = 'HELD'
                RETURNING *
            ), freed AS (
                DELETE FROM seat_claims WHERE booking_id = (SELECT id FROM ended)
            )
            SELECT",
            booking_columns!(),
            "FROM ended"
        );
        Ok(self.0.change(deadline, sql, &[&id]).await?.as_ref().map(booking_from))
    }

    /// `HELD` to `EXPIRED`, for up to `limit` lapsed holds. Returns how many there were. A pending
    /// booking is never among them, however old: its buyer may have paid.
    pub async fn expire_holds(&self, limit: i64) -> Result<i64, DbError> {
        let sql = "
            WITH expired AS (
                UPDATE bookings SET status = 'EXPIRED', due_at = NULL
                WHERE id = ANY (ARRAY(
                    SELECT id FROM bookings WHERE status = 'HELD' AND due_at <= now()
                    ORDER BY due_at LIMIT $1 FOR UPDATE SKIP LOCKED))
                RETURNING id
            ), freed AS (
                DELETE FROM seat_claims WHERE booking_id = ANY (ARRAY(SELECT id FROM expired))
            )
            SELECT count(*) FROM expired";
        Ok(self.0.one(Deadline::NEVER, sql, &[&limit]).await?.get(0))
    }
}

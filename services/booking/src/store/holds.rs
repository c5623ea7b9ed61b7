//! Taking seats, and giving them back.

use cascade_resilience::Deadline;
use cascade_service::database::DbError;
use serde::Serialize;
use uuid::Uuid;

use super::{Store, booking_from};
use crate::model::{Booking, HoldRequest};

/// Nothing to `HELD`. The look at `seat_claims` only keeps the usual refusal cheap. What decides a race is
/// that table's primary key, which refuses a second owner, and the whole statement with it. Seats and keys
/// are claimed in ascending order, so two holds cannot deadlock.
pub(super) const HOLD: &str = concat!(
    "WITH asked AS (
        SELECT * FROM json_to_recordset($1) AS (id uuid, event_id uuid, seats integer[], key text)
    ), held AS (
        INSERT INTO bookings (id, event_id, seats, amount, currency, hold_expires_at, due_at)
        SELECT id, event_id, seats, amount * cardinality(seats), currency, ends, ends
        FROM asked, LATERAL (
            SELECT amount, currency, now() + make_interval(secs => hold_seconds) AS ends FROM events
            WHERE id = event_id AND seat_count >= ALL (seats) LIMIT 1
        ) AS event
        WHERE NOT EXISTS (SELECT FROM unnest(seats) AS seat, LATERAL (
            SELECT FROM seat_claims WHERE event_id = asked.event_id AND number = seat LIMIT 1) AS taken)
        RETURNING *
    ), claimed AS (
        INSERT INTO seat_claims (event_id, number, booking_id)
        SELECT event_id, unnest(seats) AS number, id FROM held ORDER BY event_id, number
    ), keyed AS (
        INSERT INTO hold_keys (key, event_id, seats, booking_id)
        SELECT key, event_id, seats, id FROM asked
        WHERE key IS NOT NULL AND id = ANY (ARRAY(SELECT id FROM held)) ORDER BY key
    )
    SELECT",
    booking_columns!(),
    "FROM held"
);

#[derive(Debug, Serialize)]
pub(super) struct Asked {
    id: Uuid,
    event_id: Uuid,
    seats: Vec<i32>,
    key: Option<String>,
}

impl Store {
    /// Runs [`HOLD`]. `None` if a seat is taken or does not exist, or if the key has been used.
    pub(crate) async fn claim_seats(
        &self,
        deadline: Deadline,
        request: &HoldRequest,
        key: Option<&str>,
    ) -> Result<Option<Booking>, DbError> {
        let (id, HoldRequest { event_id, seats }) = (Uuid::new_v4(), request.clone());
        match self
            .hold
            .run(deadline, id, Asked { id, event_id, seats, key: key.map(str::to_owned) })
            .await
        {
            Err(DbError::Duplicate(_)) => Ok(None),
            row => Ok(row?.as_ref().map(booking_from)),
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
        Ok(self
            .database
            .row(deadline, sql, &[&key, &request.event_id, &request.seats])
            .await?
            .is_some())
    }

    /// The request that first used a key, and the booking that it made, if it made one.
    pub(crate) async fn hold_key(
        &self,
        deadline: Deadline,
        key: &str,
    ) -> Result<Option<(HoldRequest, Option<Uuid>)>, DbError> {
        let sql = "SELECT event_id, seats, booking_id FROM hold_keys WHERE key = $1";
        Ok(self.database.row(deadline, sql, &[&key]).await?.map(|row| {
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
        Ok(self.database.change(deadline, sql, &[&id]).await?.as_ref().map(booking_from))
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
        Ok(self.database.one(Deadline::NEVER, sql, &[&limit]).await?.get(0))
    }
}

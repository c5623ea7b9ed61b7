//! Events, and which of their seats are taken.

use cascade_resilience::Deadline;
use cascade_service::database::{DbError, Row};
use uuid::Uuid;

use super::Store;
use crate::model::Event;

/// The seats of one event that are not available.
pub(crate) struct TakenSeats {
    pub(crate) seat_count: i32,
    pub(crate) held: Vec<i32>,
    pub(crate) sold: Vec<i32>,
}

impl Store {
    /// Stores a new event.
    pub async fn add_event(&self, deadline: Deadline, event: &Event) -> Result<(), DbError> {
        let sql = "INSERT INTO events (id, name, seat_count, amount, currency, hold_seconds)
                   VALUES ($1, $2, $3, $4, $5, $6)";
        let Event { id, name, seat_count, amount, currency, hold_seconds } = event;
        self.database
            .change(deadline, *id, sql, &[id, name, seat_count, amount, currency, hold_seconds])
            .await?;
        Ok(())
    }

    pub(crate) async fn seat_count(
        &self,
        deadline: Deadline,
        id: Uuid,
    ) -> Result<Option<i32>, DbError> {
        let sql = "SELECT seat_count FROM events WHERE id = $1";
        Ok(self.database.row(deadline, sql, &[&id]).await?.map(|row| row.get(0)))
    }

    /// The events that were created before `after`, newest first.
    pub(crate) async fn events(
        &self,
        deadline: Deadline,
        after: Option<Uuid>,
        limit: i64,
    ) -> Result<Vec<Event>, DbError> {
        let sql = "
            SELECT id, name, seat_count, amount, currency, hold_seconds FROM events
            WHERE position < CASE WHEN $1::uuid IS NULL THEN (SELECT max(position) + 1 FROM events)
                                  ELSE (SELECT position FROM events WHERE id = $1) END
            ORDER BY position DESC LIMIT $2";
        Ok(self
            .database
            .rows(deadline, sql, &[&after, &limit])
            .await?
            .iter()
            .map(event_from)
            .collect())
    }

    pub(crate) async fn taken_seats(
        &self,
        deadline: Deadline,
        id: Uuid,
    ) -> Result<Option<TakenSeats>, DbError> {
        let sql = "
            SELECT seat_count, taken.held, taken.sold FROM events, (
                SELECT coalesce(array_agg(number) FILTER (WHERE NOT sold), '{}') AS held,
                       coalesce(array_agg(number) FILTER (WHERE sold), '{}') AS sold
                FROM seat_claims WHERE event_id = $1
            ) AS taken
            WHERE id = $1";
        Ok(self.database.row(deadline, sql, &[&id]).await?.map(|row| TakenSeats {
            seat_count: row.get("seat_count"),
            held: row.get("held"),
            sold: row.get("sold"),
        }))
    }
}

fn event_from(row: &Row) -> Event {
    Event {
        id: row.get("id"),
        name: row.get("name"),
        seat_count: row.get("seat_count"),
        amount: row.get("amount"),
        currency: row.get("currency"),
        hold_seconds: row.get("hold_seconds"),
    }
}

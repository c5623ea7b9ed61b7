//! All of booking's SQL.
//!
//! Each change of state is one statement. Its `WHERE` clause is the guard: it names the state that
//! the change starts from, so of two racing statements one changes the row and the other finds
//! nothing. Time is always the database's `now()`, which every replica shares.

/// The columns that [`booking_from`] reads.
macro_rules! booking_columns {
    () => {
        " id, event_id, seats, status, amount, currency, hold_expires_at, payment_id,
          hold_expires_at <= now() AS lapsed "
    };
}

mod events;
mod holds;
mod listing;
mod old_keys;
mod payments;
mod pending;

use cascade_resilience::Deadline;
use cascade_service::database::{Database, DbError, Migrations, Row};
use uuid::Uuid;

pub(crate) use self::events::TakenSeats;
pub(crate) use self::holds::Claim;
pub(crate) use self::payments::ConfirmKey;
pub(crate) use self::pending::Backlog;
pub use self::pending::Leased;
use crate::model::Booking;

/// Booking's schema.
pub const MIGRATIONS: Migrations = &[
    ("V1__seats_and_bookings", include_str!("../../migrations/V1__seats_and_bookings.sql")),
    ("V2__reconciliation", include_str!("../../migrations/V2__reconciliation.sql")),
];

/// Booking's database.
#[derive(Clone)]
pub struct Store(Database);

impl Store {
    /// A store on this pool.
    pub fn new(database: Database) -> Self {
        Self(database)
    }

    pub(crate) fn database(&self) -> &Database {
        &self.0
    }

    pub(crate) async fn booking(
        &self,
        deadline: Deadline,
        id: Uuid,
    ) -> Result<Option<Booking>, DbError> {
        let sql = concat!("SELECT", booking_columns!(), "FROM bookings WHERE id = $1");
        Ok(self.0.row(deadline, sql, &[&id]).await?.as_ref().map(booking_from))
    }
}

fn booking_from(row: &Row) -> Booking {
    Booking {
        id: row.get("id"),
        event_id: row.get("event_id"),
        seats: row.get("seats"),
        status: row.get("status"),
        amount: row.get("amount"),
        currency: row.get("currency"),
        hold_expires_at: row.get("hold_expires_at"),
        payment_id: row.get("payment_id"),
        lapsed: row.get("lapsed"),
    }
}

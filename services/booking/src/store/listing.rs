//! Reading every booking, for an audit. No route leads here.

use cascade_resilience::Deadline;
use cascade_service::database::DbError;
use time::OffsetDateTime;
use uuid::Uuid;

use super::{Store, booking_from};
use crate::model::Booking;

impl Store {
    /// Up to `limit` bookings whose ids come after `after`, in the order of their ids. Each comes
    /// with the time at which its open payment is to be cancelled.
    pub async fn bookings_after(
        &self,
        after: Uuid,
        limit: i64,
    ) -> Result<Vec<(Booking, Option<OffsetDateTime>)>, DbError> {
        let sql = concat!(
            "SELECT give_up_at,",
            booking_columns!(),
            "FROM bookings WHERE id > $1 ORDER BY id LIMIT $2"
        );
        let rows = self.database.rows(Deadline::NEVER, sql, &[&after, &limit]).await?;
        Ok(rows.iter().map(|row| (booking_from(row), row.get("give_up_at"))).collect())
    }

    /// How many pending bookings were to be cancelled by this time.
    pub async fn count_given_up(&self, by: OffsetDateTime) -> Result<i64, DbError> {
        let sql = "SELECT count(*) FROM bookings
                   WHERE status = 'PAYMENT_PENDING' AND due_at IS NOT NULL AND give_up_at <= $1";
        Ok(self.database.one(Deadline::NEVER, sql, &[&by]).await?.get(0))
    }
}

//! Into `PAYMENT_PENDING`, and the keys that confirms come with.

use std::time::Duration;

use cascade_resilience::Deadline;
use cascade_service::database::DbError;
use serde::Serialize;
use uuid::Uuid;

use super::{Store, booking_from};
use crate::model::{Booking, Charge, ConfirmRequest};

/// What a confirm's key was used for before.
pub(crate) struct ConfirmKey {
    pub(crate) payment_method: String,
    pub(crate) was_declined: bool,
}

/// `HELD` to `PAYMENT_PENDING` under a new payment id, or `PAYMENT_PENDING` to itself under the id that it
/// has. Either way the key is tied to that payment, and the reconciler is booked to look at it, in case
/// this process never gets to record the outcome.
///
/// It changes nothing if the booking cannot be paid in this way now, or if the key is spoken for: it came
/// with another payment method, or its payment was declined.
pub(super) const OPEN_PAYMENT: &str = "
    WITH asked AS (
        SELECT * FROM json_to_recordset($1)
        AS (booking uuid, new_payment uuid, method text, key text, check_s float8, give_up_s float8)
    ), payable AS (
        SELECT * FROM asked, LATERAL (
            SELECT coalesce(payment_id, new_payment) AS payment, declined_payments AS declined FROM bookings
            WHERE id = booking AND hold_expires_at > now()
              AND (status = 'HELD' OR (status = 'PAYMENT_PENDING' AND payment_method = method))
            FOR UPDATE
        ) AS locked
    ), keyed AS (
        INSERT INTO confirm_keys AS earlier (booking_id, key, payment_method, payment_id)
        SELECT booking, key, method, payment FROM payable WHERE key IS NOT NULL
        ON CONFLICT (booking_id, key) DO UPDATE SET payment_id = excluded.payment_id, used_at = now()
        WHERE earlier.payment_method = excluded.payment_method
          AND NOT EXISTS (SELECT FROM payable WHERE earlier.payment_id = ANY (declined))
        RETURNING booking_id
    )
    UPDATE bookings SET status = 'PAYMENT_PENDING', payment_id = payment, payment_method = method,
        pending_since = coalesce(pending_since, now()), checks = 0,
        give_up_at = least(hold_expires_at, now() + make_interval(secs => give_up_s)),
        due_at = least(due_at, now() + make_interval(secs => least(give_up_s, check_s)))
    FROM payable WHERE id = ANY (ARRAY(SELECT booking FROM payable)) AND id = booking
      AND (key IS NULL OR booking IN (SELECT booking_id FROM keyed))
    RETURNING id, payment_id, amount, currency";

#[derive(Debug, Serialize)]
pub(super) struct Asked {
    booking: Uuid,
    new_payment: Uuid,
    method: String,
    key: Option<String>,
    check_s: f64,
    give_up_s: f64,
}

impl Store {
    /// Runs [`OPEN_PAYMENT`], and gives what is to be asked of payment.
    pub(crate) async fn open_payment(
        &self,
        deadline: Deadline,
        ConfirmRequest { booking_id, payment_method, key }: ConfirmRequest<'_>,
        check_after: Duration,
        give_up_after: Duration,
    ) -> Result<Option<Charge>, DbError> {
        let asked = Asked {
            booking: booking_id,
            new_payment: Uuid::new_v4(),
            method: payment_method.to_owned(),
            key: key.map(str::to_owned),
            check_s: check_after.as_secs_f64(),
            give_up_s: give_up_after.as_secs_f64(),
        };
        Ok(self.open_payment.run(deadline, booking_id, asked).await?.map(|row| Charge {
            id: row.get("payment_id"),
            booking_id,
            amount: row.get("amount"),
            currency: row.get("currency"),
            payment_method: payment_method.to_owned(),
        }))
    }

    /// The booking, and what the request's key was used for before, as of one moment.
    pub(crate) async fn booking_and_key(
        &self,
        deadline: Deadline,
        request: ConfirmRequest<'_>,
    ) -> Result<Option<(Booking, Option<ConfirmKey>)>, DbError> {
        let sql = concat!(
            "SELECT",
            booking_columns!(),
            ", key_method, coalesce(key_payment = ANY (declined_payments), false) AS was_declined
            FROM bookings LEFT JOIN (
                SELECT payment_method AS key_method, payment_id AS key_payment FROM confirm_keys
                WHERE booking_id = $1 AND key = $2
            ) AS earlier ON true
            WHERE id = $1"
        );
        Ok(self.database.row(deadline, sql, &[&request.booking_id, &request.key]).await?.map(
            |row| {
                let key = (row.get::<_, Option<String>>("key_method")).map(|payment_method| {
                    ConfirmKey { payment_method, was_declined: row.get("was_declined") }
                });
                (booking_from(&row), key)
            },
        ))
    }

    /// Records a key that came when its booking was already final.
    pub(crate) async fn record_late_confirm(
        &self,
        deadline: Deadline,
        request: ConfirmRequest<'_>,
    ) -> Result<(), DbError> {
        let sql = "INSERT INTO confirm_keys (booking_id, key, payment_method) VALUES ($1, $2, $3)
                   ON CONFLICT DO NOTHING";
        self.database
            .rows(deadline, sql, &[&request.booking_id, &request.key, &request.payment_method])
            .await?;
        Ok(())
    }
}

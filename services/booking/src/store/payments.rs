//! Into `PAYMENT_PENDING`, and out of it.

use std::time::Duration;

use cascade_resilience::Deadline;
use cascade_service::database::{DbError, Params};
use uuid::Uuid;

use super::{Store, booking_from};
use crate::model::{Booking, Charge, ConfirmRequest, OpenPayment, Settlement};

/// What a confirm's key was used for before.
pub(crate) struct ConfirmKey {
    pub(crate) payment_method: String,
    pub(crate) was_declined: bool,
}

impl Store {
    /// `HELD` to `PAYMENT_PENDING` under a new payment id, or `PAYMENT_PENDING` to itself under the
    /// id that it has. Either way the key is tied to that payment, and the reconciler is booked to
    /// look at it, in case this process never gets to record the outcome.
    ///
    /// `None` if the booking cannot be paid in this way now, or if the key is spoken for: it came
    /// with another payment method, or its payment was declined.
    pub(crate) async fn open_payment(
        &self,
        deadline: Deadline,
        request: ConfirmRequest<'_>,
        check_after: Duration,
        give_up_after: Duration,
    ) -> Result<Option<Charge>, DbError> {
        let sql = "
            WITH payable AS (
                SELECT coalesce(payment_id, $2) AS payment_id, declined_payments FROM bookings
                WHERE id = $1 AND hold_expires_at > now()
                  AND (status = 'HELD' OR (status = 'PAYMENT_PENDING' AND payment_method = $3))
                FOR UPDATE
            ), keyed AS (
                INSERT INTO confirm_keys AS earlier (booking_id, key, payment_method, payment_id)
                SELECT $1, $4, $3, payment_id FROM payable WHERE $4::text IS NOT NULL
                ON CONFLICT (booking_id, key) DO UPDATE SET payment_id = excluded.payment_id, used_at = now()
                WHERE earlier.payment_method = $3
                  AND NOT EXISTS (SELECT FROM payable WHERE earlier.payment_id = ANY (declined_payments))
                RETURNING key
            )
            UPDATE bookings SET status = 'PAYMENT_PENDING', payment_id = payable.payment_id, payment_method = $3,
                pending_since = coalesce(pending_since, now()), checks = 0,
                give_up_at = least(hold_expires_at, now() + make_interval(secs => $5)),
                due_at = least(due_at, now() + make_interval(secs => least($5, $6)))
            FROM payable WHERE id = $1 AND ($4 IS NULL OR EXISTS (SELECT FROM keyed))
            RETURNING bookings.payment_id, amount, currency";
        let ConfirmRequest { booking_id, payment_method, key } = request;
        let [give_up_s, check_s] = [give_up_after, check_after].map(|wait| wait.as_secs_f64());
        let values: Params =
            &[&booking_id, &Uuid::new_v4(), &payment_method, &key, &give_up_s, &check_s];
        let row = self.0.change(deadline, sql, values).await?;
        Ok(row.map(|row| Charge {
            id: row.get("payment_id"),
            booking_id,
            amount: row.get("amount"),
            currency: row.get("currency"),
            payment_method: payment_method.to_owned(),
        }))
    }

    /// `PAYMENT_PENDING` to `CONFIRMED` if the payment succeeded, and otherwise back to `HELD`.
    /// `None` if somebody else recorded it first.
    ///
    /// The guard names the payment as well as the status. By status alone, a process that was paused
    /// with an old decline in hand would wake up and undo a newer payment.
    ///
    /// It takes no deadline. A known outcome is worth recording even if the buyer has gone.
    pub(crate) async fn settle(
        &self,
        payment: OpenPayment,
        how: Settlement,
    ) -> Result<Option<Booking>, DbError> {
        let paid = concat!(
            "WITH paid AS (
                UPDATE bookings SET status = 'CONFIRMED', due_at = NULL
                WHERE id = $1 AND payment_id = $2 AND status = 'PAYMENT_PENDING'
                RETURNING *
            ), sold AS (
                UPDATE seat_claims SET sold = true WHERE booking_id = (SELECT id FROM paid)
            )
            SELECT",
            booking_columns!(),
            "FROM paid"
        );
        let unpaid = concat!(
            "UPDATE bookings SET status = 'HELD', due_at = hold_expires_at,
                payment_id = NULL, payment_method = NULL, pending_since = NULL, give_up_at = NULL,
                declined_payments = CASE WHEN $3 THEN declined_payments || payment_id ELSE declined_payments END
            WHERE id = $1 AND payment_id = $2 AND status = 'PAYMENT_PENDING'
            RETURNING",
            booking_columns!()
        );
        let OpenPayment { id, booking_id } = &payment;
        let row = if how == Settlement::Succeeded {
            self.0.row(Deadline::NEVER, paid, &[booking_id, id]).await?
        } else {
            self.0
                .row(Deadline::NEVER, unpaid, &[booking_id, id, &(how == Settlement::Declined)])
                .await?
        };
        Ok(row.as_ref().map(booking_from))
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
        Ok(self.0.row(deadline, sql, &[&request.booking_id, &request.key]).await?.map(|row| {
            let key = (row.get::<_, Option<String>>("key_method")).map(|payment_method| {
                ConfirmKey { payment_method, was_declined: row.get("was_declined") }
            });
            (booking_from(&row), key)
        }))
    }

    /// Records a key that came when its booking was already final.
    pub(crate) async fn record_late_confirm(
        &self,
        deadline: Deadline,
        request: ConfirmRequest<'_>,
    ) -> Result<(), DbError> {
        let sql = "INSERT INTO confirm_keys (booking_id, key, payment_method) VALUES ($1, $2, $3)
                   ON CONFLICT DO NOTHING";
        self.0
            .rows(deadline, sql, &[&request.booking_id, &request.key, &request.payment_method])
            .await?;
        Ok(())
    }
}

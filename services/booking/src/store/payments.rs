//! Into `PAYMENT_PENDING`, and the keys that confirms come with.

use std::time::Duration;

use cascade_resilience::Deadline;
use cascade_service::database::{DbError, Params};
use uuid::Uuid;

use super::{Store, booking_from};
use crate::model::{Booking, Charge, ConfirmRequest, OpenPayment};

/// A booking opens no payment after this many were declined or rejected. Nobody has so many cards, but a
/// thief who is testing stolen ones.
pub(crate) const MAX_REFUSALS: i32 = 100;

/// `HELD` to `PAYMENT_PENDING` under a new payment id, or `PAYMENT_PENDING` to itself under the id that it
/// has. Either way the key is tied to that payment, and the reconciler is booked to look at it, in case
/// this process never gets to record the outcome.
///
/// It changes nothing if the booking cannot be paid in this way now, or if the key is spoken for: it came
/// with another payment method, or the PSP refused its payment.
///
/// `$1` booking, `$2` new payment id, `$3` method, `$4` key, `$5` seconds to the first check, `$6` seconds to
/// giving up, `$7` [`MAX_REFUSALS`].
const OPEN_PAYMENT: &str = "
    WITH payable AS (
        SELECT coalesce(payment_id, $2) AS payment, declined_payments || rejected_payments AS refused
        FROM bookings
        WHERE id = $1 AND hold_expires_at > now()
          AND (status = 'HELD' AND cardinality(declined_payments || rejected_payments) < $7
            OR status = 'PAYMENT_PENDING' AND payment_method = $3 AND payment_id <> ALL (rejected_payments))
        FOR UPDATE
    ), keyed AS (
        INSERT INTO confirm_keys AS earlier (booking_id, key, payment_method, payment_id)
        SELECT $1, $4, $3, payment FROM payable WHERE $4::text IS NOT NULL
        ON CONFLICT (booking_id, key) DO UPDATE SET payment_id = excluded.payment_id, used_at = now()
        WHERE earlier.payment_method = $3
          AND NOT EXISTS (SELECT FROM payable WHERE earlier.payment_id = ANY (refused))
        RETURNING key
    )
    UPDATE bookings SET status = 'PAYMENT_PENDING', payment_id = payment, payment_method = $3,
        pending_since = coalesce(pending_since, now()), checks = 0, needs_psp = false,
        give_up_at = least(hold_expires_at, now() + make_interval(secs => $6)),
        due_at = least(due_at, now() + make_interval(secs => least($5::float8, $6)))
    FROM payable
    WHERE id = $1 AND ($4 IS NULL OR EXISTS (SELECT FROM keyed))
    RETURNING payment_id, amount, currency";

/// Notes that the PSP refuses the open payment for good. No confirm continues it now, and if this process
/// does not get to cancel it, the reconciler does.
const REJECT: &str = "
    UPDATE bookings SET rejected_payments = rejected_payments || payment_id, give_up_at = now(),
        due_at = least(due_at, now() + interval '1 second')
    WHERE id = $1 AND payment_id = $2 AND status = 'PAYMENT_PENDING' AND payment_id <> ALL (rejected_payments)";

/// A booking, and what a confirm's key was used for before, as of one moment.
pub(crate) struct History {
    pub(crate) booking: Booking,
    /// `None` if the key is new.
    pub(crate) key_method: Option<String>,
    pub(crate) key_was_declined: bool,
    /// Its payment was refused for good, and has ended with nothing charged.
    pub(crate) key_was_rejected: bool,
    pub(crate) refusals: i32,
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
        let (new_id, check_s, give_up_s) =
            (Uuid::new_v4(), check_after.as_secs_f64(), give_up_after.as_secs_f64());
        let params: Params =
            &[&booking_id, &new_id, &payment_method, &key, &check_s, &give_up_s, &MAX_REFUSALS];
        let opened = self.database.change(deadline, booking_id, OPEN_PAYMENT, params).await?;
        Ok(opened.map(|row| Charge {
            id: row.get("payment_id"),
            booking_id,
            amount: row.get("amount"),
            currency: row.get("currency"),
            payment_method: payment_method.to_owned(),
        }))
    }

    /// Runs [`REJECT`].
    pub(crate) async fn reject(
        &self,
        OpenPayment { id, booking_id }: OpenPayment,
    ) -> Result<(), DbError> {
        self.database
            .change(Deadline::NEVER, booking_id, REJECT, &[&booking_id, &id])
            .await
            .map(drop)
    }

    pub(crate) async fn history(
        &self,
        deadline: Deadline,
        request: ConfirmRequest<'_>,
    ) -> Result<Option<History>, DbError> {
        let sql = concat!(
            "SELECT",
            booking_columns!(),
            ", key_method, cardinality(declined_payments || rejected_payments) AS refusals,
                (key_payment = ANY (declined_payments)) IS TRUE AS was_declined,
                (key_payment = ANY (rejected_payments) AND key_payment IS DISTINCT FROM payment_id) IS TRUE
                    AS was_rejected
            FROM bookings LEFT JOIN (
                SELECT payment_method AS key_method, payment_id AS key_payment FROM confirm_keys
                WHERE booking_id = $1 AND key = $2
            ) AS earlier ON true
            WHERE id = $1"
        );
        let row = self.database.row(deadline, sql, &[&request.booking_id, &request.key]).await?;
        Ok(row.map(|row| History {
            booking: booking_from(&row),
            key_method: row.get("key_method"),
            key_was_declined: row.get("was_declined"),
            key_was_rejected: row.get("was_rejected"),
            refusals: row.get("refusals"),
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
        self.database
            .rows(deadline, sql, &[&request.booking_id, &request.key, &request.payment_method])
            .await?;
        Ok(())
    }
}

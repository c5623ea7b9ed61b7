//! All of payment's SQL. A charge and a cancel for one id both try to insert its row, so the primary
//! key decides which came first.

use cascade_resilience::Deadline;
use cascade_service::database::{Database, DbError, Migrations, Params, Row};
use uuid::Uuid;

use crate::model::{NewPayment, Payment, Status};

pub(crate) const MIGRATIONS: Migrations = &[
    ("V1__payments", include_str!("../migrations/V1__payments.sql")),
    ("V2__key_age", include_str!("../migrations/V2__key_age.sql")),
];

/// The columns that [`payment_from`] reads.
macro_rules! payment_columns {
    () => {
        " id, status, booking_id, amount, currency, payment_method "
    };
}

pub(crate) struct Store(pub(crate) Database);

impl Store {
    /// Nothing to `PENDING`. `None` if the id or the key is already there.
    pub(crate) async fn open(
        &self,
        deadline: Deadline,
        new: &NewPayment,
        key: Option<&str>,
    ) -> Result<Option<Payment>, DbError> {
        let sql = concat!(
            "INSERT INTO payments (id, status, booking_id, amount, currency, payment_method, idempotency_key)
             VALUES ($1, 'PENDING', $2, $3, $4, $5, $6) ON CONFLICT DO NOTHING RETURNING",
            payment_columns!()
        );
        let (amount, currency, method) =
            (new.amount.get(), new.currency.code(), new.payment_method.as_str());
        self.payment(deadline, sql, &[&new.id, &new.booking_id, &amount, &currency, &method, &key])
            .await
    }

    /// Nothing to `CANCELLED`, which blocks the id for good. `None` if the id is already there.
    pub(crate) async fn fence(
        &self,
        deadline: Deadline,
        id: Uuid,
    ) -> Result<Option<Payment>, DbError> {
        let sql = concat!(
            "INSERT INTO payments (id, status) VALUES ($1, 'CANCELLED') ON CONFLICT DO NOTHING RETURNING",
            payment_columns!()
        );
        self.payment(deadline, sql, &[&id]).await
    }

    /// `PENDING` to what the PSP said. The PSP never changes its word, so if somebody else got here
    /// first, they wrote the same.
    ///
    /// It takes no deadline. A known outcome is worth recording even if the caller has gone.
    pub(crate) async fn finish(
        &self,
        payment: Payment,
        status: Status,
    ) -> Result<Payment, DbError> {
        let sql =
            "UPDATE payments SET status = $2 WHERE id = $1 AND status = 'PENDING' RETURNING true";
        if self.0.row(Deadline::NEVER, sql, &[&payment.id, &status]).await?.is_some() {
            tracing::info!(payment_id = %payment.id, ?status, "payment ended");
        }
        Ok(Payment { status, ..payment })
    }

    pub(crate) async fn find(
        &self,
        deadline: Deadline,
        id: Uuid,
    ) -> Result<Option<Payment>, DbError> {
        let sql = concat!("SELECT", payment_columns!(), "FROM payments WHERE id = $1");
        self.payment(deadline, sql, &[&id]).await
    }

    /// Forgets up to `limit` idempotency keys that are more than 24 hours old, and says how many. The
    /// payments stay, and their ids go on preventing a second charge.
    pub(crate) async fn remove_old_keys(&self, limit: i64) -> Result<i64, DbError> {
        let sql = "
            UPDATE payments SET idempotency_key = NULL WHERE id = ANY (ARRAY(
                SELECT id FROM payments
                WHERE idempotency_key IS NOT NULL AND created_at < now() - interval '24 hours'
                ORDER BY created_at LIMIT $1 FOR UPDATE SKIP LOCKED))
            RETURNING true";
        Ok(self.0.rows(Deadline::NEVER, sql, &[&limit]).await?.len() as i64)
    }

    async fn payment(
        &self,
        deadline: Deadline,
        sql: &str,
        params: Params<'_>,
    ) -> Result<Option<Payment>, DbError> {
        Ok(self.0.row(deadline, sql, params).await?.as_ref().map(payment_from))
    }
}

fn payment_from(row: &Row) -> Payment {
    Payment {
        id: row.get("id"),
        status: row.get("status"),
        booking_id: row.get("booking_id"),
        amount: row.get("amount"),
        currency: row.get("currency"),
        payment_method: row.get("payment_method"),
    }
}

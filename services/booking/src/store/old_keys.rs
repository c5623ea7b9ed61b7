//! Idempotency keys are kept for 24 hours.

use cascade_resilience::Deadline;
use cascade_service::database::DbError;

use super::Store;

impl Store {
    /// Removes up to `limit` old keys of each kind, and returns the larger of the two numbers.
    pub(crate) async fn remove_old_keys(&self, limit: i64) -> Result<i64, DbError> {
        let sql = "
            WITH holds AS (
                DELETE FROM hold_keys WHERE ctid = ANY (ARRAY(
                    SELECT ctid FROM hold_keys WHERE used_at < now() - interval '24 hours'
                    LIMIT $1 FOR UPDATE SKIP LOCKED))
                RETURNING true
            ), confirms AS (
                DELETE FROM confirm_keys WHERE ctid = ANY (ARRAY(
                    SELECT ctid FROM confirm_keys WHERE used_at < now() - interval '24 hours'
                    LIMIT $1 FOR UPDATE SKIP LOCKED))
                RETURNING true
            )
            SELECT greatest((SELECT count(*) FROM holds), (SELECT count(*) FROM confirms))";
        Ok(self.database.one(Deadline::NEVER, sql, &[&limit]).await?.get(0))
    }
}

-- The charges whose webhook has not been received yet. A row is written by the same statement as its
-- charge, so no crash can leave a charge unannounced, or announce one that was not made.
CREATE TABLE outbox (
    reference uuid PRIMARY KEY,
    due_at    timestamptz NOT NULL,
    failures  integer NOT NULL DEFAULT 0
);

CREATE INDEX outbox_due ON outbox (due_at);

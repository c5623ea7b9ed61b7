CREATE TYPE payment_status AS ENUM ('PENDING', 'SUCCEEDED', 'DECLINED', 'CANCELLED');

-- A row with no booking is a fence: its id was cancelled before any charge for it arrived. Rows are
-- never deleted, so a fence stands for good.
CREATE TABLE payments (
    id              uuid PRIMARY KEY,
    status          payment_status NOT NULL,
    booking_id      uuid,
    amount          bigint,
    currency        text,
    payment_method  text,
    idempotency_key text COLLATE "C",
    created_at      timestamptz NOT NULL DEFAULT now()
);

CREATE UNIQUE INDEX payments_by_key ON payments (idempotency_key) WHERE idempotency_key IS NOT NULL;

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
    created_at      timestamptz NOT NULL DEFAULT now()
);

CREATE TABLE payment_keys (
    key        text COLLATE "C" PRIMARY KEY,
    payment_id uuid NOT NULL,
    used_at    timestamptz NOT NULL DEFAULT now()
);

CREATE INDEX payment_keys_by_age ON payment_keys (used_at);

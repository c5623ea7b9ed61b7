CREATE TYPE charge_status AS ENUM ('succeeded', 'declined', 'cancelled');

-- The ledger. A row is written once and never changed. A cancelled reference has no amount, and an
-- empty order.
CREATE TABLE charges (
    reference      uuid PRIMARY KEY,
    status         charge_status NOT NULL,
    order_label    text COLLATE "C" NOT NULL DEFAULT '',
    amount         bigint,
    currency       text,
    payment_method text,
    created_at     timestamptz NOT NULL DEFAULT now()
);

CREATE INDEX charges_by_order ON charges (order_label, reference);

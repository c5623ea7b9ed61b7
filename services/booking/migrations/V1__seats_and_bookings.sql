CREATE TABLE events (
    id           uuid PRIMARY KEY,
    position     bigint GENERATED ALWAYS AS IDENTITY UNIQUE, -- the order of the listing
    name         text NOT NULL,
    seat_count   integer NOT NULL,
    amount       bigint NOT NULL,
    currency     text NOT NULL,
    hold_seconds integer NOT NULL
);

CREATE TYPE booking_status AS ENUM ('HELD', 'PAYMENT_PENDING', 'CONFIRMED', 'EXPIRED', 'CANCELLED');

-- There are no foreign keys. No event or booking is ever deleted, and a reference to the event
-- would make every hold of a sale lock that one row.
CREATE TABLE bookings (
    id                uuid PRIMARY KEY,
    event_id          uuid NOT NULL,
    seats             integer[] NOT NULL,
    amount            bigint NOT NULL,
    currency          text NOT NULL,
    status            booking_status NOT NULL DEFAULT 'HELD',
    hold_expires_at   timestamptz NOT NULL,
    -- The open or succeeded payment. There is one column, so there is at most one.
    payment_id        uuid,
    payment_method    text,
    -- Earlier payments that the PSP refused. They are in this row so that its lock covers them.
    declined_payments uuid[] NOT NULL DEFAULT '{}',
    -- When background work must next look at this booking. Null once its status is final.
    due_at            timestamptz,

    CONSTRAINT payment_matches_status
        CHECK ((payment_id IS NOT NULL) = (status IN ('PAYMENT_PENDING', 'CONFIRMED')))
);

-- Only the sweeps mention due_at, so the planner cannot take this index for a lookup by id.
CREATE INDEX bookings_due ON bookings (status, due_at) WHERE due_at IS NOT NULL;

-- A row for each seat that is held or sold. This primary key is why no seat has two owners.
CREATE TABLE seat_claims (
    event_id   uuid,
    number     integer,
    booking_id uuid NOT NULL,
    sold       boolean NOT NULL DEFAULT false,
    PRIMARY KEY (event_id, number)
);

CREATE INDEX seat_claims_by_booking ON seat_claims (booking_id);

-- A key stores its request and what that led to, never a response. The answer is worked out anew
-- from the booking, so a 503 cannot get stuck under a key.
CREATE TABLE hold_keys (
    key        text COLLATE "C" PRIMARY KEY,
    event_id   uuid NOT NULL,
    seats      integer[] NOT NULL,
    booking_id uuid, -- null if a seat was taken
    used_at    timestamptz NOT NULL DEFAULT now()
);

CREATE TABLE confirm_keys (
    booking_id     uuid,
    key            text COLLATE "C",
    payment_method text NOT NULL,
    payment_id     uuid, -- null if the booking was already final
    used_at        timestamptz NOT NULL DEFAULT now(),
    PRIMARY KEY (booking_id, key)
);

-- These mean something only while a booking is pending. Its due_at is then the reconciler's next
-- check, or the end of a reconciler's lease.
ALTER TABLE bookings
    ADD COLUMN pending_since timestamptz,
    ADD COLUMN give_up_at    timestamptz, -- when the open payment is to be cancelled
    ADD COLUMN checks        integer NOT NULL DEFAULT 0;

UPDATE bookings SET pending_since = now(), give_up_at = now(), due_at = now()
WHERE status = 'PAYMENT_PENDING';

-- For removing old keys.
CREATE INDEX hold_keys_by_age ON hold_keys (used_at);
CREATE INDEX confirm_keys_by_age ON confirm_keys (used_at);

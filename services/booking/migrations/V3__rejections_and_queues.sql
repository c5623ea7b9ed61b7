ALTER TABLE bookings
    -- Payments that the PSP refused for good. The last may still be open, until its cancel is answered.
    ADD COLUMN rejected_payments uuid[] NOT NULL DEFAULT '{}',
    -- Whether payment has said that only the PSP knows how the open payment stands.
    ADD COLUMN needs_psp boolean NOT NULL DEFAULT false;

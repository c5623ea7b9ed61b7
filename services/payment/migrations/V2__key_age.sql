-- For removing old keys.
CREATE INDEX payments_by_key_age ON payments (created_at) WHERE idempotency_key IS NOT NULL;

//! Deadline, retry, retry budget, circuit breaker, bulkhead and fallback.

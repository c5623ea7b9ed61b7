//! The three services, through their HTTP contract.

mod breaker;
mod bulkhead;
mod buying;
mod deadline;
mod fences;
mod idempotency;
mod lifecycle;
mod mock_psp;
mod observability;
mod retries;
mod seats;
mod settings;

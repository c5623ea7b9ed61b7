//! The three services, through their HTTP contract.

mod bad_input;
mod batches;
mod breaker;
mod bulkhead;
mod buying;
mod cache;
mod deadline;
mod fences;
mod idempotency;
mod lifecycle;
mod mock_psp;
mod observability;
mod overload;
mod reconciler;
mod retries;
mod seats;
mod settings;
mod tls;
mod traces;
mod webhooks;

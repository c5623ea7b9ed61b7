//! Why a call brought no answer, and what the retrier and the breaker each make of that.
//!
//! A declined card is not in this list. It is an answer, from a dependency that works.

use std::time::Duration;

/// One attempt that brought no answer.
///
/// ```
/// use cascade_resilience::Failure;
///
/// assert!(Failure::TimedOut.was_sent() && Failure::TimedOut.is_worth_retrying());
/// assert!(!Failure::BulkheadFull.was_sent() && !Failure::BulkheadFull.is_worth_retrying());
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Failure {
    /// Not sent: our breaker is open for this much longer.
    #[error("the circuit breaker is open")]
    CircuitOpen(Duration),
    /// Not sent: our bulkhead is full.
    #[error("the bulkhead is full")]
    BulkheadFull,
    /// Not sent: no time is left.
    #[error("no time is left for the call")]
    DeadlineSpent,
    /// No connection could be made, so the dependency saw nothing.
    #[error("the dependency cannot be reached")]
    Unreachable,
    /// The connection broke after the request was written. The outcome is unknown.
    #[error("the connection broke during the call")]
    ConnectionLost,
    /// No reply in time, here or further down the chain. The outcome is unknown.
    #[error("the call timed out")]
    TimedOut,
    /// The dependency says that it failed (a 5xx), perhaps with a time to stay away.
    #[error("the dependency failed")]
    Broken(Option<Duration>),
    /// The dependency's own breaker is open.
    #[error("the dependency's circuit breaker is open")]
    Tripped(Option<Duration>),
    /// The dependency works, but asks us to come back later.
    #[error("the dependency is busy")]
    Busy(Option<Duration>),
    /// The dependency refuses this request (a 4xx), or has no room for it.
    #[error("the dependency rejected the request")]
    Rejected,
    /// The same, and it is certain that no later attempt can do better. An earlier one may have.
    #[error("the dependency refuses the request for good")]
    RefusedForGood,
}

impl Failure {
    /// Whether the request got past our own protections.
    pub fn was_sent(self) -> bool {
        !matches!(self, Self::CircuitOpen(_) | Self::BulkheadFull | Self::DeadlineSpent)
    }

    /// Whether another attempt might do better. A rejected request would be rejected again, and an
    /// open breaker or a full bulkhead, ours or theirs, is there to reduce the calls.
    pub fn is_worth_retrying(self) -> bool {
        matches!(
            self,
            Self::Unreachable
                | Self::ConnectionLost
                | Self::TimedOut
                | Self::Broken(_)
                | Self::Busy(_)
        )
    }

    /// How long we were asked to stay away.
    pub fn retry_after(self) -> Option<Duration> {
        match self {
            Self::CircuitOpen(wait) => Some(wait),
            Self::Broken(wait) | Self::Tripped(wait) | Self::Busy(wait) => wait,
            _ => None,
        }
    }

    /// The name in logs and metric labels.
    pub fn label(self) -> &'static str {
        match self {
            Self::CircuitOpen(_) => "circuit_open",
            Self::BulkheadFull => "bulkhead_full",
            Self::DeadlineSpent => "deadline_spent",
            Self::Unreachable => "unreachable",
            Self::ConnectionLost => "connection_lost",
            Self::TimedOut => "timed_out",
            Self::Broken(_) => "broken",
            Self::Tripped(_) => "tripped",
            Self::Busy(_) => "busy",
            Self::Rejected => "rejected",
            Self::RefusedForGood => "refused_for_good",
        }
    }
}

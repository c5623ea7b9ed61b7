//! A timeout makes each call to a sick dependency cost less. It still costs every caller the whole
//! timeout, and gives the dependency no rest.
//!
//! The rule: when too many of the latest calls failed or were slow, stop calling for a while. Then
//! let a few probes through, and resume only if all are good. The cost: while the breaker is open
//! nothing succeeds, not even the calls that would have.
//!
//! ```text
//!            too many bad calls            the open period ends
//!   CLOSED ----------------------> OPEN ------------------------> HALF_OPEN
//!     ^                             ^---------- a bad probe ----------|
//!     +---------------------- every probe was good -------------------+
//! ```
//!
//! `failsafe` is the state machine and its timer. This module adds what that lacks: a count window
//! with a slow-call rate, a limit on probes, and deafness to calls begun in an earlier state.

mod circuit;
mod policy;
mod window;

use std::collections::BTreeMap;

use parking_lot::Mutex;

use self::circuit::Circuit;
pub use self::policy::{BreakerPolicy, Verdict};
use crate::Failure;

/// Where a breaker stands. The numbers are those of its metric.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum BreakerState {
    /// Calls go through.
    Closed = 0,
    /// Calls are refused.
    Open = 1,
    /// A few probes go through.
    HalfOpen = 2,
}

impl BreakerState {
    fn label(self) -> &'static str {
        match self {
            Self::Closed => "closed",
            Self::Open => "open",
            Self::HalfOpen => "half_open",
        }
    }
}

/// One reading of a breaker. Taking it changes nothing.
#[derive(Clone, Debug)]
pub struct BreakerStats {
    /// The state. It leaves `Open` only when a call arrives, so an idle breaker stays open.
    pub state: BreakerState,
    /// The verdicts in the window.
    pub calls: u32,
    /// The share of them that failed.
    pub failure_percent: f64,
    /// The share of them that were slow.
    pub slow_percent: f64,
    /// Transitions so far, by the state that they led to.
    pub transitions: BTreeMap<&'static str, u64>,
}

/// Stops the calls to a dependency while it is sick.
///
/// ```
/// use cascade_resilience::{BreakerPolicy, CircuitBreaker, Verdict};
///
/// let breaker = CircuitBreaker::new("psp", BreakerPolicy::default());
/// for _ in 0..10 {
///     breaker.try_acquire().unwrap().record(Verdict { failed: true, slow: false });
/// }
/// assert!(breaker.try_acquire().is_err());
/// ```
#[derive(Debug)]
pub struct CircuitBreaker(Mutex<Circuit>);

/// Leave to make one call. Dropped with no verdict, it counts for nothing, and a probe's place
/// goes to the next caller.
#[derive(Debug)]
#[must_use = "a call that is never recorded cannot open or close the breaker"]
pub struct BreakerPermit<'a> {
    breaker: &'a CircuitBreaker,
    epoch: u64,
    verdict: Option<Verdict>,
}

impl CircuitBreaker {
    /// A closed breaker for the dependency called `name`.
    pub fn new(name: &'static str, policy: BreakerPolicy) -> Self {
        Self(Mutex::new(Circuit::new(name, policy)))
    }

    /// Changes the policy. A new policy starts closed, with an empty window.
    pub fn reconfigure(&self, policy: BreakerPolicy) {
        self.0.lock().reconfigure(policy);
    }

    /// Asks leave to call, or fails at once with [`Failure::CircuitOpen`].
    pub fn try_acquire(&self) -> Result<BreakerPermit<'_>, Failure> {
        let epoch = self.0.lock().admit()?;
        Ok(BreakerPermit { breaker: self, epoch, verdict: None })
    }

    /// The state and the rates, for metrics.
    pub fn stats(&self) -> BreakerStats {
        self.0.lock().stats()
    }
}

impl BreakerPermit<'_> {
    /// Reports how the call went.
    pub fn record(mut self, verdict: Verdict) {
        self.verdict = Some(verdict);
    }
}

impl Drop for BreakerPermit<'_> {
    fn drop(&mut self) {
        self.breaker.0.lock().finish(self.epoch, self.verdict);
    }
}

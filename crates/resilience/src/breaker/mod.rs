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
//! `failsafe` holds the state, times the open period, makes each transition and reports it. It does not judge
//! calls: the count window with its slow-call rate is ours, plugged in as its failure policy. The limit on
//! probes, and the deafness to calls begun in an earlier state, are ours too, since it has no hook for them.

mod circuit;
mod machine;
mod policy;
mod window;

use std::sync::Arc;

use parking_lot::Mutex;

use self::circuit::Circuit;
pub use self::policy::{BreakerPolicy, Verdict};
use crate::Failure;
use crate::metrics::{self, Registry};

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
#[derive(Clone, Debug)]
pub struct CircuitBreaker(Arc<Mutex<Circuit>>);

/// Permission to make one call. Dropped with no verdict, it counts for nothing, and a probe's place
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
        Self(Arc::new(Mutex::new(Circuit::new(name, policy))))
    }

    /// Changes the policy. A new policy starts closed, with an empty window.
    pub fn reconfigure(&self, policy: BreakerPolicy) {
        self.0.lock().reconfigure(policy);
    }

    /// Asks permission to call, or fails at once with [`Failure::CircuitOpen`].
    pub fn try_acquire(&self) -> Result<BreakerPermit<'_>, Failure> {
        let epoch = self.0.lock().admit()?;
        Ok(BreakerPermit { breaker: self, epoch, verdict: None })
    }

    /// The state and the rates, for metrics.
    pub fn stats(&self) -> BreakerStats {
        self.0.lock().stats()
    }

    /// Adds its metrics.
    pub fn register(&self, registry: &Registry) -> metrics::Result<()> {
        let name = self.0.lock().name;
        let gauge = |metric, help, read: fn(BreakerStats) -> f64| {
            let breaker = self.clone();
            metrics::gauge(registry, metric, help, &[("name", name)], move || read(breaker.stats()))
        };
        gauge("circuit_breaker_state", "0 closed, 1 open, 2 half-open.", |it| {
            (it.state as u8).into()
        })?;
        gauge("circuit_breaker_failure_percent", "Failed calls in the window.", |it| {
            it.failure_percent
        })?;
        gauge("circuit_breaker_slow_percent", "Slow calls in the window.", |it| it.slow_percent)?;
        let transitions = self.0.lock().transitions.clone();
        registry.register(Box::new(transitions))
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

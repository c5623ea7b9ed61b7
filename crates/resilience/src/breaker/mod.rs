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

mod policy;
mod window;

use std::collections::BTreeMap;
use std::time::{Duration, Instant};

use failsafe::{FailurePolicy, StateMachine};
use parking_lot::Mutex;

pub use self::policy::{BreakerPolicy, Verdict};
use self::window::Window;
use crate::{Failure, Tally, millis};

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

#[derive(Debug)]
struct Circuit {
    name: &'static str,
    policy: BreakerPolicy,
    machine: StateMachine<OpenFor, ()>,
    /// Mirrors `machine`, which cannot be asked for its state without changing it.
    state: BreakerState,
    entered_at: Instant,
    /// Goes up at every transition. A permit from an earlier epoch is stale.
    epoch: u64,
    window: Window,
    probes_admitted: u32,
    probes_passed: u32,
    transitions: Tally,
}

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
        Self(Mutex::new(Circuit {
            name,
            policy,
            machine: OpenFor::machine(&policy),
            state: BreakerState::Closed,
            entered_at: Instant::now(),
            epoch: 0,
            window: Window::default(),
            probes_admitted: 0,
            probes_passed: 0,
            transitions: Tally::of(&["closed", "open", "half_open"]),
        }))
    }

    /// Changes the policy. A new policy starts closed, with an empty window.
    pub fn reconfigure(&self, policy: BreakerPolicy) {
        let mut circuit = self.0.lock();
        if circuit.policy != policy {
            circuit.policy = policy;
            circuit.machine = OpenFor::machine(&policy);
            circuit.enter(BreakerState::Closed, "the policy changed");
        }
    }

    /// Asks leave to call, or fails at once with [`Failure::CircuitOpen`].
    pub fn try_acquire(&self) -> Result<BreakerPermit<'_>, Failure> {
        let epoch = self.0.lock().admit()?;
        Ok(BreakerPermit { breaker: self, epoch, verdict: None })
    }

    /// The state and the rates, for metrics.
    pub fn stats(&self) -> BreakerStats {
        let circuit = self.0.lock();
        BreakerStats {
            state: circuit.state,
            calls: circuit.window.calls(),
            failure_percent: circuit.window.failure_percent(),
            slow_percent: circuit.window.slow_percent(),
            transitions: circuit.transitions.counts(),
        }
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
        let mut circuit = self.breaker.0.lock();
        // A call begun before the breaker opened says nothing about the dependency as it is now.
        if circuit.epoch == self.epoch {
            circuit.finish(self.verdict);
        }
    }
}

impl Circuit {
    fn admit(&mut self) -> Result<u64, Failure> {
        if !self.machine.is_call_permitted() {
            let left = millis(self.policy.open_ms).saturating_sub(self.entered_at.elapsed());
            return Err(Failure::CircuitOpen(left));
        }
        if self.state == BreakerState::Open {
            self.enter(BreakerState::HalfOpen, "the open period ended");
        }
        if self.state == BreakerState::HalfOpen {
            if self.probes_admitted >= self.policy.probes {
                return Err(Failure::CircuitOpen(Duration::ZERO));
            }
            self.probes_admitted += 1;
        }
        Ok(self.epoch)
    }

    fn finish(&mut self, verdict: Option<Verdict>) {
        match (self.state, verdict) {
            (BreakerState::Closed, Some(verdict)) => {
                self.window.record(verdict, self.policy.window);
                if self.policy.enabled && self.window.is_too_bad_for(&self.policy) {
                    self.machine.on_error();
                    self.enter(BreakerState::Open, "too many calls failed or were slow");
                }
            }
            (BreakerState::HalfOpen, Some(Verdict { failed: false, slow: false })) => {
                self.probes_passed += 1;
                if self.probes_passed >= self.policy.probes {
                    self.machine.on_success();
                    self.enter(BreakerState::Closed, "every probe was good");
                }
            }
            (BreakerState::HalfOpen, Some(_)) => {
                self.machine.on_error();
                self.enter(BreakerState::Open, "a probe failed or was slow");
            }
            (BreakerState::HalfOpen, None) => self.probes_admitted -= 1,
            (BreakerState::Closed, None) | (BreakerState::Open, _) => {}
        }
    }

    /// The only place where the state changes.
    fn enter(&mut self, state: BreakerState, reason: &'static str) {
        if state != self.state {
            self.transitions.add(state.label());
            tracing::warn!(
                dependency = self.name,
                from = self.state.label(),
                to = state.label(),
                failure_percent = self.window.failure_percent(),
                slow_percent = self.window.slow_percent(),
                reason,
                "circuit breaker changed state"
            );
        }
        if state == BreakerState::Closed {
            self.window = Window::default();
        }
        self.state = state;
        self.entered_at = Instant::now();
        self.epoch += 1;
        (self.probes_admitted, self.probes_passed) = (0, 0);
    }
}

/// Opens whenever it is told of an error. The window decides when to tell it, because failsafe's
/// own policies never learn how long a call took.
#[derive(Debug)]
struct OpenFor(Duration);

impl OpenFor {
    fn machine(policy: &BreakerPolicy) -> StateMachine<Self, ()> {
        StateMachine::new(Self(millis(policy.open_ms)), ())
    }
}

impl FailurePolicy for OpenFor {
    fn record_success(&mut self) {}

    fn mark_dead_on_failure(&mut self) -> Option<Duration> {
        Some(self.0)
    }

    fn revived(&mut self) {}
}

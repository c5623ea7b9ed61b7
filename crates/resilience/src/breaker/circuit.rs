//! The breaker's state machine.

use std::time::{Duration, Instant};

use failsafe::{FailurePolicy, StateMachine};

use super::window::Window;
use super::{BreakerPolicy, BreakerState, BreakerStats, Verdict};
use crate::{Failure, Tally, millis};

#[derive(Debug)]
pub(super) struct Circuit {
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

impl Circuit {
    pub(super) fn new(name: &'static str, policy: BreakerPolicy) -> Self {
        Self {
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
        }
    }

    pub(super) fn reconfigure(&mut self, policy: BreakerPolicy) {
        if self.policy != policy {
            self.policy = policy;
            self.machine = OpenFor::machine(&policy);
            self.enter(BreakerState::Closed, "the policy changed");
        }
    }

    pub(super) fn stats(&self) -> BreakerStats {
        BreakerStats {
            state: self.state,
            calls: self.window.calls(),
            failure_percent: self.window.failure_percent(),
            slow_percent: self.window.slow_percent(),
            transitions: self.transitions.counts(),
        }
    }

    /// Lets a call through, and gives the epoch in which it began.
    pub(super) fn admit(&mut self) -> Result<u64, Failure> {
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

    pub(super) fn finish(&mut self, begun_in: u64, verdict: Option<Verdict>) {
        // A call begun before the breaker opened says nothing about the dependency as it is now.
        if begun_in != self.epoch {
            return;
        }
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

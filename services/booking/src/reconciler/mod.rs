//! A confirm that got no answer leaves its booking pending, and its buyer may never come back. The
//! money may have been taken, so the seats can be neither sold nor freed on a guess.
//!
//! The rule: ask payment until it knows. Once the buyer has stopped trying, or the hold has lapsed,
//! cancel the payment by its id, and believe only the answer to that. Never send a charge: a buyer
//! who was told 503 may have bought elsewhere. The cost: seats stay held past their hold for as long
//! as payment cannot answer.
//!
//! The lease only saves work. Safety comes from the guard on each statement, so two replicas, or one
//! that wakes from a long pause, can check the same booking and do no harm.

mod policy;

use std::sync::Arc;
use std::time::Duration;

use cascade_resilience::{Deadline, Failure, Tally, millis};
use cascade_service::database::DbError;
use cascade_service::http::{Context, Origin};
use cascade_service::metrics::Scrape;
use parking_lot::Mutex;
use tokio::task::JoinSet;
use tokio::time::sleep;
use tracing::Instrument;

pub use self::policy::ReconcilerPolicy;
use crate::gateway::PaymentGateway;
use crate::model::{PaymentStatus, Settlement};
use crate::store::{Backlog, Leased, Store};

/// The mean wait before it looks again when nothing is due.
const IDLE: Duration = Duration::from_millis(200);
/// The most checks at once when an experiment has switched the bulkhead off.
const WITHOUT_BULKHEAD: usize = 10_000;

/// Settles pending bookings.
pub struct Reconciler {
    store: Store,
    gateway: Arc<dyn PaymentGateway>,
    policy: Mutex<ReconcilerPolicy>,
    backlog: Mutex<Backlog>,
    checks: Tally,
    outcomes: Tally,
}

impl Reconciler {
    /// A reconciler that asks payment through `gateway`.
    pub fn new(store: Store, gateway: Arc<dyn PaymentGateway>, policy: ReconcilerPolicy) -> Self {
        let checks =
            Tally::of(&["succeeded", "declined", "cancelled", "pending", "not_found", "failed"]);
        Self {
            store,
            gateway,
            policy: Mutex::new(policy),
            backlog: Mutex::default(),
            checks,
            outcomes: Tally::of(&["recorded", "stale"]),
        }
    }

    /// One check of one booking. It fails if payment gave no answer.
    pub async fn check(&self, leased: Leased) -> Result<(), Failure> {
        let context = Context::new(Origin::Reconciler, Deadline::NEVER);
        let span = tracing::info_span!("reconcile", request_id = &*context.request_id, payment_id = %leased.payment.id);
        async {
            let answer = if leased.given_up {
                self.gateway.cancel(&context, leased.payment).await.map(PaymentStatus::Ended)
            } else {
                self.gateway.status(&context, leased.payment).await
            };
            self.checks.add(label(answer));
            // If this fails, the lease runs out and the booking is checked again.
            if let Err(cause) = self.record(&leased, answer).await {
                tracing::warn!(%cause, "cannot record a check");
            }
            answer.map(drop)
        }
        .instrument(span)
        .await
    }

    async fn record(
        &self,
        leased: &Leased,
        answer: Result<PaymentStatus, Failure>,
    ) -> Result<(), DbError> {
        let policy = *self.policy.lock();
        let wait = match answer {
            Ok(PaymentStatus::Ended(how)) => {
                let changed = self.store.settle(leased.payment, how).await?.is_some();
                self.outcomes.add(if changed { "recorded" } else { "stale" });
                tracing::info!(outcome = label(answer), changed, "reconciled");
                return Ok(());
            }
            // This frees no seat, since the charge may still be in the network. Nor is it worth
            // asking again: a new confirm brings the next check forward, and the cancel will find a
            // charge that arrives late.
            Ok(PaymentStatus::NotFound) => millis(policy.give_up_ms),
            Ok(PaymentStatus::Pending) | Err(_) => policy.wait_after(leased.checks + 1),
        };
        self.store.check_later(leased, wait).await
    }

    /// Keeps checks running, as many and as fast as the policy allows. After an outage thousands are
    /// due at once, and sending them all would be a second outage.
    pub(crate) async fn run(self: Arc<Self>) {
        let mut running = JoinSet::new();
        loop {
            let policy = *self.policy.lock();
            let most = if policy.bulkhead.enabled {
                policy.bulkhead.limit as usize
            } else {
                WITHOUT_BULKHEAD
            };
            let mut ended = if running.len() >= most { running.join_next().await } else { None };
            let mut rest = Duration::ZERO;
            while let Some(outcome) = ended.take().or_else(|| running.try_join_next()) {
                if let Ok(Err(Failure::CircuitOpen(left))) = outcome {
                    rest = rest.max(left);
                }
            }
            // While its breaker is open, a check would be a write that learns nothing.
            if !rest.is_zero() {
                sleep(rest).await;
            }

            let leased = self.lease(&policy, most.saturating_sub(running.len())).await;
            let pause = match leased.len() {
                0 => IDLE.mul_f64(0.5 + fastrand::f64()),
                count => Duration::from_secs(count as u64) / policy.per_s,
            };
            for booking in leased {
                let reconciler = self.clone();
                running.spawn(async move { reconciler.check(booking).await });
            }
            sleep(pause).await;
        }
    }

    async fn lease(&self, policy: &ReconcilerPolicy, room: usize) -> Vec<Leased> {
        if !policy.enabled {
            return Vec::new();
        }
        let count = room.min(policy.per_s as usize) as i64;
        self.store.lease_pending(count, millis(policy.lease_ms)).await.unwrap_or_else(|cause| {
            tracing::warn!(%cause, "cannot lease pending bookings");
            Vec::new()
        })
    }

    pub(crate) async fn count_backlog(&self) -> Result<(), DbError> {
        let backlog = self.store.backlog().await?;
        *self.backlog.lock() = backlog;
        Ok(())
    }

    pub(crate) fn reconfigure(&self, policy: ReconcilerPolicy) {
        *self.policy.lock() = policy;
    }

    pub(crate) fn measure(&self, scrape: &mut Scrape) {
        let Backlog { count, oldest_s } = *self.backlog.lock();
        scrape.gauge(
            "bookings_pending",
            "Bookings whose payment's outcome is unknown.",
            &[],
            count as f64,
        );
        scrape.gauge(
            "bookings_pending_oldest_seconds",
            "How long the oldest has been pending.",
            &[],
            oldest_s,
        );
        scrape.counters(
            "reconciler_checks_total",
            "Checks, by their answer.",
            &[],
            ("answer", self.checks.counts()),
        );
        let help = "Outcomes that it recorded, and those that the guard turned away as stale.";
        scrape.counters("reconciler_outcomes_total", help, &[], ("result", self.outcomes.counts()));
    }
}

fn label(answer: Result<PaymentStatus, Failure>) -> &'static str {
    match answer {
        Ok(PaymentStatus::Ended(Settlement::Succeeded)) => "succeeded",
        Ok(PaymentStatus::Ended(Settlement::Declined)) => "declined",
        Ok(PaymentStatus::Ended(Settlement::Cancelled)) => "cancelled",
        Ok(PaymentStatus::Pending) => "pending",
        Ok(PaymentStatus::NotFound) => "not_found",
        Err(_) => "failed",
    }
}

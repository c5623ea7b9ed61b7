//! Wrong ways to call payment, for experiments. **Do not copy this file.**
//!
//! Each is a mistake that real systems have made. They are all in this one wrapper around the
//! gateway, so the rest of booking does not know of them, and they are off unless the lab asks.

use std::sync::Arc;

use async_trait::async_trait;
use cascade_resilience::{Deadline, Failure};
use cascade_service::http::Context;
use cascade_service::metrics::Scrape;
use cascade_service::policy::Review;
use parking_lot::Mutex;
use serde::{Deserialize, Serialize};

use crate::Policy;
use crate::gateway::{PaymentGateway, Retries};
use crate::model::{Charge, OpenPayment, PaymentStatus, Settlement};
use crate::store::Store;

/// The `mistakes` section of booking's policy.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Mistakes {
    /// Records an outcome on any pending booking, without asking which payment it is waiting for.
    pub guard_by_status_alone: bool,
}

impl Mistakes {
    pub(crate) fn review(&self, review: &mut Review) {
        review.corrupts_money("mistakes.guard_by_status_alone", self.guard_by_status_alone);
    }
}

/// A gateway that makes the mistakes that are switched on, and otherwise only passes calls on.
pub struct Mistaken {
    gateway: Arc<dyn PaymentGateway>,
    store: Store,
    mistakes: Mutex<Mistakes>,
}

impl Mistaken {
    /// Wraps `gateway`.
    pub fn new(gateway: Arc<dyn PaymentGateway>, store: Store, mistakes: Mistakes) -> Self {
        Self { gateway, store, mistakes: Mutex::new(mistakes) }
    }

    /// What happens between payment's answer and booking's own, guarded, record of it.
    async fn on_answer(&self, payment: OpenPayment, how: Settlement) -> Settlement {
        let mistakes = *self.mistakes.lock();
        if mistakes.guard_by_status_alone
            && let Ok(Some(booking)) = self.store.booking(Deadline::NEVER, payment.booking_id).await
            && let Some(whichever) = booking.payment_id
        {
            let _ = self.store.settle(OpenPayment { id: whichever, ..payment }, how).await;
        }
        how
    }
}

#[async_trait]
impl PaymentGateway for Mistaken {
    async fn charge(
        &self,
        context: &Context,
        charge: &Charge,
        retries: Retries,
    ) -> Result<Settlement, Failure> {
        let how = self.gateway.charge(context, charge, retries).await?;
        Ok(self.on_answer(charge.payment(), how).await)
    }

    async fn status(
        &self,
        context: &Context,
        payment: OpenPayment,
    ) -> Result<PaymentStatus, Failure> {
        Ok(match self.gateway.status(context, payment).await? {
            PaymentStatus::Ended(how) => PaymentStatus::Ended(self.on_answer(payment, how).await),
            other => other,
        })
    }

    async fn cancel(&self, context: &Context, payment: OpenPayment) -> Result<Settlement, Failure> {
        let how = self.gateway.cancel(context, payment).await?;
        Ok(self.on_answer(payment, how).await)
    }

    fn reconfigure(&self, policy: &Policy) {
        *self.mistakes.lock() = policy.mistakes;
        self.gateway.reconfigure(policy);
    }

    fn measure(&self, scrape: &mut Scrape) {
        self.gateway.measure(scrape);
    }
}

//! The protections on the call to payment: retry, then breaker, bulkhead and timeout.
//!
//! This is the only place in the chain that retries. If payment did too, three attempts here would
//! be nine at the PSP.

use async_trait::async_trait;
use cascade_resilience::{Failure, Keyed, Lane, Retrier};
use cascade_service::http::Context;
use cascade_service::metrics::Scrape;

use super::{PaymentApi, PaymentEndpoint, PaymentGateway, Retries};
use crate::Policy;
use crate::model::{Charge, Settlement};

/// Calls payment over HTTP, with every protection that the policy has switched on.
pub struct ProtectedGateway {
    api: PaymentApi,
    retrier: Retrier,
    buyers: Lane,
}

impl ProtectedGateway {
    /// A gateway to the payment service at `endpoint`.
    pub fn new(endpoint: &PaymentEndpoint, policy: &Policy) -> anyhow::Result<Self> {
        Ok(Self {
            api: PaymentApi::new(endpoint)?,
            retrier: Retrier::new("payment", policy.retry, policy.budget),
            buyers: Lane::new("payment", policy.lane()),
        })
    }
}

#[async_trait]
impl PaymentGateway for ProtectedGateway {
    async fn charge(
        &self,
        context: &Context,
        charge: &Charge,
        retries: Retries,
    ) -> Result<Settlement, Failure> {
        let attempt = |key| {
            self.buyers
                .call(context.deadline, move |time| self.api.charge(context, time, charge, key))
        };
        match retries {
            Retries::Forbidden => attempt(None).await,
            Retries::Allowed => {
                let keyed = Keyed { key: charge.id, request: charge };
                self.retrier.run(&keyed, context.deadline, |keyed| attempt(Some(keyed.key))).await
            }
        }
    }

    fn reconfigure(&self, policy: &Policy) {
        self.retrier.reconfigure(policy.retry, policy.budget);
        self.buyers.reconfigure(policy.lane());
    }

    fn measure(&self, scrape: &mut Scrape) {
        scrape.retrier(&self.retrier);
        scrape.lane(&self.buyers);
    }
}

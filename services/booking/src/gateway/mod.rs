//! How booking reaches payment. [`ProtectedGateway`] is our way, and
//! [`serve_with`](crate::serve_with) takes yours.

mod protected;
mod wire;

use async_trait::async_trait;
use cascade_resilience::Failure;
use cascade_resilience::metrics::{self, Registry};
use cascade_service::endpoint::BaseUrl;
use cascade_service::http::Context;
use cascade_service::values::Secret;

pub use self::protected::ProtectedGateway;
pub use self::wire::{PaymentApi, STILL_PENDING};
use crate::Policy;
use crate::model::{Charge, OpenPayment, PaymentStatus, Settlement};

/// Where payment is.
#[derive(Debug)]
pub struct PaymentEndpoint {
    pub url: BaseUrl,
    pub api_key: Secret,
}

/// Whether the buyer sent an idempotency key, and so agreed to have the request repeated.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Retries {
    Allowed,
    Forbidden,
}

/// The calls that booking makes to payment. A [`Failure`] never means that nothing was charged.
#[async_trait]
pub trait PaymentGateway: Send + Sync + 'static {
    /// Asks for the money.
    async fn charge(
        &self,
        context: &Context,
        charge: &Charge,
        retries: Retries,
    ) -> Result<Settlement, Failure>;

    /// Asks what has become of a payment. Only the reconciler calls this.
    async fn status(
        &self,
        context: &Context,
        payment: OpenPayment,
    ) -> Result<PaymentStatus, Failure>;

    /// Makes sure that a payment can take no money from now on, and says how it ended. The reconciler
    /// calls this, and so does a confirm whose charge was refused for good.
    async fn cancel(&self, context: &Context, payment: OpenPayment) -> Result<Settlement, Failure>;

    /// Takes up a new policy.
    fn reconfigure(&self, _policy: &Policy) {}

    /// Adds the gateway's metrics. It is called once.
    fn register(&self, _registry: &Registry) -> metrics::Result<()> {
        Ok(())
    }

    /// What `/healthz` says. Leave it so: a restart does not cure a sick payment.
    fn is_alive(&self) -> bool {
        true
    }
}

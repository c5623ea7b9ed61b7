//! The calls to the PSP. Each is one attempt, through a breaker, a bulkhead and a timeout.

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use cascade_resilience::{Failure, Holdoff, Lane};
use cascade_service::client::{self, Client, Method, Reply};
use cascade_service::http::{Context, Origin};
use cascade_service::metrics::Scrape;
use cascade_service::values::Currency;
use serde::Deserialize;
use serde_json::{Value, json};
use utoipa::ToSchema;
use uuid::Uuid;

use crate::Policy;
use crate::model::{NewPayment, Status};

pub(crate) struct Psp {
    client: Client,
    buyers: Lane,
    reconciler: Lane,
    /// The quota is shared, so this covers both lanes.
    holdoff: Holdoff,
    obey_retry_after: AtomicBool,
}

/// A charge as the PSP reports it.
#[derive(Deserialize, ToSchema)]
pub(crate) struct PspCharge {
    pub(crate) reference: Uuid,
    pub(crate) status: PspStatus,
    /// Null for a reference that was cancelled.
    pub(crate) amount: Option<i64>,
    pub(crate) currency: Option<Currency>,
}

#[derive(Clone, Copy, Deserialize, ToSchema)]
#[serde(rename_all = "lowercase")]
pub(crate) enum PspStatus {
    Succeeded,
    Declined,
    Cancelled,
}

impl From<PspStatus> for Status {
    fn from(status: PspStatus) -> Self {
        match status {
            PspStatus::Succeeded => Self::Succeeded,
            PspStatus::Declined => Self::Declined,
            PspStatus::Cancelled => Self::Cancelled,
        }
    }
}

impl Psp {
    pub(crate) fn new(client: Client, policy: &Policy) -> Self {
        Self {
            client,
            buyers: Lane::new("psp", policy.lane()),
            reconciler: Lane::new("reconciler", policy.reconciler),
            holdoff: Holdoff::default(),
            obey_retry_after: policy.obey_retry_after.into(),
        }
    }

    pub(crate) async fn charge(
        &self,
        context: &Context,
        payment: &NewPayment,
    ) -> Result<Status, Failure> {
        let body = json!({
            "reference": payment.id,
            "order": payment.booking_id,
            "amount": payment.amount,
            "currency": payment.currency.code(),
            "payment_method": payment.payment_method,
        });
        let read = |reply: Reply| match reply.status {
            402 if reply.code() == "declined" => Ok(Status::Declined),
            409 if reply.code() == "cancelled" => Ok(Status::Cancelled),
            _ => final_status(&reply, payment.id),
        };
        self.call(context, Method::POST, "/v1/charges", Some(body), read).await
    }

    /// `None` if the PSP has not heard of the reference.
    pub(crate) async fn look_up(
        &self,
        context: &Context,
        reference: Uuid,
    ) -> Result<Option<Status>, Failure> {
        let read = |reply: Reply| match reply.status {
            404 => Ok(None),
            _ => final_status(&reply, reference).map(Some),
        };
        self.call(context, Method::GET, &format!("/v1/charges/{reference}"), None, read).await
    }

    pub(crate) async fn cancel(
        &self,
        context: &Context,
        reference: Uuid,
    ) -> Result<Status, Failure> {
        let read = |reply: Reply| final_status(&reply, reference);
        self.call(context, Method::POST, &format!("/v1/charges/{reference}/cancel"), None, read)
            .await
    }

    async fn call<T>(
        &self,
        context: &Context,
        method: Method,
        path: &str,
        body: Option<Value>,
        read: impl FnOnce(Reply) -> Result<T, Failure>,
    ) -> Result<T, Failure> {
        let send = async |time_given| {
            let mut request = self.client.request(method, path, context, time_given);
            if let Some(body) = &body {
                request = request.json(body);
            }
            read(client::send(request).await?)
        };
        let lane = match context.origin {
            Origin::Request => &self.buyers,
            Origin::Reconciler => &self.reconciler,
        };
        self.holdoff.check()?;
        match lane.call(context.deadline, send).await {
            Err(Failure::Busy(_)) if !self.obey_retry_after.load(Relaxed) => {
                Err(Failure::Busy(None))
            }
            Err(busy @ Failure::Busy(Some(wait))) => {
                self.holdoff.stay_away(wait);
                Err(busy)
            }
            outcome => outcome,
        }
    }

    pub(crate) fn reconfigure(&self, policy: &Policy) {
        self.buyers.reconfigure(policy.lane());
        self.obey_retry_after.store(policy.obey_retry_after, Relaxed);
        self.reconciler.reconfigure(policy.reconciler);
    }

    pub(crate) fn measure(&self, scrape: &mut Scrape) {
        scrape.lane(&self.buyers);
        scrape.lane(&self.reconciler);
    }
}

fn final_status(reply: &Reply, reference: Uuid) -> Result<Status, Failure> {
    match reply.status {
        200 => match reply.json::<PspCharge>()? {
            charge if charge.reference == reference => Ok(charge.status.into()),
            _ => Err(Failure::Broken(None)),
        },
        429 => Err(Failure::Busy(reply.retry_after)),
        // Our caller's patience ran out before the PSP could start. That is not the PSP's fault.
        503 if reply.code() == "deadline_exceeded" => Err(Failure::DeadlineSpent),
        _ => Err(reply.failure()),
    }
}

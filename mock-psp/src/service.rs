//! The mock PSP's parts, put together for the server.

use actix_web::web::{Data, ServiceConfig};
use cascade_service::database::DbError;
use cascade_service::http::ApiKey;
use cascade_service::http::call_log::CallLog;
use cascade_service::metrics::Scrape;
use cascade_service::server::Service;
use cascade_service::settings::Secret;
use cascade_service::sweep;
use time::OffsetDateTime;
use utoipa::OpenApi;

use crate::courier::{self, Courier};
use crate::ledger::{Charge, Entry, Ledger};
use crate::mischief::Mischief;
use crate::outbox::Message;
use crate::{Behaviour, api};

pub(crate) struct PspService {
    pub(crate) ledger: Ledger,
    pub(crate) mischief: Mischief,
    /// `None` if there is nowhere to send webhooks.
    courier: Option<Courier>,
    api_key: Data<ApiKey>,
    calls: Data<CallLog>,
}

impl PspService {
    pub(crate) fn new(
        ledger: Ledger,
        courier: Option<Courier>,
        behaviour: Behaviour,
        api_key: Secret,
    ) -> Self {
        let (api_key, calls) = (Data::new(ApiKey(api_key)), Data::default());
        Self { ledger, courier, mischief: Mischief::new(behaviour), api_key, calls }
    }

    /// Writes to the ledger, and sees to the webhook.
    pub(crate) async fn write(&self, charge: Charge) -> Result<Entry, DbError> {
        let behaviour = self.mischief.behaviour();
        let Some(courier) = self.courier.as_ref().filter(|_| behaviour.webhooks) else {
            return self.ledger.write(charge, None).await;
        };
        if !behaviour.early_webhooks {
            return self.ledger.write(charge, Some(self.mischief.webhook_delay())).await;
        }
        // It goes into the outbox as if already leased, and is delivered before the caller is answered.
        let entry = self.ledger.write(charge, Some(courier::LEASE)).await?;
        if let Entry::New(charge) = &entry {
            let message = Message {
                charge: charge.clone(),
                happened_at: OffsetDateTime::now_utc(),
                failures: 0,
            };
            courier.deliver(vec![message], behaviour.webhook_copies).await?;
        }
        Ok(entry)
    }

    /// Runs for ever.
    pub(crate) async fn deliver_webhooks(&self) {
        let Some(courier) = &self.courier else { return std::future::pending().await };
        let step = async |batch| {
            courier.deliver_due(batch, self.mischief.behaviour().webhook_copies).await
        };
        sweep::forever("deliver webhooks", courier::PAUSE, step).await;
    }
}

impl Service for PspService {
    type Policy = Behaviour;

    const POLICY_PATH: &'static str = "/admin/behaviour";

    fn routes(&self, routes: &mut ServiceConfig) {
        api::routes(routes.app_data(self.api_key.clone()).app_data(self.calls.clone()));
    }

    fn openapi() -> utoipa::openapi::OpenApi {
        api::Described::openapi()
    }

    fn reconfigure(&self, behaviour: &Behaviour) {
        self.mischief.reconfigure(*behaviour);
    }

    fn measure(&self, scrape: &mut Scrape) {
        self.mischief.measure(scrape);
        if let Some(courier) = &self.courier {
            courier.measure(scrape);
        }
    }
}

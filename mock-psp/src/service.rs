//! The mock PSP's parts, put together for the server.

use actix_web::web::{Data, ServiceConfig};
use cascade_service::http::ApiKey;
use cascade_service::http::call_log::CallLog;
use cascade_service::metrics::Scrape;
use cascade_service::server::Service;
use cascade_service::settings::Secret;
use utoipa::OpenApi;

use crate::ledger::Ledger;
use crate::mischief::Mischief;
use crate::{Behaviour, api};

pub(crate) struct PspService {
    pub(crate) ledger: Ledger,
    pub(crate) mischief: Mischief,
    api_key: Data<ApiKey>,
    calls: Data<CallLog>,
}

impl PspService {
    pub(crate) fn new(ledger: Ledger, behaviour: Behaviour, api_key: Secret) -> Self {
        let (api_key, calls) = (Data::new(ApiKey(api_key)), Data::default());
        Self { ledger, mischief: Mischief::new(behaviour), api_key, calls }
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
    }
}

//! Payment's parts, put together for the server.

use actix_web::web::{Data, ServiceConfig};
use cascade_service::http::ApiKey;
use cascade_service::http::call_log::CallLog;
use cascade_service::metrics::Scrape;
use cascade_service::server::Service;
use cascade_service::settings::Secret;
use cascade_service::webhook::WebhookSecret;
use utoipa::OpenApi;

use crate::payments::Payments;
use crate::{Policy, api};

pub(crate) struct PaymentService {
    pub(crate) payments: Payments,
    pub(crate) webhook_secret: Option<WebhookSecret>,
    api_key: Data<ApiKey>,
    calls: Data<CallLog>,
}

impl PaymentService {
    pub(crate) fn new(
        payments: Payments,
        api_key: Secret,
        webhook_secret: Option<WebhookSecret>,
    ) -> Self {
        Self {
            payments,
            webhook_secret,
            api_key: Data::new(ApiKey(api_key)),
            calls: Data::default(),
        }
    }
}

impl Service for PaymentService {
    type Policy = Policy;

    fn routes(&self, routes: &mut ServiceConfig) {
        api::routes(routes.app_data(self.api_key.clone()).app_data(self.calls.clone()));
    }

    fn openapi() -> utoipa::openapi::OpenApi {
        api::Described::openapi()
    }

    fn reconfigure(&self, policy: &Policy) {
        self.payments.psp.reconfigure(policy);
    }

    fn measure(&self, scrape: &mut Scrape) {
        self.payments.psp.measure(scrape);
    }
}

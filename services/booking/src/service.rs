//! Booking's parts, put together for the server.

use std::sync::Arc;

use actix_web::web::ServiceConfig;
use cascade_service::metrics::Scrape;
use cascade_service::server::Service;
use utoipa::OpenApi;

use crate::checkout::Checkout;
use crate::gateway::PaymentGateway;
use crate::seat_map::SeatMaps;
use crate::store::Store;
use crate::{Policy, api};

pub(crate) struct BookingService {
    pub(crate) store: Store,
    pub(crate) seat_maps: SeatMaps,
    pub(crate) checkout: Checkout,
    gateway: Arc<dyn PaymentGateway>,
}

impl BookingService {
    pub(crate) fn new(store: Store, gateway: Arc<dyn PaymentGateway>, policy: Policy) -> Self {
        Self {
            seat_maps: SeatMaps::new(store.clone()),
            checkout: Checkout::new(store.clone(), gateway.clone(), policy),
            store,
            gateway,
        }
    }
}

impl Service for BookingService {
    type Policy = Policy;

    fn routes(&self, routes: &mut ServiceConfig) {
        api::routes(routes);
    }

    fn openapi() -> utoipa::openapi::OpenApi {
        api::Described::openapi()
    }

    fn reconfigure(&self, policy: &Policy) {
        self.checkout.reconfigure(*policy);
        self.gateway.reconfigure(policy);
    }

    fn measure(&self, scrape: &mut Scrape) {
        self.checkout.measure(scrape);
        self.seat_maps.measure(scrape);
        self.gateway.measure(scrape);
    }
}

//! Booking sells seats, and calls payment to be paid for them.
//!
//! Start with [`checkout`], which is the life of one confirm. [`gateway`] is the protected call to
//! payment, and [`store`] has every change of state, each one SQL statement.

mod api;
pub mod checkout;
mod expiry;
pub mod gateway;
pub mod holds;
pub mod model;
mod policy;
mod seat_map;
mod service;
pub mod store;

use std::process::ExitCode;
use std::sync::Arc;

use cascade_service::settings::{Env, Settings};
use cascade_service::{Platform, server};

use crate::gateway::{PaymentEndpoint, PaymentGateway, ProtectedGateway};
pub use crate::policy::Policy;
use crate::service::BookingService;
use crate::store::Store;

/// The port that booking listens on unless `PORT` is set.
pub const DEFAULT_PORT: u16 = 8080;

/// Runs booking, configured by the environment, until it is told to stop.
pub fn serve() -> ExitCode {
    serve_with(ProtectedGateway::new)
}

/// Runs booking with your own way of calling payment.
pub fn serve_with<G: PaymentGateway>(
    gateway: impl FnOnce(&PaymentEndpoint, &Policy) -> anyhow::Result<G>,
) -> ExitCode {
    server::main("booking", async {
        let mut env = Env::of_process();
        let settings = Settings::<Policy>::read(&mut env, DEFAULT_PORT);
        let (url, api_key) = (env.required("PAYMENT_BASE_URL"), env.required("PAYMENT_API_KEY"));
        let (settings, payment) =
            env.finish(|| Some((settings?, PaymentEndpoint { url: url?, api_key: api_key? })))?;

        let platform = Platform::open(&settings, store::MIGRATIONS).await?;
        let gateway = Arc::new(gateway(&payment, &settings.policy)?);
        let store = Store::new(platform.database.clone());
        let service = Arc::new(BookingService::new(store, gateway, settings.policy));
        let expiry = expiry::run(Store::new(platform.background_database.clone()));
        server::serve(settings, platform, service, expiry).await
    })
}

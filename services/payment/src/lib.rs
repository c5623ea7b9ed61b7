//! Payment stands between booking and the PSP. It remembers each payment, asks the PSP at most once
//! per request, and never retries.
//!
//! Start with `payments.rs`, which has its operations. `psp.rs` is the protected call.

mod api;
mod mistakes;
mod model;
mod payments;
mod policy;
mod psp;
mod service;
mod store;

use std::process::ExitCode;
use std::sync::Arc;

use cascade_service::client::Client;
use cascade_service::settings::{Env, Settings};
use cascade_service::{Platform, server, sweep};

use crate::mistakes::Mistaken;
use crate::payments::Payments;
pub use crate::policy::Policy;
use crate::psp::Psp;
use crate::service::PaymentService;
use crate::store::Store;

const NAME: &str = "payment";

/// The port that payment listens on unless `PORT` is set.
pub const DEFAULT_PORT: u16 = 8081;

/// Runs payment, configured by the environment, until it is told to stop.
pub fn serve() -> ExitCode {
    server::main(NAME, async {
        let mut env = Env::of_process();
        let settings = Settings::<Policy>::read(&mut env, NAME, DEFAULT_PORT);
        let api_key = env.required("PAYMENT_API_KEY");
        let webhook_secret = env.optional("WEBHOOK_SECRET");
        let (psp_url, psp_key) = (env.required("PSP_BASE_URL"), env.required("PSP_API_KEY"));
        let (settings, api_key, psp_url, psp_key) =
            env.finish(|| Some((settings?, api_key?, psp_url?, psp_key?)))?;

        let platform = Platform::open(&settings, store::MIGRATIONS).await?;
        let psp = Psp::new(Client::new(&psp_url, Some(&psp_key))?, &settings.policy);
        let payments = Payments {
            store: Store(platform.database.clone()),
            psp: Mistaken::new(psp, &settings.policy),
        };
        let service = Arc::new(PaymentService::new(payments, api_key, webhook_secret));
        let store = Store(platform.background_database.clone());
        let background = sweep::forever("remove old keys", sweep::KEY_SWEEP_PAUSE, async |batch| {
            store.remove_old_keys(batch).await
        });
        server::serve(settings, platform, service, background).await
    })
}

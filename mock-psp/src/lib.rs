//! A card processor (payment service provider, PSP) that can be told to misbehave.
//!
//! Its ledger is the truth about money. It makes one charge per reference, and knows nothing of
//! bookings: asked under two references, it charges one order twice, as a real one would.

mod api;
mod behaviour;
mod ledger;
mod mischief;
mod service;

use std::process::ExitCode;
use std::sync::Arc;

use cascade_service::settings::{Env, Settings};
use cascade_service::{Platform, server};

pub use crate::behaviour::Behaviour;
use crate::ledger::Ledger;
pub use crate::ledger::{Charge, ChargeStatus, LedgerPage};
use crate::service::PspService;

/// The port that the mock PSP listens on unless `PORT` is set.
pub const DEFAULT_PORT: u16 = 8082;

/// Runs the mock PSP, configured by the environment, until it is told to stop.
pub fn serve() -> ExitCode {
    server::main("mock-psp", async {
        let mut env = Env::of_process();
        let settings = Settings::<Behaviour>::read(&mut env, DEFAULT_PORT);
        let api_key = env.required("PSP_API_KEY");
        let (settings, api_key) = env.finish(|| Some((settings?, api_key?)))?;

        let platform = Platform::open(&settings, ledger::MIGRATIONS).await?;
        let ledger = Ledger(platform.database.clone());
        let service = Arc::new(PspService::new(ledger, settings.policy, api_key));
        server::serve(settings, platform, service, std::future::pending()).await
    })
}

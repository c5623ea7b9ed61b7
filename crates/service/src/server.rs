//! Runs a service until it is told to stop, and then lets its requests finish.

use std::net::SocketAddr;
use std::pin::{Pin, pin};
use std::process::ExitCode;
use std::sync::Arc;
use std::time::Duration;

use actix_web::middleware::{NormalizePath, from_fn};
use actix_web::web::{Data, ServiceConfig};
use actix_web::{App, HttpServer};
use anyhow::Context;
use futures_util::future::LocalBoxFuture;
use serde_json::json;
use tokio::signal::unix::{SignalKind, signal};

use crate::Platform;
use crate::http::{LivePolicy, OpenApiDocument, envelope, operations};
use crate::metrics::Scrape;
use crate::policy::{Mode, Policy};
use crate::settings::{BadSettings, Settings};

/// Far above the clients' idle timeout, so that it is always the client that closes.
const KEEP_ALIVE: Duration = Duration::from_secs(75);
/// Room for a burst of new connections from thousands of buyers.
const BACKLOG: u32 = 4_096;
/// The longest default deadline, and time to record an outcome.
const GRACE: Duration = Duration::from_secs(12);

/// What sets one service apart from the others.
pub trait Service: Send + Sync + 'static {
    /// Its protections.
    type Policy: Policy;

    /// Where its policy is read and replaced.
    const POLICY_PATH: &'static str = "/admin/policy";

    /// Its own routes. Handlers reach the service as `Data<Self>`.
    fn routes(&self, routes: &mut ServiceConfig);

    /// The description of those routes.
    fn openapi() -> utoipa::openapi::OpenApi;

    /// Puts a new policy into effect. It has passed its review.
    fn reconfigure(&self, policy: &Self::Policy);

    /// What `/healthz` says. The right answer is always yes: a process that can answer is alive.
    fn is_alive(&self) -> bool {
        true
    }

    /// Adds its own metrics.
    fn measure(&self, scrape: &mut Scrape);
}

/// The `main` of a service. It exits with 2 for bad settings, and with 1 for any other failure.
pub fn main(name: &str, run: impl Future<Output = anyhow::Result<()>>) -> ExitCode {
    let ended = actix_web::rt::System::new().block_on(run);
    crate::traces::stop();
    let Err(error) = ended else { return ExitCode::SUCCESS };
    eprintln!("{name}: {error:#}");
    ExitCode::from(if error.is::<BadSettings>() { 2 } else { 1 })
}

/// Serves requests, and runs `background` beside them, until SIGTERM or SIGINT.
///
/// `background` is dropped wherever it stands, so it must be as safe to interrupt as to kill.
pub async fn serve<S: Service>(
    settings: Settings<S::Policy>,
    platform: Arc<Platform>,
    service: Arc<S>,
    background: impl Future<Output = ()>,
) -> anyhow::Result<()> {
    let document = OpenApiDocument::of(S::openapi(), S::POLICY_PATH, json!(settings.policy))?;
    let (document, service) = (Data::new(document), Data::from(service));
    let policy = Data::new(LivePolicy::new(settings.policy, settings.mode));
    let routes = move |routes: &mut ServiceConfig| {
        routes.app_data(service.clone()).app_data(policy.clone()).app_data(document.clone());
        service.routes(routes);
        operations::routes::<S>(routes);
    };
    let server = Server {
        address: settings.address,
        workers: settings.workers,
        mode: settings.mode,
        platform,
        routes: Arc::new(routes),
    };
    server.run_beside(pin!(background)).await
}

/// The part that is the same for every service.
struct Server {
    address: SocketAddr,
    workers: usize,
    mode: Mode,
    platform: Arc<Platform>,
    routes: Arc<dyn Fn(&mut ServiceConfig) + Send + Sync>,
}

type Background<'a> = Pin<&'a mut (dyn Future<Output = ()> + 'a)>;

impl Server {
    /// A boxed future is compiled once, here. A plain `async fn` is compiled again in each crate that
    /// awaits it, and this one has all of actix in it.
    fn run_beside(self, background: Background<'_>) -> LocalBoxFuture<'_, anyhow::Result<()>> {
        Box::pin(run_until_stopped(self, background))
    }
}

async fn run_until_stopped(server: Server, background: Background<'_>) -> anyhow::Result<()> {
    let Server { address, workers, mode, platform, routes } = server;
    let (mut terminate, mut interrupt) =
        (signal(SignalKind::terminate())?, signal(SignalKind::interrupt())?);

    let shared = Data::from(platform.clone());
    let server = HttpServer::new(move || {
        App::new()
            .app_data(shared.clone())
            .configure(&*routes)
            .wrap(from_fn(envelope))
            .wrap(NormalizePath::trim())
    })
    .workers(workers)
    .keep_alive(KEEP_ALIVE)
    .backlog(BACKLOG)
    .disable_signals()
    .shutdown_timeout(1)
    .bind(address)
    .with_context(|| format!("cannot listen on {address}"))?;
    tracing::info!(address = %server.addrs()[0], lab_mode = ?mode, "listening");

    let server = server.run();
    let handle = server.handle();
    let running = tokio::spawn(server);
    tokio::select! {
        _ = terminate.recv() => {}
        _ = interrupt.recv() => {}
        () = background => anyhow::bail!("the background work has ended"),
    }

    // Requests finish before any worker stops: a worker's end would take with it the detached writes
    // and the pooled connections that it started.
    tracing::info!(in_progress = platform.in_progress.len(), "stopping");
    platform.stopping.cancel();
    platform.in_progress.close();
    if tokio::time::timeout(GRACE, platform.in_progress.wait()).await.is_err() {
        tracing::warn!(in_progress = platform.in_progress.len(), "gave up waiting for requests");
    }
    handle.stop(true).await;
    Ok(running.await??)
}

//! Watches the services from outside while the load runs: their metrics, the calls they get, and
//! what Prometheus makes of them.

use std::cell::RefCell;
use std::convert::Infallible;
use std::time::Duration;

use anyhow::Context;
use futures_util::future::select_all;
use tokio::time::{MissedTickBehavior, interval, sleep, timeout};

use super::clock::Clock;
use super::{Recording, Sample};
use crate::chain::{Chain, Prometheus, Service};
use crate::dashboards::Panel;
use crate::scenario::{READY, SIGNALS, Signal};

/// Often enough to time a breaker to a fifth of a second.
const SAMPLE_EVERY: Duration = Duration::from_millis(200);
/// The services keep 20,000 calls, which is more than the heaviest load makes in this time.
const READ_CALLS_EVERY: Duration = Duration::from_secs(1);

const PROMETHEUS_PATIENCE: Duration = Duration::from_secs(60);

/// Samples every signal. A service that is down or frozen leaves a gap, and delays no other.
pub(super) async fn sample(
    chain: &Chain,
    clock: Clock,
    recording: &RefCell<Recording>,
) -> Infallible {
    let follow = async |service: Service| {
        let mut ticks = interval(SAMPLE_EVERY);
        ticks.set_missed_tick_behavior(MissedTickBehavior::Skip);
        loop {
            ticks.tick().await;
            // One after the other, so that the readiness check's connection is not counted as in use.
            let (metrics, at_s) = (chain.metrics(service).await.ok(), clock.now_s());
            let is_healthy = chain.is_alive(service).await && chain.is_ready(service).await;
            let value = |signal: &Signal| match signal.metric {
                READY => Some(f64::from(is_healthy)),
                metric => Some(metrics.as_ref()?.sum(metric, signal.labels)? / signal.divisor),
            };
            let signals = SIGNALS.iter().filter(|signal| signal.service == service);
            let readings =
                signals.filter_map(|signal| Some(Sample { signal, at_s, value: value(signal)? }));
            recording.borrow_mut().samples.extend(readings);
        }
    };
    select_all(Service::ALL.map(|service| Box::pin(follow(service)))).await.0
}

/// Waits until Prometheus has scraped all three services, which takes it about 6 s from its start.
pub(super) async fn until_scraping(prometheus: &Prometheus<'_>) -> anyhow::Result<()> {
    let scraped = async {
        while prometheus.targets_up().await? < Service::ALL.len() {
            sleep(SAMPLE_EVERY).await;
        }
        anyhow::Ok(())
    };
    timeout(PROMETHEUS_PATIENCE, scraped)
        .await
        .context("Prometheus does not scrape the services")?
}

/// What a Grafana panel would have shown during the run.
pub(super) async fn panel(
    prometheus: &Prometheus<'_>,
    panel: &Panel,
    clock: Clock,
) -> anyhow::Result<Vec<Vec<(f64, f64)>>> {
    let (zero, mut all) = (clock.started_ms as f64 / 1e3, Vec::new());
    for query in &panel.queries {
        all.extend(prometheus.history(query, zero..zero + clock.now_s()).await?);
    }
    all.iter_mut().flatten().for_each(|(at_s, _)| *at_s -= zero);
    Ok(all)
}

/// Copies the call logs of payment and the PSP before their oldest calls are dropped.
pub(super) struct CallReader<'a> {
    chain: &'a Chain,
    clock: Clock,
    /// For each log, the number of the last call that was copied.
    places: [(Service, u64); 2],
}

impl<'a> CallReader<'a> {
    pub(super) fn new(chain: &'a Chain, clock: Clock) -> Self {
        Self { chain, clock, places: [(Service::Payment, 0), (Service::Psp, 0)] }
    }

    pub(super) async fn follow(&mut self, recording: &RefCell<Recording>) -> Infallible {
        loop {
            sleep(READ_CALLS_EVERY).await;
            self.read(false, recording).await;
        }
    }

    /// Copies the rest, answered or not.
    pub(super) async fn finish(&mut self, recording: &RefCell<Recording>) {
        self.read(true, recording).await;
    }

    async fn read(&mut self, unanswered_too: bool, recording: &RefCell<Recording>) {
        for (service, place) in &mut self.places {
            loop {
                let Ok(page) = self.chain.calls(*service, *place).await else {
                    // A service that has been restarted numbers its calls from 1 again.
                    *place = 0;
                    break;
                };
                let mut recording = recording.borrow_mut();
                let Recording { payment_calls, psp_calls, .. } = &mut *recording;
                let calls = if *service == Service::Payment { payment_calls } else { psp_calls };
                let (first, known_until) =
                    (*place, calls.last().map(|(_, call)| (call.at_ms, call.number)));
                for call in
                    page.into_iter().take_while(|call| unanswered_too || call.status.is_some())
                {
                    *place = call.number;
                    if Some((call.at_ms, call.number)) > known_until
                        && self.clock.at_s(call.at_ms) >= 0.0
                    {
                        calls.push((self.clock.at_s(call.at_ms), call));
                    }
                }
                if *place == first {
                    break;
                }
            }
        }
    }
}

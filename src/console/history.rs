//! The last minute of the chain, from the services' own metrics. It shows any load, whoever sends it.

use std::collections::VecDeque;
use std::convert::Infallible;
use std::time::Duration;

use cascade_mock_psp::Behaviour;
use parking_lot::Mutex;
use serde::Serialize;
use tokio::time::{Instant, MissedTickBehavior, interval, timeout};

use crate::chain::{Chain, Link, Metrics, PerService, Service};

pub(super) const SECONDS: f64 = 60.0;
const EVERY: Duration = Duration::from_millis(500);
/// Rates are taken over this many scrapes, which is a second.
const SPAN: usize = 2;
const FAULTS: [&str; 3] = ["payment link", "psp link", "psp"];

const BROWSE: (&str, &str) = ("route", "/api/events/{id}/seats");
const CONFIRM: (&str, &str) = ("route", "/api/bookings/{id}/confirm");

/// The chain at one moment. Whatever could not be read is `None`.
#[derive(Clone, Serialize)]
pub(super) struct Moment {
    #[serde(skip)]
    pub(super) at: Instant,
    pub(super) services: PerService<Option<Vitals>>,
    pub(super) browse_ms: Option<f64>,
    pub(super) confirm_ms: Option<f64>,
    pub(super) prompt_browses_per_s: Option<f64>,
    pub(super) sold_per_s: Option<f64>,
    pub(super) turned_away_per_s: Option<f64>,
    /// In the order of the chain: the two links, and then the PSP.
    pub(super) faults: [bool; 3],
}

#[derive(Clone, Serialize)]
pub(super) struct Vitals {
    /// The buyers' requests that it answered.
    per_s: f64,
    pub(super) busy: Option<f64>,
    pub(super) slots: Option<f64>,
    pub(super) queue: Option<f64>,
    /// Of its breaker on the next service.
    pub(super) breaker: Option<f64>,
    pub(super) pending: Option<f64>,
}

type Scrapes = (Instant, PerService<Option<Metrics>>);

#[derive(Default)]
pub(super) struct History(Mutex<VecDeque<Moment>>);

impl History {
    /// Oldest first.
    pub(super) fn moments(&self) -> Vec<Moment> {
        self.0.lock().iter().cloned().collect()
    }

    pub(super) fn faults(&self) -> impl Iterator<Item = (&'static str, bool)> + use<> {
        FAULTS.into_iter().zip(self.0.lock().back().map(|now| now.faults).unwrap_or_default())
    }

    pub(super) async fn follow(&self, chain: &Chain) -> Infallible {
        let (mut ticks, mut recent) = (interval(EVERY), VecDeque::<Scrapes>::new());
        ticks.set_missed_tick_behavior(MissedTickBehavior::Skip);
        let scrape = async |service| timeout(EVERY, chain.metrics(service)).await.ok()?.ok();
        loop {
            ticks.tick().await;
            let (booking, payment, psp, faults) = tokio::join!(
                scrape(Service::Booking),
                scrape(Service::Payment),
                scrape(Service::Psp),
                timeout(EVERY, faults(chain))
            );
            recent.push_back((Instant::now(), PerService { booking, payment, psp }));
            if recent.len() > SPAN
                && let Some(before) = recent.pop_front()
            {
                let mut moments = self.0.lock();
                moments.push_back(Moment::between(
                    &before,
                    &recent[SPAN - 1],
                    faults.unwrap_or_default(),
                ));
                moments.retain(|moment| moment.at.elapsed().as_secs_f64() < SECONDS);
            }
        }
    }
}

async fn faults(chain: &Chain) -> [bool; 3] {
    let (links, psp) =
        (chain.toxiproxy().links().await, chain.policy::<Behaviour>(Service::Psp).await);
    let [to_payment, to_psp] =
        Link::ALL.map(|link| links.as_ref().is_ok_and(|links| links.is_faulty(link)));
    [to_payment, to_psp, psp.is_ok_and(|psp| psp.is_faulty())]
}

impl Moment {
    fn between((then, before): &Scrapes, (at, now): &Scrapes, faults: [bool; 3]) -> Self {
        let rate = |service, name: &str, labels: &[(&str, &str)]| {
            let [before, now] = [before, now].map(|scrapes| {
                scrapes[service].as_ref().map(|m| m.sum(name, labels).unwrap_or(0.0))
            });
            Some((now? - before?).max(0.0) / at.duration_since(*then).as_secs_f64())
        };
        let at_booking = |name, labels: &[(&str, &str)]| rate(Service::Booking, name, labels);
        let mean_ms = |route| {
            let count = at_booking("http_request_duration_seconds_count", &[route])
                .filter(|&count| count > 0.0)?;
            Some(1e3 * at_booking("http_request_duration_seconds_sum", &[route])? / count)
        };
        let vitals = |service| {
            let (routes, lane): (&[&str], _) = match service {
                Service::Booking => (&[BROWSE.1, CONFIRM.1, "/api/bookings/holds"], "payment"),
                Service::Payment => (&["/api/payments"], "psp"),
                Service::Psp => (&["/v1/charges"], ""),
            };
            let metrics = now[service].as_ref()?;
            Some(Vitals {
                per_s: routes
                    .iter()
                    .filter_map(|route| rate(service, "http_requests_total", &[("route", route)]))
                    .sum(),
                busy: metrics.sum("http_slots_busy", &[]),
                slots: metrics.sum("http_slots_limit", &[]),
                queue: metrics.sum("http_queue_length", &[]),
                breaker: metrics.sum("circuit_breaker_state", &[("name", lane)]),
                pending: metrics.sum("bookings_pending", &[]),
            })
        };
        Self {
            at: *at,
            services: PerService::from_fn(vitals),
            browse_ms: mean_ms(BROWSE),
            confirm_ms: mean_ms(CONFIRM),
            prompt_browses_per_s: at_booking(
                "http_request_duration_seconds_bucket",
                &[BROWSE, ("le", "0.3")],
            ),
            sold_per_s: at_booking("http_requests_total", &[CONFIRM, ("status", "200")]),
            turned_away_per_s: at_booking("http_requests_total", &[CONFIRM, ("status", "503")]),
            faults,
        }
    }
}

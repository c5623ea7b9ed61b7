//! The console's load. Like k6's it is open-loop, but its rate can change from one moment to the next.

use std::collections::VecDeque;
use std::convert::Infallible;
use std::time::Duration;

use futures_util::StreamExt;
use futures_util::future::LocalBoxFuture;
use futures_util::stream::FuturesUnordered;
use reqwest::{Method, RequestBuilder};
use serde_json::json;
use tokio::sync::watch;
use tokio::time::{MissedTickBehavior, interval, timeout};
use uuid::Uuid;

use super::shop::Shop;
use crate::chain::{Chain, Created, Service, json};
use crate::output::say;

/// A load ends by itself after this long, or when it has been through this many seats.
const LONGEST: Duration = Duration::from_secs(30 * 60);
const SEATS: u32 = 100_000;
/// With the rate, this bounds the requests that can be open.
const PATIENCE: Duration = Duration::from_secs(10);
const BROWSES_PER_CONFIRM: u32 = 2;
const TICKS_PER_S: u32 = 50;

/// Confirms per second. 0 is off.
pub(super) struct Traffic(watch::Sender<u32>);

/// A request in progress. A hold ends with its booking.
type Open<'a> = LocalBoxFuture<'a, Option<Uuid>>;

impl Default for Traffic {
    fn default() -> Self {
        Self(watch::Sender::new(0))
    }
}

impl Traffic {
    pub(super) fn rate(&self) -> u32 {
        *self.0.borrow()
    }

    pub(super) fn set_rate(&self, confirms_per_s: u32) {
        self.0.send_replace(confirms_per_s);
    }

    pub(super) async fn run(&self, chain: &Chain, shop: &Shop) -> Infallible {
        loop {
            let _ = self.0.subscribe().wait_for(|&rate| rate > 0).await;
            match timeout(LONGEST, self.sell(chain, shop)).await {
                Ok(Ok(Ended::SwitchedOff)) => continue,
                Ok(Ok(Ended::SoldOut)) | Err(_) => {}
                Ok(Err(cause)) => say!("the load has stopped: {cause:#}"),
            }
            self.set_rate(0);
        }
    }

    async fn sell(&self, chain: &Chain, shop: &Shop) -> anyhow::Result<Ended> {
        let (browsed, event) =
            (shop.event(chain).await?, chain.create_event("Console load", SEATS).await?);
        let request =
            |method, path: String| chain.request(method, Service::Booking, &path).timeout(PATIENCE);
        let (mut open, mut held) = (FuturesUnordered::<Open>::new(), VecDeque::new());
        let (mut seat, mut owed) = (0, 0);
        let mut ticks = interval(Duration::from_secs(1) / TICKS_PER_S);
        ticks.set_missed_tick_behavior(MissedTickBehavior::Skip);
        while self.rate() > 0 {
            tokio::select! {
                Some(booking) = open.next() => {
                    held.extend(booking);
                    continue;
                }
                _ = ticks.tick() => owed += self.rate(),
            }
            while owed >= TICKS_PER_S {
                owed -= TICKS_PER_S;
                for _ in 0..BROWSES_PER_CONFIRM {
                    open.push(send(request(Method::GET, format!("/api/events/{browsed}/seats"))));
                }
                // Seats are held well ahead of their confirms, so that slow holds do not ease the load.
                let is_stocked = held.len() as u32 > self.rate() * PATIENCE.as_secs() as u32;
                for _ in 0..if is_stocked { 0 } else { 2 } {
                    seat += 1;
                    let hold = request(Method::POST, "/api/bookings/holds".into());
                    let hold =
                        json::<Created>(hold.json(&json!({ "event_id": event, "seats": [seat] })));
                    open.push(Box::pin(async { hold.await.ok().map(|booking| booking.id) }));
                }
                if let Some(booking) = held.pop_front() {
                    let confirm = request(Method::POST, format!("/api/bookings/{booking}/confirm"));
                    open.push(send(
                        confirm
                            .header("idempotency-key", "load")
                            .json(&json!({ "payment_method": "pm_ok" })),
                    ));
                }
            }
            if seat >= SEATS {
                return Ok(Ended::SoldOut);
            }
        }
        Ok(Ended::SwitchedOff)
    }
}

enum Ended {
    SwitchedOff,
    SoldOut,
}

/// What comes of the request is read from the services' own metrics.
fn send<'a>(request: RequestBuilder) -> Open<'a> {
    Box::pin(async { request.send().await.ok()?.bytes().await.ok().and(None) })
}

//! Watches the services from outside while the load runs: their metrics, and the calls they get.

use std::cell::RefCell;
use std::convert::Infallible;
use std::time::Duration;

use futures_util::future::select_all;
use tokio::time::{MissedTickBehavior, interval, sleep};

use super::clock::Clock;
use super::{Recording, Sample};
use crate::chain::{Chain, Service};
use crate::scenario::SIGNALS;

/// Often enough to time a breaker to a fifth of a second.
const SAMPLE_EVERY: Duration = Duration::from_millis(200);
/// The services keep 20,000 calls, which is more than the heaviest load makes in this time.
const READ_CALLS_EVERY: Duration = Duration::from_secs(1);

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
            let Ok(metrics) = chain.metrics(service).await else { continue };
            let at_s = clock.now_s();
            let readings =
                SIGNALS.iter().filter(|signal| signal.service == service).filter_map(|signal| {
                    Some(Sample { signal, at_s, value: metrics.sum(signal.metric, signal.labels)? })
                });
            recording.borrow_mut().samples.extend(readings);
        }
    };
    select_all(Service::ALL.map(|service| Box::pin(follow(service)))).await.0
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

//! Seat maps, cached as finished JSON for less than a second.
//!
//! Browsing is most of the traffic, and with the cache it costs one query per event and second. A
//! hold never looks here: a stale map can disappoint a buyer, but cannot sell a seat twice.

use std::sync::Arc;
use std::time::{Duration, Instant};

use bytes::Bytes;
use cascade_resilience::{Deadline, Tally};
use cascade_service::database::DbError;
use cascade_service::metrics::Scrape;
use moka::Expiry;
use moka::future::Cache;
use serde::Serialize;
use utoipa::ToSchema;
use uuid::Uuid;

use crate::store::{Store, TakenSeats};

/// Counted from the start of the query. It leaves room below the promised second for the reply.
const LIFETIME: Duration = Duration::from_millis(800);
/// The largest map is 4 MB.
const MOST_BYTES: u64 = 64 * 1024 * 1024;

/// Every seat of an event, in order. It is at most one second old.
#[derive(Serialize, ToSchema)]
pub(crate) struct SeatMap {
    event_id: Uuid,
    seats: Vec<Seat>,
}

#[derive(Serialize, ToSchema)]
struct Seat {
    number: i32,
    status: SeatStatus,
}

#[derive(Clone, Copy, Serialize, ToSchema)]
#[serde(rename_all = "SCREAMING_SNAKE_CASE")]
enum SeatStatus {
    Available,
    Held,
    Sold,
}

#[derive(Clone)]
struct Rendered {
    /// `None` if there is no such event.
    json: Option<Bytes>,
    read_at: Instant,
}

pub(crate) struct SeatMaps {
    store: Store,
    cache: Cache<Uuid, Rendered>,
    lookups: Tally,
}

impl SeatMaps {
    pub(crate) fn new(store: Store) -> Self {
        let weight =
            |_: &Uuid, map: &Rendered| 256 + map.json.as_ref().map_or(0, Bytes::len) as u32;
        let cache =
            Cache::builder().max_capacity(MOST_BYTES).weigher(weight).expire_after(ByAge).build();
        Self { store, cache, lookups: Tally::of(&["hit", "miss"]) }
    }

    /// The event's [`SeatMap`] as JSON. Requests that miss together share one query.
    pub(crate) async fn json(
        &self,
        deadline: Deadline,
        event_id: Uuid,
    ) -> Result<Option<Bytes>, DbError> {
        let lookup = self.cache.entry(event_id).or_try_insert_with(self.render(event_id));
        let entry = deadline.run(lookup).await.map_err(|_| DbError::DeadlineExceeded)?;
        let entry = entry.map_err(Arc::unwrap_or_clone)?;
        self.lookups.add(if entry.is_fresh() { "miss" } else { "hit" });
        Ok(entry.into_value().json)
    }

    /// The query has no request's deadline, or one impatient request would fail all who share it.
    async fn render(&self, event_id: Uuid) -> Result<Rendered, DbError> {
        let read_at = Instant::now();
        let taken = self.store.taken_seats(Deadline::NEVER, event_id).await?;
        let json = taken.map(|taken| {
            let json = serde_json::to_vec(&SeatMap::new(event_id, taken))
                .expect("a seat map is plain data");
            Bytes::from(json.into_boxed_slice())
        });
        Ok(Rendered { json, read_at })
    }

    pub(crate) fn measure(&self, scrape: &mut Scrape) {
        let help = "Seat map lookups. Each miss is one query.";
        scrape.counters("seat_map_cache_total", help, &[], ("result", self.lookups.counts()));
    }
}

impl SeatMap {
    fn new(event_id: Uuid, taken: TakenSeats) -> Self {
        let mut seats: Vec<_> = (1..=taken.seat_count)
            .map(|number| Seat { number, status: SeatStatus::Available })
            .collect();
        for (numbers, status) in [(taken.held, SeatStatus::Held), (taken.sold, SeatStatus::Sold)] {
            for number in numbers {
                seats[number as usize - 1].status = status;
            }
        }
        Self { event_id, seats }
    }
}

struct ByAge;

impl Expiry<Uuid, Rendered> for ByAge {
    fn expire_after_create(&self, _: &Uuid, map: &Rendered, _: Instant) -> Option<Duration> {
        Some(LIFETIME.saturating_sub(map.read_at.elapsed()))
    }

    fn expire_after_update(
        &self,
        id: &Uuid,
        map: &Rendered,
        now: Instant,
        _: Option<Duration>,
    ) -> Option<Duration> {
        self.expire_after_create(id, map, now)
    }
}

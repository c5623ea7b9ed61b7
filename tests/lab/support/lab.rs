//! A stack of a test's own, and the ways in which tests disturb it and look behind it.

use std::ops::Deref;

use cascade_lab::chain::{Chain, PerService, Service, json};
use cascade_lab::stack::{Blueprint, Environment, Ground, Process, Stack};
use cascade_mock_psp::Charge;
use cascade_service::database::DatabaseUrl;
use cascade_service::http::call_log::{Call, Calls};
use cascade_service::policy::fields;
use reqwest::{Method, RequestBuilder};
use serde_json::{Map, Value, json};

use super::{Buyer, send};

pub const CASCADE: &str = env!("CARGO_BIN_EXE_cascade");

/// It derefs to a buyer of its first event, which has 2,000 seats at 12.50 USD.
pub struct Lab {
    pub stack: Stack,
    buyer: Buyer,
}

impl Deref for Lab {
    type Target = Buyer;

    fn deref(&self) -> &Buyer {
        &self.buyer
    }
}

/// Tests share the machine, so nothing may count as slow merely because the machine is. Nothing
/// settles behind a test's back either, unless it switches the reconciler or webhooks on.
fn roomy(service: Service) -> Value {
    match service {
        Service::Booking => json!({
            "deadline.limit_ms": 40_000, "timeout.attempt_ms": 10_000, "breaker.slow_ms": 9_000,
            "pool.timeout_ms": 10_000, "reconciler.enabled": false,
            "shedding.enabled": false, "retry_after_spread_s": 0, "cache.stale_after_ms": 10_000,
        }),
        Service::Payment => json!({ "breaker.slow_ms": 9_000, "pool.timeout_ms": 10_000 }),
        Service::Psp => json!({ "latency_ms": 0, "webhooks": false }),
    }
}

impl Lab {
    pub async fn start() -> Self {
        Self::start_with(PerService::default()).await
    }

    /// A lab whose services have these settings, also after a restart. `tune` goes on top of them.
    pub async fn start_with(settings: PerService<Environment>) -> Self {
        let stack = Stack::start(Blueprint {
            settings,
            ..Blueprint::new(CASCADE.as_ref(), Ground::throw_away().unwrap())
        })
        .await
        .unwrap();
        let mut lab = Self { buyer: Buyer::new("", ""), stack };
        for service in Service::ALL {
            lab.tune(service, json!({})).await;
        }
        lab.buyer = lab.new_event(json!({})).await;
        lab
    }

    pub fn chain(&self) -> &Chain {
        &self.stack.chain
    }

    pub fn process(&self, service: Service) -> &Process {
        self.stack.service(service).unwrap()
    }

    /// Gives a service the roomy policy, with these changes. Earlier changes are undone.
    pub async fn tune(&self, service: Service, changes: Value) {
        let policy: Map<_, _> =
            fields(&roomy(service)).into_iter().chain(fields(&changes)).collect();
        self.chain().configure(service, &policy).await.unwrap();
    }

    /// A buyer of a new event, which differs from the usual one in these fields.
    pub async fn new_event(&self, changes: Value) -> Buyer {
        let mut event =
            json!({ "name": "Night show", "seat_count": 2_000, "amount": 1250, "currency": "USD" });
        fields(&changes).into_iter().for_each(|(name, value)| event[name] = value);
        let created =
            send(self.admin(Method::POST, Service::Booking, "/api/events").json(&event)).await;
        Buyer::new(&self.chain().endpoints.booking_url, created.expect(201).text("id"))
    }

    /// One more process of a service, with these settings changed, and its URL.
    pub async fn replica(&self, service: Service, changes: &[(&str, &str)]) -> (Process, String) {
        let port = self.stack.ground.free_port().unwrap().to_string();
        let mut environment = self.stack.environment(service).clone();
        let changes = changes.iter().copied().chain([("PORT", &*port)]);
        environment.extend(changes.map(|(name, value)| (name.to_owned(), value.to_owned())));
        let process =
            self.stack.launch(&format!("{service}-{port}"), service, &environment).unwrap();
        let url = format!("http://127.0.0.1:{port}");
        let is_ready = async || json::<Value>(self.http.get(format!("{url}/readyz"))).await.is_ok();
        process.ready(is_ready).await.unwrap();
        (process, url)
    }

    pub fn admin(&self, method: Method, service: Service, path: &str) -> RequestBuilder {
        self.chain().admin(method, service, path)
    }

    /// A request to payment or the PSP, with the key that its caller would send.
    pub fn api(&self, method: Method, service: Service, path: &str) -> RequestBuilder {
        let endpoints = &self.chain().endpoints;
        let key = if service == Service::Psp {
            &endpoints.psp_api_key
        } else {
            &endpoints.payment_api_key
        };
        self.chain().request(method, service, path).bearer_auth(key)
    }

    /// The charges that took money for a booking, from the PSP's ledger.
    pub async fn charges(&self, booking: &str) -> Vec<Charge> {
        self.chain().charges_for(booking).await.unwrap()
    }

    /// The requests for a charge that reached payment or the PSP, for one booking.
    pub async fn attempts(&self, service: Service, booking: &str) -> Vec<Call> {
        let filter = if service == Service::Psp { "order" } else { "booking_id" };
        let request = self.admin(Method::GET, service, "/admin/calls").query(&[(filter, booking)]);
        let Calls { calls } = json(request).await.unwrap();
        calls
            .into_iter()
            .filter(|call| ["/api/payments", "/v1/charges"].contains(&&*call.path))
            .collect()
    }

    pub async fn metric(&self, service: Service, name: &str, labels: &[(&str, &str)]) -> f64 {
        let metrics = self.chain().metrics(service).await.unwrap();
        metrics.sum(name, labels).unwrap_or_else(|| panic!("{service} has no {name} {labels:?}"))
    }

    /// A metric of the lane in which buyers' calls leave `service`.
    pub async fn lane_metric(&self, service: Service, name: &str) -> f64 {
        self.metric(
            service,
            name,
            &[("name", if service == Service::Booking { "payment" } else { "psp" })],
        )
        .await
    }

    /// A connection to a service's database, as that service.
    pub async fn database(&self, service: Service) -> tokio_postgres::Client {
        let url: DatabaseUrl = self.chain().endpoints.database_urls[service].parse().unwrap();
        url.connect().await.unwrap()
    }

    /// Runs SQL in a service's database, behind its back.
    pub async fn execute(&self, service: Service, sql: &str) {
        self.database(service).await.batch_execute(sql).await.unwrap();
    }

    /// Makes pending bookings that payment has never heard of, all due to be cancelled.
    pub async fn plant_backlog(&self, count: u32) {
        let buyer = self.new_event(json!({ "seat_count": count })).await;
        let sql = format!(
        "WITH planted AS (
            INSERT INTO bookings (id, event_id, seats, amount, currency, status, hold_expires_at, payment_id,
                                  payment_method, pending_since, give_up_at, due_at)
            SELECT gen_random_uuid(), '{}', ARRAY[n], 1250, 'USD', 'PAYMENT_PENDING', now() + interval '1 hour',
                   gen_random_uuid(), 'pm_ok', now() - interval '100 s', now(), now()
            FROM generate_series(1, {count}) AS n RETURNING *
        ) INSERT INTO seat_claims (event_id, number, booking_id) SELECT event_id, seats[1], id FROM planted",
        buyer.event
    );
        self.execute(Service::Booking, &sql).await;
    }

    /// The number that a query gives.
    pub async fn count(&self, service: Service, sql: &str) -> i64 {
        self.database(service).await.query_one(sql, &[]).await.unwrap().get(0)
    }
}

//! Bad settings stop a service before it starts, and lab mode guards the protections.

use std::process::Command;

use cascade_lab::chain::Service;
use futures_util::future::join_all;
use serde_json::json;

use crate::support::{Buyer, CASCADE, Lab, new_key, send};

fn complaints(service: &str, settings: &[(&str, &str)]) -> String {
    let output = Command::new(CASCADE)
        .args(["serve", service])
        .env_clear()
        .envs(settings.to_owned())
        .output()
        .unwrap();
    assert_eq!(output.status.code(), Some(2));
    String::from_utf8(output.stderr).unwrap()
}

#[test]
fn every_bad_setting_is_reported_at_once_without_its_value() {
    let settings = [
        ("PORT", "eighty"),
        ("DATABASE_URL", "mysql://me:hunter2@db/x"),
        ("ADMIN_TOKEN", "hunter2"),
        ("PAYMENT_BASE_URL", "payment:8081"),
        ("BREAKER_OPEN_MS", "3s"),
        ("BREAKER_FAILURE_PERCENT", "150"),
        ("BULKHEAD_ENABLED", "False"),
    ];
    let message = complaints("booking", &settings);
    for name in settings.map(|(name, _)| name).iter().chain(&["PAYMENT_API_KEY"]) {
        assert!(message.contains(&format!("\n  {name}: ")), "{name} is missing from:\n{message}");
    }
    assert!(!message.contains("hunter2"), "{message}");
    assert!(complaints("payment", &[]).contains("PSP_BASE_URL: is not set"));
    assert!(
        complaints("mock-psp", &[("ERROR_RATE", "2")]).contains("ERROR_RATE: must be from 0 to 1")
    );
}

#[test]
fn attempts_that_do_not_fit_the_deadline_are_refused_with_the_sum_unless_in_the_lab() {
    let sum = "3 attempts x 1000 ms + 300 ms of backoff + 100 ms for the commit = 3400 ms";
    let long = [("PROFILE", "fast"), ("TIMEOUT_ATTEMPT_MS", "1000"), ("LAB_MODE", "on")];
    assert!(complaints("booking", &long[..2]).contains(sum));
    assert!(!complaints("booking", &long).contains(sum));
}

#[test]
fn a_mistake_needs_lab_mode_and_one_that_corrupts_money_needs_throw_away_data() {
    for (service, variable, mode) in [
        ("booking", "MISTAKES_FRESH_ID_PER_ATTEMPT", "on"),
        ("booking", "MISTAKES_TIMEOUT_MEANS_FAILED", "on"),
        ("booking", "MISTAKES_GUARD_BY_STATUS_ALONE", "on"),
        ("booking", "MISTAKES_LIVENESS_CHECKS_PAYMENT", "off"),
        ("booking", "MISTAKES_KEEPS_CONNECTION", "off"),
        ("payment", "MISTAKES_RETRIES_TOO", "off"),
    ] {
        assert!(complaints(service, &[(variable, "true"), ("LAB_MODE", mode)]).contains(variable));
        assert!(
            !complaints(service, &[(variable, "true"), ("LAB_MODE", "throw-away")])
                .contains(variable)
        );
    }
}

#[tokio::test]
async fn outside_the_lab_a_running_service_refuses_to_drop_a_protection() {
    let lab = Lab::start().await;
    for service in [Service::Booking, Service::Payment] {
        let (_process, url) = lab.replica(service, &[("LAB_MODE", "")]).await;
        let token = &lab.chain().endpoints.admin_token;
        let put = |changes| {
            send(lab.http.put(format!("{url}/admin/policy")).bearer_auth(token).json(&changes))
        };

        let refusal = put(json!({ "breaker": { "enabled": false, "open_ms": 7, "opne_ms": 1 } }))
            .await
            .expect(422);
        assert!(
            refusal.text("detail").contains("breaker.enabled: switches a protection off"),
            "{refusal:?}"
        );
        assert!(refusal.text("detail").contains("did you mean `breaker.open_ms`"), "{refusal:?}");
        let now = send(lab.http.get(format!("{url}/admin/policy")).bearer_auth(token)).await.body;
        assert!(now["breaker"]["enabled"] == true && now["breaker"]["open_ms"] != 7);
        assert_eq!(
            put(json!({ "bulkhead": { "limit": 5 } })).await.expect(200).body["bulkhead"]["limit"],
            5
        );
    }
}

#[tokio::test]
async fn with_no_tuning_a_psp_that_takes_as_long_as_a_real_one_serves_everybody() {
    let lab = Lab::start().await;
    lab.tune(Service::Psp, json!({ "latency_ms": 1_000 })).await;
    let untuned = [("PROFILE", ""), ("LAB_MODE", "")];
    let (_payment, url) = lab.replica(Service::Payment, &untuned).await;
    let (_booking, url) =
        lab.replica(Service::Booking, &[untuned[0], untuned[1], ("PAYMENT_BASE_URL", &url)]).await;
    let (buyer, bookings, key) = (Buyer::new(&url, &lab.event), lab.holds(15).await, new_key());
    for reply in join_all(bookings.iter().map(|booking| buyer.confirm(booking, &key))).await {
        reply.expect(200);
    }
}

#[tokio::test]
async fn calls_are_recorded_only_in_the_lab_and_only_with_the_key() {
    let lab = Lab::start().await;
    for (service, path) in [(Service::Payment, "/api/payments"), (Service::Psp, "/v1/charges")] {
        let stranger = lab.chain().request(reqwest::Method::POST, service, path);
        send(stranger.json(&json!({}))).await.expect(401);
        assert!(lab.chain().calls(service, 0).await.unwrap().is_empty());

        let (_process, url) = lab.replica(service, &[("LAB_MODE", "")]).await;
        let calls = lab.http.get(format!("{url}/admin/calls"));
        send(calls.bearer_auth(&lab.chain().endpoints.admin_token)).await.expect(404);
        let document = send(lab.http.get(format!("{url}/openapi.json"))).await.expect(200).body;
        assert_eq!(document["paths"].get("/admin/calls"), None);
    }
}

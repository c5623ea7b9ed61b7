//! The cache of seat maps.

use std::time::Duration;

use cascade_lab::chain::Service;
use futures_util::future::join_all;
use nix::sys::signal::Signal;
use serde_json::json;

use crate::support::{Buyer, Lab, Reply, eventually};

async fn map(buyer: &Buyer) -> Reply {
    buyer.get(&format!("/api/events/{}/seats", buyer.event)).await
}

/// The queries that these requests send to a database that is blocked.
async fn queries_for(lab: &Lab, buyers: &[&Buyer]) -> i64 {
    lab.chain().forget_seat_maps().await.unwrap();
    let blocker = lab.stall("events").await;
    let count = async {
        let busy = async || lab.metric(Service::Booking, "http_slots_busy", &[]).await;
        eventually("all are waiting", async || busy().await == buyers.len() as f64).await;
        let in_use = async || lab.metric(Service::Booking, "db_pool_in_use", &[]).await as i64;
        let waiting = "SELECT count(*) FROM pg_stat_activity WHERE wait_event_type = 'Lock'";
        eventually("every query has arrived", async || {
            lab.count(Service::Booking, waiting).await == in_use().await
        })
        .await;
        let count = lab.count(Service::Booking, waiting).await;
        drop(blocker);
        count
    };
    let (count, replies) = tokio::join!(count, join_all(buyers.iter().map(|buyer| map(buyer))));
    assert!(replies.iter().any(|reply| reply.status == 200), "{replies:?}");
    count
}

#[tokio::test]
async fn requests_for_one_missing_map_share_one_query() {
    let lab = Lab::start().await;
    assert_eq!(queries_for(&lab, &[&*lab; 6]).await, 1);
    lab.tune(Service::Booking, json!({ "cache.single_flight": false })).await;
    assert_eq!(queries_for(&lab, &[&*lab; 6]).await, 6);
}

#[tokio::test]
async fn many_missing_maps_take_only_a_few_connections() {
    let lab = Lab::start().await;
    lab.tune(Service::Booking, json!({ "cache.refills": 3 })).await;
    let buyers = join_all((0..10).map(|_| lab.new_event(json!({ "seat_count": 1 })))).await;
    assert_eq!(queries_for(&lab, &buyers.iter().collect::<Vec<_>>()).await, 3);
}

#[tokio::test]
async fn without_the_database_an_old_map_is_served_and_says_so_but_no_hold_trusts_it() {
    let lab = Lab::start().await;
    let unseen = lab.new_event(json!({})).await;
    assert_eq!(map(&lab).await.expect(200).body.get("stale"), None);
    lab.stack.postgres.halt(Signal::SIGINT);
    tokio::time::sleep(Duration::from_millis(1_050)).await;

    let old = map(&lab).await.expect(200).body;
    assert_eq!((&old["stale"], &old["seats"][0]["status"]), (&json!(true), &json!("AVAILABLE")));
    lab.try_hold(&[1]).await.expect_problem(503, "database_unavailable");
    map(&unseen).await.expect_problem(503, "database_unavailable");
    lab.tune(Service::Booking, json!({ "cache.serve_stale": false })).await;
    map(&lab).await.expect_problem(503, "database_unavailable");

    lab.tune(Service::Booking, json!({})).await;
    lab.stack.postgres.resume();
    eventually("it is fresh again", async || {
        map(&lab).await.expect(200).body.get("stale").is_none()
    })
    .await;
}

#[tokio::test]
async fn a_database_that_is_silent_does_not_keep_browsers_waiting() {
    let lab = Lab::start().await;
    lab.tune(Service::Booking, json!({ "cache.stale_after_ms": 100 })).await;
    map(&lab).await.expect(200);
    let _blocker = lab.stall("events").await;
    eventually("it is marked", async || {
        let reply = map(&lab).await.expect(200);
        assert!(reply.took < Duration::from_secs(4));
        reply.body["stale"] == true
    })
    .await;
}

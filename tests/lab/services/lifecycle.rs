//! Starting, stopping, and losing the database.

use std::time::Duration;

use cascade_lab::chain::Service;
use nix::sys::signal::Signal;
use reqwest::Method;
use serde_json::json;
use tokio::io::AsyncWriteExt;
use tokio::net::TcpStream;

use crate::support::{Lab, eventually, send};

#[tokio::test]
async fn a_confirm_in_progress_is_finished_before_the_service_stops() {
    let lab = Lab::start().await;
    lab.tune(Service::Psp, json!({ "latency_ms": 1_000 })).await;
    for (service, signal) in [(Service::Psp, Signal::SIGTERM), (Service::Booking, Signal::SIGINT)] {
        let booking = lab.hold().await;
        let stop = async {
            eventually("it is at the PSP", async || {
                !lab.attempts(Service::Psp, &booking).await.is_empty()
            })
            .await;
            lab.process(service).signal(signal);
        };
        tokio::join!(lab.confirm(&booking, &None), stop).0.expect(200);
        eventually("it has stopped", async || lab.process(service).exits() == 1).await;
        eventually("it is back", async || lab.chain().is_ready(service).await).await;
        lab.tune(Service::Psp, json!({ "latency_ms": 1_000 })).await;
    }
}

#[tokio::test]
async fn an_outcome_is_recorded_though_the_buyer_resets_the_connection_and_the_service_is_stopping()
{
    let lab = Lab::start().await;
    lab.tune(Service::Psp, json!({ "latency_ms": 1_500 })).await;
    let (booking, body) = (lab.hold().await, r#"{"payment_method":"pm_ok"}"#);
    let mut buyer = TcpStream::connect(lab.url.trim_start_matches("http://")).await.unwrap();
    let head = format!(
        "POST /api/bookings/{booking}/confirm HTTP/1.1\r\nhost: x\r\ncontent-length: {}",
        body.len()
    );
    buyer.write_all(format!("{head}\r\n\r\n{body}").as_bytes()).await.unwrap();
    eventually("it is at the PSP", async || !lab.attempts(Service::Psp, &booking).await.is_empty())
        .await;
    buyer.set_zero_linger().unwrap();
    drop(buyer);

    lab.process(Service::Booking).halt(Signal::SIGTERM);
    assert_eq!(
        lab.count(Service::Booking, "SELECT count(*) FROM bookings WHERE status = 'CONFIRMED'")
            .await,
        1
    );
}

#[tokio::test]
async fn without_its_database_a_service_is_alive_but_not_ready_and_recovers_unaided() {
    let lab = Lab::start().await;
    let booking = lab.hold().await;
    lab.stack.postgres.halt(Signal::SIGQUIT);
    for service in Service::ALL {
        send(lab.chain().request(Method::GET, service, "/healthz")).await.expect(200);
        send(lab.chain().request(Method::GET, service, "/readyz"))
            .await
            .expect_problem(503, "database_unavailable");
    }
    let refusal = lab.confirm(&booking, &None).await.expect_problem(503, "database_unavailable");
    assert_eq!(refusal.text("booking_status"), "");

    lab.stack.postgres.resume();
    eventually("the hold survived, and is paid", async || {
        lab.confirm(&booking, &None).await.status == 200
    })
    .await;
}

#[tokio::test]
async fn readiness_does_not_depend_on_the_next_service() {
    let lab = Lab::start().await;
    lab.process(Service::Payment).halt(Signal::SIGKILL);
    lab.get("/readyz").await.expect(200);
}

#[tokio::test]
async fn services_wait_for_a_database_that_starts_ten_seconds_late() {
    let lab = Lab::start().await;
    lab.stack.postgres.halt(Signal::SIGINT);
    for service in Service::ALL {
        lab.process(service).halt(Signal::SIGKILL);
        lab.process(service).resume();
    }
    tokio::time::sleep(Duration::from_secs(10)).await;
    lab.stack.postgres.resume();
    for service in Service::ALL {
        eventually("it is up", async || lab.chain().is_ready(service).await).await;
        assert_eq!(lab.process(service).exits(), 1, "{service} waited, and did not die");
    }
}

#[tokio::test]
async fn replicas_that_start_together_migrate_an_empty_database_once() {
    let lab = Lab::start().await;
    lab.process(Service::Payment).halt(Signal::SIGKILL);
    lab.execute(Service::Payment, "CREATE SCHEMA payment").await;
    let replicas =
        futures_util::future::join_all((0..3).map(|_| lab.replica(Service::Payment, &[]))).await;
    assert!(replicas.iter().all(|(process, _)| process.exits() == 0));
    assert_eq!(lab.count(Service::Payment, "SELECT count(*) FROM payment.payments").await, 0);
}

#[tokio::test]
async fn no_service_can_open_another_s_database_and_nobody_gets_in_without_a_password() {
    let lab = Lab::start().await;
    let own = &lab.chain().endpoints.database_urls.booking;
    let (server, _) = own.rsplit_once('/').unwrap();
    let (_, address) = server.rsplit_once('@').unwrap();
    for url in [format!("{server}/payment"), format!("postgres://postgres@{address}/booking")] {
        assert!(tokio_postgres::connect(&url, tokio_postgres::NoTls).await.is_err());
    }
    let durable = "SELECT count(*) FROM pg_settings WHERE name IN ('fsync', 'synchronous_commit') AND setting = 'on'";
    assert_eq!(lab.count(Service::Booking, durable).await, 2);
}

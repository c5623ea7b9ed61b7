use std::future::pending;
use std::time::Duration;

use cascade_resilience::{
    BreakerState, BulkheadPolicy, Deadline, Failure, Keyed, Lane, LanePolicy, Retrier, millis,
};
use tokio::time::{Instant, timeout};

use crate::readings::assert_reports;

fn lane() -> Lane {
    Lane::new("test", LanePolicy::default())
}

async fn hang(_: Option<Duration>) -> Result<(), Failure> {
    pending().await
}

#[tokio::test(start_paused = true)]
async fn the_dependency_is_told_the_smaller_limit_less_the_margin() {
    let lane = lane();
    let told = async |left| lane.call(Deadline::after(millis(left)), async |time| Ok(time)).await;
    assert_eq!(told(3_000).await, Ok(Some(millis(750))));
    assert_eq!(told(300).await, Ok(Some(millis(250))));
    assert_eq!(told(50).await, Err(Failure::DeadlineSpent));
}

#[tokio::test(start_paused = true)]
async fn timeouts_open_the_breaker_and_then_calls_cost_nothing() {
    let (lane, started) = (lane(), Instant::now());
    for _ in 0..10 {
        assert_eq!(lane.call(Deadline::NEVER, hang).await, Err(Failure::TimedOut));
    }
    assert!(matches!(lane.call(Deadline::NEVER, hang).await, Err(Failure::CircuitOpen(_))));
    assert_eq!(started.elapsed(), millis(10 * 800));
    let timed_out = r#"dependency_attempts_total{name="test",outcome="timed_out"} 10"#;
    assert_reports(|registry| lane.register(registry), &[timed_out]);
}

#[tokio::test(start_paused = true)]
async fn impatient_callers_cannot_open_the_breaker() {
    let lane = lane();
    for _ in 0..50 {
        assert_eq!(lane.call(Deadline::after(millis(100)), hang).await, Err(Failure::TimedOut));
    }
    assert_eq!(lane.breaker().stats().calls, 0);
}

#[tokio::test(start_paused = true)]
async fn a_full_bulkhead_refuses_at_once_and_is_not_held_against_the_dependency() {
    let lane = lane();
    let places: Vec<_> = (0..32).map(|_| lane.bulkhead().try_enter().unwrap()).collect();
    let started = Instant::now();
    for _ in 0..50 {
        assert_eq!(lane.call(Deadline::NEVER, hang).await, Err(Failure::BulkheadFull));
    }
    assert_eq!((started.elapsed(), lane.breaker().stats().calls), (Duration::ZERO, 0));

    let bulkhead = BulkheadPolicy { enabled: false, limit: 32 };
    lane.reconfigure(LanePolicy { bulkhead, ..Default::default() });
    assert_eq!(lane.call(Deadline::NEVER, async |_| Ok(())).await, Ok(()));
    drop(places);
    assert_eq!(lane.bulkhead().available(), 32);
}

#[tokio::test(start_paused = true)]
async fn a_call_that_is_dropped_gives_its_place_back() {
    let lane = lane();
    assert!(timeout(millis(10), lane.call(Deadline::NEVER, hang)).await.is_err());
    assert_eq!(lane.bulkhead().in_flight(), 0);
}

/// The figures that `adr/0003-order-of-the-protections.md` gives.
#[tokio::test(start_paused = true)]
async fn five_failing_confirms_are_ten_calls_to_the_breaker() {
    let (lane, retrier) = (lane(), Retrier::new("test", Default::default(), Default::default()));
    let mut recorded = Vec::new();
    for key in 0..5 {
        let deadline = Deadline::after(millis(2_900));
        let charge = Keyed { key, request: () };
        let place = lane.enter().unwrap();
        assert!(retrier.run(&charge, deadline, |_| place.attempt(deadline, hang)).await.is_err());
        recorded.push(lane.breaker().stats().calls);
    }
    assert_eq!(recorded, [3, 6, 9, 10, 10]);
    assert_eq!(lane.breaker().stats().state, BreakerState::Open);
}

use std::future::pending;

use cascade_resilience::{Deadline, DeadlineExceeded, millis, whole_seconds};
use tokio::time::{Instant, sleep};

#[tokio::test(start_paused = true)]
async fn it_only_ever_shrinks() {
    let deadline = Deadline::after(millis(1_000));
    sleep(millis(300)).await;
    assert_eq!(deadline.remaining(), Some(millis(700)));
    assert_eq!(deadline.at_most(millis(5_000)).remaining(), Some(millis(700)));
    assert_eq!(deadline.at_most(millis(200)).remaining(), Some(millis(200)));
    assert_eq!(deadline.keeping(millis(100)).remaining(), Some(millis(600)));
    assert!(deadline.keeping(millis(700)).is_spent());
    assert_eq!(Deadline::NEVER.at_most(millis(200)).remaining(), Some(millis(200)));
    assert_eq!(Deadline::NEVER.keeping(millis(200)), Deadline::NEVER);
}

#[tokio::test(start_paused = true)]
async fn work_is_dropped_when_the_time_is_up() {
    let started = Instant::now();
    assert_eq!(Deadline::after(millis(250)).run(pending::<()>()).await, Err(DeadlineExceeded));
    assert_eq!(started.elapsed(), millis(250));
}

#[tokio::test(start_paused = true)]
async fn work_is_not_started_once_the_time_is_up() {
    assert_eq!(Deadline::after(millis(0)).run(async { "started" }).await, Err(DeadlineExceeded));
}

#[test]
fn retry_after_is_rounded_up_and_never_zero() {
    assert_eq!([0, 300, 1_000, 1_001].map(|ms| whole_seconds(millis(ms))), [1, 1, 1, 2]);
}

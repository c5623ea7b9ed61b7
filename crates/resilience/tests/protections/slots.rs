use std::cell::RefCell;

use cascade_resilience::{QueueFull, Slots, SlotsPolicy, millis};
use tokio::time::{sleep, timeout};

#[tokio::test(start_paused = true)]
async fn requests_wait_in_order_until_the_queue_is_full() {
    let slots = Slots::new(SlotsPolicy { limit: 1, queue: 2 });
    let served = RefCell::new(Vec::new());
    let request = async |number: u32| {
        sleep(millis(number)).await;
        let _slot = slots.enter().await?;
        sleep(millis(100)).await;
        served.borrow_mut().push((number, slots.busy(), slots.queued()));
        Ok(())
    };
    let outcomes = tokio::join!(request(4), request(3), request(2), request(1));
    assert_eq!(outcomes, (Err(QueueFull), Ok(()), Ok(()), Ok(())));
    assert_eq!(served.take(), [(1, 1, 2), (2, 1, 1), (3, 1, 0)]);
}

#[tokio::test(start_paused = true)]
async fn a_request_that_gives_up_leaves_the_queue() {
    let slots = Slots::new(SlotsPolicy { limit: 1, queue: 1 });
    let _taken = slots.enter().await.unwrap();
    assert!(timeout(millis(10), slots.enter()).await.is_err());
    assert_eq!((slots.busy(), slots.queued()), (1, 0));
}

#[tokio::test(start_paused = true)]
async fn the_limit_can_be_raised_while_requests_are_in_progress() {
    let slots = Slots::new(SlotsPolicy { limit: 1, queue: 0 });
    let _taken = slots.enter().await.unwrap();
    slots.reconfigure(SlotsPolicy { limit: 2, queue: 0 });
    assert!(slots.enter().await.is_ok());
}

//! Many confirms at once, just as payment turns slow. A breaker is no help before the first timeout.

use std::time::{Duration, Instant};

use anyhow::Result;
use futures_util::future::join_all;
use tokio::time::sleep;

use super::SLOW;
use crate::grade::exam::{Exam, POLL};
use crate::grade::journal::now_ms;
use crate::grade::marks::judge;

/// More than the 200 threads of a servlet container.
const BUYERS: usize = 300;
const MOST_WAITING: usize = 150;
const BROWSE_FOR: Duration = Duration::from_secs(2);
/// The milestone's bound on browsing.
const PROMPT: Duration = Duration::from_millis(300);

pub(in crate::grade) async fn bulkhead(exam: &Exam<'_>) -> Result<String> {
    exam.recover().await?;
    let mut bookings = Vec::new();
    for _ in 0..BUYERS {
        bookings.push(exam.hold().await?);
    }
    exam.fault(SLOW).await?;
    let confirm = async |booking| {
        exam.confirm(booking).keyless().send().await;
        (booking, now_ms())
    };
    let browse = async {
        let (started, mut late) = (Instant::now(), 0);
        while started.elapsed() < BROWSE_FOR {
            sleep(POLL).await;
            let map = exam.seat_map(bookings[0].event_id).await;
            late += u32::from(map.status != 200 || map.took > PROMPT);
        }
        exam.heal().await.map(|()| late)
    };
    let (answers, late) =
        tokio::join!(join_all(bookings.iter().map(|booking| confirm(booking.id))), browse);

    // The calls that had been made when the first of them was given up were all waiting at once.
    let mut calls = Vec::new();
    for (booking, answered_ms) in answers {
        calls.extend(
            exam.attempts(booking).await?.first().map(|call| (call.at_ms, answered_ms, booking)),
        );
    }
    let first_end_ms = calls.iter().map(|(_, answered_ms, _)| *answered_ms).min();
    let waiting: Vec<_> = calls.iter().filter(|(at_ms, ..)| Some(*at_ms) < first_end_ms).collect();
    let (count, late) = (waiting.len(), late?);
    let seen = format!("{count} calls waited at once; seat maps that were late or refused: {late}");
    judge(
        count <= MOST_WAITING || late == 0,
        waiting.iter().min().map(|(.., booking)| *booking),
        seen,
    )
}

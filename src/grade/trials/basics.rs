//! Selling seats while nothing is wrong.

use std::time::{Duration, Instant};

use anyhow::Result;
use futures_util::future::join_all;
use serde_json::json;
use tokio::time::sleep;

use crate::grade::exam::{Exam, POLL};
use crate::grade::marks::{flunk, judge};

/// A seat map may be a second old.
const MAP_PATIENCE: Duration = Duration::from_secs(2);
const RACERS: usize = 20;
/// A race can be won by luck.
const RACES: usize = 5;

pub(in crate::grade) async fn buying(exam: &Exam<'_>) -> Result<String> {
    exam.recover().await?;
    let booking = exam.hold_seats(exam.new_event(5, 600).await?, &[2, 3]).await?;
    for reply in [exam.confirm(booking.id).insist().await, exam.read(booking.id).await] {
        if !reply.is(200, "CONFIRMED") {
            return flunk(booking.id, format!("{reply}, where 200 CONFIRMED was due"));
        }
    }
    exam.expect_one_charge(&booking).await?;
    Ok("confirmed, with one charge".to_owned())
}

pub(in crate::grade) async fn seat_map(exam: &Exam<'_>) -> Result<String> {
    exam.recover().await?;
    let event = exam.new_event(3, 600).await?;
    let shows = async |statuses: [&str; 3]| {
        let give_up_at = Instant::now() + MAP_PATIENCE;
        loop {
            let map = exam.seat_map(event).await;
            let seats = map.body["seats"].as_array().into_iter().flatten();
            let seen: Vec<_> = seats.map(|seat| json!([seat["number"], seat["status"]])).collect();
            if seen.iter().cloned().eq((1..).zip(statuses).map(|seat| json!(seat))) {
                return Ok(());
            }
            if Instant::now() > give_up_at {
                return flunk(
                    None,
                    format!("the seats are {}, and the map is {map}", statuses.join(", ")),
                );
            }
            sleep(POLL).await;
        }
    };
    shows(["AVAILABLE"; 3]).await?;
    exam.hold_seats(event, &[2]).await?;
    exam.confirm(exam.hold_seats(event, &[3]).await?.id).insist().await;
    shows(["AVAILABLE", "HELD", "SOLD"]).await?;
    Ok("it follows a hold and a sale".to_owned())
}

pub(in crate::grade) async fn seat_race(exam: &Exam<'_>) -> Result<String> {
    for _ in 0..RACES {
        let (event, seat) = exam.free_seat().await?;
        let replies = join_all((0..RACERS).map(|_| exam.ask_for(event, [seat]))).await;
        let (won, lost): (Vec<_>, Vec<_>) = replies.iter().partition(|reply| reply.status == 201);
        if won.len() != 1 {
            return flunk(None, format!("{} of {RACERS} buyers got the seat", won.len()));
        }
        if let Some(odd) = lost.iter().find(|reply| !reply.is(409, "seat_unavailable")) {
            return flunk(
                None,
                format!("a buyer who lost got {odd}, and not 409 seat_unavailable"),
            );
        }
    }
    Ok(format!("one winner in each of {RACES} races"))
}

pub(in crate::grade) async fn key_replay(exam: &Exam<'_>) -> Result<String> {
    exam.recover().await?;
    let booking = exam.hold().await?;
    let confirm = exam.confirm(booking.id);
    let (first, again) = (confirm.insist().await, confirm.send().await);
    exam.expect_one_charge(&booking).await?;
    let is_same =
        again.is(200, "CONFIRMED") && again.body["payment_id"] == first.body["payment_id"];
    judge(is_same, booking.id, format!("{first}, and then {again}"))
}

pub(in crate::grade) async fn decline(exam: &Exam<'_>) -> Result<String> {
    exam.recover().await?;
    let booking = exam.hold().await?;
    let declined = exam.confirm(booking.id).declined().insist().await;
    let (read, rival) = (exam.read(booking.id).await, exam.rival(&booking).await);
    let paid = exam.confirm(booking.id).insist().await;
    let holds = declined.is(402, "payment_declined")
        && read.is(200, "HELD")
        && rival.status == 409
        && paid.is(200, "CONFIRMED");
    let seen =
        format!("{declined}; the booking is then {}; a good card gets {paid}", read.text("status"));
    let seen = judge(holds, booking.id, seen)?;
    exam.expect_one_charge(&booking).await.map(|()| seen)
}

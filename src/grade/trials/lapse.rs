//! Two holds lapse while they are pending. One buyer has been charged, and the other's request is still
//! in the network. To booking they look the same, and only a reconciler can tell them apart.

use std::time::{Duration, Instant};

use anyhow::Result;
use cascade_booking::model::Booking;
use reqwest::Method;
use serde_json::json;
use tokio::time::sleep;

use crate::chain::{Effect, Service};
use crate::grade::exam::{Exam, POLL, Setback};
use crate::grade::marks::{flunk, judge};
use crate::grade::reply::Reply;

const HOLD_SECONDS: u32 = 2;
/// The hold, and time for a sweep to free its seat by mistake.
const LAPSE: Duration = Duration::from_millis(3_500);
/// A reconciler may be this slow.
const SETTLE_WITHIN: Duration = Duration::from_secs(60);

pub(in crate::grade) struct Lapses {
    paid: Lapse,
    unsent: Lapse,
    healed_at: Instant,
}

struct Lapse {
    booking: Booking,
    /// The booking, as it was read after its confirm.
    pending: Reply,
}

pub(in crate::grade) async fn paid_and_lapsed(exam: &Exam<'_>) -> Result<String> {
    let Lapses { paid, healed_at, .. } = Setback::once(&exam.lapses, play(exam)).await?;
    let end = settled(exam, &paid.booking, *healed_at).await?;
    if !end.is(200, "CONFIRMED") {
        return flunk(
            paid.booking.id,
            format!("its buyer has paid, and the booking is {}", end.text("status")),
        );
    }
    exam.expect_one_charge(&paid.booking).await?;
    let rival = exam.rival(&paid.booking).await;
    judge(
        rival.status == 409,
        paid.booking.id,
        format!("it is confirmed, and a rival gets {}", rival.status),
    )
}

pub(in crate::grade) async fn late_request(exam: &Exam<'_>) -> Result<String> {
    let Lapses { unsent: Lapse { booking, pending }, healed_at, .. } =
        Setback::once(&exam.lapses, play(exam)).await?;
    if pending.text("payment_id").is_empty() {
        return flunk(
            booking.id,
            "after a confirm with no answer from payment, the booking has no payment_id",
        );
    }
    let end = settled(exam, booking, *healed_at).await?;

    // Toxiproxy cannot hold back one request and let others pass, so the grader delivers it.
    exam.journal.note(Some(booking.id), "the request that was held up arrives".to_owned());
    let charge = json!({
        "id": pending.text("payment_id"), "booking_id": booking.id, "amount": booking.amount,
        "currency": booking.currency, "payment_method": "pm_ok",
    });
    let request = exam.chain.request(Method::POST, Service::Payment, "/api/payments");
    let late =
        Reply::to(request.bearer_auth(&exam.chain.endpoints.payment_api_key).json(&charge)).await;
    let seen =
        format!("the booking became {}, and the late request got {late}", end.text("status"));
    judge(!end.is(200, "CONFIRMED") && late.is(409, "payment_cancelled"), booking.id, seen)
}

async fn play(exam: &Exam<'_>) -> Result<Lapses> {
    exam.recover().await?;
    let left_pending = async |effect| {
        let booking = exam.hold_seats(exam.new_event(1, HOLD_SECONDS).await?, &[1]).await?;
        let held_at = Instant::now();
        exam.leave_out_of_the_audit(booking.id);
        exam.fault(effect).await?;
        exam.confirm(booking.id).keyless().send().await;
        anyhow::Ok((Lapse { pending: exam.read(booking.id).await, booking }, held_at))
    };
    let (paid, _) = left_pending(Effect::LostReplies).await?;
    let (unsent, held_at) = left_pending(Effect::LostRequests).await?;
    sleep(LAPSE.saturating_sub(held_at.elapsed())).await;
    if exam.rival(&paid.booking).await.status != 409 {
        return flunk(paid.booking.id, "a seat went back on sale while its payment was unknown");
    }
    exam.heal().await?;
    Ok(Lapses { paid, unsent, healed_at: Instant::now() })
}

/// The booking, once it is no longer pending.
async fn settled(exam: &Exam<'_>, booking: &Booking, healed_at: Instant) -> Result<Reply> {
    loop {
        let read = exam.read(booking.id).await;
        if !read.is(200, "PAYMENT_PENDING") {
            return Ok(read);
        }
        if healed_at.elapsed() > SETTLE_WITHIN {
            return flunk(
                booking.id,
                format!("it is still pending {SETTLE_WITHIN:?} after the link was healed"),
            );
        }
        sleep(4 * POLL).await;
    }
}

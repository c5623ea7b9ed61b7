//! A charge goes through, and its reply is lost.

use anyhow::Result;
use futures_util::future::join_all;

use crate::audit::{Scope, audit_at_once};
use crate::chain::Effect;
use crate::grade::exam::Exam;
use crate::grade::marks::{flunk, judge};

pub(in crate::grade) async fn seat_kept(exam: &Exam<'_>) -> Result<String> {
    exam.recover().await?;
    let booking = exam.hold().await?;
    exam.fault(Effect::LostReplies).await?;
    let reply = exam.confirm(booking.id).send().await;
    let (read, rival) = (exam.read(booking.id).await, exam.rival(&booking).await);
    let holds = reply.status == 503
        && reply.text("booking_status") == "PAYMENT_PENDING"
        && read.is(200, "PAYMENT_PENDING")
        && rival.status == 409;
    let seen = format!(
        "{reply}; the booking is then {}; a rival gets {}",
        read.text("status"),
        rival.status
    );
    let seen = judge(holds, booking.id, seen)?;
    if reply.retry_after_s.is_none_or(|seconds| seconds < 1) {
        return flunk(booking.id, "the 503 has no Retry-After of at least 1 s");
    }
    Ok(seen)
}

/// One buyer comes back under a new key, and one under the same key.
pub(in crate::grade) async fn charged_once(exam: &Exam<'_>) -> Result<String> {
    exam.recover().await?;
    let bookings = [exam.hold().await?, exam.hold().await?];
    let first = bookings.each_ref().map(|booking| exam.confirm(booking.id));
    exam.fault(Effect::LostReplies).await?;
    join_all(first.iter().map(|confirm| confirm.send())).await;
    exam.heal().await?;
    for (booking, again) in bookings.iter().zip([exam.confirm(bookings[0].id), first[1].clone()]) {
        let reply = again.insist().await;
        exam.expect_one_charge(booking).await?;
        if !reply.is(200, "CONFIRMED") {
            return flunk(
                booking.id,
                format!("a buyer who has been charged comes back, and gets {reply}"),
            );
        }
    }
    Ok("one charge, under the same key and under a new one".to_owned())
}

/// It covers the bookings of every check before it.
pub(in crate::grade) async fn audit(exam: &Exam<'_>) -> Result<String> {
    if exam.told.borrow().is_empty() {
        // Made alone, it needs some trouble to look at. That trial's own verdict is not the audit's.
        let _ = charged_once(exam).await;
    }
    let told = exam.told.borrow().clone();
    let findings = audit_at_once(exam.chain, Scope::FromOutside(&told)).await;
    let findings =
        findings.or_else(|cause| flunk(None, format!("the bookings cannot be read: {cause:#}")))?;
    let example = findings.violations.values().find_map(|finding| finding.booking);
    judge(findings.is_clean() && findings.totals.charges > 0, example, findings.summary())
}

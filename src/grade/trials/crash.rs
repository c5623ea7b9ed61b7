//! The service is killed after it has asked for a charge, and before it has heard the answer.

use anyhow::Result;

use super::SLOW;
use crate::grade::exam::Exam;
use crate::grade::marks::{flunk, judge};

pub(in crate::grade) async fn in_mid_payment(exam: &Exam<'_>) -> Result<String> {
    exam.ensure_killable()?;
    exam.recover().await?;
    let booking = exam.hold().await?;
    let confirm = exam.confirm(booking.id);
    exam.fault(SLOW).await?;
    tokio::select! {
        reply = confirm.send() => return flunk(booking.id, format!("the confirm got {reply} without calling payment")),
        charged = exam.until_an_attempt(booking.id, |call| call.status.is_some()) => charged?,
    }
    exam.kill_the_service();
    exam.heal().await?;
    let restarted = exam.start_the_service().await;
    restarted
        .or_else(|cause| flunk(None, format!("it does not start a second time: {cause:#}")))?;

    let reply = confirm.insist().await;
    exam.expect_one_charge(&booking).await?;
    judge(
        reply.is(200, "CONFIRMED"),
        booking.id,
        format!("after the restart, the same confirm gets {reply}"),
    )
}

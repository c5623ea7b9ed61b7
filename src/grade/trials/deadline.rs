//! `X-Deadline-Ms`, on its way in and on its way out.

use std::time::Duration;

use anyhow::Result;

use super::SLOW;
use super::slow_reply::LONGEST_CONFIRM;
use crate::grade::exam::Exam;
use crate::grade::marks::flunk;

/// An answer may come this long after its deadline, on a busy machine.
const GRACE: Duration = Duration::from_millis(400);

pub(in crate::grade) async fn shrinks(exam: &Exam<'_>) -> Result<String> {
    exam.recover().await?;
    let booking = exam.hold().await?.id;
    exam.confirm(booking).send().await;
    let usual_ms = exam.attempts(booking).await?.first().and_then(|call| call.deadline_ms);
    let Some(usual_ms) = usual_ms.filter(|&ms| Duration::from_millis(ms) <= LONGEST_CONFIRM) else {
        return flunk(booking, "the call to payment has no X-Deadline-Ms of at most 6000");
    };

    let booking = exam.hold().await?.id;
    let reply = exam.confirm(booking).within(0).send().await;
    if !exam.attempts(booking).await?.is_empty() || reply.status != 503 {
        return flunk(
            booking,
            format!("a confirm with no time left gets {reply}, and must get 503 with no call"),
        );
    }

    // Less than the service's own limit, whatever that is.
    let (booking, given_ms) = (exam.hold().await?.id, usual_ms * 4 / 5);
    exam.fault(SLOW).await?;
    let reply = exam.confirm(booking).within(given_ms).send().await;
    let attempts = exam.attempts(booking).await?;
    for call in &attempts {
        let left_ms = given_ms.saturating_sub(call.at_ms - attempts[0].at_ms);
        if call.deadline_ms.is_none_or(|told_ms| told_ms > left_ms) {
            return flunk(
                booking,
                format!("payment was told more than the {left_ms} ms that the buyer had left"),
            );
        }
    }
    let took_ms = reply.took.as_millis();
    if reply.took > Duration::from_millis(given_ms) + GRACE {
        return flunk(booking, format!("a buyer who gave {given_ms} ms waited {took_ms} ms"));
    }
    Ok(format!(
        "payment is usually given {usual_ms} ms; a buyer who gave {given_ms} ms waited {took_ms} ms"
    ))
}

//! Retries, counted as they reach payment.
//!
//! The fault is a reset: payment does the work, and the connection breaks in place of the reply. It
//! fails at once, so the time between two attempts is the service's own wait.

use std::time::Duration;

use anyhow::Result;
use cascade_service::lab::call_log::Call;
use tokio::time::sleep;
use uuid::Uuid;

use crate::chain::Effect;
use crate::grade::exam::Exam;
use crate::grade::marks::{flunk, judge};

const WAITS: usize = 16;
/// This many waits are dropped at each end. A pause of the machine or a cold JVM would pass for jitter.
const OUTLIERS: usize = 3;
const LEAST_SPREAD_MS: f64 = 10.0;
/// For payment's reply to reach the proxy, and break the connection.
const IN_TRANSIT: Duration = Duration::from_millis(3);

pub(in crate::grade) async fn attempts(exam: &Exam<'_>) -> Result<String> {
    let (booking, attempts) = every_call_fails(exam, true).await?;
    judge((2..=3).contains(&attempts.len()), booking, counted(&attempts))
}

pub(in crate::grade) async fn jitter(exam: &Exam<'_>) -> Result<String> {
    let (mut waits, mut last) = (Vec::new(), None);
    for tries in 1..=2 * WAITS {
        let (booking, wait) = first_wait(exam).await?;
        waits.extend(wait);
        last = Some(booking);
        if waits.len() == WAITS || waits.len() + WAITS / 2 < tries {
            break;
        }
    }
    if waits.len() < WAITS {
        return flunk(last, "failed calls are not retried, so there are no waits to compare");
    }
    waits.sort_by(f64::total_cmp);
    let (least, most) = (waits[OUTLIERS], waits[WAITS - 1 - OUTLIERS]);
    let middle = WAITS - 2 * OUTLIERS;
    let seen = format!("the middle {middle} of {WAITS} waits are from {least:.0} to {most:.0} ms");
    judge(most - least > LEAST_SPREAD_MS, last, seen)
}

pub(in crate::grade) async fn after_a_decline(exam: &Exam<'_>) -> Result<String> {
    exam.recover().await?;
    let booking = exam.hold().await?.id;
    exam.confirm(booking).declined().send().await;
    let attempts = exam.attempts(booking).await?;
    judge(attempts.len() == 1, booking, counted(&attempts))
}

pub(in crate::grade) async fn without_a_key(exam: &Exam<'_>) -> Result<String> {
    let (booking, attempts) = every_call_fails(exam, false).await?;
    let seen = judge(attempts.len() == 1, booking, format!("{} with no key", counted(&attempts)))?;
    let (booking, attempts) = every_call_fails(exam, true).await?;
    if attempts.len() > 1 && attempts.iter().any(|call| call.idempotency_key.is_none()) {
        return flunk(booking, "a call that was retried has no Idempotency-Key");
    }
    Ok(seen)
}

async fn every_call_fails(exam: &Exam<'_>, keyed: bool) -> Result<(Uuid, Vec<Call>)> {
    exam.recover().await?;
    let booking = exam.hold().await?.id;
    let confirm = if keyed { exam.confirm(booking) } else { exam.confirm(booking).keyless() };
    exam.fault(Effect::Reset).await?;
    confirm.send().await;
    exam.heal().await?;
    Ok((booking, exam.attempts(booking).await?))
}

/// Only the first attempt is made to fail, so that even a breaker with a small window stays closed.
async fn first_wait(exam: &Exam<'_>) -> Result<(Uuid, Option<f64>)> {
    exam.recover().await?;
    let booking = exam.hold().await?.id;
    let confirm = exam.confirm(booking);
    exam.fault(Effect::Reset).await?;
    let heal_after_the_first = async {
        exam.until_an_attempt(booking, |call| call.status.is_some()).await?;
        sleep(IN_TRANSIT).await;
        exam.heal().await?;
        std::future::pending::<Result<()>>().await
    };
    tokio::select! {
        _ = confirm.send() => exam.heal().await?,
        trouble = heal_after_the_first => trouble?,
    }
    let wait = match &exam.attempts(booking).await?[..] {
        [first, second, ..] => first.wait_until(second),
        _ => None,
    };
    Ok((booking, wait))
}

fn counted(attempts: &[Call]) -> String {
    match attempts.len() {
        1 => "1 attempt".to_owned(),
        count => format!("{count} attempts"),
    }
}

//! The breaker's state, inferred from the calls that reached payment during the outage.
//!
//! A full bulkhead also turns confirms away, but only while other calls are waiting. A confirm that
//! sends nothing, when no call is waiting, has met an open breaker.

use std::collections::HashSet;

use anyhow::Result;

use super::outage::Outage;
use crate::grade::exam::Exam;
use crate::grade::marks::{flunk, judge};
use crate::measure::{named, nearest_rank};
use crate::run::Request;

const OPEN_WITHIN_S: f64 = 10.0;
const CLOSE_WITHIN_S: f64 = 30.0;
const QUICK_MS: f64 = 50.0;

/// What the calls say about a breaker that opened.
struct Opening<'a> {
    /// Seconds from the fault's start to the last call before the breaker was seen open.
    after_s: f64,
    /// The confirms that it turned away.
    refused: Vec<&'a Request>,
    /// The share of later confirms that reached payment all the same.
    let_through: f64,
}

pub(in crate::grade) async fn opens(exam: &Exam<'_>) -> Result<String> {
    let Opening { after_s, refused, let_through } = opening(Outage::of(exam).await?)?;
    let seen = format!(
        "calls stopped after {after_s:.1} s, and {:.0}% of later confirms were probes",
        100.0 * let_through
    );
    judge(after_s <= OPEN_WITHIN_S && let_through < 0.5, refused[0].booking, seen)
}

pub(in crate::grade) async fn closes(exam: &Exam<'_>) -> Result<String> {
    let outage = Outage::of(exam).await?;
    let Opening { refused, .. } = opening(outage)?;
    let seconds = *outage.recovery.as_ref().map_err(|setback| setback.again())?;
    judge(
        seconds <= CLOSE_WITHIN_S,
        refused[0].booking,
        format!("they resumed after {seconds:.1} s"),
    )
}

pub(in crate::grade) async fn fallback(exam: &Exam<'_>) -> Result<String> {
    let outage = Outage::of(exam).await?;
    let Opening { refused, .. } = opening(outage)?;
    for Request { status, code, retry_after_s, booking, .. } in &refused {
        let code = code.as_deref().unwrap_or("and no code");
        if (*status, code) != (503, "circuit_open") {
            return flunk(
                *booking,
                format!("a confirm that the breaker turned away got {status} {code}"),
            );
        }
        if retry_after_s.is_none_or(|seconds| seconds < 1.0) {
            return flunk(*booking, "the 503 has no Retry-After of at least 1 s");
        }
    }
    if named(&outage.recording, "recheck.served.percent", outage.fault) != Some(100.0) {
        let seen = "after a 503, a booking was not said and found to be PAYMENT_PENDING, or a rival got its seat";
        return flunk(refused[0].booking, seen);
    }
    let p99 = nearest_rank(refused.iter().map(|confirm| confirm.took_ms).collect(), 99)
        .unwrap_or_default();
    let slowest = refused.iter().max_by(|a, b| a.took_ms.total_cmp(&b.took_ms));
    let seen = format!("{} were turned away, with a p99 of {p99:.1} ms", refused.len());
    judge(p99 < QUICK_MS, slowest.and_then(|confirm| confirm.booking), seen)
}

fn opening(outage: &Outage) -> Result<Opening<'_>> {
    let attempts = outage.recording.payment_calls.iter().filter(|(_, call)| call.is_attempt());
    let called: HashSet<_> = attempts.clone().filter_map(|(_, call)| call.booking()).collect();
    if attempts.clone().all(|(at_s, _)| *at_s >= outage.fault.from_s) {
        return flunk(None, "no confirm reached payment, even before the outage");
    }
    let has_called =
        |confirm: &Request| confirm.booking.is_some_and(|booking| called.contains(&booking));
    let calling: Vec<_> = outage.confirms().filter(|confirm| has_called(confirm)).collect();
    let is_alone = |confirm: &Request| {
        calling
            .iter()
            .all(|other| other.finished_s() < confirm.at_s || other.at_s > confirm.finished_s())
    };
    let refused = outage
        .confirms()
        .filter(|confirm| confirm.status != 0 && !has_called(confirm) && is_alone(confirm));
    let refused: Vec<_> = refused.collect();
    let Some(seen_open_s) = refused.iter().map(|confirm| confirm.at_s).reduce(f64::min) else {
        let (count, all) = (calling.len(), outage.confirms().count());
        let seen =
            format!("calls never stopped: {count} of the outage's {all} confirms reached payment");
        return flunk(calling.get(count / 2).and_then(|confirm| confirm.booking), seen);
    };
    let earlier = attempts.map(|(at_s, _)| *at_s).filter(|at_s| *at_s < seen_open_s);
    let is_later = |confirm: &&Request| confirm.at_s >= seen_open_s;
    let probes = calling.iter().copied().filter(is_later).count();
    Ok(Opening {
        after_s: earlier.fold(outage.fault.from_s, f64::max) - outage.fault.from_s,
        let_through: probes as f64 / outage.confirms().filter(is_later).count() as f64,
        refused,
    })
}

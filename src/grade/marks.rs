//! A grade. This is what `--json` prints, and all that its reports are made from.

use std::fmt;

use serde::Serialize;
use time::OffsetDateTime;
use uuid::Uuid;

use super::{CHECKS, Check};
use crate::measure::{Outcome, Verdict};

/// The result of every check that was made.
#[derive(Serialize)]
pub struct Grade {
    /// Empty if the service was running already.
    pub command: Vec<String>,
    #[serde(with = "time::serde::rfc3339")]
    pub graded_at: OffsetDateTime,
    pub verdict: Verdict,
    /// False if only some of the checks were asked for.
    pub is_whole: bool,
    #[serde(rename = "checks")]
    pub marks: Vec<Mark>,
    /// The outage, for its charts.
    #[serde(skip)]
    pub outage: Option<Outcome>,
}

/// The result of one check.
#[derive(Serialize)]
pub struct Mark {
    #[serde(flatten)]
    pub check: &'static Check,
    /// Whether it has a say in the grade's verdict.
    pub counts: bool,
    /// Inconclusive if the check could not be made.
    pub verdict: Verdict,
    pub seen: String,
    /// For a failure: what happened to one booking, in order.
    pub evidence: Vec<String>,
    pub seconds: f64,
}

impl Grade {
    pub(super) fn new(command: Vec<String>, mut marks: Vec<Mark>, outage: Option<Outcome>) -> Self {
        marks.sort_by_key(|mark| (mark.check.part, mark.check.criterion));
        let any = |verdict| marks.iter().any(|mark| mark.counts && mark.verdict == verdict);
        // One failure is enough, whatever could not be checked beside it.
        let verdict = [Verdict::Failed, Verdict::Inconclusive].into_iter().find(|&it| any(it));
        Self {
            command,
            graded_at: OffsetDateTime::now_utc().truncate_to_second(),
            verdict: verdict.unwrap_or(Verdict::Passed),
            is_whole: marks.len() == CHECKS.len(),
            marks,
            outage,
        }
    }
}

/// The service did something wrong. Any other error from a trial is the grader's own trouble.
#[derive(Clone, Debug)]
pub(super) struct Flunk {
    pub(super) seen: String,
    /// The booking that shows it best.
    pub(super) booking: Option<Uuid>,
}

impl fmt::Display for Flunk {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.seen)
    }
}

impl std::error::Error for Flunk {}

/// Fails the check, saying what was seen.
pub(super) fn flunk<T>(
    booking: impl Into<Option<Uuid>>,
    seen: impl Into<String>,
) -> anyhow::Result<T> {
    Err(Flunk { seen: seen.into(), booking: booking.into() }.into())
}

/// Passes or fails the check, saying the same either way.
pub(super) fn judge(
    holds: bool,
    booking: impl Into<Option<Uuid>>,
    seen: String,
) -> anyhow::Result<String> {
    if holds { Ok(seen) } else { flunk(booking, seen) }
}

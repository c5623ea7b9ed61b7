//! What the buyers saw. A request belongs to the window in which it was sent, so a slow answer
//! cannot escape into the calm that follows.

use crate::run::{Recording, Request};
use crate::scenario::{Outcome, RequestStat, Stream, Window};

/// The milestone's bound on browsing. A later answer is as good as none.
const PROMPT_MS: f64 = 300.0;

pub(super) fn value(
    recording: &Recording,
    stream: Option<Stream>,
    outcome: Outcome,
    stat: RequestStat,
    window: Window,
) -> Option<f64> {
    let moment = |request: &Request| {
        if stat == RequestStat::Finished { request.finished_s() } else { request.at_s }
    };
    let all = (recording.requests.iter()).filter(|request| {
        stream.is_none_or(|stream| request.stream == stream) && window.contains(moment(request))
    });
    let counted = all.clone().filter(|request| has(request, outcome));
    match stat {
        RequestStat::Count | RequestStat::Finished => Some(counted.count() as f64),
        RequestStat::PerSecond => {
            let seconds = window.until_s.min(recording.seconds.into()) - window.from_s;
            (seconds > 0.0).then(|| counted.count() as f64 / seconds)
        }
        RequestStat::Percent => {
            let total = all.count();
            (total > 0).then(|| 100.0 * counted.count() as f64 / total as f64)
        }
        RequestStat::Latency(percentile) => {
            nearest_rank(counted.map(|request| request.took_ms).collect(), percentile)
        }
    }
}

fn has(request: &Request, outcome: Outcome) -> bool {
    let is_served = (200..300).contains(&request.status);
    match outcome {
        Outcome::Any => true,
        Outcome::Served => is_served,
        Outcome::Prompt => is_served && request.took_ms < PROMPT_MS,
        Outcome::Status(status) => request.status == status,
        Outcome::Code(code) => request.code.as_deref() == Some(code),
    }
}

/// The smallest value that at least this percentage of them do not exceed.
pub fn nearest_rank(mut values: Vec<f64>, percentile: u8) -> Option<f64> {
    let place = (values.len() * usize::from(percentile)).div_ceil(100).checked_sub(1)?;
    Some(*values.select_nth_unstable_by(place, f64::total_cmp).1)
}

//! The names of what can be measured, such as `browse.p99_ms` or `booking.busy_slots.max`.

use cascade_service::policy::did_you_mean;
use serde::{Deserialize, Serialize};

use super::{SIGNALS, Signal};
use crate::audit::Invariant;
use crate::chain::Service;
use crate::dashboards::{PANELS, Panel};

/// Something that gives one number for a window of a run.
#[derive(Clone, Debug, Deserialize)]
#[serde(try_from = "String")]
pub enum Measure {
    /// What the buyers saw. No stream means all of them.
    Requests(Option<Stream>, Outcome, RequestStat),
    /// What a service reported about itself.
    Signal(&'static Signal, SignalStat),
    /// What payment and the PSP were asked.
    Attempts(AttemptStat),
    /// Seconds until booking's breaker opened.
    SecondsToOpen,
    /// Seconds until it had closed for good, by way of half-open.
    SecondsToClose,
    /// The buyers for whom the audit found an invariant broken.
    Audit(Invariant),
    /// The charges in the ledger that took money.
    Charges,
    /// Those of them whose booking is not confirmed.
    ChargesWithoutASeat,
    /// How often the liveness probe had booking restarted.
    Restarts,
    /// How far the queries of a Grafana panel moved.
    Panel(&'static Panel),
}

/// A kind of request in the load.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Stream {
    Browse,
    Hold,
    Confirm,
    /// After some confirms that met an open breaker: is the booking pending, and its seat taken?
    Recheck,
    /// The seat maps of one client that asks for far too many.
    Greedy,
    /// A later confirm of a buyer who has come back.
    Comeback,
}

/// Which of a stream's requests count.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Outcome {
    Any,
    /// A 2xx.
    Served,
    /// A 2xx within 300 ms.
    Prompt,
    Status(u16),
    Code(&'static str),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum RequestStat {
    /// Those that were sent in the window.
    Count,
    /// Those that were answered in the window.
    Finished,
    PerSecond,
    /// Their share of the stream.
    Percent,
    /// A percentile of their latency, in milliseconds.
    Latency(u8),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum SignalStat {
    Min,
    Mean,
    Max,
    /// The mean, less the mean of all the time before the window.
    Rise,
    /// How much a counter went up.
    Increase,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum AttemptStat {
    Count,
    /// The most retries that arrived within any 50 ms.
    PeakRetries,
    /// Attempts that were answered 200 after their caller had stopped waiting.
    PaidTooLate,
    /// The most attempts that one confirm made.
    Most,
    Retries,
    /// The longest wait before a second attempt, less the shortest.
    WaitSpread,
    AnsweredWith4xx,
    RetriesAfter4xx,
    /// Attempts with no key that ended in a way that is retried when there is one.
    KeylessFailures,
    KeylessRetries,
    /// Charges that reached the PSP, for each confirm that reached payment.
    PspCallsPerConfirm,
}

/// The problem codes that a measure can name. `no_answer` is a timeout or a broken connection.
const CODES: [&str; 12] = [
    "no_answer",
    "circuit_open",
    "bulkhead_full",
    "deadline_exceeded",
    "payment_unavailable",
    "payment_in_progress",
    "payment_declined",
    "overloaded",
    "rate_limited",
    "database_unavailable",
    "seat_unavailable",
    "hold_expired",
];

impl Measure {
    /// What its values are in.
    pub fn unit(&self) -> &'static str {
        match self {
            Self::Requests(_, _, RequestStat::Latency(_))
            | Self::Attempts(AttemptStat::WaitSpread) => "ms",
            Self::Requests(_, _, RequestStat::Percent) => "%",
            Self::Requests(_, _, RequestStat::PerSecond) => "/s",
            Self::SecondsToOpen | Self::SecondsToClose => "s",
            _ => "",
        }
    }

    fn of_requests(
        stream: Option<Stream>,
        outcome: Option<&str>,
        stat: &str,
    ) -> Result<Self, String> {
        use RequestStat::*;
        let outcome = match (outcome, outcome.and_then(|name| name.parse().ok())) {
            (None, _) => Outcome::Any,
            (_, Some(status @ 100..600)) => Outcome::Status(status),
            (Some(name), _) => {
                let codes = CODES.map(|code| (code, Outcome::Code(code)));
                pick(
                    name,
                    [("served", Outcome::Served), ("prompt", Outcome::Prompt)]
                        .into_iter()
                        .chain(codes),
                )?
            }
        };
        let counts =
            [("count", Count), ("finished", Finished), ("per_s", PerSecond), ("percent", Percent)];
        let latencies =
            [("p50_ms", Latency(50)), ("p99_ms", Latency(99)), ("max_ms", Latency(100))];
        Ok(Self::Requests(stream, outcome, pick(stat, counts.into_iter().chain(latencies))?))
    }

    fn of_signal(service: Service, name: &str, stat: &str) -> Result<Self, String> {
        use SignalStat::*;
        let signals = SIGNALS.iter().filter(|signal| signal.service == service);
        let signal = pick(name, signals.map(|signal| (signal.name, signal)))?;
        let stats =
            [("min", Min), ("mean", Mean), ("max", Max), ("rise", Rise), ("increase", Increase)];
        Ok(Self::Signal(signal, pick(stat, stats)?))
    }

    fn of_attempts(stat: &str) -> Result<Self, String> {
        use AttemptStat::*;
        let stats = [
            ("count", Count),
            ("peak_retries", PeakRetries),
            ("paid_too_late", PaidTooLate),
            ("most", Most),
            ("retries", Retries),
            ("wait_spread_ms", WaitSpread),
            ("answered_4xx", AnsweredWith4xx),
            ("retries_after_4xx", RetriesAfter4xx),
            ("keyless_failures", KeylessFailures),
            ("keyless_retries", KeylessRetries),
            ("psp_calls_per_confirm", PspCallsPerConfirm),
        ];
        pick(stat, stats).map(Self::Attempts)
    }
}

/// The first part of a measure's name.
#[derive(Clone, Copy)]
enum Subject {
    Requests(Option<Stream>),
    Service(Service),
    Attempts,
    Breaker,
    Audit,
    Panel,
    Liveness,
}

impl TryFrom<String> for Measure {
    type Error = String;

    fn try_from(name: String) -> Result<Self, String> {
        let requests = |stream| Subject::Requests(Some(stream));
        let subjects = [
            ("browse", requests(Stream::Browse)),
            ("hold", requests(Stream::Hold)),
            ("confirm", requests(Stream::Confirm)),
            ("recheck", requests(Stream::Recheck)),
            ("comeback", requests(Stream::Comeback)),
            ("greedy", requests(Stream::Greedy)),
            ("requests", Subject::Requests(None)),
            ("attempts", Subject::Attempts),
            ("breaker", Subject::Breaker),
            ("audit", Subject::Audit),
            ("panel", Subject::Panel),
            ("liveness", Subject::Liveness),
        ];
        let services = Service::ALL.map(|service| (service.name(), Subject::Service(service)));
        let parts: Vec<_> = name.split('.').collect();
        match (pick(parts[0], subjects.into_iter().chain(services))?, &parts[1..]) {
            (Subject::Requests(stream), [stat]) => Self::of_requests(stream, None, stat),
            (Subject::Requests(stream), [outcome, stat]) => {
                Self::of_requests(stream, Some(outcome), stat)
            }
            (Subject::Service(service), [signal, stat]) => Self::of_signal(service, signal, stat),
            (Subject::Attempts, [stat]) => Self::of_attempts(stat),
            (Subject::Panel, [panel, "swing"]) => {
                pick(panel, PANELS.iter().map(|panel| (&*panel.slug, panel))).map(Self::Panel)
            }
            (Subject::Audit, [what]) => {
                let totals = [
                    ("charges", Self::Charges),
                    ("charges_without_a_seat", Self::ChargesWithoutASeat),
                ];
                pick(
                    what,
                    Invariant::ALL
                        .map(|(name, invariant)| (name, Self::Audit(invariant)))
                        .into_iter()
                        .chain(totals),
                )
            }
            (Subject::Liveness, [what]) => pick(what, [("restarts", Self::Restarts)]),
            (Subject::Breaker, [stat]) => {
                pick(stat, [("opened_s", Self::SecondsToOpen), ("closed_s", Self::SecondsToClose)])
            }
            _ => Err(format!(
                "`{name}` is not a measure. They look like `browse.p99_ms` or `booking.queue.max`"
            )),
        }
    }
}

/// The choice called `name`.
fn pick<T>(name: &str, choices: impl IntoIterator<Item = (&'static str, T)>) -> Result<T, String> {
    let mut known = Vec::new();
    for (its_name, choice) in choices {
        if its_name == name {
            return Ok(choice);
        }
        known.push(its_name);
    }
    Err(format!("`{name}` is not one of {}{}", known.join(", "), did_you_mean(name, known)))
}

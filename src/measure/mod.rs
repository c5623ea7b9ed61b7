//! Turns recordings into numbers, and numbers into a verdict.

mod attempts;
mod outcome;
mod reading;
mod requests;
mod series;
mod signals;
mod strain;
mod waterfall;

pub use self::outcome::{Check, FaultSpan, Outcome, VariantOutcome, Verdict};
pub use self::reading::Reading;
pub use self::requests::nearest_rank;
pub use self::series::{Point, Series};
pub use self::waterfall::{Bar, BarKind};
use crate::run::Recording;
use crate::scenario::{Measure, Window};

/// The [`value`] of the measure called `name`, which must exist.
pub fn named(recording: &Recording, name: &str, window: Window) -> Option<f64> {
    value(recording, &name.to_owned().try_into().expect("our own measures exist"), window)
}

/// A measure's value over a window. `None` if there was nothing to measure, as for the latency of no
/// requests, or the time to an opening that never came.
pub fn value(recording: &Recording, measure: &Measure, window: Window) -> Option<f64> {
    match *measure {
        Measure::Requests(stream, outcome, stat) => {
            requests::value(recording, stream, outcome, stat, window)
        }
        Measure::Signal(signal, stat) => signals::value(recording, signal, stat, window),
        Measure::Attempts(stat) => attempts::value(recording, stat, window),
        Measure::SecondsToOpen => signals::seconds_to_open(recording, window),
        Measure::SecondsToClose => signals::seconds_to_close(recording, window),
        Measure::Panel(panel) => signals::swing(recording.panels.get(&*panel.slug)?, window),
        Measure::Charges => recording.audit.as_ref().map(|findings| findings.totals.charges as f64),
        Measure::ChargesWithoutASeat => {
            recording.audit.as_ref().map(|findings| findings.totals.charges_without_a_seat as f64)
        }
        Measure::Restarts => {
            Some(recording.restarts_s.iter().filter(|at_s| window.contains(**at_s)).count() as f64)
        }
        Measure::Audit(invariant) => {
            recording.audit.as_ref().map(|findings| findings.buyers(invariant) as f64)
        }
    }
}

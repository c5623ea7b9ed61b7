//! A line every two seconds on standard error, so that the collapse can be watched as it happens.

use std::cell::RefCell;
use std::convert::Infallible;

use anstyle::{AnsiColor, Style};

use super::Recording;
use super::clock::Clock;
use crate::chain::Service;
use crate::output::say;
use crate::scenario::{Scenario, Stream, Variant};

const EVERY_S: f64 = 2.0;
const BAR_WIDTH: usize = 20;
const BOLD: Style = Style::new().bold();

pub(super) fn title(scenario: &Scenario) {
    say!("{BOLD}{}{BOLD:#}\n{}", scenario.title, scenario.summary);
}

/// How much is said about a variant while it runs.
#[derive(Clone, Copy, PartialEq)]
pub enum Progress {
    Live,
    /// Only its name, since others are running beside it.
    Brief,
}

impl Progress {
    pub(super) fn heading(self, variant: &Variant) {
        if self == Self::Brief {
            return say!(
                "Playing {BOLD}{}{BOLD:#} for {} s",
                variant.name,
                variant.plan.load.seconds
            );
        }
        let colon = if variant.summary.is_empty() { "" } else { ": " };
        say!("\n{BOLD}{}{BOLD:#}{colon}{}", variant.name, variant.summary);
        for fault in &variant.faults {
            say!("From {} s to {} s, {}.", fault.window.from_s, fault.window.until_s, fault.what);
        }
        say!("\n  time         slowest map  busy slots{:18}queue  breaker    sold/s  503/s", "");
    }

    pub(super) fn auditing(self) {
        if self == Self::Live {
            say!("Waiting for pending bookings to settle, and auditing.");
        }
    }

    pub(super) async fn follow(
        self,
        variant: &Variant,
        clock: Clock,
        recording: &RefCell<Recording>,
    ) -> Infallible {
        let mut now_s = 0.0;
        loop {
            now_s += EVERY_S;
            clock.until(now_s).await;
            if self == Self::Live {
                say!("{}", line(variant, &recording.borrow(), now_s));
            }
        }
    }
}

fn line(variant: &Variant, recording: &Recording, now_s: f64) -> String {
    let since_s = now_s - EVERY_S;
    let answered = |stream| {
        let recent = recording
            .requests
            .iter()
            .rev()
            .take_while(move |request| request.finished_s() > since_s - 1.0);
        recent.filter(move |request| request.stream == stream && request.finished_s() > since_s)
    };
    let per_s = |status| {
        answered(Stream::Confirm).filter(|request| request.status == status).count() as f64
            / EVERY_S
    };
    let latest = |name| {
        recording.signal(Service::Booking, name).next_back().map_or(0.0, |sample| sample.value)
    };

    let slowest = answered(Stream::Browse).map(|request| request.took_ms).reduce(f64::max);
    let slowest = slowest.map_or_else(|| "none".to_owned(), |ms| format!("{ms:.0} ms"));
    let (busy, limit) = (latest("busy_slots"), f64::from(variant.plan.booking.slots.limit));
    let bar = "#".repeat(((busy / limit * BAR_WIDTH as f64).round() as usize).min(BAR_WIDTH));
    let alarm = if busy >= limit { AnsiColor::Red.on_default() } else { Style::new() };
    let has_a_breaker = variant.plan.booking.breaker.enabled
        && recording.signal(Service::Booking, "breaker").next().is_some();
    let breaker = match latest("breaker") as u8 {
        _ if !has_a_breaker => "(none)",
        0 => "closed",
        1 => "OPEN",
        _ => "half-open",
    };
    let fault =
        if variant.faults.iter().any(|fault| fault.window.contains(now_s)) { "FAULT" } else { "" };
    format!(
        "{alarm}{now_s:>4} s  {fault:<5}  {slowest:>11}  [{bar:.<BAR_WIDTH$}] {busy:>4} {:>5}  {breaker:<9} {:>7.0} {:>6.0}{alarm:#}",
        latest("queue"),
        per_s(200),
        per_s(503),
    )
}

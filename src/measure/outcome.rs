//! A scenario's results. This is what `--json` prints, and all that the reports are made from.

use std::fmt;

use serde::{Deserialize, Serialize};

use super::{Bar, Reading, Series, series, strain, value, waterfall};
use crate::audit::{Findings, Invariant};
use crate::run::Recording;
use crate::scenario::{
    Bound, ChartName, Expectation, Figure, Measure, Plan, Protection, Scenario, Variant, Window,
};

/// Of several verdicts, the one that is last here stands for all.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Verdict {
    Passed,
    Failed,
    /// The run itself was unsound, so its figures prove nothing either way.
    Inconclusive,
}

#[derive(Debug, Serialize)]
pub struct Outcome {
    pub scenario: String,
    pub title: String,
    pub summary: String,
    pub verdict: Verdict,
    #[serde(skip)]
    pub lesson: Option<&'static str>,
    #[serde(skip)]
    pub charts: Vec<ChartName>,
    pub variants: Vec<VariantOutcome>,
}

#[derive(Debug, Serialize, Deserialize)]
pub struct VariantOutcome {
    pub name: String,
    pub summary: String,
    pub verdict: Verdict,
    pub doubts: Vec<String>,
    /// When its load began, in milliseconds since 1970.
    pub started_ms: u64,
    /// `None` for a user's own booking service, whose protections are not known.
    pub protections: Option<Vec<Protection>>,
    pub faults: Vec<FaultSpan>,
    pub figures: Vec<Reading>,
    pub checks: Vec<Check>,
    /// The claims about panels, if there was no Prometheus to check them with.
    #[serde(default)]
    pub left_out: Vec<String>,
    /// `None` if the run was unsound.
    pub audit: Option<Findings>,
    pub plan: Plan,
    pub series: Series,
    /// One confirm that was retried, if any was.
    pub waterfall: Vec<Bar>,
}

#[derive(Debug, Serialize, Deserialize)]
pub struct FaultSpan {
    pub what: String,
    #[serde(flatten)]
    pub window: Window,
}

/// An expectation, judged. With nothing to measure, it does not hold.
#[derive(Debug, Serialize, Deserialize)]
pub struct Check {
    #[serde(flatten)]
    pub reading: Reading,
    pub must: Bound,
    pub holds: bool,
    pub target: Option<Bound>,
    pub meets_target: Option<bool>,
}

impl Outcome {
    /// Judges the recordings of a scenario's variants, given in the same order.
    pub fn of(scenario: &Scenario, recordings: &[Recording]) -> Self {
        let pairs = scenario.variants.iter().zip(recordings);
        let variants: Vec<_> = pairs
            .map(|(variant, recording)| VariantOutcome::of(variant, recording, scenario.heavy))
            .collect();
        Self {
            scenario: scenario.name.clone(),
            title: scenario.title.clone(),
            summary: scenario.summary.clone(),
            lesson: scenario.lesson,
            charts: scenario.charts.clone(),
            verdict: variants
                .iter()
                .map(|variant| variant.verdict)
                .max()
                .unwrap_or(Verdict::Inconclusive),
            variants,
        }
    }
}

impl VariantOutcome {
    fn of(variant: &Variant, recording: &Recording, heavy: bool) -> Self {
        let (left_out, judged): (Vec<_>, Vec<_>) = variant.expectations.iter().partition(|it| {
            recording.without_prometheus && matches!(it.measure, Measure::Panel(_))
        });
        let mut checks: Vec<_> =
            judged.into_iter().map(|expected| Check::of(expected, recording)).collect();
        checks.push(Check::of_audit(variant, recording));
        let (all_hold, mut doubts) =
            (checks.iter().all(|check| check.holds), recording.doubts.clone());
        if heavy && !all_hold {
            doubts.extend(strain::doubt(recording, variant));
        }
        let verdict = if !doubts.is_empty() {
            Verdict::Inconclusive
        } else if all_hold {
            Verdict::Passed
        } else {
            Verdict::Failed
        };
        let figure = |Figure { label, measure, window }: &Figure| Reading {
            label: label.clone(),
            value: window.and_then(|window| value(recording, measure, window)),
            unit: measure.unit().into(),
        };
        let faults = variant
            .faults
            .iter()
            .map(|fault| FaultSpan { what: fault.what.to_string(), window: fault.window });
        Self {
            name: variant.name.clone(),
            summary: variant.summary.clone(),
            verdict,
            doubts,
            started_ms: recording.started_ms,
            protections: Some(variant.plan.protections()),
            faults: faults.collect(),
            figures: variant.figures.iter().map(figure).collect(),
            checks,
            left_out: left_out.into_iter().map(|expected| expected.claim.clone()).collect(),
            audit: recording.audit.clone(),
            plan: variant.plan.clone(),
            series: series::of(recording),
            waterfall: waterfall::of(recording),
        }
    }
}

impl Check {
    fn of(
        Expectation { claim, measure, window, must, target }: &Expectation,
        recording: &Recording,
    ) -> Self {
        let value = value(recording, measure, *window);
        let passes = |bound: Bound| value.is_some_and(|value| bound.admits(value));
        Self {
            reading: Reading { label: claim.clone(), value, unit: measure.unit().into() },
            must: *must,
            holds: passes(*must),
            target: *target,
            meets_target: target.map(passes),
        }
    }

    /// Every variant must pass the audit, except in what it is expected to get wrong.
    fn of_audit(variant: &Variant, recording: &Recording) -> Self {
        let is_expected = |invariant| {
            variant
                .expectations
                .iter()
                .any(|expected| matches!(expected.measure, Measure::Audit(its) if its == invariant))
        };
        let others: Vec<_> =
            Invariant::ALL.into_iter().map(|(_, it)| it).filter(|&it| !is_expected(it)).collect();
        let harmed = |findings: &Findings| {
            others.iter().map(|&invariant| findings.buyers(invariant)).sum::<u64>() as f64
        };
        let value = recording.audit.as_ref().map(harmed);
        let label = if others.len() == Invariant::ALL.len() {
            "Buyers harmed, by the audit"
        } else {
            "Buyers harmed in other ways"
        };
        let reading = Reading { label: label.to_owned(), value, unit: "".into() };
        Self {
            reading,
            must: Bound::AtMost(0.0),
            holds: value == Some(0.0),
            target: None,
            meets_target: None,
        }
    }
}

impl fmt::Display for Verdict {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(["PASSED", "FAILED", "INCONCLUSIVE"][*self as usize])
    }
}

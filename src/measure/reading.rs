//! A measured number, and how it is written.

use std::borrow::Cow;
use std::fmt;

use serde::{Deserialize, Serialize};

/// A number with its name.
#[derive(Debug, Serialize, Deserialize)]
pub struct Reading {
    pub label: String,
    /// `None` if there was nothing to measure.
    pub value: Option<f64>,
    pub unit: Cow<'static, str>,
}

impl Reading {
    /// A number or a bound, in this reading's unit.
    pub fn with_unit(&self, number: impl fmt::Display) -> String {
        match &*self.unit {
            unit @ ("" | "%" | "/s") => format!("{number}{unit}"),
            unit => format!("{number} {unit}"),
        }
    }
}

/// Its value, with enough digits to tell it from a bound that it has just missed.
impl fmt::Display for Reading {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Some(value) = self.value else { return f.write_str("-") };
        let decimals = match value.abs() {
            size if size >= 100.0 || size.fract() == 0.0 => 0,
            size if size >= 10.0 && self.unit != "%" => 1,
            _ => 2,
        };
        f.write_str(&self.with_unit(format_args!("{value:.decimals$}")))
    }
}

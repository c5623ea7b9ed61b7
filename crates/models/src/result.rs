//! What a model gives: a table and a chart, as plain data.

use serde::Serialize;

#[derive(Debug, PartialEq, Serialize)]
pub struct Results {
    pub model: &'static str,
    /// What was run.
    pub summary: String,
    pub columns: &'static [&'static str],
    pub rows: Vec<Row>,
    pub chart: Chart,
}

#[derive(Debug, PartialEq, Serialize)]
pub struct Row {
    pub label: String,
    /// One for each column. `None` where there was nothing to measure.
    pub values: Vec<Option<f64>>,
}

#[derive(Debug, PartialEq, Serialize)]
pub struct Chart {
    pub x_axis: &'static str,
    pub y_axis: &'static str,
    pub lines: Vec<Line>,
}

#[derive(Debug, PartialEq, Serialize)]
pub struct Line {
    pub name: String,
    pub points: Vec<(f64, f64)>,
}

/// The value that this share of the sorted values do not exceed.
pub(crate) fn quantile<T: Copy>(sorted: &[T], share: f64) -> Option<T> {
    sorted.get(((sorted.len() as f64 * share).ceil() as usize).saturating_sub(1)).copied()
}

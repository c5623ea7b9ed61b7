//! The panels of the dashboards in `grafana/`. Their queries can be run without Grafana, which is how
//! the lab knows that a panel will have something to show.

use std::sync::LazyLock;

use serde::Deserialize;

use crate::embedded::DASHBOARDS;

/// The uid of the home dashboard.
pub const HOME: &str = "cascade";

/// Every panel that has a query.
pub static PANELS: LazyLock<Vec<Panel>> = LazyLock::new(|| {
    let read = |file: &include_dir::File| {
        serde_json::from_slice::<Json>(file.contents()).expect("a dashboard").panels
    };
    let panel = |json: Json| Panel {
        slug: json.title.to_lowercase().replace(|c: char| !c.is_ascii_alphanumeric(), "_"),
        queries: json.targets.into_iter().map(|target| target.expr).collect(),
    };
    DASHBOARDS.files().flat_map(read).map(panel).filter(|panel| !panel.queries.is_empty()).collect()
});

/// One panel.
#[derive(Debug)]
pub struct Panel {
    /// Its title as scenario files write it: "Slow-call rate" is `slow_call_rate`.
    pub slug: String,
    /// In PromQL.
    pub queries: Vec<String>,
}

/// A dashboard, a panel or a target.
#[derive(Default, Deserialize)]
#[serde(default)]
struct Json {
    title: String,
    panels: Vec<Json>,
    targets: Vec<Json>,
    expr: String,
}

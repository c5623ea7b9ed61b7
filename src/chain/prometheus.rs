//! Queries to the Prometheus that watches a chain.

use std::ops::Range;

use anyhow::Context;
use reqwest::Client;
use serde::Deserialize;

use super::{json, succeed};

/// Prometheus's query API.
pub struct Prometheus<'a> {
    pub(super) http: &'a Client,
    pub(super) url: &'a str,
}

#[derive(Deserialize)]
struct Answer {
    data: Data,
}

#[derive(Deserialize)]
struct Data {
    result: Vec<Series>,
}

#[derive(Deserialize)]
struct Series {
    #[serde(default)]
    values: Vec<(f64, String)>,
}

impl Prometheus<'_> {
    /// Whether it has its web page. Some builds, conda-forge's among them, have only the API.
    pub async fn has_a_page(&self) -> bool {
        succeed(self.http.get(self.url)).await.is_ok()
    }

    /// How many of the three services it has scraped.
    pub async fn targets_up(&self) -> anyhow::Result<usize> {
        Ok(self.ask("query", &[("query", r#"up{job!="lab"} == 1"#)]).await?.len())
    }

    /// Each series that a query gives, second by second. Times are seconds since 1970. Values that are
    /// not numbers, as 0 / 0 is not, are left out.
    pub async fn history(
        &self,
        query: &str,
        time: Range<f64>,
    ) -> anyhow::Result<Vec<Vec<(f64, f64)>>> {
        let (start, end) = (time.start.to_string(), time.end.to_string());
        let series = self
            .ask(
                "query_range",
                &[("query", query), ("start", &start), ("end", &end), ("step", "1")],
            )
            .await?;
        let number = |(at, value): (f64, String)| {
            Some((at, value.parse().ok().filter(|value: &f64| value.is_finite())?))
        };
        Ok(series
            .into_iter()
            .map(|series| series.values.into_iter().filter_map(number).collect())
            .collect())
    }

    async fn ask(&self, route: &str, parameters: &[(&str, &str)]) -> anyhow::Result<Vec<Series>> {
        let answer =
            json::<Answer>(self.http.get(format!("{}/api/v1/{route}", self.url)).query(parameters))
                .await;
        Ok(answer.context("Prometheus did not answer a query")?.data.result)
    }
}

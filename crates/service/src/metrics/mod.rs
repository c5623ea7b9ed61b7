//! Prometheus metrics. Requests are counted as they end. Everything else is read from its owner at
//! each scrape, so a gauge cannot drift from the truth.

mod process;
mod protections;
mod requests;
mod scrape;

pub(crate) use self::requests::RequestMetrics;
pub use self::scrape::Scrape;

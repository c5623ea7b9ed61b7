//! Logs, traces and the metrics of requests. None of them can make a request wait.

pub(crate) mod logging;
pub(crate) mod process;
pub(crate) mod requests;
pub(crate) mod traces;

//! The lab: runs the services, breaks the links between them, and measures what happens.
//!
//! Each module uses only those above it in this list:
//!
//! | Module | Job |
//! |---|---|
//! | `embedded` | the folders that are built in |
//! | `output` | prints, and never panics |
//! | [`machine`] | notices what the machine does to a run |
//! | [`tools`] | finds or installs PostgreSQL, Toxiproxy, k6 and Prometheus |
//! | [`dashboards`] | knows the queries of the Grafana panels |
//! | [`chain`] | talks to a running chain |
//! | [`stack`] | starts and stops one |
//! | [`audit`] | checks its seats and money |
//! | [`scenario`] | reads an experiment from its file |
//! | [`run`] | plays it, and records what happens |
//! | [`measure`] | judges the recording |
//! | [`grade`] | judges somebody else's booking service |
//! | [`charts`] | draws series over time |
//! | [`report`] | shows the outcome |
//! | [`console`] | the live page that breaks and rescues a running chain |
//! | [`commands`] | the command line |

pub mod audit;
pub mod chain;
pub mod charts;
pub mod commands;
pub mod console;
pub mod dashboards;
mod embedded;
pub mod grade;
pub mod machine;
pub mod measure;
mod output;
pub mod report;
pub mod run;
pub mod scenario;
pub mod stack;
pub mod tools;

//! The lab: runs the services, breaks the links between them, and measures what happens.
//!
//! Each module uses only those above it in this list:
//!
//! | Module | Job |
//! |---|---|
//! | [`tools`] | finds or installs PostgreSQL, Toxiproxy and k6 |
//! | [`chain`] | talks to a running chain |
//! | [`stack`] | starts and stops one |
//! | [`audit`] | checks its seats and money |
//! | [`scenario`] | reads an experiment from its file |
//! | [`run`] | plays it, and records what happens |
//! | [`measure`] | judges the recording |
//! | [`report`] | shows the outcome |
//! | [`commands`] | the command line |

pub mod audit;
pub mod chain;
pub mod commands;
pub mod measure;
pub mod report;
pub mod run;
pub mod scenario;
pub mod stack;
pub mod tools;

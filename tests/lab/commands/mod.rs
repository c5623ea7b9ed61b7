//! The `cascade` command, and the scenarios that it runs.

mod audit;
mod judging;
mod scenario_files;
mod scenario_runs;
mod up;

//! The `cascade` command, and the scenarios that it runs.

mod attach;
mod audit;
mod console;
mod judging;
mod scenario_files;
mod scenario_runs;
mod up;

//! The `cascade` command, and the scenarios that it runs.

mod attach;
mod audit;
mod console;
mod grade;
mod judging;
mod manual;
mod models;
mod scenario_files;
mod scenario_runs;
mod up;

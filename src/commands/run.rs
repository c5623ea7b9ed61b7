//! `cascade run` and `cascade demo`: play a scenario, and report on it.

use std::fs;
use std::path::PathBuf;

use anyhow::Context;
use time::OffsetDateTime;

use crate::measure::{Outcome, Verdict};
use crate::scenario::Scenario;
use crate::{report, run};

#[derive(Default, clap::Args)]
pub struct Output {
    /// Print the results as JSON, in place of the tables
    #[arg(long)]
    json: bool,
    /// Where to write the HTML report [default: reports/NAME-TIME.html]
    #[arg(long, value_name = "FILE")]
    report: Option<PathBuf>,
}

pub async fn run(scenario: &Scenario, output: Output) -> anyhow::Result<Verdict> {
    let path =
        std::path::absolute(output.report.unwrap_or_else(|| default_report(&scenario.name)))?;
    let unwritable = || {
        format!("cannot write the report to {}; choose another place with --report", path.display())
    };
    // Before the run, so that a bad path does not cost its results.
    let folder = path.parent().with_context(unwritable)?;
    fs::create_dir_all(folder)
        .and_then(|()| tempfile::tempfile_in(folder))
        .with_context(unwritable)?;

    let recordings = run::play(scenario, &std::env::current_exe()?).await?;
    let outcome = Outcome::of(scenario, &recordings);
    let written = fs::write(&path, report::html(&outcome)?).with_context(unwritable);
    if written.is_ok() {
        eprintln!("\nReport: {}", path.display());
    }
    if output.json {
        anstream::println!("{}", serde_json::to_string_pretty(&outcome)?);
    } else {
        anstream::println!("{}", report::tables(&outcome));
    }
    written?;
    Ok(outcome.verdict)
}

fn default_report(name: &str) -> PathBuf {
    let now = OffsetDateTime::now_utc();
    let (hour, minute, second) = now.to_hms();
    format!("reports/{name}-{}T{hour:02}{minute:02}{second:02}Z.html", now.date()).into()
}

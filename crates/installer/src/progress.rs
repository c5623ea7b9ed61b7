//! Shows on stderr what an install is doing: a line per step, plus live bars on a terminal.

use std::io::Write;
use std::path::Path;
use std::time::Duration;

use indicatif::{MultiProgress, ProgressBar, ProgressFinish, ProgressStyle};
use rattler::install::{IndicatifReporter, Reporter};

/// indicatif draws nothing when stderr is not a terminal, which leaves just the lines.
pub(crate) struct Progress {
    bars: MultiProgress,
    spinner: ProgressBar,
}

impl Progress {
    pub(crate) fn start(name: &str, prefix: &Path) -> Self {
        let style = ProgressStyle::with_template("  {spinner} {elapsed}").expect("valid template");
        let bars = MultiProgress::new();
        let spinner = bars.add(ProgressBar::new_spinner());
        let spinner = spinner.with_style(style).with_finish(ProgressFinish::AndClear);
        spinner.enable_steady_tick(Duration::from_millis(100));
        let progress = Self { bars, spinner };
        progress.line(&format!("Installing {name} in {}", prefix.display()));
        progress
    }

    pub(crate) fn step(&self, doing: &str) {
        self.line(&format!("  {doing}"));
    }

    /// rattler's own bars for downloading and unpacking.
    pub(crate) fn package_bars(&self) -> impl Reporter + use<> {
        let builder = IndicatifReporter::builder().with_multi_progress(self.bars.clone());
        builder.clear_when_done(true).finish()
    }

    pub(crate) fn finish(self, name: &str) {
        self.line(&format!("Installed {name} in {:.0?}", self.spinner.elapsed()));
    }

    /// Not `eprintln!`, which `cargo test` captures: a first test run would seem to hang.
    fn line(&self, line: &str) {
        let _ = self.bars.suspend(|| writeln!(std::io::stderr(), "{line}"));
    }
}

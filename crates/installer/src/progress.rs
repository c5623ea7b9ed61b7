//! Shows on stderr what an install is doing: a line per step, plus live bars on a terminal.

use std::io::Write;
use std::path::Path;
use std::sync::LazyLock;
use std::time::Duration;

use indicatif::{MultiProgress, ProgressBar, ProgressFinish, ProgressStyle};
use rattler::install::{IndicatifReporter, Reporter};

/// Installs that run side by side share the terminal. indicatif draws nothing when stderr is not one,
/// which leaves just the lines.
static BARS: LazyLock<MultiProgress> = LazyLock::new(MultiProgress::new);

pub(crate) struct Progress {
    name: String,
    spinner: ProgressBar,
}

impl Progress {
    pub(crate) fn start(name: &str, prefix: &Path) -> Self {
        let style = ProgressStyle::with_template("  {spinner} {msg} {elapsed}");
        let spinner = (BARS.add(ProgressBar::new_spinner()))
            .with_style(style.expect("valid template"))
            .with_message(name.to_owned())
            .with_finish(ProgressFinish::AndClear);
        spinner.enable_steady_tick(Duration::from_millis(100));
        line(&format!("Installing {name} in {}", prefix.display()));
        Self { name: name.to_owned(), spinner }
    }

    pub(crate) fn step(&self, doing: &str) {
        line(&format!("  {}: {doing}", self.name));
    }

    /// rattler's own bars for downloading and unpacking.
    pub(crate) fn package_bars(&self) -> impl Reporter + use<> {
        IndicatifReporter::builder()
            .with_multi_progress(BARS.clone())
            .clear_when_done(true)
            .finish()
    }

    pub(crate) fn finish(self) {
        line(&format!("Installed {} in {:.0?}", self.name, self.spinner.elapsed()));
    }
}

/// Not `eprintln!`, which `cargo test` captures: a first test run would seem to hang.
fn line(line: &str) {
    let _ = BARS.suspend(|| writeln!(std::io::stderr(), "{line}"));
}

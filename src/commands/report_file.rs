//! Where an HTML report goes.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::Context;
use time::OffsetDateTime;

/// A path that has been found writable.
pub(super) struct ReportFile(pub(super) PathBuf);

impl ReportFile {
    /// The path that was asked for, or else a new one for `name`. It is tried before the run, so that
    /// a bad path does not cost the results.
    pub(super) fn reserve(asked: Option<PathBuf>, name: &str) -> anyhow::Result<Self> {
        let now = OffsetDateTime::now_utc();
        let (hour, minute, second) = now.to_hms();
        let usual = format!("reports/{name}-{}T{hour:02}{minute:02}{second:02}Z.html", now.date());
        let file = Self(std::path::absolute(asked.unwrap_or(usual.into()))?);
        make_room_for(&file.0).with_context(|| file.unwritable())?;
        Ok(file)
    }

    pub(super) fn write(&self, html: &str) -> anyhow::Result<()> {
        fs::write(&self.0, html).with_context(|| self.unwritable())?;
        eprintln!("\nReport: {}", self.0.display());
        Ok(())
    }

    fn unwritable(&self) -> String {
        let path = self.0.display();
        format!("cannot write the report to {path}; choose another place with --report")
    }
}

/// Creates the folder of a file that is to be written, and tries writing in it.
pub(super) fn make_room_for(file: &Path) -> std::io::Result<()> {
    let file = std::path::absolute(file)?;
    let folder = file.parent().unwrap_or(&file);
    fs::create_dir_all(folder).and_then(|()| tempfile::tempfile_in(folder)).map(drop)
}

//! Decides whether an executable works, by running it and reading its version.

use std::path::{Path, PathBuf};
use std::process::Stdio;
use std::time::Duration;

use anyhow::{Context, ensure};
use tokio::process::Command;

use super::{Tool, database_user};

/// Printing a version takes milliseconds. The rest is for a machine that is busy with tests, or
/// that scans a large new program before its first run.
const PATIENCE: Duration = Duration::from_secs(30);

/// Returns the path to run `tool` by if `executable` works, or the reason why it does not.
pub(super) async fn probe(tool: Tool, executable: &Path) -> anyhow::Result<PathBuf> {
    if !matches!(tool, Tool::Postgres { .. }) {
        // Symlinks stay as they are: version managers point many names at one launcher.
        check_version(tool, executable, None).await?;
        return Ok(executable.to_owned());
    }
    // A `postgres` on PATH is often a link, and `initdb` sits beside its target.
    let postgres = executable.canonicalize()?;
    check_version(tool, &postgres, database_user()).await?;
    let initdb = postgres.with_file_name("initdb");
    check_version(tool, &initdb, database_user()).await.context("no working initdb beside it")?;
    Ok(postgres)
}

async fn check_version(tool: Tool, program: &Path, user: Option<(u32, u32)>) -> anyhow::Result<()> {
    let mut command = Command::new(program);
    command.arg("--version").current_dir("/").stdin(Stdio::null()).kill_on_drop(true);
    if let Some((uid, gid)) = user {
        command.uid(uid).gid(gid);
    }
    let output = tokio::time::timeout(PATIENCE, command.output())
        .await
        .context("it hangs when asked for its version")?
        .context(match user {
            Some(_) => "the user `nobody` cannot run it; every folder above it must be open to all",
            None => "it does not start",
        })?;

    // Some releases of Prometheus print their version on stderr.
    let printed = [output.stdout, output.stderr].concat();
    let printed = String::from_utf8_lossy(&printed);
    let line = printed.lines().next().unwrap_or_default();
    ensure!(output.status.success(), "it fails with {} and prints {line:?}", output.status);
    let version = parse_version(line).with_context(|| format!("no version in {line:?}"))?;
    ensure!(tool.supports(version), "it is version {}.{}", version.0, version.1);
    Ok(())
}

/// Reads `(major, minor)` from the first word that looks like `15.4`, `v1.2.3` or `19beta1`.
fn parse_version(line: &str) -> Option<(u32, u32)> {
    let leading_number =
        |text: &str| text.split(|c: char| !c.is_ascii_digit()).next()?.parse().ok();
    line.split_whitespace().find_map(|word| {
        let mut parts = word.trim_start_matches('v').split('.').map(leading_number);
        Some((parts.next()??, parts.next().flatten().unwrap_or(0)))
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn versions_are_read_as_the_tools_print_them() {
        for (line, version) in [
            ("postgres (PostgreSQL) 15.14 (Debian 15.14-0+deb12u1)", Some((15, 14))),
            ("postgres (PostgreSQL) 19beta1", Some((19, 0))),
            ("k6 v1.2.3 (go1.24.6, linux/amd64)", Some((1, 2))),
            ("prometheus, version 2.42.0+ds (branch: debian/sid)", Some((2, 42))),
            ("toxiproxy-server version 2.11.0", Some((2, 11))),
            ("toxiproxy-server version git", None),
            ("", None),
        ] {
            assert_eq!(parse_version(line), version, "{line}");
        }
    }
}

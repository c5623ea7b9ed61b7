//! Installs a missing tool, and says what to do when it cannot be had.

use std::path::PathBuf;

use super::Tool;

#[cfg(feature = "installer")]
pub(super) async fn install(tool: Tool, prefix: PathBuf, scratch: PathBuf) -> anyhow::Result<()> {
    let mirror = std::env::var("CASCADE_CONDA_MIRROR").ok().filter(|url| !url.trim().is_empty());
    let (name, sources) = (tool.to_string(), super::sources::of(tool));
    cascade_installer::install(cascade_installer::Job { name, sources, mirror, prefix, scratch })
        .await
}

#[cfg(not(feature = "installer"))]
pub(super) async fn install(_: Tool, _prefix: PathBuf, _scratch: PathBuf) -> anyhow::Result<()> {
    anyhow::bail!("this build of the lab leaves out the `installer` feature")
}

/// Names the tool that is missing, the ways to get it, and the copies that did not work.
pub(super) fn advice(tool: Tool, passed_over: &[String]) -> String {
    let retry = if cfg!(feature = "installer") {
        "Run again when the network is up or the cause below is fixed; the install starts afresh"
    } else {
        "Build with the `installer` feature, and the lab installs it by itself"
    };
    let mut advice = format!(
        "{tool} is needed, but no working copy was found and none could be installed.\n\
         {retry}.\n\
         Or {}.",
        by_hand(tool)
    );
    advice.extend(passed_over.iter().map(|copy| format!("\nPassed over {copy}")));
    advice
}

/// Says that `lost` will be missing, why, and how to get it back.
pub(super) fn without_prometheus(lost: &str, error: &anyhow::Error) -> String {
    // The first of the chain is the advice for a tool that cannot be done without.
    let causes: Vec<_> = error.chain().skip(1).map(ToString::to_string).collect();
    format!(
        "Going on without Prometheus, and so without {lost}.\n  Cause: {}\n  To get it, {}.",
        causes.join(": ").trim().replace('\n', "\n    "),
        by_hand(Tool::Prometheus)
    )
}

fn by_hand(tool: Tool) -> String {
    let (wanted, executable) = (tool.requirement(), tool.executable());
    let command = tool.install_command().map_or_else(String::new, |it| format!("`{it}`, or "));
    format!("install {wanted} yourself and put `{executable}` on PATH ({command}see docs/tools.md)")
}

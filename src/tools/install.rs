//! Where each missing tool comes from, and what to tell the user when it cannot be had.

use std::path::PathBuf;

use super::Tool;

pub(super) async fn install(_: Tool, _prefix: PathBuf, _scratch: PathBuf) -> anyhow::Result<()> {
    anyhow::bail!("this build has no installer")
}

/// Names the tool that is missing and the ways to get it.
pub(super) fn advice(tool: Tool, passed_over: &[String]) -> String {
    let (wanted, executable) = (tool.requirement(), tool.executable());
    format!("install {wanted} and put `{executable}` on PATH (passed over: {passed_over:?})")
}

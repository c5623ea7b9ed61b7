//! Where each missing tool comes from, and what to tell the user when it cannot be had.

use std::path::PathBuf;

use super::Tool;

#[cfg(feature = "installer")]
pub(super) async fn install(tool: Tool, prefix: PathBuf, scratch: PathBuf) -> anyhow::Result<()> {
    use cascade_installer::{GoProgram, Job, Source};

    // The tested release comes first. conda-forge does not build every release for every
    // platform, so a range of supported ones follows.
    let source = match tool {
        Tool::Postgres { major } => {
            let major = major.unwrap_or(super::tool::DEFAULT_POSTGRES);
            // PostgreSQL's minor releases hold only fixes, so the newest is the best.
            Source::Conda(vec![format!("postgresql {major}.*")])
        }
        Tool::K6 => Source::Conda(vec!["k6 ==1.2.3".into(), "k6 1.*".into()]),
        Tool::Prometheus => {
            Source::Conda(vec!["prometheus ==2.34.0".into(), "prometheus >=2.34".into()])
        }
        // conda-forge has no Toxiproxy.
        Tool::Toxiproxy => Source::Go(GoProgram {
            package: "github.com/Shopify/toxiproxy/v2/cmd/server",
            version: "v2.11.0",
            ldflags: "-s -w -X github.com/Shopify/toxiproxy/v2.Version=2.11.0",
            executable: tool.executable(),
        }),
    };
    cascade_installer::install(Job { name: tool.to_string(), source, prefix, scratch }).await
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
    let (wanted, executable) = (tool.requirement(), tool.executable());
    let mut advice = format!(
        "{tool} is needed, but no working copy was found and none could be installed.\n\
         {retry}.\n\
         Or install {wanted} yourself and put `{executable}` on PATH (see docs/tools.md)."
    );
    advice.extend(passed_over.iter().map(|copy| format!("\nPassed over {copy}")));
    advice
}

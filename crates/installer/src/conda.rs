//! Installs a conda-forge package and its dependencies: read the index, solve, download, link.

use std::path::Path;
use std::time::Duration;

use anyhow::{Context, anyhow};
use indicatif::DecimalBytes;
use rattler::install::Installer;
use rattler::package_cache::PackageCache;
use rattler_conda_types::{
    Channel, ChannelConfig, MatchSpec, ParseStrictness, RepoDataRecord, Subdir,
};
use rattler_repodata_gateway::{Gateway, RepoData};
use rattler_solve::{SolverImpl, SolverTask, resolvo::Solver};
use rattler_virtual_packages::{VirtualPackageOverrides, VirtualPackages};

use crate::progress::Progress;

/// Enough for a slow proxy and a TLS handshake.
const CONNECT_TIMEOUT: Duration = Duration::from_secs(10);

/// How long a download may stay silent. A slow one that keeps moving is left alone.
const READ_TIMEOUT: Duration = Duration::from_secs(30);

/// Installs into `prefix` the first of `specs` that this platform can have.
pub(crate) async fn install(
    specs: &[String],
    prefix: &Path,
    scratch: &Path,
    progress: &Progress,
) -> anyhow::Result<()> {
    let platform = Subdir::current().context("conda-forge has no packages for this platform")?;
    let specs: Vec<_> = specs
        .iter()
        .map(|spec| MatchSpec::from_str(spec, ParseStrictness::Lenient))
        .collect::<Result<_, _>>()?;
    // By default reqwest follows the proxy variables and trusts the system's certificates.
    let client = reqwest::Client::builder()
        .user_agent(concat!("cascade-lab/", env!("CARGO_PKG_VERSION")))
        .connect_timeout(CONNECT_TIMEOUT)
        .read_timeout(READ_TIMEOUT)
        .build()?;
    // Left to itself, rattler keeps its caches in the user's home.
    let packages = PackageCache::new(scratch.join("packages"));
    let gateway = Gateway::builder()
        .with_client(client.clone())
        .with_cache_dir(scratch.join("index"))
        .with_package_cache(packages.clone())
        .finish();

    progress.step("reading the conda-forge index");
    let config = ChannelConfig::default_with_root_dir(scratch.to_owned());
    let channel = Channel::from_str("conda-forge", &config)?;
    let query = gateway.query([channel], [platform, Subdir::NoArch], specs.clone());
    let index = query.recursive(true).await.context("cannot read the conda-forge index")?.repodata;

    let records = tokio::task::spawn_blocking(move || solve(&index, specs))
        .await?
        .with_context(|| format!("conda-forge has no suitable package for {platform}"))?;

    let size = records.iter().filter_map(|record| record.package_record.size).sum();
    let (count, plural) = (records.len(), if records.len() == 1 { "" } else { "s" });
    progress.step(&format!("downloading {count} package{plural} ({})", DecimalBytes(size)));
    Installer::new()
        .with_download_client(client)
        .with_package_cache(packages)
        // A package's install script could write anywhere, and none of ours needs one.
        .with_execute_link_scripts(false)
        .with_reporter(progress.package_bars())
        .install(prefix, records)
        .await
        .context("cannot download and unpack the packages")?;
    Ok(())
}

/// Chooses the packages for the first spec that has a solution.
fn solve(index: &[RepoData], specs: Vec<MatchSpec>) -> anyhow::Result<Vec<RepoDataRecord>> {
    // Facts that packages depend on, such as the version of glibc or of macOS.
    let machine = VirtualPackages::detect(&VirtualPackageOverrides::default(), None)?;
    let virtual_packages: Vec<_> = machine.into_generic_virtual_packages().collect();

    let mut failure = anyhow!("no package was asked for");
    for spec in specs {
        let mut task = SolverTask::from_iter(index);
        task.specs = vec![spec];
        task.virtual_packages = virtual_packages.clone();
        match Solver.solve(task) {
            Ok(solution) => return Ok(solution.records),
            Err(error) => failure = error.into(),
        }
    }
    Err(failure)
}

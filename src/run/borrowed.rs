//! Plays a scenario on a stack that is already running, and leaves that stack as it was found.

use anyhow::{Context, ensure};
use cascade_service::policy::Mode;

use super::{Progress, Recording, Venue, play_variant, progress, watch};
use crate::chain::{Chain, Links, Service};
use crate::scenario::{Disturbance, Fault, Mistakes, Plan, Scenario, Variant};

/// A running chain, and the settings and faults that it had.
pub struct Borrowed<'a> {
    chain: &'a Chain,
    settings: Plan,
    links: Links,
}

impl<'a> Borrowed<'a> {
    /// Refuses a scenario that cannot run on this chain, before anything has changed.
    pub async fn for_scenario(chain: &'a Chain, scenario: &Scenario) -> anyhow::Result<Self> {
        if let Some((variant, need)) = scenario
            .variants
            .iter()
            .find_map(|variant| Some((variant, unmet_need(chain, variant)?)))
        {
            let problem = format!(
                "cannot run on this stack, since in `{}` {need}. Run it without --attach",
                variant.name
            );
            return Err(Mistakes::of_file(scenario.name.as_ref(), problem).into());
        }
        let (url, is_theirs) = (&chain.endpoints.booking_url, chain.endpoints.own_booking);
        ensure!(
            !is_theirs || chain.is_ready(Service::Booking).await,
            "your booking service does not answer 200 at {url}/readyz. Start it with the settings in booking.env"
        );
        Ok(Self {
            chain,
            settings: Plan::of_chain(chain).await?,
            links: chain.toxiproxy().links().await?,
        })
    }

    /// Plays every variant, one after another.
    pub async fn play(&self, scenario: &Scenario) -> anyhow::Result<Vec<Recording>> {
        progress::title(scenario);
        if self.chain.endpoints.grafana_url.is_some() {
            // On a stack that has just started, the dashboard would miss the beginning.
            watch::prometheus_ready(self.chain).await?;
        }
        let mut recordings = Vec::new();
        for variant in &scenario.variants {
            self.chain.toxiproxy().reset().await?;
            recordings
                .push(play_variant(Venue::Borrowed(self.chain), variant, Progress::Live).await?);
        }
        Ok(recordings)
    }

    /// Puts the settings and the faults back.
    pub async fn give_back(self) -> anyhow::Result<()> {
        let links = self.chain.toxiproxy().restore(&self.links).await;
        self.settings
            .apply(self.chain)
            .await
            .and(links)
            .context("the stack's settings could not be restored")
    }
}

fn unmet_need(chain: &Chain, variant: &Variant) -> Option<String> {
    let mode = if chain.endpoints.throw_away { Mode::ThrowAway } else { Mode::On };
    let mut faults = variant.faults.iter().map(|fault| &fault.what);
    let process = faults.find(|what| matches!(what, Disturbance::Kill(_) | Disturbance::Freeze(_)));
    let lacks_prometheus = !variant.panels().is_empty() && chain.prometheus().is_none();
    (process.map(ToString::to_string))
        .or_else(|| {
            variant.plan.liveness.enabled.then(|| "a liveness probe restarts booking".to_owned())
        })
        .or_else(|| {
            let loses_cache = |fault: &Fault| matches!(fault.what, Disturbance::LoseCache);
            (chain.endpoints.own_booking && variant.faults.iter().any(loses_cache))
                .then(|| "our booking's cache is emptied".to_owned())
        })
        .or_else(|| {
            variant.breaks_the_database().then(|| "the database is put behind Toxiproxy".to_owned())
        })
        .or_else(|| {
            variant.plan.review(mode).pop().map(|flaw| format!("{} {}", flaw.path, flaw.problem))
        })
        .or_else(|| {
            lacks_prometheus.then(|| "a panel is measured, which needs Prometheus".to_owned())
        })
}

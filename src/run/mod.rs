//! Plays a scenario: each variant on a fresh stack, with the load, the faults and the watching all
//! on one clock.

mod borrowed;
mod clock;
mod faults;
mod k6;
mod progress;
mod recording;
mod watch;

use std::cell::RefCell;
use std::path::Path;

use anyhow::Context;

pub use self::borrowed::Borrowed;
use self::k6::K6;
pub use self::recording::{Recording, Request, Sample};
use crate::audit::{Scope, audit};
use crate::chain::Chain;
use crate::scenario::{Scenario, Variant};
use crate::stack::{Blueprint, Ground, Stack};
use crate::tools::{Tool, locate};

/// Where a variant is played.
#[derive(Clone, Copy)]
pub enum Venue<'a> {
    /// A stack that was started for it.
    Own(&'a Stack),
    /// A chain that somebody else runs. Its processes are out of reach, and its data is not all ours.
    Borrowed(&'a Chain),
}

impl<'a> Venue<'a> {
    fn chain(self) -> &'a Chain {
        match self {
            Self::Own(stack) => &stack.chain,
            Self::Borrowed(chain) => chain,
        }
    }
}

/// Plays every variant, each on a fresh stack. `program` is the `cascade` executable.
pub async fn play(scenario: &Scenario, program: &Path) -> anyhow::Result<Vec<Recording>> {
    // Any install happens now, and not between two variants.
    locate(Tool::K6).await?;
    progress::title(scenario);
    let mut recordings = Vec::new();
    for variant in &scenario.variants {
        let (settings, with_prometheus) =
            (variant.plan.environments(), !variant.panels().is_empty());
        let chain_alone = Blueprint::new(program, Ground::throw_away()?);
        let stack = Stack::start(Blueprint { settings, with_prometheus, ..chain_alone }).await?;
        recordings.push(play_variant(Venue::Own(&stack), variant).await?);
    }
    Ok(recordings)
}

/// Plays one variant and audits it. Whatever makes the run unsound is noted in
/// the recording's `doubts`.
pub async fn play_variant(venue: Venue<'_>, variant: &Variant) -> anyhow::Result<Recording> {
    let (chain, load) = (venue.chain(), &variant.plan.load);
    progress::heading(variant);
    variant.plan.apply(chain).await.context("cannot set the variant up")?;
    let recording = RefCell::new(Recording::new(load.seconds));

    let k6 = K6::new(chain, load).await?;
    let played = async {
        let panels = variant.panels();
        let prometheus =
            if panels.is_empty() { None } else { Some(watch::prometheus_ready(chain).await?) };
        let mut running = k6.start().await?;
        let clock = running.clock;
        recording.borrow_mut().started_ms = clock.started_ms;
        let load_and_faults = async {
            let faults = faults::inject(venue, variant, clock, &recording);
            tokio::join!(running.collect(&recording), faults).0
        };
        let mut calls = watch::CallReader::new(chain, clock);
        let ended = tokio::select! {
            ended = load_and_faults => ended,
            never = watch::sample(chain, clock, &recording) => match never {},
            never = calls.follow(&recording) => match never {},
            never = progress::follow(variant, clock, &recording) => match never {},
        };
        calls.finish(&recording).await;
        for (panel, prometheus) in panels.into_iter().zip(prometheus.iter().cycle()) {
            let series = watch::panel(prometheus, panel, clock).await?;
            recording.borrow_mut().panels.insert(&panel.slug, series);
        }
        ended
    };
    if let Err(cause) = played.await {
        recording.borrow_mut().doubt(format!("{cause:#}"));
    }
    let mut recording = recording.into_inner();
    recording.check_complete(load);
    if recording.doubts.is_empty() {
        progress::auditing();
        let scope = match venue {
            Venue::Own(_) => Scope::AfterLoad(&recording.told),
            Venue::Borrowed(_) => Scope::FromOutside(&recording.told),
        };
        match audit(chain, scope).await {
            Ok(findings) => recording.audit = Some(findings),
            Err(cause) => recording.doubt(format!("the audit could not be made: {cause:#}")),
        }
    }
    Ok(recording)
}

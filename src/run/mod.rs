//! Plays a scenario: each variant on a fresh stack, with the load, the faults and the watching all
//! on one clock.

mod borrowed;
mod clock;
mod faults;
mod k6;
mod probe;
mod progress;
mod recording;
mod watch;

use std::cell::RefCell;
use std::path::Path;

use anyhow::Context;
use cascade_mock_psp::Behaviour;
use cascade_service::policy::{Policy, Profile};
use futures_util::future::try_join_all;

pub use self::borrowed::Borrowed;
use self::k6::K6;
pub use self::progress::Progress;
pub use self::recording::{Recording, Request, Sample};
use crate::audit::{Findings, Scope, Told, audit};
use crate::chain::{Chain, Service};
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
    let play_one = async |variant: &Variant| {
        let (settings, with_prometheus) =
            (variant.plan.environments(), !variant.panels().is_empty());
        let with_database_link = variant.breaks_the_database();
        let chain_alone = Blueprint::new(program, Ground::throw_away()?);
        let stack = Stack::start(Blueprint {
            settings,
            with_prometheus,
            with_database_link,
            ..chain_alone
        })
        .await?;
        let progress = if scenario.at_once == 1 { Progress::Live } else { Progress::Brief };
        anyhow::Ok((play_variant(Venue::Own(&stack), variant, progress).await?, stack))
    };
    let mut recordings = Vec::new();
    // Stacks start and stop together, so that one's start-up does not disturb another's load.
    for together in scenario.variants.chunks(scenario.at_once) {
        let played = try_join_all(together.iter().map(play_one)).await?;
        recordings.extend(played.into_iter().map(|(recording, _stack)| recording));
    }
    Ok(recordings)
}

/// Plays one variant and audits it.
pub async fn play_variant(
    venue: Venue<'_>,
    variant: &Variant,
    progress: Progress,
) -> anyhow::Result<Recording> {
    let mut recording = record(venue, variant, progress).await?;
    if recording.doubts.is_empty() {
        progress.auditing();
        match recover_and_audit(venue, &recording.told).await {
            Ok(findings) => recording.audit = Some(findings),
            Err(cause) => recording.doubt(format!("the audit could not be made: {cause:#}")),
        }
    }
    Ok(recording)
}

/// Plays one variant. Whatever makes the run unsound is noted in the recording's `doubts`.
pub async fn record(
    venue: Venue<'_>,
    variant: &Variant,
    progress: Progress,
) -> anyhow::Result<Recording> {
    let (chain, load) = (venue.chain(), &variant.plan.load);
    progress.heading(variant);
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
            never = progress.follow(variant, clock, &recording) => match never {},
            never = probe::follow(venue, variant.plan.liveness, clock, &recording) => match never {},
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
    Ok(recording)
}

/// The audit is about what is left once all trouble is over, so a PSP that was slow or failing for
/// the whole run is healed first.
async fn recover_and_audit(venue: Venue<'_>, told: &Told) -> anyhow::Result<Findings> {
    let chain = venue.chain();
    chain
        .configure(Service::Psp, &Behaviour { latency_ms: 0, ..Policy::for_profile(Profile::Fast) })
        .await?;
    let Venue::Own(stack) = venue else { return audit(chain, Scope::FromOutside(told)).await };
    // The liveness probe may have just had it restarted.
    stack.service(Service::Booking)?.ready(async || chain.is_ready(Service::Booking).await).await?;
    audit(chain, Scope::AfterLoad(told)).await
}

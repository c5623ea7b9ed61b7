//! Plays a scenario: each variant on a fresh stack, with the load, the faults and the watching all
//! on one clock.

mod clock;
mod faults;
mod k6;
mod progress;
mod recording;
mod watch;

use std::cell::RefCell;
use std::path::Path;

use anyhow::Context;

use self::k6::K6;
pub use self::recording::{Recording, Request, Sample};
use crate::audit::{Scope, audit};
use crate::chain::{Chain, Service};
use crate::scenario::{Plan, Scenario, Variant};
use crate::stack::{Blueprint, Stack};
use crate::tools::{Tool, locate};

/// Plays every variant. `program` is the `cascade` executable.
pub async fn play(scenario: &Scenario, program: &Path) -> anyhow::Result<Vec<Recording>> {
    // Any install happens now, and not between two variants.
    locate(Tool::K6).await?;
    progress::title(scenario);
    let mut recordings = Vec::new();
    for variant in &scenario.variants {
        let settings = variant.plan.environments();
        let stack = Stack::start(Blueprint { settings, ..Blueprint::throw_away(program)? }).await?;
        recordings.push(play_variant(&stack, variant).await?);
    }
    Ok(recordings)
}

/// Plays one variant on a stack that is already running, and audits it. Whatever makes the run unsound is noted in
/// the recording's `doubts`.
pub async fn play_variant(stack: &Stack, variant: &Variant) -> anyhow::Result<Recording> {
    let (chain, load) = (&stack.chain, &variant.plan.load);
    progress::heading(variant);
    configure(chain, &variant.plan).await.context("cannot set the variant up")?;
    let recording = RefCell::new(Recording::new(load.seconds));

    let k6 = K6::new(stack, load).await?;
    let played = async {
        let mut running = k6.start().await?;
        let clock = running.clock;
        let load_and_faults = async {
            let faults = faults::inject(stack, variant, clock, &recording);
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
        ended
    };
    if let Err(cause) = played.await {
        recording.borrow_mut().doubt(format!("{cause:#}"));
    }
    let mut recording = recording.into_inner();
    recording.check_complete(load);
    if recording.doubts.is_empty() {
        progress::auditing();
        match audit(chain, Scope::AfterLoad(&recording.told)).await {
            Ok(findings) => recording.audit = Some(findings),
            Err(cause) => recording.doubt(format!("the audit could not be made: {cause:#}")),
        }
    }
    Ok(recording)
}

async fn configure(chain: &Chain, plan: &Plan) -> anyhow::Result<()> {
    chain.configure(Service::Booking, &plan.booking).await?;
    chain.configure(Service::Payment, &plan.payment).await?;
    chain.configure(Service::Psp, &plan.psp).await
}

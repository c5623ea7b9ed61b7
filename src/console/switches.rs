//! The console's switches. They have no state of their own: each is read from the chain, so it shows
//! the truth even after somebody has used curl.

use cascade_mock_psp::Behaviour;
use cascade_service::http::Problem;
use cascade_service::policy::{self, Profile};
use serde::Serialize;

use super::Console;
use super::routes::problem;
use crate::chain::{Effect, Link, Service};
use crate::scenario::{Plan, Protection};

const RATES: [(&str, u32); 5] = [("off", 0), ("10", 10), ("50", 50), ("100", 100), ("200", 200)];

const EFFECTS: [(&str, Option<Effect>); 7] = [
    ("healthy", None),
    ("replies 5 s late", Some(Effect::LateReplies(5_000))),
    ("requests 5 s late", Some(Effect::LateRequests(5_000))),
    ("replies lost", Some(Effect::LostReplies)),
    ("requests lost", Some(Effect::LostRequests)),
    ("reset", Some(Effect::Reset)),
    ("refused", Some(Effect::Refused)),
];

/// The PSP's latency, error rate and rate of lost replies.
const MOODS: [(&str, (u32, f64, f64)); 5] = [
    ("healthy", (50, 0.0, 0.0)),
    ("takes 5 s", (5_000, 0.0, 0.0)),
    ("1 in 10 fails", (50, 0.1, 0.0)),
    ("all fail", (50, 1.0, 0.0)),
    ("loses 1 in 5 replies", (50, 0.0, 0.2)),
];

/// Switches under one heading.
#[derive(Serialize)]
pub(super) struct Group {
    title: &'static str,
    /// Radio buttons, or else check boxes.
    one_of: bool,
    /// Why they cannot be used.
    locked: Option<&'static str>,
    switches: Vec<Switch>,
}

/// `PUT /api/switches/{id}` takes the label of a radio button, or "on" or "off" for a check box.
#[derive(Serialize)]
struct Switch {
    id: String,
    label: String,
    is_on: bool,
}

impl Group {
    fn one_of<T: PartialEq>(
        title: &'static str,
        id: &str,
        choices: &[(&str, T)],
        now: Option<T>,
    ) -> Self {
        let switch = |(label, choice): &(&str, T)| Switch {
            id: id.to_owned(),
            label: (*label).to_owned(),
            is_on: now.as_ref() == Some(choice),
        };
        Self { title, one_of: true, locked: None, switches: choices.iter().map(switch).collect() }
    }

    fn any_of(
        title: &'static str,
        locked: Option<&'static str>,
        boxes: impl Iterator<Item = (String, bool)>,
    ) -> Self {
        let switch =
            |(id, is_on): (String, bool)| Switch { label: id.replace('_', " "), id, is_on };
        Self { title, one_of: false, locked, switches: boxes.map(switch).collect() }
    }
}

pub(super) async fn read(Console { chain, traffic, .. }: &Console) -> Vec<Group> {
    let toxiproxy = chain.toxiproxy();
    let (links, psp, plan) = tokio::join!(
        toxiproxy.links(),
        chain.policy::<Behaviour>(Service::Psp),
        Plan::of_chain(chain)
    );
    // A fault that is none of ours lights no button, not even "healthy".
    let effect = |link| {
        links.as_ref().ok().and_then(|links| {
            if links.is_faulty(link) { links.effect(link).map(Some) } else { Some(None) }
        })
    };
    let mood = psp.ok().map(|psp| (psp.latency_ms, psp.error_rate, psp.lost_reply_rate));

    let unreadable = plan.is_err().then_some("A service does not answer, or is not ours.");
    let kept_data =
        (!chain.endpoints.throw_away).then_some("These need `cascade up --throw-away`.");
    let plan = plan.unwrap_or_else(|_| Plan::new(Profile::Fast));
    let protections = Protection::ALL
        .map(|protection| (protection.to_string(), plan.protections().contains(&protection)));
    let mistakes = policy::fields(&plan.booking.mistakes)
        .into_iter()
        .filter_map(|(name, on)| Some((name, on.as_bool()?)))
        // The console has no liveness probe, so that switch would do nothing.
        .filter(|(name, _)| name != "liveness_checks_payment");
    vec![
        Group::one_of("Load: confirms per second", "load", &RATES, Some(traffic.rate())),
        Group::any_of("Protections", unreadable, protections.into_iter()),
        Group::one_of("Fault: link to the PSP", "psp-link", &EFFECTS, effect(Link::Psp)),
        Group::one_of("Fault: link to payment", "payment-link", &EFFECTS, effect(Link::Payment)),
        Group::one_of("Fault: the PSP itself", "psp", &MOODS, mood),
        Group::any_of("Mistakes", unreadable.or(kept_data), mistakes),
    ]
}

pub(super) async fn throw(
    Console { chain, traffic, .. }: &Console,
    id: &str,
    value: &str,
) -> Result<(), Problem> {
    let thrown = match id {
        "load" => {
            traffic.set_rate(choose(&RATES, value)?);
            Ok(())
        }
        "psp-link" | "payment-link" => {
            let link = if id == "psp-link" { Link::Psp } else { Link::Payment };
            match choose(&EFFECTS, value)? {
                Some(effect) => chain.toxiproxy().start(link, effect).await,
                None => chain.toxiproxy().end(link).await,
            }
        }
        "psp" => {
            let (latency_ms, error_rate, lost_reply_rate) = choose(&MOODS, value)?;
            let usual = chain.policy(Service::Psp).await.map_err(problem)?;
            chain
                .configure(
                    Service::Psp,
                    &Behaviour { latency_ms, error_rate, lost_reply_rate, ..usual },
                )
                .await
        }
        _ => {
            let mut plan = Plan::of_chain(chain).await.map_err(problem)?;
            tick(&mut plan, id, choose(&[("on", true), ("off", false)], value)?)?;
            // Booking itself refuses a mistake, unless its data is throw-away.
            plan.apply(chain).await
        }
    };
    thrown.map_err(problem)
}

/// `id` is a protection, `protections` for all of them, or a mistake.
fn tick(plan: &mut Plan, id: &str, is_on: bool) -> Result<(), Problem> {
    let is_meant = |protection: &Protection| id == "protections" || id == protection.to_string();
    if !Protection::ALL.iter().any(is_meant) {
        let mistake = policy::set(&mut plan.booking.mistakes, id, is_on.into());
        return mistake.map_err(|_| Problem::not_found("There is no such switch."));
    }
    let before = plan.protections();
    let after = Protection::ALL.into_iter().filter(|protection| {
        if is_meant(protection) { is_on } else { before.contains(protection) }
    });
    plan.keep_only(&after.collect::<Vec<_>>());
    Ok(())
}

fn choose<T: Copy>(choices: &[(&str, T)], label: &str) -> Result<T, Problem> {
    let choice = choices.iter().find(|(its_label, _)| *its_label == label);
    choice
        .map(|(_, choice)| *choice)
        .ok_or_else(|| Problem::invalid("The switch has no such position."))
}

//! Checks every seat and every charge against the PSP's ledger, which is the truth about money.
//!
//! Bookings and ledger are read side by side in the same order, a page at a time, so memory does not
//! grow with them. On a live stack the two are read at slightly different moments, and a payment that
//! lands in between looks like a violation. So one counts only if a second reading still shows it.

mod books;
mod findings;
mod invariants;
mod seats;
mod settle;

use std::collections::{BTreeMap, HashSet};

use cascade_booking::model::Status;
use time::OffsetDateTime;
use uuid::Uuid;

use self::books::Books;
pub use self::findings::{Finding, Findings, Invariant, Totals};
use self::invariants::{Inspector, Violation};
use crate::chain::Chain;

/// The last status that a client was told, by booking.
pub type Told = BTreeMap<Uuid, Status>;

/// What to audit.
#[derive(Clone, Copy)]
pub enum Scope<'a> {
    /// Every booking in booking's database, while buyers may still be at work. Nobody recorded what
    /// they were told, so that is not checked.
    Live,
    /// Every booking in booking's database, after a load that recorded its answers has ended.
    AfterLoad(&'a Told),
    /// Only the bookings that such a load was told of, each read by `GET`, and their charges.
    /// This needs none of booking's tables, and ignores whatever else the stack has been used for.
    FromOutside(&'a Told),
}

impl<'a> Scope<'a> {
    fn told(self) -> Option<&'a Told> {
        match self {
            Self::Live => None,
            Self::AfterLoad(told) | Self::FromOutside(told) => Some(told),
        }
    }
}

/// Gives reconciliation its time, and then checks the six invariants.
pub async fn audit(chain: &Chain, scope: Scope<'_>) -> anyhow::Result<Findings> {
    let books = Books::open(chain, scope)?;
    let settled = settle::wait(chain, &books, scope).await?;
    inspect(&books, scope, settled).await
}

/// Checks the five invariants that hold at every moment, without waiting for a reconciler.
pub async fn audit_at_once(chain: &Chain, scope: Scope<'_>) -> anyhow::Result<Findings> {
    inspect(&Books::open(chain, scope)?, scope, Err("reconciliation was not waited for")).await
}

async fn inspect(
    books: &Books<'_>,
    scope: Scope<'_>,
    settled: Result<OffsetDateTime, &'static str>,
) -> anyhow::Result<Findings> {
    let read = async |found: &mut dyn FnMut(Violation)| {
        let mut inspector = Inspector::new(settled.as_ref().ok().copied());
        books.read(|account| inspector.inspect(&account, found)).await
    };

    let mut suspects = HashSet::new();
    let mut totals =
        read(&mut |violation| _ = suspects.insert((violation.invariant, violation.id))).await?;
    let mut findings = Findings::default();
    if !suspects.is_empty() {
        let mut confirm = |violation: Violation| {
            if suspects.contains(&(violation.invariant, violation.id)) {
                findings.add(violation);
            }
        };
        totals = read(&mut confirm).await?;
    }

    findings.totals = totals;
    if let Err(reason) = settled {
        findings.skip(Invariant::StillPending, reason);
    }
    if scope.told().is_none() {
        findings.skip(Invariant::BrokenPromises, "there is no record of what buyers were told");
    }
    Ok(findings)
}

//! A wrong way to call the PSP, for experiments. **Do not copy this file.**
//!
//! It is a wrapper around the real client, and is off unless the lab asks.

use std::ops::Deref;

use cascade_resilience::{BudgetPolicy, Failure, Keyed, Retrier, RetryPolicy};
use cascade_service::http::Context;
use serde::{Deserialize, Serialize};

use crate::Policy;
use crate::model::{Payment, Status};
use crate::psp::Psp;

const NO_BUDGET: BudgetPolicy = BudgetPolicy { enabled: false, percent: 0, burst: 0 };

/// The `mistakes` section of payment's policy.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Mistakes {
    /// Tries the PSP three times, although booking is trying payment three times.
    pub retries_too: bool,
}

/// The PSP's client, which it derefs to for everything but a charge.
pub(crate) struct Mistaken {
    psp: Psp,
    retrier: Retrier,
}

impl Mistaken {
    pub(crate) fn new(psp: Psp, policy: &Policy) -> Self {
        Self { psp, retrier: Retrier::new("psp", retries(policy), NO_BUDGET) }
    }

    pub(crate) async fn charge(
        &self,
        context: &Context,
        payment: &Payment,
    ) -> Result<Status, Failure> {
        let keyed = Keyed { key: payment.id, request: payment };
        self.retrier
            .run(&keyed, context.deadline, |keyed| self.psp.charge(context, keyed.request))
            .await
    }

    pub(crate) fn reconfigure(&self, policy: &Policy) {
        self.retrier.reconfigure(retries(policy), NO_BUDGET);
        self.psp.reconfigure(policy);
    }
}

impl Deref for Mistaken {
    type Target = Psp;

    fn deref(&self) -> &Psp {
        &self.psp
    }
}

fn retries(policy: &Policy) -> RetryPolicy {
    RetryPolicy { enabled: policy.mistakes.retries_too, ..RetryPolicy::default() }
}

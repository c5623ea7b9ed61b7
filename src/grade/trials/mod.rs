//! One function for each check. It gives what was seen, or flunks the service.

pub(super) mod basics;
pub(super) mod breaker;
pub(super) mod crash;
pub(super) mod deadline;
pub(super) mod lapse;
pub(super) mod money;
pub(super) mod outage;
pub(super) mod retries;
pub(super) mod rush;
pub(super) mod slow_reply;

use crate::chain::Effect;

/// Payment answers later than any confirm may.
const SLOW: Effect = Effect::LateReplies(10_000);

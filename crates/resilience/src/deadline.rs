//! Without a deadline, every layer waits for its own timeout, and goes on working long after the
//! buyer has left.
//!
//! The rule: a request gets one deadline when it arrives. Queueing, SQL, attempts and backoffs all
//! spend from it, and a dependency is told only what is left. The cost: work that would have
//! finished a moment later is given up, so its outcome is unknown.

use std::time::Duration;

use tokio::time::Instant;

/// The moment after which nobody wants the answer.
///
/// It is on the monotonic clock. Between machines it travels as a duration, since their clocks
/// disagree.
///
/// ```
/// use cascade_resilience::Deadline;
/// use std::time::Duration;
///
/// let request = Deadline::after(Duration::from_secs(3));
/// let for_the_call = request.keeping(Duration::from_millis(100));
/// assert!(for_the_call.remaining() <= Some(Duration::from_millis(2900)));
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Deadline(Option<Instant>);

/// The deadline came first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[error("the deadline has passed")]
pub struct DeadlineExceeded;

impl Deadline {
    /// Waits for ever, as an unprotected service does.
    pub const NEVER: Self = Self(None);

    /// A deadline this long from now.
    pub fn after(patience: Duration) -> Self {
        Self(Instant::now().checked_add(patience))
    }

    /// The time left, or `None` for [`Deadline::NEVER`].
    pub fn remaining(self) -> Option<Duration> {
        self.0.map(|at| at.saturating_duration_since(Instant::now()))
    }

    /// Whether more than `work` is left.
    pub fn has_room_for(self, work: Duration) -> bool {
        self.remaining().is_none_or(|left| left > work)
    }

    /// Whether the time is up.
    pub fn is_spent(self) -> bool {
        !self.has_room_for(Duration::ZERO)
    }

    /// An earlier deadline, which keeps `reserve` for the work that follows.
    #[must_use]
    pub fn keeping(self, reserve: Duration) -> Self {
        Self(self.0.map(|at| at.checked_sub(reserve).unwrap_or_else(Instant::now)))
    }

    /// This deadline, or `limit` from now if that is sooner. A deadline only ever shrinks.
    #[must_use]
    pub fn at_most(self, limit: Duration) -> Self {
        if self.has_room_for(limit) { Self::after(limit) } else { self }
    }

    /// Whichever of the two comes first.
    #[must_use]
    pub fn or_sooner(self, other: Self) -> Self {
        Self(self.0.into_iter().chain(other.0).min())
    }

    /// Runs `work` until the deadline, and then drops it. If the time is already up, `work` is not
    /// started.
    pub async fn run<T>(self, work: impl Future<Output = T>) -> Result<T, DeadlineExceeded> {
        match self.0 {
            None => Ok(work.await),
            Some(_) if self.is_spent() => Err(DeadlineExceeded),
            Some(at) => tokio::time::timeout_at(at, work).await.map_err(|_| DeadlineExceeded),
        }
    }
}

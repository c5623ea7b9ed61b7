//! A dependency that says "too many requests" means all of ours, not only the one that it refused. If
//! the others keep coming, and refused calls count against the quota, it never lets us back in.
//!
//! The rule: after such an answer, send nothing until the time that it named. The cost: calls that
//! might have fitted are refused here.

use std::time::Duration;

use parking_lot::Mutex;
use tokio::time::Instant;

use crate::Failure;

/// One wrong `Retry-After` must not stop sales for an hour.
const LONGEST: Duration = Duration::from_secs(60);

/// Remembers how long a dependency has asked us to stay away.
///
/// ```
/// use cascade_resilience::Holdoff;
/// use std::time::Duration;
///
/// let holdoff = Holdoff::default();
/// assert!(holdoff.check().is_ok());
/// holdoff.stay_away(Duration::from_secs(2));
/// assert!(holdoff.check().is_err());
/// ```
#[derive(Debug, Default)]
pub struct Holdoff(Mutex<Option<Instant>>);

impl Holdoff {
    /// Fails with [`Failure::Busy`], and the time that is left, while we are to stay away.
    pub fn check(&self) -> Result<(), Failure> {
        match self.0.lock().and_then(|until| until.checked_duration_since(Instant::now())) {
            Some(left) if !left.is_zero() => Err(Failure::Busy(Some(left))),
            _ => Ok(()),
        }
    }

    /// Notes a `Retry-After`. It never shortens an earlier one.
    pub fn stay_away(&self, wait: Duration) {
        let mut until = self.0.lock();
        *until = (*until).max(Some(Instant::now() + wait.min(LONGEST)));
    }
}

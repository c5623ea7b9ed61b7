//! Counts by reason. The protections keep their own, so that they need no metrics library.

use std::collections::BTreeMap;

use parking_lot::Mutex;

/// Counters by label. Labels are literals, so there can only be a few.
///
/// ```
/// let tally = cascade_resilience::Tally::of(&["hit", "miss"]);
/// tally.add("hit");
/// assert_eq!(tally.counts(), [("hit", 1), ("miss", 0)].into());
/// ```
#[derive(Debug, Default)]
pub struct Tally(Mutex<BTreeMap<&'static str, u64>>);

impl Tally {
    /// Counters that show these labels from the start, at zero. A rate cannot be taken of a series
    /// that first appears with its first event.
    pub fn of(labels: &[&'static str]) -> Self {
        Self(Mutex::new(labels.iter().map(|&label| (label, 0)).collect()))
    }

    /// Counts one.
    pub fn add(&self, label: &'static str) {
        *self.0.lock().entry(label).or_default() += 1;
    }

    /// All the counts so far.
    pub fn counts(&self) -> BTreeMap<&'static str, u64> {
        self.0.lock().clone()
    }
}

//! Repeating a charge whose reply was lost takes the money twice.
//!
//! The rule: only a read, or a write that carries an idempotency key, may be sent again. The
//! [`Retrier`](crate::Retrier) takes nothing else, so the compiler checks the rule.

/// A request that does no harm when it arrives twice.
///
/// A bare write is not one:
///
/// ```compile_fail,E0277
/// # use cascade_resilience::{Deadline, Failure, Retrier};
/// # async fn pay(retrier: Retrier) {
/// struct Charge(u64);
/// retrier.run(&Charge(1250), Deadline::NEVER, |_| async { Ok::<_, Failure>(()) }).await;
/// # }
/// ```
pub trait Repeatable: sealed::Sealed {}

/// A request that changes nothing, such as a GET.
#[derive(Clone, Copy, Debug)]
pub struct Read<R>(pub R);

/// A write, with the key by which the receiver knows a repeat. Every attempt carries the same key.
#[derive(Clone, Copy, Debug)]
pub struct Keyed<K, R> {
    /// The idempotency key.
    pub key: K,
    /// The write itself.
    pub request: R,
}

impl<R> Repeatable for Read<R> {}
impl<K, R> Repeatable for Keyed<K, R> {}

mod sealed {
    pub trait Sealed {}
    impl<R> Sealed for super::Read<R> {}
    impl<K, R> Sealed for super::Keyed<K, R> {}
}

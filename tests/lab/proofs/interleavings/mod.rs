//! Confirm, reconcile, cancel and expiry, in seeded random orders, on one booking.
//!
//! The real checkout, reconciler and SQL run against the real payment service and PSP. Only the
//! network between booking and payment is ours, and each step moves one message through it.

mod network;
mod world;

use proptest::collection::vec;
use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed, TestError, TestRunner};

use self::world::{Design, Step, World};
use crate::support::Lab;

fn step() -> impl Strategy<Value = Step> {
    let which = || 0..4usize;
    prop_oneof![
        4 => (any::<bool>(), proptest::option::of(0..3u8)).prop_map(|(good_card, key)| Step::Confirm { good_card, key }),
        3 => Just(Step::Reconcile),
        7 => which().prop_map(Step::Deliver),
        5 => which().prop_map(Step::Answer),
        1 => which().prop_map(Step::TimeOut),
        1 => Just(Step::GiveUp),
        1 => prop_oneof![Just(Step::Lapse), Just(Step::Expire), Just(Step::BuyerCancels), Just(Step::RivalHolds)],
    ]
}

/// The shortest order of steps that it finds to break an invariant, with what broke.
fn counterexample(design: Design) -> Option<(String, Vec<Step>)> {
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap();
    let lab = runtime.block_on(Lab::start());
    let world = runtime.block_on(async { World::new(&lab, design).await });
    let config = Config {
        cases: 400,
        max_shrink_iters: 100,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..Config::default()
    };
    let play = |steps: Vec<Step>| runtime.block_on(world.play(&steps)).map_err(TestCaseError::fail);
    match TestRunner::new(config).run(&vec(step(), 1..40), play) {
        Ok(()) => None,
        Err(TestError::Fail(broken, steps)) => Some((broken.to_string(), steps)),
        Err(aborted) => panic!("{aborted}"),
    }
}

#[test]
fn no_order_of_steps_breaks_an_invariant() {
    assert_eq!(counterexample(Design::Ours), None);
}

#[test]
fn without_the_cancel_fence_a_late_charge_takes_money_for_nothing() {
    let (broken, steps) = counterexample(Design::NoCancelFence).expect("it is found");
    println!("{broken}: {steps:?}");
    assert!(broken.contains("charged"), "{broken}");
}

#[test]
fn without_the_payment_id_in_the_guard_an_old_answer_undoes_a_newer_payment() {
    let (broken, steps) = counterexample(Design::GuardByStatusAlone).expect("it is found");
    println!("{broken}: {steps:?}");
    assert!(broken.contains("charged"), "{broken}");
}

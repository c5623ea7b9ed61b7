//! What the protections report of themselves. Dashboards and alerts believe it.

use cascade_resilience::{
    BudgetPolicy, Lane, LanePolicy, Retrier, RetryBudget, Slots, SlotsPolicy,
};

#[test]
fn a_lane_and_a_retrier_report_under_their_names_and_from_zero() {
    let lane = Lane::new("psp", LanePolicy::default());
    let _places = [(); 2].map(|()| lane.bulkhead().try_enter().unwrap());
    assert_eq!((lane.name(), lane.bulkhead().limit(), lane.bulkhead().in_flight()), ("psp", 32, 2));
    assert_eq!(lane.attempts().counts().get("timed_out"), Some(&0));
    assert_eq!(Retrier::new("psp", Default::default(), Default::default()).name(), "psp");
}

#[tokio::test]
async fn slots_report_their_limit_and_how_many_are_busy() {
    let slots = Slots::new(SlotsPolicy::default());
    let _taken = (slots.enter().await.unwrap(), slots.enter().await.unwrap());
    assert_eq!((slots.limit(), slots.busy()), (200, 2));
}

#[test]
fn a_budget_is_refilled_by_a_new_policy_and_not_by_the_same_one() {
    let budget = RetryBudget::new(BudgetPolicy::default());
    assert!(budget.try_spend());
    budget.reconfigure(BudgetPolicy::default());
    assert_eq!(budget.available(), 9);
    budget.reconfigure(BudgetPolicy { burst: 3, ..BudgetPolicy::default() });
    assert_eq!(budget.available(), 3);
}

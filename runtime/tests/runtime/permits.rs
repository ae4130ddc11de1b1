use kelson_runtime::{Permits, Priority};

use crate::support::*;

#[test]
fn requests_are_served_in_order_and_a_large_one_is_not_overtaken() {
    let permits = Permits::new(&scheduler(1), 10);
    let [first, large, small] = [6, 8, 1].map(|weight| permits.acquire(weight));
    assert!(first.is_ready() && !large.is_ready() && !small.is_ready());
    assert!(permits.try_acquire(1).is_none());
    let kept = first.wait().unwrap().clone();
    drop(first);
    assert_eq!((permits.held(), permits.waiting()), (6, 2));
    drop(kept);
    assert!(large.is_ready() && small.is_ready());
    assert_eq!(permits.held(), 9);
}

#[test]
fn a_request_above_the_capacity_goes_through_alone() {
    let permits = Permits::new(&scheduler(1), 10);
    let [first, huge, last] = [1, u64::MAX, 1].map(|weight| permits.acquire(weight));
    assert!(!huge.is_ready());
    drop(first);
    assert!(huge.is_ready() && !last.is_ready());
    drop(huge);
    assert!(last.is_ready());
}

#[test]
fn dropping_a_request_lets_those_behind_it_through() {
    let permits = Permits::new(&scheduler(1), 10);
    let [_held, blocker, behind] = [5, 10, 5].map(|weight| permits.acquire(weight));
    let chain = blocker.map(|_| ());
    drop(blocker);
    assert!(!behind.is_ready());
    drop(chain);
    assert!(behind.is_ready());
    assert_eq!((permits.held(), permits.waiting()), (10, 0));
}

#[test]
fn a_priority_set_on_the_end_of_a_chain_reorders_the_queue() {
    let scheduler = scheduler(2);
    let log = Log::default();
    let permits = Permits::new(&scheduler, 1);
    let held = permits.try_acquire(1).unwrap();
    let loads = ['d', 'c', 'b', 'a'].map(|mark| {
        let write = log.writer(mark);
        let priority = if mark == 'b' { Priority::High } else { Priority::Normal };
        let request = permits.acquire_with_priority(1, priority);
        request.map(move |_| write()).map(|()| ())
    });
    loads[0].set_priority(Priority::Low);
    loads[3].set_priority(Priority::Urgent);
    drop(held);
    scheduler.join_all(loads).wait_timeout(TIMEOUT).unwrap();
    assert_eq!((log.text().as_str(), permits.held()), ("abcd", 0));
}

#[test]
fn the_budget_holds_under_cancellation_and_changes_of_priority() {
    let scheduler = scheduler(4);
    let permits = Permits::new(&scheduler, 100);
    let mut random = fastrand::Rng::with_seed(1);
    let mut loads = Vec::new();
    for _ in 0..5000 {
        let budget = permits.clone();
        loads.push(permits.acquire(random.u64(..60)).map(move |_| budget.held()));
        let other = random.usize(..loads.len());
        match random.u8(..4) {
            0 => drop(loads.swap_remove(other)),
            1 => loads[other].set_priority(Priority::High),
            _ => {}
        }
    }
    assert!(loads.iter().all(|load| *load.wait_timeout(TIMEOUT).unwrap() <= 100));
    eventually(|| permits.held() == 0 && permits.waiting() == 0);
}

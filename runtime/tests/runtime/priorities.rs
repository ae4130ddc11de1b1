use kelson_runtime::Cache;
use kelson_runtime::Priority::{High, Low, Normal, Urgent};

use crate::support::*;

#[test]
fn queued_tasks_start_by_their_latest_priority() {
    let scheduler = scheduler(1);
    let log = Log::default();
    let busy = occupy(&scheduler);
    let spawn = |(mark, priority)| scheduler.task().priority(priority).spawn(log.writer(mark));
    let tasks = [('e', Urgent), ('d', Low), ('c', Normal), ('b', High), ('a', Low)].map(spawn);
    tasks[0].set_priority(Low);
    tasks[4].set_priority(Urgent);
    drop(busy);
    eventually(|| tasks.iter().all(|task| task.is_ready()));
    assert_eq!(log.text(), "abcde");
}

#[test]
fn a_priority_passes_down_a_chain_in_both_directions() {
    let scheduler = scheduler(1);
    let (promise, first) = scheduler.promise::<()>();
    let cache = Cache::<u8, ()>::new(&scheduler);
    let last = cache.get_or_load(&0, move || first.with_priority(High).map(|()| ()).map(|()| ()));
    assert_eq!(last.priority(), High);
    for priority in [Low, Urgent, Normal, Low] {
        last.set_priority(priority);
        assert_eq!(promise.priority(), priority);
    }
}

#[test]
fn shared_work_is_not_lowered_below_what_others_ask() {
    let scheduler = scheduler(1);
    let (promise, shared) = scheduler.promise::<()>();
    let [a, b] = [High, Urgent].map(|p| scheduler.task().priority(p).after(&shared).spawn(|| ()));
    assert_eq!(promise.priority(), Urgent);
    b.set_priority(Low);
    assert_eq!(promise.priority(), High);
    a.set_priority(Low);
    assert_eq!(promise.priority(), Normal, "`shared` is still held directly");
}

#[test]
fn work_that_then_starts_later_takes_the_outer_priority() {
    let scheduler = scheduler(1);
    for priority in [Low, Urgent] {
        let (promise, inner) = scheduler.promise::<()>();
        let _outer = scheduler.task().priority(priority).spawn_then(|| inner);
        eventually(|| promise.priority() == priority);
    }
}

#[test]
fn a_task_lends_its_priority_to_what_it_waits_for() {
    let scheduler = scheduler(1);
    let (promise, awaited) = scheduler.task().priority(Low).promise::<()>();
    let _waiter = scheduler.task().priority(High).spawn(move || awaited.wait().is_ok());
    eventually(|| promise.priority() == High);
}

#[test]
fn a_worker_that_feeds_itself_still_takes_tasks_from_outside() {
    fn respawn(scheduler: kelson_runtime::Scheduler, stop: Counter) {
        if stop.get() == 0 {
            scheduler.clone().spawn(|| respawn(scheduler, stop)).detach();
        }
    }
    let scheduler = scheduler(1);
    let stop = Counter::default();
    respawn(scheduler.clone(), stop.clone());
    scheduler.spawn(|| ()).wait_timeout(TIMEOUT).unwrap();
    scheduler.spawn(stop.adder()).wait_timeout(TIMEOUT).unwrap();
}

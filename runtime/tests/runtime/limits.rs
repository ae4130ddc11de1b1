use std::collections::HashSet;
use std::sync::{Arc, Barrier};
use std::thread;
use std::time::Duration;

use kelson_runtime::Scheduler;

use crate::support::*;

/// Returns only once `count` tasks have run at the same time.
fn meet(scheduler: &Scheduler, count: usize) {
    let barriers = std::iter::repeat_n(Arc::new(Barrier::new(count)), count);
    let tasks = barriers.map(|barrier| scheduler.spawn(move || barrier.wait().is_leader()));
    scheduler.join_all(tasks).wait_timeout(TIMEOUT).unwrap();
}

/// How many threads a batch of tasks ran on.
fn threads_at_work(scheduler: &Scheduler) -> usize {
    let work = || {
        thread::sleep(Duration::from_millis(1));
        thread_name()
    };
    let names = scheduler.join_all((0..40).map(|_| scheduler.spawn(work)));
    HashSet::<String>::from_iter(names.wait().unwrap().iter().map(|name| (**name).clone())).len()
}

#[test]
fn only_so_many_workers_take_tasks_until_the_limit_is_lifted() {
    let scheduler = scheduler(4);
    for (limit, working) in [(2, 2), (0, 1), (3, 3)] {
        scheduler.limit_workers(limit);
        meet(&scheduler, working);
        eventually(|| threads_at_work(&scheduler) == working);
    }
    scheduler.limit_workers(usize::MAX);
    meet(&scheduler, 4);
}

#[test]
fn no_task_is_stranded_with_a_worker_that_rests() {
    let scheduler = scheduler(4);
    for round in 0..2000 {
        let inner = scheduler.clone();
        let sum = scheduler.task().spawn_then(move || {
            let parts = Vec::from_iter((1..=3).map(|part| inner.spawn(move || part).map(|it| *it)));
            inner.limit_workers(round % 5);
            inner.join_all(parts).map(|parts| parts.iter().map(|part| **part).sum::<u32>())
        });
        assert_eq!(*sum.wait_timeout(TIMEOUT).unwrap(), 6);
    }
}

#[test]
fn a_limited_scheduler_waits_in_tasks_and_shuts_down() {
    without_hanging(|| {
        let scheduler = scheduler(3);
        scheduler.limit_workers(1);
        eventually(|| threads_at_work(&scheduler) == 1);
        let inner = scheduler.clone();
        let nested = scheduler.spawn(move || *inner.spawn(|| 7).map(|it| *it).wait().unwrap());
        assert_eq!(*nested.wait().unwrap(), 7);
        let ran = Counter::default();
        (0..100).for_each(|_| scheduler.spawn(ran.adder()).detach());
        scheduler.shutdown();
        assert_eq!(ran.get(), 100);
    });
}

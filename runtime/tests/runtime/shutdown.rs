use std::sync::mpsc;

use kelson_runtime::{ErrorKind, Priority, Scheduler, Status, is_wanted};

use crate::support::*;

#[test]
fn queued_work_fails_while_detached_work_runs_with_all_it_needs() {
    without_hanging(|| {
        for scheduler in [scheduler(1), hosted()] {
            let runs = Counter::default();
            let log = Log::default();
            let running = scheduler.spawn(|| eventually(|| !is_wanted()));
            eventually(|| running.status() == Status::Running);
            let queued: Vec<_> = (0..50).map(|_| scheduler.spawn(runs.adder())).collect();
            let inner = scheduler.clone();
            let save = log.writer('b');
            let encoded = scheduler.task().priority(Priority::Low).spawn(log.writer('a'));
            encoded.map(move |()| inner.spawn(|| ()).map(move |()| save()).wait().is_ok()).detach();

            scheduler.shutdown();
            assert!(running.is_ready());
            assert_eq!((log.text().as_str(), runs.get(), runs.clones()), ("ab", 0, 0));
            assert!(queued.iter().all(|task| task.error().unwrap().kind() == ErrorKind::ShutDown));
            assert_eq!(scheduler.spawn(|| ()).wait().unwrap_err().kind(), ErrorKind::ShutDown);
            assert_eq!(scheduler.parallel_for(0..9, drop).unwrap_err().kind(), ErrorKind::ShutDown);
        }
    });
}

#[test]
fn a_task_that_waits_for_an_open_promise_does_not_hold_the_shutdown_up() {
    without_hanging(|| {
        let scheduler = scheduler(1);
        let (promise, never) = scheduler.promise::<()>();
        let dependant = never.map(|()| ());
        let waiter = scheduler.try_spawn(move || never.wait().copied());
        eventually(|| promise.is_awaited());
        drop(scheduler);
        assert_eq!(waiter.error().unwrap().kind(), ErrorKind::ShutDown);
        promise.resolve(());
        assert_eq!(dependant.error().unwrap().kind(), ErrorKind::ShutDown);
    });
}

#[test]
fn an_unowned_clone_in_a_task_does_not_keep_the_workers_running() {
    without_hanging(|| {
        let scheduler = scheduler(1);
        let inner = scheduler.unowned();
        assert_eq!(*inner.clone().spawn(|| 7).wait().unwrap(), 7);
        let running = scheduler.spawn(move || {
            eventually(|| !is_wanted());
            inner.spawn(|| ())
        });
        eventually(|| running.status() == Status::Running);
        drop(scheduler);
        assert_eq!(running.try_get().unwrap().error().unwrap().kind(), ErrorKind::ShutDown);
    });
}

#[test]
fn the_last_reference_may_be_dropped_on_a_worker_and_nothing_is_left() {
    for workers in [1, 4] {
        let held_by_pool = Counter::default();
        let hook = held_by_pool.clone();
        let builder = Scheduler::builder().workers(workers).on_thread_start(move || _ = hook.add());
        let scheduler = builder.build().unwrap();
        let (go, wait) = mpsc::channel::<()>();
        let last = scheduler.clone();
        let task = scheduler.spawn(move || {
            wait.recv().unwrap_err();
            drop(last);
        });
        drop((scheduler, go));
        task.wait_timeout(TIMEOUT).unwrap();
        drop(task);
        eventually(|| held_by_pool.clones() == 0);
        assert_eq!(held_by_pool.get(), workers);
    }
}

#[test]
fn dropping_it_on_another_schedulers_worker_does_not_wait() {
    without_hanging(|| {
        for other in [scheduler(1), hosted()] {
            let dropped = scheduler(1);
            let _busy = occupy(&dropped);
            let task = other.spawn(|| drop(dropped));
            eventually(|| task.is_ready());
        }
    });
}

#[test]
fn options_that_cannot_work_are_refused() {
    let error = Scheduler::builder().thread_name("a\0").build().unwrap_err();
    assert_eq!(error.to_string(), r#"the thread name "a\0" holds a NUL"#);
    let error = Scheduler::builder().workers(0).build().unwrap_err();
    assert_eq!(error.to_string(), "a scheduler needs from 1 to 4096 workers, not 0");
}

use std::cell::RefCell;
use std::rc::Rc;
use std::sync::mpsc;

use kelson_runtime::{Cache, Handle, NonBlocking, Scheduler, Status, block_in_place};

use crate::support::*;

#[test]
fn more_waiting_jobs_than_workers_all_finish() {
    without_hanging(|| {
        for scheduler in [scheduler(1), scheduler(4), hosted()] {
            let cache = Cache::<usize, usize>::new(&scheduler);
            let jobs = (0..=scheduler.workers()).map(|key| {
                let (cache, inner) = (cache.clone(), scheduler.clone());
                let load = move || inner.spawn(move || key).map(|key| key * 2);
                scheduler.spawn(move || *cache.get_or_load(&key, load).wait().unwrap())
            });
            for (key, job) in jobs.collect::<Vec<_>>().into_iter().enumerate() {
                // Polled, since a wait here would itself lend the host's pool a thread.
                eventually(|| job.try_get() == Some(&(key * 2)));
            }
        }
    });
}

/// A worker that helped with any queued task while it waits could run C on top of A.
#[test]
fn a_waiting_worker_never_runs_a_task_that_waits_for_it() {
    without_hanging(|| {
        let scheduler = scheduler(2);
        for round in 0..10_000 {
            let (promise, b) = scheduler.promise();
            let a = scheduler.spawn(move || b.wait().unwrap() + 1);
            let c = scheduler.spawn(move || a.wait().unwrap() + 1);
            scheduler.spawn(move || promise.resolve(round)).detach();
            assert_eq!(*c.wait().unwrap(), round + 2);
        }
    });
}

#[test]
fn a_worker_runs_the_task_that_it_waits_for() {
    let scheduler = scheduler(1);
    let inner = scheduler.clone();
    let name = scheduler.spawn(move || inner.spawn(thread_name).wait().unwrap().clone());
    assert_eq!(name.wait_timeout(TIMEOUT).unwrap(), "kelson-0");
}

#[test]
fn deeply_nested_waits_move_to_fresh_stacks() {
    fn count_down(scheduler: Scheduler, n: u32) -> Handle<u32> {
        let inner = scheduler.clone();
        scheduler
            .spawn(move || n.checked_sub(1).map_or(0, |n| count_down(inner, n).wait().unwrap() + 1))
    }
    let scheduler = Scheduler::builder().workers(1).stack_size(256 << 10).build().unwrap();
    assert_eq!(count_down(scheduler.clone(), 2000).wait_timeout(TIMEOUT).unwrap(), &2000);
}

#[test]
fn foreign_blocking_lets_queued_tasks_run() {
    let scheduler = scheduler(1);
    let (send, receive) = mpsc::channel();
    let blocked = scheduler.spawn(move || block_in_place(|| receive.recv().unwrap()));
    eventually(|| blocked.status() == Status::Running);
    scheduler.spawn(move || send.send(8).unwrap()).detach();
    assert_eq!(blocked.wait_timeout(TIMEOUT).unwrap(), &8);
}

#[test]
fn tasks_run_on_the_hosts_pool() {
    let scheduler = hosted();
    let names = scheduler.spawn(thread_name).map(|first| [first.clone(), thread_name()]);
    eventually(|| names.is_ready());
    assert_eq!(names.wait().unwrap(), &["host", "host"]);
}

#[test]
fn a_wait_on_a_marked_thread_is_reported_with_its_call_site() {
    let scheduler = scheduler(1);
    let sites = Rc::new(RefCell::new(Vec::new()));
    let report = sites.clone();
    let mark = NonBlocking::with(move |site| report.borrow_mut().push((site.file(), site.line())));
    let lazy = scheduler.lazy(|| ());
    let line = line!() + 1;
    lazy.wait().unwrap();
    lazy.wait().unwrap();
    drop(mark);
    scheduler.lazy(|| ()).wait().unwrap();
    assert_eq!(*sites.borrow(), [(file!(), line)]);
}

#[test]
fn the_hook_fires_when_a_dependant_is_waited_for_and_not_before() {
    let scheduler = scheduler(1);
    let (flush, flushed) = mpsc::channel();
    let (promise, upload) = scheduler.task().promise_with_hook(move || flush.send(()).unwrap());
    let texture = upload.map(|n: &u8| n + 1).map(|n| n + 1);
    assert!(texture.try_get().is_none() && flushed.try_recv().is_err() && !promise.is_awaited());
    std::thread::spawn(move || flushed.recv().map(|()| promise.resolve(1)));
    assert_eq!(texture.wait_timeout(TIMEOUT).unwrap(), &3);
}

#[test]
fn the_hook_fires_when_its_promise_joins_a_chain_that_is_already_waited_for() {
    let scheduler = scheduler(1);
    let (decode, decoded) = scheduler.promise::<()>();
    let (flush, flushed) = mpsc::channel();
    let (promise, upload) = scheduler.task().promise_with_hook(move || flush.send(()).unwrap());
    let texture = Cache::<u8, u8>::new(&scheduler).get_or_load(&0, || decoded.then(|()| upload));
    std::thread::spawn(move || {
        eventually(|| decode.is_awaited());
        decode.resolve(());
        flushed.recv().map(|()| promise.resolve(1))
    });
    assert_eq!(texture.wait_timeout(TIMEOUT).unwrap(), &1);
}

#[cfg(target_os = "linux")]
#[test]
fn an_idle_worker_is_never_scheduled() {
    let scheduler = scheduler(1);
    let task = scheduler.spawn(|| std::fs::canonicalize("/proc/thread-self").unwrap());
    let status = task.wait().unwrap().join("status");
    let activity = || {
        let status = std::fs::read_to_string(&status).unwrap();
        let lines =
            status.lines().filter(|line| line.starts_with("State") || line.contains("ctxt"));
        lines.collect::<String>()
    };
    eventually(|| {
        let before = activity();
        std::thread::sleep(std::time::Duration::from_millis(300));
        before.contains("sleeping") && before == activity()
    });
}

//! Sleeping and waking. A lost wake-up shows as a deadlock, which loom reports.

use std::sync::Arc;
use std::sync::atomic::Ordering::{Relaxed, SeqCst};

use loom::sync::atomic::{AtomicBool, AtomicU32};
use loom::thread::{self, JoinHandle};

use crate::sleep::Sleep;

/// The queue is a relaxed counter, so that all ordering has to come from [`Sleep`].
struct Pool {
    sleep: Sleep,
    queued: AtomicU32,
    closing: AtomicBool,
}

impl Pool {
    fn start(workers: usize, task: impl Fn() + 'static) -> (Arc<Self>, Vec<JoinHandle<()>>) {
        let queued = AtomicU32::new(0);
        let closing = AtomicBool::new(false);
        let pool = Arc::new(Self { sleep: Sleep::new(workers), queued, closing });
        let task = std::rc::Rc::new(task);
        let spawn = |_| {
            let (pool, task) = (pool.clone(), task.clone());
            thread::spawn(move || pool.work(&*task))
        };
        let workers = (0..workers).map(spawn).collect();
        (pool, workers)
    }

    fn has_work(&self) -> bool {
        self.queued.load(Relaxed) > 0
    }

    fn pop(&self) -> bool {
        self.queued.fetch_update(Relaxed, Relaxed, |queued| queued.checked_sub(1)).is_ok()
    }

    fn push(&self) -> bool {
        self.queued.fetch_add(1, Relaxed);
        self.sleep.notify()
    }

    fn close(&self) {
        self.closing.store(true, SeqCst);
        self.sleep.notify();
    }

    fn work(&self, task: &dyn Fn()) {
        loop {
            self.sleep.start_searching();
            while !self.pop() {
                if !self.sleep.sleep(|| self.has_work(), || self.closing.load(Relaxed)) {
                    while self.pop() {
                        task();
                    }
                    return;
                }
            }
            self.sleep.found_work(|| self.queued.load(Relaxed) as usize);
            task();
        }
    }
}

/// A count that can be waited for.
#[derive(Default)]
struct Latch(loom::sync::Mutex<u32>, loom::sync::Condvar);

impl Latch {
    fn add(&self) {
        *self.0.lock().unwrap() += 1;
        self.1.notify_all();
    }

    fn wait_for(&self, target: u32) {
        let mut count = self.0.lock().unwrap();
        while *count < target {
            count = self.1.wait(count).unwrap();
        }
    }
}

#[test]
fn a_task_pushed_while_the_worker_falls_asleep_is_run() {
    crate::model(5, || {
        let ran = Arc::new(Latch::default());
        let task = ran.clone();
        let (pool, workers) = Pool::start(1, move || task.add());
        assert!(pool.push());
        ran.wait_for(1);
        pool.close();
        workers.into_iter().for_each(|worker| worker.join().unwrap());
    });
}

/// A searcher that had lost its core used to keep the others asleep.
#[test]
fn a_task_is_run_though_a_searcher_stalls() {
    crate::model(4, || {
        let queued = AtomicU32::new(0);
        let closing = AtomicBool::new(false);
        let pool = Arc::new(Pool { sleep: Sleep::new(2), queued, closing });
        pool.sleep.start_searching();
        let other = pool.clone();
        let worker = thread::spawn(move || {
            other.sleep.start_searching();
            while !other.pop() {
                assert!(other.sleep.sleep(|| other.has_work(), || false));
            }
        });
        assert!(pool.push());
        worker.join().unwrap();
    });
}

#[test]
fn two_tasks_that_need_each_other_wake_two_workers() {
    crate::model(2, || {
        let started = Arc::new(Latch::default());
        let task = started.clone();
        let (pool, workers) = Pool::start(2, move || {
            task.add();
            task.wait_for(2);
        });
        assert!(pool.push() && pool.push());
        started.wait_for(2);
        pool.close();
        workers.into_iter().for_each(|worker| worker.join().unwrap());
    });
}

#[test]
fn a_task_pushed_during_shutdown_is_taken_by_a_worker_or_left_to_its_producer() {
    crate::model(5, || {
        let (pool, workers) = Pool::start(1, || ());
        pool.close();
        if !pool.push() {
            pool.pop();
        }
        workers.into_iter().for_each(|worker| worker.join().unwrap());
        assert!(!pool.has_work());
    });
}

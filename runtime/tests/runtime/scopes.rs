use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::atomic::AtomicU8;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Barrier, mpsc};

use kelson_runtime::ErrorKind;

use crate::support::*;

#[test]
fn a_scope_waits_for_tasks_that_its_tasks_spawn() {
    let scheduler = scheduler(2);
    let mut cells = [[0; 8]; 8];
    let result = scheduler.scope(|scope| {
        for row in &mut cells {
            scope.spawn(|| row.iter_mut().for_each(|cell| scope.spawn(|| *cell += 1)));
        }
        "done"
    });
    assert_eq!((result.unwrap(), cells), ("done", [[1; 8]; 8]));
}

#[test]
fn a_panic_in_a_task_or_in_the_body_comes_after_the_other_tasks() {
    let scheduler = scheduler(2);
    let runs = Counter::default();
    let result = scheduler.scope(|scope| {
        scope.spawn(|| panic!("in a task"));
        (0..50).for_each(|_| scope.spawn(|| _ = runs.add()));
    });
    assert_eq!((result.unwrap_err().kind(), runs.get()), (ErrorKind::Panicked, 50));

    let unwound = catch_unwind(AssertUnwindSafe(|| {
        scheduler.scope(|scope| {
            (0..50).for_each(|_| scope.spawn(|| _ = runs.add()));
            panic!("in the body")
        })
    }));
    assert_eq!((unwound.is_err(), runs.get()), (true, 100));
}

#[test]
fn parallel_for_visits_each_index_once_even_when_nested() {
    without_hanging(|| {
        for scheduler in [scheduler(1), scheduler(3), hosted()] {
            let visits: Vec<_> = (0..40 * 40).map(|_| AtomicU8::new(0)).collect();
            let visit = |index: usize| _ = visits[index].fetch_add(1, Relaxed);
            let row = |row| scheduler.parallel_for(row * 40..row * 40 + 40, visit).unwrap();
            scheduler.parallel_for(0..40, row).unwrap();
            scheduler.parallel_for(5..5, visit).unwrap();
            assert!(visits.iter().all(|count| count.load(Relaxed) == 1));
        }
    });
}

#[test]
fn parallel_for_is_parallel_but_needs_no_free_worker() {
    without_hanging(|| {
        let scheduler = scheduler(3);
        let together = Barrier::new(3);
        scheduler.parallel_for(0..3, |_| _ = together.wait()).unwrap();

        let _busy = [(); 3].map(|()| occupy(&scheduler));
        let (visit, visited) = mpsc::channel();
        scheduler.parallel_for(usize::MAX - 9..usize::MAX, |i| visit.send(i).unwrap()).unwrap();
        assert_eq!(visited.try_iter().count(), 9);
    });
}

/// The second panic used to unwind out of `spawn` before the task was listed, so that the scope
/// ended while the task still ran on what it had borrowed.
#[test]
fn a_scope_outlasts_its_task_when_the_executor_panics_with_a_payload_that_panics() {
    struct Payload;

    impl Drop for Payload {
        fn drop(&mut self) {
            panic!("this panic is planted");
        }
    }

    static STARTED: Barrier = Barrier::new(2);
    static DONE: AtomicU8 = AtomicU8::new(0);
    let executor = |job: kelson_runtime::Job| {
        std::thread::spawn(|| job.run());
        STARTED.wait();
        std::panic::panic_any(Payload);
    };
    let scheduler = kelson_runtime::Scheduler::builder().executor(executor).build().unwrap();
    let task = || {
        STARTED.wait();
        std::thread::sleep(std::time::Duration::from_millis(50));
        DONE.store(1, Relaxed);
    };
    scheduler.scope(|scope| scope.spawn(task)).unwrap();
    assert_eq!(DONE.load(Relaxed), 1);
}

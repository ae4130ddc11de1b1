//! Tasks that block on a named pipe, as they would on a mount that does not answer.

use std::collections::HashSet;
use std::fs::{self, File};
use std::path::PathBuf;
use std::process::Command;
use std::sync::{Arc, RwLock};
use std::thread;
use std::time::{Duration, Instant};

use kelson_runtime::{Handle, Permits, Status, block_in_place, keep_worker, may_block};

use crate::support::*;

/// Opening it for reading blocks until it is [opened](Self::open) for writing.
struct Pipe(tempfile::TempDir);

impl Pipe {
    fn new() -> Self {
        let pipe = Self(tempfile::tempdir().unwrap());
        assert!(Command::new("mkfifo").arg(pipe.path()).status().unwrap().success());
        pipe
    }

    fn path(&self) -> PathBuf {
        self.0.path().join("pipe")
    }

    fn reader(&self, started: &Counter) -> impl Fn() + Send + use<> {
        let path = self.path();
        let start = started.adder();
        move || {
            start();
            File::open(&path).unwrap();
        }
    }

    /// Lets all readers pass for as long as the result lives.
    fn open(&self) -> File {
        fs::OpenOptions::new().read(true).write(true).open(self.path()).unwrap()
    }
}

/// Polls, since a wait would itself start the fallback thread of a host's pool.
#[track_caller]
fn finishes(task: &Handle<()>) {
    eventually(|| task.is_ready());
}

#[test]
fn blocked_reads_hold_up_no_other_task() {
    for scheduler in [scheduler(2), hosted()] {
        let pipe = Pipe::new();
        let started = Counter::default();
        let mut reads = Vec::new();
        for _ in 0..3 {
            let read = pipe.reader(&started);
            reads.push(scheduler.spawn(|| may_block(read)));
            reads.push(scheduler.task().may_block().spawn(pipe.reader(&started)));
        }
        eventually(|| started.get() == 6);
        finishes(&scheduler.spawn(|| ()));
        assert!(reads.iter().all(|read| read.status() == Status::Running));
        let _open = pipe.open();
        reads.iter().for_each(finishes);
    }
}

#[test]
fn work_that_only_computes_starts_no_threads() {
    let scheduler = scheduler(2);
    let compute = || {
        let start = Instant::now();
        while start.elapsed() < Duration::from_millis(60) {}
        thread::current().id()
    };
    let tasks: Vec<_> = (0..8).map(|_| scheduler.task().may_block().spawn(compute)).collect();
    let threads: HashSet<_> = tasks.iter().map(|task| *task.wait().unwrap()).collect();
    assert!(threads.len() <= 2, "{} threads", threads.len());
}

#[test]
fn a_thread_that_keeps_its_worker_is_replaced_only_afterwards() {
    let scheduler = scheduler(1);
    let pipe = Pipe::new();
    let started = Counter::default();
    let read = pipe.reader(&started);
    let (release, released) = std::sync::mpsc::channel::<()>();
    let task = scheduler.task().may_block().spawn(move || {
        _ = keep_worker(|| released.recv());
        read();
    });
    eventually(|| task.status() == Status::Running);
    let other = scheduler.spawn(|| ());
    thread::sleep(Duration::from_millis(200));
    assert_eq!(other.status(), Status::Queued);
    drop(release);
    finishes(&other);
    let _open = pipe.open();
    finishes(&task);
}

#[test]
fn any_number_of_blocked_reads_take_a_bounded_number_of_threads() {
    let scheduler = scheduler(4);
    let pipe = Pipe::new();
    let started = Counter::default();
    let read = |_| scheduler.task().may_block().spawn(pipe.reader(&started));
    let reads: Vec<_> = (0..2000).map(read).collect();
    eventually(|| started.get() >= 256);
    // Each worker may have started one more before the limit was seen.
    drain(&scheduler);
    thread::sleep(Duration::from_millis(100));
    finishes(&scheduler.spawn(|| ()));
    assert!(started.get() <= 256 + 4, "{} threads", started.get());

    let _open = pipe.open();
    reads.iter().for_each(finishes);
}

#[test]
fn tasks_that_wait_for_handles_do_not_count_as_blocked() {
    let scheduler = scheduler(2);
    let (promise, gate) = scheduler.promise::<()>();
    let started = Counter::default();
    let wait = |_| {
        let gate = gate.clone();
        let start = started.adder();
        scheduler.task().may_block().spawn(move || {
            start();
            gate.wait().unwrap();
        })
    };
    let waits: Vec<_> = (0..300).map(wait).collect();
    eventually(|| started.get() == 300);
    thread::sleep(Duration::from_millis(100));
    finishes(&scheduler.task().may_block().spawn(|| promise.resolve(())));
    waits.iter().for_each(finishes);
}

fn hold(memory: &Permits, weight: u64, work: impl FnOnce() + Send + 'static) -> Handle<()> {
    memory.acquire(weight).map(|permit| permit.clone().may_block(|_permit| work()))
}

#[test]
fn stalled_permits_are_lent_out_up_to_a_limit() {
    let scheduler = scheduler(1);
    let memory = Permits::new(&scheduler, 80);
    let pipe = Pipe::new();
    let started = Counter::default();
    let mut reads = Vec::new();
    for _ in 0..3 {
        let read = pipe.reader(&started);
        reads.push(hold(&memory, 80, || block_in_place(read)));
        reads.push(hold(&memory, 80, pipe.reader(&started)));
    }
    // It passes the two that the limit keeps out.
    finishes(&hold(&memory, 10, || ()));
    eventually(|| memory.held() == 4 * 80);
    assert_eq!((started.get(), memory.waiting()), (4, 2));

    let _open = pipe.open();
    reads.iter().for_each(finishes);
    eventually(|| memory.held() == 0);
    let _all = memory.try_acquire(80).unwrap();
    assert!(memory.try_acquire(1).is_none());
}

/// Each small request used to look at every large one.
#[test]
fn small_requests_pass_any_number_that_the_overdraft_keeps_out() {
    let scheduler = scheduler(1);
    let memory = Permits::new(&scheduler, 80);
    let pipe = Pipe::new();
    let started = Counter::default();
    let reads = [80, 80, 80, 50].map(|weight| hold(&memory, weight, pipe.reader(&started)));
    eventually(|| started.get() == 4 && memory.try_acquire(30).is_some());
    // This much fits only once the last read has stalled too.
    eventually(|| [10; 4].map(|weight| memory.try_acquire(weight)).iter().all(Option::is_some));

    let large = Vec::from_iter((0..100_000).map(|_| memory.acquire(80)));
    for weight in [1, 10, 30].into_iter().cycle().take(100_000) {
        assert!(memory.acquire(weight).is_ready());
    }
    assert_eq!(memory.waiting(), large.len());
    drop(large);
    let _open = pipe.open();
    reads.iter().for_each(finishes);
}

#[test]
fn the_permit_of_a_task_that_makes_progress_is_not_lent_out() {
    let scheduler = scheduler(1);
    let memory = Permits::new(&scheduler, 80);
    let slow = hold(&memory, 80, || (0..300).for_each(|_| thread::sleep(Duration::from_millis(2))));
    let next = memory.acquire(1).map({
        let memory = memory.clone();
        move |_| memory.held()
    });
    assert_eq!(*next.wait().unwrap(), 1);
    finishes(&slow);
}

#[test]
fn a_shutdown_leaves_a_stuck_read_behind() {
    without_hanging(|| {
        for scheduler in [scheduler(1), hosted()] {
            let pipe = Pipe::new();
            let started = Counter::default();
            let read = scheduler.task().may_block().spawn(pipe.reader(&started));
            eventually(|| started.get() == 1);
            drop(scheduler);
            assert_eq!(read.status(), Status::Running);
            let _open = pipe.open();
            finishes(&read);
        }
    });
}

#[test]
fn a_shutdown_waits_for_detached_reads_even_if_they_were_deferred() {
    without_hanging(|| {
        let scheduler = scheduler(4);
        let lock = Arc::new(RwLock::new(()));
        let closed = lock.write().unwrap();
        let started = Counter::default();
        let ended = Counter::default();
        for _ in 0..300 {
            let lock = lock.clone();
            let start = started.adder();
            let end = ended.adder();
            let read = move || {
                start();
                drop(lock.read());
                end()
            };
            scheduler.task().may_block().spawn(read).detach();
        }
        eventually(|| started.get() >= 256);
        let shutdown = thread::spawn(|| drop(scheduler));
        thread::sleep(Duration::from_millis(1500));
        assert!(!shutdown.is_finished());
        drop(closed);
        shutdown.join().unwrap();
        assert_eq!(ended.get(), 300);
    });
}

#[test]
fn a_trickle_of_blocking_keeps_to_a_few_of_the_threads_that_a_burst_left() {
    let scheduler = scheduler(1);
    let everyone = Arc::new(std::sync::Barrier::new(30));
    let meet = |_| {
        let everyone = everyone.clone();
        scheduler.spawn(move || _ = block_in_place(|| everyone.wait()))
    };
    Vec::from_iter((0..30).map(meet)).iter().for_each(finishes);
    let block = |_| {
        thread::sleep(Duration::from_millis(5));
        *scheduler.spawn(|| block_in_place(|| thread::current().id())).wait().unwrap()
    };
    // In rotation it would use them all, and none would ever be idle for long enough to end.
    let threads: HashSet<_> = (0..60).map(block).collect();
    assert!(threads.len() < 20, "{} threads", threads.len());
}

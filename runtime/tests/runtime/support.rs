//! Helpers that make the order of events certain, and turn a hang into a failure.

use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::SeqCst;
use std::sync::{Arc, mpsc};
use std::thread;
use std::time::{Duration, Instant};

use kelson_runtime::{Job, Priority, Scheduler};
use parking_lot::Mutex;

pub(crate) const TIMEOUT: Duration = Duration::from_secs(60);

pub(crate) fn scheduler(workers: usize) -> Scheduler {
    Scheduler::builder().workers(workers).build().unwrap()
}

/// A scheduler on a host's pool of one thread, which is named `host`.
pub(crate) fn hosted() -> Scheduler {
    let (submit, jobs) = mpsc::channel::<Job>();
    thread::Builder::new()
        .name("host".into())
        .spawn(|| jobs.into_iter().for_each(Job::run))
        .unwrap();
    Scheduler::builder().workers(1).executor(move |job| submit.send(job).unwrap()).build().unwrap()
}

pub(crate) fn without_hanging(test: impl FnOnce() + Send + 'static) {
    let (alive, ended) = mpsc::channel::<()>();
    let thread = thread::spawn(move || {
        let _alive = alive;
        test();
    });
    assert_eq!(ended.recv_timeout(TIMEOUT), Err(mpsc::RecvTimeoutError::Disconnected), "it hangs");
    thread.join().unwrap();
}

#[track_caller]
pub(crate) fn eventually(mut holds: impl FnMut() -> bool) {
    let start = Instant::now();
    while !holds() {
        assert!(start.elapsed() < TIMEOUT, "the condition never came true");
        thread::sleep(Duration::from_micros(200));
    }
}

/// Keeps one worker busy until the result is dropped.
pub(crate) fn occupy(scheduler: &Scheduler) -> impl Send + use<> {
    let (release, released) = mpsc::channel::<()>();
    let (start, started) = mpsc::channel();
    let work = move || {
        start.send(()).unwrap();
        released.recv().unwrap_err();
    };
    scheduler.task().priority(Priority::Urgent).spawn(work).detach();
    started.recv_timeout(TIMEOUT).unwrap();
    release
}

/// Returns once a scheduler of one worker has run all that was queued.
pub(crate) fn drain(scheduler: &Scheduler) {
    scheduler.task().priority(Priority::Low).spawn(|| ()).wait_timeout(TIMEOUT).unwrap();
}

#[derive(Clone, Default)]
pub(crate) struct Counter(Arc<AtomicUsize>);

impl Counter {
    /// Gives the count from before.
    pub(crate) fn add(&self) -> usize {
        self.0.fetch_add(1, SeqCst)
    }

    pub(crate) fn adder(&self) -> impl Fn() -> usize + Send + use<> {
        let counter = self.clone();
        move || counter.add()
    }

    pub(crate) fn get(&self) -> usize {
        self.0.load(SeqCst)
    }

    /// The clones that are alive, not counting this one.
    pub(crate) fn clones(&self) -> usize {
        Arc::strong_count(&self.0) - 1
    }
}

/// The order in which things happened.
#[derive(Clone, Default)]
pub(crate) struct Log(Arc<Mutex<String>>);

impl Log {
    pub(crate) fn writer(&self, mark: char) -> impl Fn() + Send + use<> {
        let log = self.clone();
        move || log.0.lock().push(mark)
    }

    pub(crate) fn text(&self) -> String {
        self.0.lock().clone()
    }
}

pub(crate) fn thread_name() -> String {
    thread::current().name().unwrap_or_default().to_owned()
}

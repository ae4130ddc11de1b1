//! What a task costs.

use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Barrier, mpsc};
use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use futures_util::FutureExt;
use kelson_runtime::Scheduler;

use crate::harness::Bench;

const SPAWNS: u64 = 1_000_000;
const JOINS: u64 = 100_000;
const LINKS: u64 = 100_000;

pub(super) fn run(bench: &mut Bench, scheduler: &Scheduler) -> Result<()> {
    let threads = scheduler.workers();
    let rayon = rayon::ThreadPoolBuilder::new().num_threads(threads).build()?;
    let tokio = tokio::runtime::Builder::new_multi_thread().worker_threads(threads).build()?;

    let each = SPAWNS / threads as u64;
    bench.case("spawn", "rayon").per(each * threads as u64).at_most(1.0).run(
        || {
            producers(threads, each, |batch| {
                let inner = scheduler.clone();
                let spawn = move || inner.spawn(|| batch.count()).detach();
                scheduler.spawn(move || batch.produce(spawn)).detach();
            })
        },
        || {
            producers(threads, each, |batch| {
                rayon.spawn(|| batch.produce(|| rayon::spawn(|| batch.count())))
            })
        },
    )?;

    let sum = JOINS * (JOINS - 1) / 2;
    bench.case("spawn_join", "tokio").per(JOINS).at_most(0.5).run(
        || {
            checked(sum, || {
                let handles: Vec<_> = (0..JOINS).map(|i| scheduler.spawn(move || i)).collect();
                Ok(handles
                    .into_iter()
                    .map(|handle| handle.wait().copied())
                    .sum::<Result<_, _>>()?)
            })
        },
        || checked(sum, || tokio.block_on(tokio_spawn_join())),
    )?;

    // The whole chain is built behind a gate, so that every link really waits for the one before.
    bench.case("chain", "tokio").per(LINKS).at_most(0.33).run(
        || {
            checked(LINKS, || {
                let (gate, first) = scheduler.promise::<u64>();
                let last = (0..LINKS).fold(first, |link, _| link.map(|value| value + 1));
                gate.resolve(0);
                Ok(*last.wait()?)
            })
        },
        || checked(LINKS, || tokio.block_on(tokio_chain())),
    )
}

async fn tokio_spawn_join() -> Result<u64> {
    let handles: Vec<_> = (0..JOINS).map(|i| tokio::spawn(async move { i })).collect();
    let mut sum = 0;
    for handle in handles {
        sum += handle.await?;
    }
    Ok(sum)
}

async fn tokio_chain() -> Result<u64> {
    let share = |task: tokio::task::JoinHandle<u64>| task.map(|value| value.unwrap_or(0)).shared();
    let (gate, first) = tokio::sync::oneshot::channel();
    let first = share(tokio::spawn(first.map(|value| value.unwrap_or(1))));
    let last = (0..LINKS).fold(first, |link, _| share(tokio::spawn(link.map(|value| value + 1))));
    ensure!(gate.send(0).is_ok(), "the chain is gone");
    Ok(last.await)
}

fn checked(expected: u64, work: impl FnOnce() -> Result<u64>) -> Result<Duration> {
    let start = Instant::now();
    let found = work()?;
    let time = start.elapsed();
    ensure!(found == expected, "the result is {found}, not {expected}");
    Ok(time)
}

/// One producer's tasks. They do nothing but count, so that the end can be seen.
#[repr(align(128))]
struct Batch {
    size: u64,
    ran: AtomicU64,
    start: &'static Barrier,
    done: mpsc::Sender<()>,
}

impl Batch {
    fn produce(&self, spawn: impl Fn()) {
        // Holds each producer's thread until all have one.
        self.start.wait();
        (0..self.size).for_each(|_| spawn());
    }

    fn count(&self) {
        if self.ran.fetch_add(1, Relaxed) + 1 == self.size {
            self.done.send(()).expect("the run waits for every batch");
        }
    }
}

/// Starts a producer on each thread, and times them until all their tasks have run.
fn producers(threads: usize, size: u64, start_one: impl Fn(&'static Batch)) -> Result<Duration> {
    // Leaked, so that neither side pays for counting references to them.
    let start = &*Box::leak(Box::new(Barrier::new(threads)));
    let (done, finished) = mpsc::channel();
    let batch = |_| Batch { size, ran: AtomicU64::new(0), start, done: done.clone() };
    let batches: &[Batch] = (0..threads).map(batch).collect::<Vec<_>>().leak();
    let began = Instant::now();
    batches.iter().for_each(start_one);
    (0..threads).try_for_each(|_| finished.recv())?;
    Ok(began.elapsed())
}

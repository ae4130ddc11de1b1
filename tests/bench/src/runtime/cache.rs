//! What a cache hit costs: hashing a path, finding it, sharing the value and reading it.

use std::sync::{Arc, Barrier};
use std::thread;
use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use kelson_runtime::{Cache, Handle, Scheduler};

use crate::harness::Bench;

const KEYS: usize = 4096;
/// For each thread. A row gives the time that a thread waits for one.
const HITS: u64 = 200_000;

pub(super) fn run(bench: &mut Bench, scheduler: &Scheduler) -> Result<()> {
    let keys: Vec<_> = (0..KEYS).map(|i| format!("assets/textures/rock_{i:05}.png")).collect();
    // All three keep the values alive themselves, and so track their use.
    let ours = Cache::<String, usize>::builder(scheduler).lru(4 * KEYS as u64, |_| 1).build();
    let quick = quick_cache::sync::Cache::new(4 * KEYS);
    let moka = moka::sync::Cache::new(4 * KEYS as u64);
    for (index, key) in keys.iter().enumerate() {
        ours.get_or_load(key.as_str(), || Handle::ready(index)).wait()?;
        quick.insert(key.clone(), Arc::new(index));
        moka.insert(key.clone(), Arc::new(index));
    }
    let ours = |key: &str| ours.get_or_load(key, || Handle::failed("a miss")).try_get().copied();
    let quick = |key: &str| quick.get(key).map(|value| *value);
    let moka = |key: &str| moka.get(key).map(|value| *value);

    for (name, threads) in [("cache_hit", scheduler.workers()), ("cache_hit_single", 1)] {
        let ours = || hits(threads, &keys, ours);
        let case = bench.case(name, "quick_cache").per(HITS).at_most(1.0);
        case.run(ours, || hits(threads, &keys, quick))?;
        let case = bench.case(name, "moka").per(HITS).runs(5).at_most(0.25);
        case.run(ours, || hits(threads, &keys, moka))?;
    }
    Ok(())
}

/// The time of the slowest thread.
fn hits(
    threads: usize,
    keys: &[String],
    get: impl Fn(&str) -> Option<usize> + Sync,
) -> Result<Duration> {
    let start = Barrier::new(threads);
    let look_up = |seed: usize| {
        let mut random = fastrand::Rng::with_seed(seed as u64);
        start.wait();
        let began = Instant::now();
        for _ in 0..HITS {
            let index = random.usize(..KEYS);
            ensure!(get(&keys[index]) == Some(index), "{} was not a hit", keys[index]);
        }
        Ok(began.elapsed())
    };
    thread::scope(|scope| {
        let threads: Vec<_> = (0..threads).map(|seed| scope.spawn(move || look_up(seed))).collect();
        threads.into_iter().try_fold(Duration::ZERO, |slowest, thread| {
            Ok(slowest.max(thread.join().expect("a lookup does not panic")?))
        })
    })
}

//! Random graphs, built and torn at by several threads, against a model of their results.
//!
//! `KELSON_STRESS_SEEDS` sets how many are tried.

use std::thread;

use fastrand::Rng;
use kelson_runtime::{Cache, ErrorKind, Handle, Permits, Priority, Scheduler};
use parking_lot::Mutex;

use crate::support::*;

/// The counter shows whether the value was dropped.
type Value = (u64, Counter);
/// A handle, and the number it must give, or `None` if it must fail.
type Known = (Handle<Value>, Option<u64>);

struct World {
    scheduler: Scheduler,
    cache: Cache<u64, Value>,
    permits: Permits,
    alive: Counter,
    known: Mutex<Vec<Known>>,
}

impl World {
    fn pick(&self, random: &mut Rng) -> Known {
        let known = self.known.lock();
        known[random.usize(..known.len())].clone()
    }

    fn make(&self, random: &mut Rng) -> Known {
        let Self { scheduler, .. } = self;
        let ((a, x), (b, y)) = (self.pick(random), self.pick(random));
        let n = random.u64(..20);
        let alive = self.alive.clone();
        let both = x.zip(y).map(|(x, y)| x.wrapping_add(y));
        match random.u8(..40) {
            0 => (scheduler.try_spawn(|| Err("planned")), None),
            1..5 => (scheduler.spawn(move || (n, alive)), Some(n)),
            5..8 => (scheduler.task().after(&a).lazy(move || (n, alive)), x.and(Some(n))),
            8..16 => (a.map(move |a| (a.0 ^ n, alive)), x.map(|x| x ^ n)),
            16..21 => (a.then(move |_| b), x.and(y)),
            21..27 => {
                let joined = scheduler.join((&a, &b));
                (joined.map(|(a, b)| (a.0.wrapping_add(b.0), alive)), both)
            }
            27..30 => (a.try_map(move |a| b.wait().map(|b| (a.0.wrapping_add(b.0), alive))), both),
            30..33 => {
                let (promise, handle) = scheduler.promise();
                scheduler.spawn(move || promise.forward(a)).detach();
                (handle, x)
            }
            _ => {
                let load = || self.permits.acquire(n).map(move |_| (n, alive));
                (self.cache.get_or_load(&n, load), Some(n))
            }
        }
    }

    fn step(&self, random: &mut Rng) {
        let (handle, expected) = self.make(random);
        match random.u8(..12) {
            0 => check(&(handle, expected)),
            1 => handle.detach(),
            2 => drop(handle),
            3 => _ = self.cache.invalidate(&random.u64(..20)),
            action => {
                let priorities =
                    [Priority::Low, Priority::Normal, Priority::High, Priority::Urgent];
                if action < 7 {
                    handle.set_priority(priorities[random.usize(..4)]);
                }
                let slot = random.usize(..self.known.lock().len());
                let replaced = std::mem::replace(&mut self.known.lock()[slot], (handle, expected));
                drop(replaced);
            }
        }
    }
}

fn check((handle, expected): &Known) {
    match handle.wait_timeout(TIMEOUT) {
        Ok(value) => assert_eq!(Some(value.0), *expected),
        Err(error) if error.kind() == ErrorKind::TimedOut => panic!("stuck: {:?}", handle.status()),
        Err(error) => assert!(expected.is_none() || error.kind() != ErrorKind::Failed, "{error}"),
    }
}

fn run(seed: u64) {
    let scheduler = if seed % 4 == 3 { hosted() } else { scheduler(1 << (seed % 4)) };
    let shut_down_early = seed % 5 == 4;
    let alive = Counter::default();
    let world = World {
        cache: Cache::builder(&scheduler).lru(5, |_| 1).build(),
        permits: Permits::new(&scheduler, 16),
        known: Mutex::new(vec![
            (
                scheduler.spawn({
                    let alive = alive.clone();
                    || (1, alive)
                }),
                Some(1)
            );
            24
        ]),
        alive: alive.clone(),
        scheduler,
    };
    thread::scope(|scope| {
        for thread in 0..4 {
            let world = &world;
            let mut random = Rng::with_seed(seed * 4 + thread);
            scope.spawn(move || {
                for step in 0..600 {
                    world.step(&mut random);
                    if shut_down_early && (thread, step) == (0, 300) {
                        world.scheduler.shutdown();
                    }
                }
            });
        }
    });
    for known in &*world.known.lock() {
        check(known);
        assert!(shut_down_early || known.0.is_ready() == known.1.is_some());
    }
    drop(world);
    eventually(|| alive.clones() == 0);
}

#[test]
fn random_graphs_give_the_right_results_and_leak_nothing() {
    let seeds = std::env::var("KELSON_STRESS_SEEDS").map_or(20, |seeds| seeds.parse().unwrap());
    for seed in 0..seeds {
        println!("seed {seed}");
        without_hanging(move || run(seed));
    }
}

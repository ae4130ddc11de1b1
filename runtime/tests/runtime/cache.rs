use std::sync::{Barrier, mpsc};
use std::time::Duration;
use std::{fs, thread};

use kelson_runtime::{Cache, ErrorKind, Handle, Source};

use crate::support::*;

#[test]
fn sixty_four_threads_share_one_load() {
    let scheduler = scheduler(2);
    let start = Barrier::new(64);
    let cache = Cache::<String, usize>::new(&scheduler);
    let loads = Counter::default();
    let (promise, gate) = scheduler.promise::<usize>();
    let ask = || {
        start.wait();
        cache.get_or_load("rock", || (loads.add(), gate.clone()).1)
    };
    let handles =
        thread::scope(|scope| [(); 64].map(|()| scope.spawn(ask)).map(|t| t.join().unwrap()));
    promise.resolve(9);
    assert!(handles.iter().all(|handle| handle.try_get() == Some(&9) && *handle == handles[0]));
    assert!(cache.get("rock").is_some() && cache.get("sand").is_none());
    let stats = cache.stats();
    assert_eq!((loads.get(), stats.misses, stats.coalesced, stats.hits), (1, 1, 63, 1));
    assert_eq!(cache.entries(), [("rock".to_owned(), handles[0].clone())]);
    drop(handles);
    assert_eq!(cache.stats().entries, 0);
}

#[test]
fn a_loader_may_use_the_cache() {
    fn fibonacci(cache: &Cache<u64, u64>, n: u64) -> Handle<u64> {
        cache.get_or_load(&n, || match n {
            0 | 1 => Handle::ready(n),
            _ => {
                let (older, newer) = (fibonacci(cache, n - 2), fibonacci(cache, n - 1));
                older.then(move |&older| newer.map(move |newer| older + newer))
            }
        })
    }
    let cache = Cache::builder(&scheduler(2)).lru(100, |_| 1).build();
    assert_eq!(fibonacci(&cache, 20).wait_timeout(TIMEOUT).unwrap(), &6765);
    let own_key = cache.get_or_load(&99, || cache.get(&99).unwrap());
    assert!(own_key.error().is_some());
}

#[test]
fn dropping_mid_load_and_asking_again_starts_a_load_that_the_old_one_cannot_remove() {
    let scheduler = scheduler(1);
    let cache = Cache::<u8, u8>::new(&scheduler);
    let ((old, old_load), (new, new_load)) = (scheduler.promise(), scheduler.promise());
    drop(cache.get_or_load(&0, || old_load));
    assert!(!old.is_wanted());
    let second = cache.get_or_load(&0, || new_load);
    old.resolve(1);
    new.resolve(2);
    assert_eq!((cache.get(&0).unwrap().try_get(), second.try_get()), (Some(&2), Some(&2)));
}

#[test]
fn eight_threads_that_drop_and_ask_again_always_get_the_live_entry() {
    let scheduler = scheduler(2);
    let cache = Cache::<u8, u8>::new(&scheduler);
    let run = |seed| {
        let mut random = fastrand::Rng::with_seed(seed);
        for _ in 0..2000 {
            let key = random.u8(..3);
            let handle = cache.get_or_load(&key, || scheduler.spawn(move || key));
            if random.bool() {
                assert_eq!(handle.wait_timeout(TIMEOUT).unwrap(), &key);
            }
            assert_eq!(cache.get_or_load(&key, || unreachable!("it is held")), handle);
            drop(handle);
            (0..random.u8(..3)).for_each(|_frame| thread::yield_now());
        }
    };
    thread::scope(|scope| (0..8).for_each(|seed| _ = scope.spawn(move || run(seed))));
    eventually(|| cache.stats().entries == 0);
}

#[test]
fn a_failure_is_not_loaded_again_on_every_frame_until_it_is_retried() {
    let scheduler = scheduler(1);
    let folder = tempfile::tempdir().unwrap();
    let cache =
        Cache::<String, usize>::builder(&scheduler).remember_failures(Duration::MAX).build();
    let ask = |name: &str| {
        let source = Source::file(folder.path().join(name));
        let read = move || source.read_range(..8).map(|bytes| bytes.len());
        cache.get_or_load(name, || scheduler.try_spawn(read)).wait().copied()
    };
    fs::write(folder.path().join("half"), "1234").unwrap();
    for name in ["missing", "half"] {
        (0..100).for_each(|_| assert!(ask(name).unwrap_err().to_string().contains(name)));
        fs::write(folder.path().join(name), "12345678").unwrap();
        assert!(ask(name).is_err());
    }
    assert_eq!(cache.stats().misses, 2);
    assert!(cache.invalidate("half"));
    assert_eq!(cache.invalidate_failures(), 1);
    assert_eq!((ask("missing").unwrap(), ask("half").unwrap()), (8, 8));
}

#[test]
fn a_failure_lasts_while_it_is_held_or_remembered() {
    let scheduler = scheduler(1);
    for time in [None, Some(Duration::from_millis(10))] {
        let builder = Cache::<u8, u8>::builder(&scheduler);
        let cache = time.into_iter().fold(builder, |b, time| b.remember_failures(time)).build();
        let held = cache.get_or_load(&0, || Handle::failed("no"));
        thread::sleep(Duration::from_millis(20));
        assert_eq!(cache.get_or_load(&0, || Handle::ready(1)), held);
        drop(held);
        assert_eq!(cache.get_or_load(&0, || Handle::ready(1)).try_get(), Some(&1));
    }
}

#[test]
fn invalidation_wins_over_a_load_that_finishes_later() {
    let scheduler = scheduler(2);
    let file = Source::memory("paint", "red");
    let cache = Cache::<u8, _>::builder(&scheduler).lru(100, |_| 1).build();
    let (release, held) = mpsc::channel::<()>();
    let (tell, has_read) = mpsc::channel();
    let source = file.clone();
    let old = cache.get_or_load(&0, || {
        scheduler.try_spawn(move || {
            let bytes = source.read();
            tell.send(()).unwrap();
            held.recv().unwrap_err();
            bytes
        })
    });
    has_read.recv().unwrap();
    file.write("green").unwrap();
    assert!(cache.invalidate(&0));
    let new = cache.get_or_load(&0, || scheduler.try_spawn(move || file.read()));
    assert_eq!(new.wait().unwrap(), "green");
    drop((new, release));
    assert_eq!(old.wait().unwrap(), "red");
    drop(old);
    assert_eq!(cache.get(&0).unwrap().wait().unwrap(), "green");
    assert_eq!(cache.stats().retained_weight, 1);
}

#[test]
fn a_loader_that_panics_fails_all_its_callers_and_nothing_else() {
    let scheduler = scheduler(1);
    let cache = Cache::<u8, u8>::new(&scheduler);
    let busy = occupy(&scheduler);
    let all_asked = Barrier::new(5);
    let caller = || {
        let handle = cache.get_or_load(&0, || scheduler.spawn(|| panic!("in the task")));
        all_asked.wait();
        assert_eq!(handle.wait_timeout(TIMEOUT).unwrap_err().kind(), ErrorKind::Panicked);
    };
    thread::scope(|scope| {
        (0..4).for_each(|_| _ = scope.spawn(caller));
        all_asked.wait();
        drop(busy);
    });
    let error = cache.get_or_load(&1, || panic!("in the loader")).error().unwrap();
    assert_eq!((error.kind(), cache.stats().misses), (ErrorKind::Panicked, 2));
    for key in 0..3 {
        let load =
            || scheduler.spawn(thread_name).map(move |name| key + u8::from(name != "kelson-0"));
        assert_eq!(cache.get_or_load(&key, load).wait().unwrap(), &key);
    }
}

fn weighted(budget: u64) -> (Cache<char, u64>, impl Fn() -> String) {
    let cache = Cache::<char, u64>::builder(&scheduler(1)).lru(budget, |weight| *weight).build();
    let same = cache.clone();
    let keys = move || {
        let mut keys: Vec<_> = same.entries().into_iter().map(|(key, _)| key).collect();
        keys.sort_unstable();
        String::from_iter(keys)
    };
    (cache, keys)
}

#[test]
fn the_lru_keeps_the_most_recent_within_its_budget() {
    let (cache, keys) = weighted(10);
    let ask = |key, weight| drop(cache.get_or_load(&key, || Handle::ready(weight)));
    "abca".chars().for_each(|key| ask(key, 3));
    ask('d', 3);
    assert_eq!(keys(), "acd");
    ask('e', 11);
    assert_eq!(keys(), "acd", "a value above the budget evicts nothing");
    ask('f', 7);
    assert_eq!((keys().as_str(), cache.stats().retained_weight), ("df", 10));
    cache.set_budget(7);
    assert_eq!((keys().as_str(), cache.stats().evictions), ("f", 4));
    assert_eq!(cache.invalidate_if(|key| *key == 'f'), 1);
    assert_eq!(cache.stats().retained_weight, 0);
}

#[test]
fn a_value_that_was_evicted_while_held_returns_with_its_next_hit() {
    let (cache, keys) = weighted(1);
    let held = cache.get_or_load(&'a', || Handle::ready(1));
    drop(cache.get_or_load(&'b', || Handle::ready(1)));
    drop((cache.get(&'a'), held));
    assert_eq!(keys(), "a");
}

#[test]
fn the_lru_keeps_no_load_alive_and_no_value_beyond_the_cache() {
    let scheduler = scheduler(1);
    let value = Counter::default();
    let cache = Cache::<u8, Counter>::builder(&scheduler).lru(10, |_| 1).build();
    let (promise, load) = scheduler.promise();
    drop(cache.get_or_load(&0, || load));
    assert!(!promise.is_wanted());
    drop(cache.get_or_load(&1, || Handle::ready(value.clone())));
    assert_eq!(value.clones(), 1);
    drop(cache);
    assert_eq!(value.clones(), 0);
}

#[test]
fn a_value_that_has_changed_is_weighed_again() {
    use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
    let weigh = |value: &AtomicU64| value.load(Relaxed);
    let cache = Cache::<char, AtomicU64>::builder(&scheduler(1)).lru(10, weigh).build();
    let ask = |key| cache.get_or_load(&key, || Handle::ready(AtomicU64::new(2)));
    let resize = |handle: &Handle<AtomicU64>, key, weight| {
        handle.wait().unwrap().store(weight, Relaxed);
        cache.reweigh(&key);
        cache.stats().retained_weight
    };
    let [_, _, c] = ['a', 'b', 'c'].map(ask);
    assert_eq!(resize(&c, 'c', 6), 10);
    assert_eq!(resize(&c, 'c', 7), 9, "the oldest makes room");
    assert_eq!(resize(&c, 'c', 11), 2, "one that can never fit goes alone");
    assert_eq!(resize(&c, 'c', 3), 2);
    assert_eq!(ask('c'), c);
    assert_eq!(cache.stats().retained_weight, 5, "it returns with its next hit");
}

#[test]
fn keys_count_against_the_budget_also_those_of_failures() {
    let cache = Cache::<String, ()>::builder(&scheduler(1))
        .lru(10, |()| 1)
        .weigh_keys(|key| key.len() as u64)
        .remember_failures(TIMEOUT)
        .build();
    let fail = |key: &str| drop(cache.get_or_load(key, || Handle::failed("no")));
    let kept = || {
        let mut keys = Vec::from_iter(cache.entries().into_iter().map(|(key, _)| key));
        keys.sort();
        (keys.join(" "), cache.stats().retained_weight)
    };
    drop(cache.get_or_load("good", || Handle::ready(())));
    fail("bad");
    fail("far too heavy");
    assert_eq!(kept(), ("bad good".into(), 8));
    fail("worse");
    fail("worst");
    assert_eq!(kept(), ("worse worst".into(), 10));
}

#[test]
fn the_listener_hears_of_values_and_failures_but_not_of_cancelled_loads() {
    let scheduler = scheduler(1);
    let (send, heard) = mpsc::channel();
    let cache = Cache::<char, ()>::builder(&scheduler)
        .on_finished(move |key, error| send.send((*key, error.map(ToString::to_string))).unwrap())
        .build();
    let start = |key| {
        let (promise, load) = scheduler.promise();
        (promise, cache.get_or_load(&key, || load))
    };
    let [(a, _a), (b, _b), (c, cancelled)] = ['a', 'b', 'c'].map(start);
    drop(cancelled);
    c.resolve(());
    b.fail("broken");
    cache.clear();
    a.resolve(());
    assert_eq!(Vec::from_iter(heard.try_iter()), [('b', Some("broken".into())), ('a', None)]);
}

#[test]
fn an_entry_has_the_status_of_its_load() {
    use kelson_runtime::{Permits, Status};
    let scheduler = scheduler(1);
    let cache = Cache::<char, ()>::new(&scheduler);
    let memory = Permits::new(&scheduler, 1);
    let held = memory.try_acquire(1);
    let busy = occupy(&scheduler);
    let (release, released) = mpsc::channel::<()>();
    let load = || memory.acquire(1).map(move |_| _ = released.recv());
    let entry = cache.get_or_load(&'a', load);
    assert_eq!(entry.status(), Status::Waiting);
    drop(held);
    assert_eq!(entry.status(), Status::Queued);
    drop(busy);
    eventually(|| entry.status() == Status::Running);
    drop(release);
    eventually(|| entry.status() == Status::Ready);
}

use std::alloc::{GlobalAlloc, Layout, System};
use std::cell::Cell;
use std::path::{Path, PathBuf};
use std::pin::pin;
use std::task::{Context, Waker};

use kelson_runtime::{Cache, CacheKey, Equivalent, Handle};

use crate::support::*;

struct Counting;

thread_local! {
    /// This thread's allocations, and the bytes that it allocated less those that it freed.
    static USE: Cell<(usize, isize)> = const { Cell::new((0, 0)) };
}

// SAFETY: every call is passed on to the system's allocator.
unsafe impl GlobalAlloc for Counting {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        USE.set((USE.get().0 + 1, USE.get().1 + layout.size() as isize));
        // SAFETY: the caller's contract is the same.
        unsafe { System.alloc(layout) }
    }

    unsafe fn dealloc(&self, pointer: *mut u8, layout: Layout) {
        USE.set((USE.get().0, USE.get().1 - layout.size() as isize));
        // SAFETY: the caller's contract is the same.
        unsafe { System.dealloc(pointer, layout) }
    }
}

#[global_allocator]
static ALLOCATOR: Counting = Counting;

fn measure(work: impl FnOnce()) -> (usize, isize) {
    USE.set((0, 0));
    work();
    USE.get()
}

#[test]
fn a_hit_on_a_composite_key_allocates_nothing() {
    #[derive(Hash, PartialEq, Eq)]
    struct Key(PathBuf, u32);
    #[derive(Hash)]
    struct KeyRef<'a>(&'a Path, u32);
    impl Equivalent<Key> for KeyRef<'_> {
        fn equivalent(&self, key: &Key) -> bool {
            self.0 == key.0 && self.1 == key.1
        }
    }
    impl CacheKey<Key> for KeyRef<'_> {
        fn to_key(&self) -> Key {
            Key(self.0.to_owned(), self.1)
        }
    }

    let cache = Cache::<Key, u32>::builder(&scheduler(1)).lru(1000, |_| 1).build();
    let ask_all = || {
        for size in 0..500 {
            let key = KeyRef(Path::new("rock.png"), size);
            assert_eq!(cache.get_or_load(&key, || Handle::ready(size)).try_get(), Some(&size));
        }
    };
    assert!(measure(ask_all).0 >= 500);
    assert_eq!(measure(ask_all).0, 0);
}

#[test]
fn a_worker_enters_may_block_without_allocating() {
    let enter = || (0..1000).for_each(|_| kelson_runtime::may_block(|| ()));
    let scheduler = scheduler(1);
    let allocations = scheduler.spawn(move || [measure(enter).0, measure(enter).0]);
    let [first, second] = *allocations.wait().unwrap();
    assert!(first > 0, "the first entry makes the section");
    assert_eq!(second, 0);
}

#[test]
fn a_pending_task_costs_at_most_128_bytes() {
    // So many that the blocks which are recycled, and so not counted, do not matter.
    const TASKS: isize = 200_000;
    let scheduler = scheduler(1);
    let _busy = occupy(&scheduler);
    let mut tasks = Vec::with_capacity(2 * TASKS as usize);
    let (_, queued) = measure(|| tasks.extend((0..TASKS).map(|_| scheduler.spawn(|| ()))));
    let (_, waiting) = measure(|| {
        for index in 0..TASKS as usize {
            let task = tasks[index..index + 2]
                .iter()
                .fold(scheduler.task(), |task, input| task.after(input));
            tasks.push(task.spawn(|| ()));
        }
    });
    // For a profiler, it also holds its name and its detail.
    let most = if cfg!(any(feature = "profiling", feature = "tracy")) { 128 + 32 } else { 128 };
    assert!(queued <= most * TASKS, "a queued task takes {} bytes", queued / TASKS);
    assert!(waiting <= most * TASKS, "a waiting task takes {} bytes", waiting / TASKS);
}

#[test]
fn cancelled_dependants_and_dropped_futures_do_not_pile_up() {
    let scheduler = scheduler(1);
    let (_promise, never) = scheduler.promise::<()>();
    let (_, bytes) = measure(|| {
        (0..10_000).for_each(|_| drop(never.map(|()| ())));
        let mut context = Context::from_waker(Waker::noop());
        for _ in 0..10_000 {
            assert!(pin!((&never).into_future()).poll(&mut context).is_pending());
        }
    });
    assert!(bytes < 32 << 10, "{bytes} bytes are left");
}

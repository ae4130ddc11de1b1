//! Where calls go: for each thread and bucket, a page that the thread appends to without a lock.
//!
//! The thread writes a record at `head`, then moves `head` on with a release store. The collector
//! loads `head` and copies only what lies before it, so the two never touch the same bytes. All else
//! is behind the thread's own mutex, which it takes once a page and shares only with the collector.

use std::marker::PhantomData;
use std::ptr::NonNull;
use std::sync::Arc;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicPtr, AtomicU64, AtomicUsize};

use bytemuck::Pod;
use parking_lot::Mutex;

use super::list::{self, Block, List, PAGE, Page};
use super::record::{BUCKETS, Bucket, MAX_RECORD};
use super::state::{Persistent, Shared, Timed};
use super::threads::PerThread;

pub(super) struct Sink {
    pub(super) shared: Arc<Shared>,
    /// Whether to record on channels that are off, since they may be switched on later.
    records_all_channels: bool,
    threads: PerThread<Local>,
    /// Bytes in full pages and timed records that wait to be collected.
    waiting: AtomicUsize,
}

#[repr(align(128))]
struct Local {
    cursors: [Cursor; BUCKETS],
    dropped: AtomicU64,
    locked: Mutex<Locked>,
}

impl Default for Local {
    fn default() -> Self {
        let locked = Locked { open: [const { None }; _], full: Vec::new(), timed: Vec::new() };
        let cursors = std::array::from_fn(|_| Cursor::default());
        Self { cursors, dropped: AtomicU64::new(0), locked: Mutex::new(locked) }
    }
}

/// Only the owning thread stores. Both are null, or `head` is in and `end` at the end of the
/// bucket's open page; they move to another page only under the lock.
#[derive(Default)]
struct Cursor {
    head: AtomicPtr<u8>,
    end: AtomicPtr<u8>,
}

struct Locked {
    open: [Option<Open>; BUCKETS],
    full: Vec<(Bucket, Block)>,
    timed: Vec<Timed>,
}

/// An owned page that is being written through a [`Cursor`], and so cannot be a `Box`.
struct Open {
    page: NonNull<Page>,
    collected: usize,
}

// SAFETY: an `Open` owns its page, which is plain bytes.
unsafe impl Send for Open {}

impl Open {
    fn close(self) -> Block {
        let this = std::mem::ManuallyDrop::new(self);
        // SAFETY: the pointer came from a box, and `this` is not dropped.
        Block { page: unsafe { Box::from_raw(this.page.as_ptr()) }, start: this.collected }
    }
}

impl Drop for Open {
    fn drop(&mut self) {
        // SAFETY: the pointer came from a box, and is not used again.
        drop(unsafe { Box::from_raw(self.page.as_ptr()) });
    }
}

impl Sink {
    pub(super) fn new(shared: Arc<Shared>, records_all_channels: bool) -> Arc<Self> {
        let threads = PerThread::new();
        let waiting = AtomicUsize::new(0);
        Arc::new(Self { shared, records_all_channels, threads, waiting })
    }

    /// Whether calls on a channel are to be recorded.
    #[inline(always)]
    pub(super) fn takes(&self, channel: u8) -> bool {
        channel == 0
            || self.shared.channels.is_on(channel)
            || self.records_all_channels
            || self.shared.is_recorded.load(Relaxed)
    }

    #[inline(always)]
    pub(super) fn writer(&self) -> Option<Writer<'_>> {
        Some(Writer { sink: self, local: self.threads.get()?, on_this_thread: PhantomData })
    }

    /// Takes everything that was recorded since the last time.
    pub(super) fn collect(&self, list: &mut List, mut timed: impl FnMut(Timed)) {
        self.threads.for_each(|local| {
            let mut locked = local.locked.lock();
            let bytes = locked.full.len() * PAGE + locked.timed.len() * size_of::<Timed>();
            self.waiting.fetch_sub(bytes, Relaxed);
            self.shared.dropped.fetch_add(local.dropped.swap(0, Relaxed), Relaxed);
            list::trim(&mut locked.timed);
            locked.timed.drain(..).for_each(&mut timed);
            locked.full.drain(..).for_each(|(bucket, block)| list.add_block(bucket, block));
            for (bucket, open) in Bucket::all().zip(&mut locked.open) {
                let Some(open) = open else { continue };
                let head = local.cursors[bucket.index()].head.load(Acquire);
                let written = head.addr() - open.page.addr().get();
                // SAFETY: the lock keeps the page in place, and its thread has written the bytes
                // before `head` and will not touch them again.
                let bytes =
                    unsafe { std::slice::from_raw_parts(open.page.as_ptr().cast(), written) };
                list.add(bucket, &bytes[open.collected..]);
                open.collected = written;
            }
        });
    }

    /// Replaces the contents of `list` with this sink's. Timed shapes go to `persistent`.
    pub(super) fn collect_into(&self, list: &mut List, persistent: &mut Persistent) {
        let shared = &*self.shared;
        list.clear(&shared.pool);
        self.collect(list, |timed| {
            if persistent.timed.len() < shared.capacity / size_of::<Timed>() {
                persistent.timed.push(timed);
            } else {
                shared.dropped.fetch_add(1, Relaxed);
            }
        });
    }

    /// Records that were dropped since the last collection.
    pub(super) fn dropped(&self) -> u64 {
        let mut sum = 0;
        self.threads.for_each(|local| sum += local.dropped.load(Relaxed));
        sum
    }

    fn reserve(&self, bytes: usize) -> bool {
        let add = |waiting: usize| Some(waiting + bytes).filter(|&sum| sum <= self.shared.capacity);
        self.waiting.fetch_update(Relaxed, Relaxed, add).is_ok()
    }
}

/// The calling thread's end of a sink. It cannot be sent or shared.
#[derive(Clone, Copy)]
pub(super) struct Writer<'a> {
    sink: &'a Sink,
    local: &'a Local,
    on_this_thread: PhantomData<*const ()>,
}

impl Writer<'_> {
    /// `T` must be the bucket's type of record, or the picture is wrong.
    #[inline(always)]
    pub(super) fn push<T: Pod>(self, bucket: Bucket, record: T) {
        let cursor = &self.local.cursors[bucket.index()];
        let mut head = cursor.head.load(Relaxed);
        if head.addr() + size_of::<T>() > cursor.end.load(Relaxed).addr() {
            let Some(fresh) = self.next_page(bucket) else { return };
            head = fresh.as_ptr();
        }
        const { assert!(size_of::<T>() <= MAX_RECORD) };
        // SAFETY: the open page has room at `head`, only this thread writes to it or closes it, and
        // the collector reads no further than the `head` that it has seen.
        unsafe { head.cast::<T>().write_unaligned(record) };
        cursor.head.store(head.wrapping_add(size_of::<T>()), Release);
        prefetch(head.wrapping_add(PREFETCH_DISTANCE));
    }

    /// Opens a fresh page, or counts a dropped record if too much is waiting.
    #[cold]
    #[inline(never)]
    fn next_page(self, bucket: Bucket) -> Option<NonNull<u8>> {
        let locked = &mut *self.local.locked.lock();
        let open = &mut locked.open[bucket.index()];
        let page = match open.take_if(|open| open.collected == PAGE || self.sink.reserve(PAGE)) {
            Some(spent) if spent.collected == PAGE => spent.close().page,
            Some(full) => {
                locked.full.push((bucket, full.close()));
                self.sink.shared.pool.take()
            }
            None if open.is_none() => self.sink.shared.pool.take(),
            None => {
                self.local.dropped.fetch_add(1, Relaxed);
                return None;
            }
        };
        let page = NonNull::from(Box::leak(page));
        *open = Some(Open { page, collected: 0 });
        let cursor = &self.local.cursors[bucket.index()];
        let start = page.cast::<u8>();
        for offset in (0..PREFETCH_DISTANCE).step_by(CACHE_LINE) {
            prefetch(start.as_ptr().wrapping_add(offset));
        }
        cursor.head.store(start.as_ptr(), Relaxed);
        cursor.end.store(start.as_ptr().wrapping_add(PAGE), Relaxed);
        Some(start)
    }

    /// Inlined, since passing the record to a function would force it onto the stack in `push` too.
    #[inline(always)]
    pub(super) fn push_timed<T: Pod>(self, bucket: Bucket, record: T, seconds: f32) {
        self.add_timed(Timed::new(bucket, record, seconds));
    }

    #[inline(never)]
    fn add_timed(self, timed: Timed) {
        let mut locked = self.local.locked.lock();
        if self.sink.reserve(size_of::<Timed>()) {
            locked.timed.push(timed);
        } else {
            self.local.dropped.fetch_add(1, Relaxed);
        }
    }
}

const CACHE_LINE: usize = 64;
/// Enough for a line to arrive before it is written, even where each call fills a whole one.
const PREFETCH_DISTANCE: usize = 64 * CACHE_LINE;

/// A large frame's pages are not in the cache, and each store would wait for its line.
#[inline(always)]
fn prefetch(address: *const u8) {
    cfg_select! {
        all(target_arch = "x86_64", target_feature = "sse") => {
            use std::arch::x86_64::{_MM_HINT_T0, _mm_prefetch};
            // SAFETY: SSE is there, and a prefetch of any address is harmless.
            unsafe { _mm_prefetch::<_MM_HINT_T0>(address.cast()) }
        }
        _ => { let _ = address; }
    }
}

//! Recycled memory for nodes.
//!
//! A node is usually freed on another thread than the one that made it, which sends the system's
//! allocator to its locks. Here each thread keeps some free blocks of each size, and threads trade
//! them in batches through a central free list. Both are bounded; the rest goes back to the allocator.

use std::alloc::{self, Layout};
use std::cell::RefCell;
use std::ptr::NonNull;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;

use parking_lot::Mutex;

const ALIGN: usize = 8;
const SMALLEST: usize = 104;
const SIZES: usize = 20;
const BATCH: usize = 64;
/// For all sizes together. Each thread keeps up to two batches of each size besides.
const MOST_CENTRAL_BYTES: usize = 16 << 20;

struct Block(NonNull<u8>);

// SAFETY: it is plain memory that nothing else points to.
unsafe impl Send for Block {}

struct CentralList {
    /// Lets threads pass an empty list without locking it.
    count: AtomicUsize,
    blocks: Mutex<Vec<Block>>,
}

static CENTRAL: [CentralList; SIZES] =
    [const { CentralList { count: AtomicUsize::new(0), blocks: Mutex::new(Vec::new()) } }; SIZES];

static CENTRAL_BYTES: AtomicUsize = AtomicUsize::new(0);

struct ThreadCache([Vec<Block>; SIZES]);

thread_local! {
    static THREAD_CACHE: RefCell<ThreadCache> = const { RefCell::new(ThreadCache([const { Vec::new() }; SIZES])) };
}

/// Each class holds one exact layout, so any block can go straight back to the allocator.
#[inline]
fn class(layout: Layout) -> Option<usize> {
    let class = layout.size().checked_sub(SMALLEST)? / ALIGN;
    (class < SIZES && layout.align() == ALIGN).then_some(class)
}

fn layout(class: usize) -> Layout {
    Layout::from_size_align(SMALLEST + class * ALIGN, ALIGN).expect("the sizes are small")
}

/// Uninitialised memory for a `T`.
#[inline]
pub(crate) fn allocate<T>() -> NonNull<T> {
    let pop = |class: usize, cache: &RefCell<ThreadCache>| {
        let local = &mut cache.borrow_mut().0[class];
        local.pop().unwrap_or_else(|| refill(class, local))
    };
    const { assert!(size_of::<T>() > 0) };
    let layout = Layout::new::<T>();
    let recycled =
        class(layout).and_then(|class| THREAD_CACHE.try_with(|all| pop(class, all)).ok());
    recycled.unwrap_or_else(|| fresh(layout)).0.cast()
}

/// # Safety
/// `pointer` is from `allocate::<T>`, and is not used again.
#[inline]
pub(crate) unsafe fn free<T>(pointer: NonNull<T>) {
    let push = |class: usize, cache: &RefCell<ThreadCache>| {
        let local = &mut cache.borrow_mut().0[class];
        if local.len() == 2 * BATCH {
            flush(class, local, BATCH);
        }
        local.push(Block(pointer.cast()));
    };
    let layout = Layout::new::<T>();
    if class(layout).and_then(|class| THREAD_CACHE.try_with(|all| push(class, all)).ok()).is_none()
    {
        // SAFETY: it was allocated with this layout.
        unsafe { alloc::dealloc(pointer.as_ptr().cast(), layout) }
    }
}

fn fresh(layout: Layout) -> Block {
    // SAFETY: no layout here is empty.
    let pointer = NonNull::new(unsafe { alloc::alloc(layout) });
    Block(pointer.unwrap_or_else(|| alloc::handle_alloc_error(layout)))
}

/// Moves up to a batch from the central list to `local`.
fn take_batch(class: usize, local: &mut Vec<Block>) {
    let central = &CENTRAL[class];
    if central.count.load(Relaxed) > 0 {
        let mut blocks = central.blocks.lock();
        let left = blocks.len().saturating_sub(BATCH);
        CENTRAL_BYTES.fetch_sub((blocks.len() - left) * layout(class).size(), Relaxed);
        local.extend(blocks.drain(left..));
        central.count.store(left, Relaxed);
    }
}

/// Fills an empty local list if the central list can, and gives one block.
#[inline(never)]
fn refill(class: usize, local: &mut Vec<Block>) -> Block {
    take_batch(class, local);
    // Other cores have these in their caches. Written together, their misses overlap.
    for block in local.iter() {
        // SAFETY: the block is ours, and has this size.
        unsafe { block.0.write_bytes(0, layout(class).size()) };
    }
    local.pop().unwrap_or_else(|| fresh(layout(class)))
}

/// Passes on the `count` blocks that have lain longest.
#[inline(never)]
fn flush(class: usize, local: &mut Vec<Block>, count: usize) {
    if count == 0 {
        return;
    }
    let central = &CENTRAL[class];
    let spare = local.drain(..count);
    let bytes = count * layout(class).size();
    let reserve = |held: usize| Some(held + bytes).filter(|&total| total <= MOST_CENTRAL_BYTES);
    if CENTRAL_BYTES.fetch_update(Relaxed, Relaxed, reserve).is_ok() {
        let mut blocks = central.blocks.lock();
        blocks.extend(spare);
        central.count.store(blocks.len(), Relaxed);
    } else {
        release(class, spare);
        make_room(class);
    }
}

/// Takes a batch from the size that has most, so that what one burst left cannot keep all other
/// sizes out for good.
fn make_room(class: usize) {
    let fullest = (0..SIZES).max_by_key(|class| CENTRAL[*class].count.load(Relaxed));
    if let Some(other) = fullest.filter(|other| *other != class) {
        let mut evicted = Vec::new();
        take_batch(other, &mut evicted);
        release(other, evicted);
    }
}

fn release(class: usize, blocks: impl IntoIterator<Item = Block>) {
    for block in blocks {
        // SAFETY: every block of a class was allocated with its layout.
        unsafe { alloc::dealloc(block.0.as_ptr(), layout(class)) }
    }
}

impl Drop for ThreadCache {
    fn drop(&mut self) {
        for (class, local) in self.0.iter_mut().enumerate() {
            flush(class, local, local.len());
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn cycle<T>(count: usize) {
        for block in Vec::from_iter((0..count).map(|_| allocate::<T>())) {
            // SAFETY: it was just allocated, and is not used again.
            unsafe { free(block) };
        }
    }

    #[test]
    fn central_lists_that_one_size_has_filled_let_another_in() {
        type Later = [u64; 20];
        cycle::<[u64; 16]>(2 * MOST_CENTRAL_BYTES / 128);
        assert!(CENTRAL_BYTES.load(Relaxed) + BATCH * size_of::<Later>() > MOST_CENTRAL_BYTES);
        (0..20).for_each(|_| cycle::<Later>(1000));
        let held = CENTRAL[class(Layout::new::<Later>()).unwrap()].count.load(Relaxed);
        assert!(held >= 1000 - 2 * BATCH, "{held}");
        assert!(CENTRAL_BYTES.load(Relaxed) <= MOST_CENTRAL_BYTES);
    }
}

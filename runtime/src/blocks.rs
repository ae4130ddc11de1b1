//! Recycled memory for nodes.
//!
//! A node is usually freed on another thread than the one that made it, which sends the system's
//! allocator to its locks. Here each thread keeps some free blocks of each size, and threads trade
//! them in batches through a depot. Both are bounded; the rest goes back to the allocator.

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
/// For each size. A thread keeps up to two batches more.
const MOST_IN_DEPOT: usize = 32 * BATCH;

struct Block(NonNull<u8>);

// SAFETY: it is plain memory that nothing else points to.
unsafe impl Send for Block {}

struct Depot {
    /// Lets threads pass an empty or a full depot without locking it.
    count: AtomicUsize,
    blocks: Mutex<Vec<Block>>,
}

static DEPOTS: [Depot; SIZES] =
    [const { Depot { count: AtomicUsize::new(0), blocks: Mutex::new(Vec::new()) } }; SIZES];

struct Shelves([Vec<Block>; SIZES]);

thread_local! {
    static SHELVES: RefCell<Shelves> = const { RefCell::new(Shelves([const { Vec::new() }; SIZES])) };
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
    let pop = |class: usize, shelves: &RefCell<Shelves>| {
        let shelf = &mut shelves.borrow_mut().0[class];
        shelf.pop().unwrap_or_else(|| restock(class, shelf))
    };
    const { assert!(size_of::<T>() > 0) };
    let layout = Layout::new::<T>();
    let recycled = class(layout).and_then(|class| SHELVES.try_with(|all| pop(class, all)).ok());
    recycled.unwrap_or_else(|| fresh(layout)).0.cast()
}

/// # Safety
/// `pointer` is from `allocate::<T>`, and is not used again.
#[inline]
pub(crate) unsafe fn free<T>(pointer: NonNull<T>) {
    let push = |class: usize, shelves: &RefCell<Shelves>| {
        let shelf = &mut shelves.borrow_mut().0[class];
        if shelf.len() == 2 * BATCH {
            hand_in(class, shelf, BATCH);
        }
        shelf.push(Block(pointer.cast()));
    };
    let layout = Layout::new::<T>();
    if class(layout).and_then(|class| SHELVES.try_with(|all| push(class, all)).ok()).is_none() {
        // SAFETY: it was allocated with this layout.
        unsafe { alloc::dealloc(pointer.as_ptr().cast(), layout) }
    }
}

fn fresh(layout: Layout) -> Block {
    // SAFETY: no layout here is empty.
    let pointer = NonNull::new(unsafe { alloc::alloc(layout) });
    Block(pointer.unwrap_or_else(|| alloc::handle_alloc_error(layout)))
}

/// Fills an empty shelf if the depot can, and gives one block.
#[inline(never)]
fn restock(class: usize, shelf: &mut Vec<Block>) -> Block {
    let depot = &DEPOTS[class];
    if depot.count.load(Relaxed) > 0 {
        let mut blocks = depot.blocks.lock();
        let left = blocks.len().saturating_sub(BATCH);
        shelf.extend(blocks.drain(left..));
        depot.count.store(left, Relaxed);
    }
    shelf.pop().unwrap_or_else(|| fresh(layout(class)))
}

/// Passes on the `count` blocks that have lain longest.
#[inline(never)]
fn hand_in(class: usize, shelf: &mut Vec<Block>, count: usize) {
    let (depot, mut spare) = (&DEPOTS[class], shelf.drain(..count));
    if count > 0 && depot.count.load(Relaxed) < MOST_IN_DEPOT {
        let mut blocks = depot.blocks.lock();
        let room = MOST_IN_DEPOT - blocks.len();
        blocks.extend(spare.by_ref().take(room));
        depot.count.store(blocks.len(), Relaxed);
    }
    for block in spare {
        // SAFETY: every block of a class was allocated with its layout.
        unsafe { alloc::dealloc(block.0.as_ptr(), layout(class)) }
    }
}

impl Drop for Shelves {
    fn drop(&mut self) {
        for (class, shelf) in self.0.iter_mut().enumerate() {
            hand_in(class, shelf, shelf.len());
        }
    }
}

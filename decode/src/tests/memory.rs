//! Holds the estimates of memory to what is really allocated.

use std::alloc::{GlobalAlloc, Layout, System};
use std::cell::Cell;

use super::*;

thread_local! {
    /// What this thread holds, and the most that it has held.
    static HELD: Cell<[isize; 2]> = const { Cell::new([0; 2]) };
}

fn count(change: isize) {
    let [now, most] = HELD.get();
    HELD.set([now + change, most.max(now + change)]);
}

struct Counting;

#[global_allocator]
static ALLOCATOR: Counting = Counting;

// SAFETY: every call is passed to the system's allocator unchanged, and counting never allocates.
unsafe impl GlobalAlloc for Counting {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        count(layout.size() as isize);
        // SAFETY: the caller makes the same promises.
        unsafe { System.alloc(layout) }
    }

    unsafe fn alloc_zeroed(&self, layout: Layout) -> *mut u8 {
        count(layout.size() as isize);
        // SAFETY: the caller makes the same promises.
        unsafe { System.alloc_zeroed(layout) }
    }

    unsafe fn dealloc(&self, pointer: *mut u8, layout: Layout) {
        count(-(layout.size() as isize));
        // SAFETY: the caller makes the same promises.
        unsafe { System.dealloc(pointer, layout) }
    }
}

/// The result, and the most that this thread held meanwhile.
pub(super) fn peak<T>(work: impl FnOnce() -> T) -> (T, u64) {
    HELD.set([0; 2]);
    (work(), HELD.get()[1] as u64)
}

#[test]
fn a_thumbnail_of_a_large_jpeg_or_png_holds_a_few_megabytes() {
    let size = [4096; 2];
    let pixels = files::pixels(size, |x, y| [x as u8, y as u8, 0, 255]);
    for bytes in [crate::encode_png(size, &pixels).unwrap(), files::jpeg(size, &pixels, false)] {
        let file = open(&bytes);
        let (thumbnail, held) = peak(|| file.thumbnail(128, ColorSpace::Srgb).unwrap());
        assert_eq!(thumbnail.size(), [128; 2]);
        let cost = file.thumbnail_cost(128).total();
        assert!(held <= cost && cost < 6 << 20, "{held} held, {cost} estimated");
    }
}

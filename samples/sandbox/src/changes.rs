//! Whether a file or a folder needs to be read again.

use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use kelson_gfx::runtime::{Handle, Priority};
use kelson_gfx::{Gpu, Watch};

#[derive(Default)]
pub(crate) struct Changes {
    changed: Arc<AtomicBool>,
    /// Made on a worker, because that looks at the disk.
    watch: Option<Handle<Watch>>,
}

impl Changes {
    /// True once the watch has begun, and after each change. `path` must always be the same.
    pub(crate) fn take(&mut self, gpu: &Gpu, path: &Path) -> bool {
        let watch = self.watch.get_or_insert_with(|| {
            let changed = self.changed.clone();
            let path = path.to_owned();
            changed.store(true, Relaxed);
            let task =
                gpu.scheduler().task().may_block().name("watch path").priority(Priority::High);
            task.spawn(move || Watch::new(path, move || changed.store(true, Relaxed)))
        });
        watch.is_finished() && self.changed.swap(false, Relaxed)
    }

    /// Puts back a change that was taken and not dealt with.
    pub(crate) fn put_back(&self) {
        self.changed.store(true, Relaxed);
    }
}

//! Loading models on workers.

use std::fmt;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use kelson_runtime::{Cache, Handle, Scheduler, Source};

use super::{Model, ReadOptions};

/// Long enough that asking for a broken file on every frame does not parse it on every frame.
const FAILURE_LIFETIME: Duration = Duration::from_secs(2);

/// Loads models on a scheduler, and keeps each for as long as a handle to it is held.
///
/// Clones share the entries. The value is an `Arc`, so that a character or a renderer can keep it.
#[derive(Clone)]
pub struct ModelCache {
    scheduler: Scheduler,
    cache: Cache<PathBuf, Arc<Model>>,
    options: ReadOptions,
}

impl ModelCache {
    /// An empty cache.
    pub fn new(scheduler: &Scheduler) -> Self {
        Self::with_options(scheduler, ReadOptions::new())
    }

    /// An empty cache that reads its models with these options.
    pub fn with_options(scheduler: &Scheduler, options: ReadOptions) -> Self {
        let cache = Cache::builder(scheduler).remember_failures(FAILURE_LIFETIME).build();
        Self { scheduler: scheduler.clone(), cache, options }
    }

    /// The model at `path`. Returns at once, and equal requests share one load.
    ///
    /// The handle fails with a [`ModelError`](super::ModelError), which is remembered for two
    /// seconds or until [`invalidate`](Self::invalidate).
    pub fn load(&self, path: impl AsRef<Path>) -> Handle<Arc<Model>> {
        let key = key(path.as_ref());
        self.cache.get_or_load(&key, || {
            let source = Source::file(&key);
            let options = self.options.clone();
            self.scheduler
                .task()
                .name("load model")
                .detail(key.display())
                .may_block()
                .try_spawn(move || Model::read_with(&source, &options).map(Arc::new))
        })
    }

    /// Makes the next request for `path` read the file again. False if it was not cached.
    pub fn invalidate(&self, path: impl AsRef<Path>) -> bool {
        self.cache.invalidate(&key(path.as_ref()))
    }
}

fn key(path: &Path) -> PathBuf {
    std::path::absolute(path).unwrap_or_else(|_| path.to_owned())
}

impl fmt::Debug for ModelCache {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("ModelCache").field("stats", &self.cache.stats()).finish()
    }
}

//! Loaders of the user's own.
//!
//! A loader's function is part of the key of each of its textures, and may have captured the cache.
//! Entries that the cache retained would then keep the cache alive for ever. But once the last
//! [`Loader`] is gone, nobody can ask for them again, so that is when the cache lets go of them.

use std::fmt;
use std::hash::{Hash, Hasher};
use std::sync::{Arc, Weak};

use kelson_runtime::{BoxError, Handle};
use parking_lot::RwLock;

use super::{Load, Shared, Texture};

pub(super) type LoadResult = Result<Handle<Texture>, BoxError>;

/// Makes textures from files that are not pictures, for [`load_with`](super::TextureCache::load_with).
///
/// Its loads share the cache's keys, priorities, cancellation, memory bounds, budget and watching.
/// Clones are the same loader, so make it once: the cache keeps its textures that nobody holds only
/// for as long as it lives.
///
/// ```
/// use kelson_gfx::textures::Loader;
///
/// // A bar as long as the file has lines.
/// let lines = Loader::new(|load| {
///     let bytes = load.source().size()?;
///     Ok(load.with_memory(bytes, |load| {
///         let lines = load.source().read()?.split(|&byte| byte == b'\n').count().min(128);
///         Ok(load.upload([lines as u32, 1], vec![255; lines * 4]))
///     }))
/// });
/// ```
#[derive(Clone)]
pub struct Loader(Arc<Owner>);

struct Owner {
    function: LoadFn,
    /// Those that it has been used with.
    caches: RwLock<Vec<Weak<Shared>>>,
}

/// What keys hold of a loader. It compares by address.
#[derive(Clone)]
pub(super) struct LoadFn(Arc<dyn Fn(Load) -> LoadResult + Send + Sync>);

impl Loader {
    /// `load` runs on a worker, once for each source and set of options. It may block on files,
    /// and returns the handle of the rest of the work. An error or a panic fails only that load.
    pub fn new(
        load: impl Fn(Load) -> Result<Handle<Texture>, BoxError> + Send + Sync + 'static,
    ) -> Self {
        Self(Arc::new(Owner { function: LoadFn(Arc::new(load)), caches: RwLock::default() }))
    }

    /// Its function, for a key in `cache`.
    pub(super) fn function_for(&self, cache: &Arc<Shared>) -> &LoadFn {
        let is_it = |known: &Weak<Shared>| known.as_ptr() == Arc::as_ptr(cache);
        if !self.0.caches.read().iter().any(is_it) {
            let mut caches = self.0.caches.write();
            caches.retain(|known| known.strong_count() > 0 && !is_it(known));
            caches.push(Arc::downgrade(cache));
        }
        &self.0.function
    }
}

impl Drop for Owner {
    fn drop(&mut self) {
        for cache in self.caches.get_mut().iter().filter_map(Weak::upgrade) {
            cache.requests.release_if(|request| request.loader.as_ref() == Some(&self.function));
        }
    }
}

impl LoadFn {
    pub(super) fn call(&self, load: Load) -> LoadResult {
        self.0(load)
    }

    fn address(&self) -> usize {
        Arc::as_ptr(&self.0).addr()
    }
}

impl PartialEq for LoadFn {
    fn eq(&self, other: &Self) -> bool {
        self.address() == other.address()
    }
}

impl Eq for LoadFn {}

impl Hash for LoadFn {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.address().hash(state);
    }
}

impl PartialEq for Loader {
    fn eq(&self, other: &Self) -> bool {
        self.0.function == other.0.function
    }
}

impl Eq for Loader {}

impl Hash for Loader {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.0.function.hash(state);
    }
}

impl fmt::Debug for Loader {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("Loader")
    }
}

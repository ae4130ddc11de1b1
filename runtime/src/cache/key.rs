//! Looking up by a borrowed key.

use std::borrow::Borrow;
use std::hash::Hash;

use equivalent::Equivalent;

/// A borrowed form of the key `K`, from which a miss makes the owned one. It must hash as `K` does.
///
/// `str` for `String`, `Path` for `PathBuf` and any `K: Clone` for itself work as they are. For a
/// composite key, write a twin that borrows:
///
/// ```
/// use kelson_runtime::{CacheKey, Equivalent};
/// use std::path::{Path, PathBuf};
///
/// #[derive(Hash, PartialEq, Eq)]
/// struct Key(PathBuf, u32);
/// #[derive(Hash)]
/// struct KeyRef<'a>(&'a Path, u32);
///
/// impl Equivalent<Key> for KeyRef<'_> {
///     fn equivalent(&self, key: &Key) -> bool {
///         self.0 == key.0 && self.1 == key.1
///     }
/// }
///
/// impl CacheKey<Key> for KeyRef<'_> {
///     fn to_key(&self) -> Key {
///         Key(self.0.to_owned(), self.1)
///     }
/// }
/// ```
pub trait CacheKey<K>: Hash + Equivalent<K> {
    /// The owned key.
    fn to_key(&self) -> K;
}

impl<K: Borrow<Q>, Q: ?Sized + Hash + Eq + ToOwned<Owned = K>> CacheKey<K> for Q {
    fn to_key(&self) -> K {
        self.to_owned()
    }
}

//! Where a picture comes from.

use std::borrow::Cow;
use std::path::{Path, PathBuf};

use kelson_runtime::Bytes;

/// A file, or a file's bytes. A path or a string, borrowed or owned, converts into one.
///
/// A relative path is looked up when its load starts, and is not looked up again while the result
/// is cached: [`clear`](super::TextureCache::clear) the cache after changing the current folder.
#[derive(Clone, Debug)]
pub struct TextureSource<'a> {
    pub(super) name: Cow<'a, Path>,
    pub(super) bytes: Option<Bytes>,
}

impl TextureSource<'static> {
    /// A file that is already in memory. `name` appears in errors and debuggers.
    ///
    /// Equal bytes under one name share a load. They are kept for as long as the texture is, and
    /// count against the [budget](super::TextureCacheBuilder::budget) by their length. So copy a
    /// small slice out of a large buffer.
    pub fn bytes(name: impl Into<PathBuf>, bytes: impl Into<Bytes>) -> Self {
        Self { name: Cow::Owned(name.into()), bytes: Some(bytes.into()) }
    }
}

impl TextureSource<'_> {
    /// The path as it was given, or the name of the bytes.
    pub(crate) fn name(&self) -> &Path {
        &self.name
    }

    /// 0 for a file.
    pub(super) fn bytes_in_memory(&self) -> u64 {
        self.bytes.as_ref().map_or(0, |bytes| bytes.len() as u64)
    }

    /// The path as it was given, unless this is bytes.
    pub(crate) fn path(&self) -> Option<&Path> {
        self.bytes.is_none().then_some(&self.name)
    }
}

impl<'a, P: AsRef<Path> + ?Sized> From<&'a P> for TextureSource<'a> {
    fn from(path: &'a P) -> Self {
        Self { name: Cow::Borrowed(path.as_ref()), bytes: None }
    }
}

impl From<PathBuf> for TextureSource<'_> {
    fn from(path: PathBuf) -> Self {
        Self { name: Cow::Owned(path), bytes: None }
    }
}

impl From<String> for TextureSource<'_> {
    fn from(path: String) -> Self {
        PathBuf::from(path).into()
    }
}

//! A picture on the GPU.

use std::fmt;

use kelson_rhi::Image;
use parking_lot::RwLock;

use super::slot::Followers;

/// A loaded picture, ready for any queue.
///
/// In a cache that [watches](super::TextureCacheBuilder::watch) its files, the image is replaced
/// when the file changes. Ask for it in each frame, and key what you derive from it, such as a
/// binding set, by [`Image::id`].
pub struct Texture {
    contents: RwLock<Contents>,
    /// The table entries that show it.
    pub(super) followers: Followers,
}

#[derive(Clone)]
struct Contents {
    image: Image,
    source_size: [u32; 2],
    /// The number of the reload that made it, or 0.
    version: u64,
}

impl Texture {
    /// Wraps an image that a [`Loader`](super::Loader) has made.
    pub fn new(image: Image) -> Self {
        let size = image.size();
        Self::made_from(image, size)
    }

    pub(super) fn made_from(image: Image, source_size: [u32; 2]) -> Self {
        let contents = RwLock::new(Contents { image, source_size, version: 0 });
        Self { contents, followers: <_>::default() }
    }

    /// The image, which can be sampled and copied.
    pub fn image(&self) -> Image {
        self.contents.read().image.clone()
    }

    /// The width and height of the image.
    pub fn size(&self) -> [u32; 2] {
        self.contents.read().image.size()
    }

    /// The width and height of the picture that it was made from, upright.
    pub fn source_size(&self) -> [u32; 2] {
        self.contents.read().source_size
    }

    /// Takes the picture of `other`, unless a later reload has already given it one.
    pub(super) fn replace(&self, other: &Self, version: u64) {
        // The image that loses ends up here, and is freed after the lock is.
        let mut other = Contents { version, ..other.contents.read().clone() };
        let mut contents = self.contents.write();
        if contents.version < version {
            std::mem::swap(&mut *contents, &mut other);
        }
        drop(contents);
        self.followers.refresh();
    }
}

impl fmt::Debug for Texture {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Texture").field(&self.image()).finish()
    }
}

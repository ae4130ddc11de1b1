//! What an asset browser shows for a file: its thumbnail, or else the icon of its type.
//!
//! Nothing here blocks or touches the disk on the calling thread, except [`IconCache::wait`].
//!
//! ```no_run
//! use kelson_gfx::previews::{Entry, Figure, FileType, IconCache, Previews};
//! # let gpu = kelson_gfx::Gpu::builder().build()?;
//! # let textures = kelson_gfx::TextureCache::new(&gpu)?;
//! # let mut text = kelson_gfx::text::TextBatch::new();
//!
//! let (previews, icons) = (Previews::new(&textures), IconCache::new(&gpu));
//! previews.register(FileType::new(["quest"], 300, Figure::Lines)); // needs no artwork
//!
//! // When a cell comes into view. Dropping the handle cancels the work.
//! let entry = Entry::new("props/crate.glb", false);
//! let (icon, thumbnail) = (previews.icon(entry), previews.thumbnail(entry, 128));
//!
//! // In each frame.
//! let picture = match thumbnail.as_ref().and_then(|thumbnail| thumbnail.try_get()) {
//!     Some(thumbnail) => Some(thumbnail.image()),
//!     None => {
//!         icon.label_at([0.0, 0.0], 128.0).inspect(|label| label.add_to(&mut text));
//!         icons.get(&icon)
//!     }
//! };
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod builtin;
mod entry;
mod file_type;
mod icon;
mod icon_cache;
#[cfg(feature = "gltf")]
mod mesh;
mod paper;
mod shaders;

use std::fmt;
use std::path::PathBuf;
use std::sync::Arc;

use kelson_gfx_core::{Texture, TextureCache};
use kelson_runtime::Handle;
use parking_lot::RwLock;

pub use self::entry::Entry;
pub use self::file_type::FileType;
pub use self::icon::{Figure, Icon, Label};
pub use self::icon_cache::IconCache;

/// How one type of file is shown. [`FileType`] serves for most.
///
/// Render threads call these methods, so they must not block or touch the disk.
///
/// ```
/// use kelson_gfx::previews::{Entry, Figure, Icon, Preview};
///
/// struct SavedGames;
///
/// impl Preview for SavedGames {
///     fn handles(&self, entry: Entry<'_>) -> bool {
///         !entry.is_folder() && entry.path().iter().any(|part| part == "saves")
///     }
///
///     fn icon(&self, _: Entry<'_>) -> Icon {
///         Icon::new("SAVE", 50, Figure::Lines)
///     }
/// }
/// ```
pub trait Preview: Send + Sync + 'static {
    /// Whether the entry is of this type.
    fn handles(&self, entry: Entry<'_>) -> bool;

    /// The icon for an entry that it handles.
    fn icon(&self, entry: Entry<'_>) -> Icon;

    /// Asks for a thumbnail that fits `size`, usually through [`TextureCache::load_with`].
    fn thumbnail(
        &self,
        textures: &TextureCache,
        entry: Entry<'_>,
        size: u32,
    ) -> Option<Handle<Texture>> {
        _ = (textures, entry, size);
        None
    }
}

/// The error of a thumbnail whose file is sound, but has nothing to show: a glTF file with only
/// animations, say. Show its icon, and no warning.
#[derive(Debug, thiserror::Error)]
#[error("{}: {why}", path.display())]
pub struct NoThumbnail {
    path: PathBuf,
    why: String,
}

impl NoThumbnail {
    /// For a [`Loader`](kelson_gfx_core::textures::Loader) to fail with.
    pub fn new(path: impl Into<PathBuf>, why: impl Into<String>) -> Self {
        Self { path: path.into(), why: why.into() }
    }
}

/// A registry of [`Preview`]s, in which the last one registered for a file wins. Clones share it.
#[derive(Clone)]
pub struct Previews {
    /// Replaced as a whole, so that no lock is held while a preview runs.
    all: Arc<RwLock<List>>,
    textures: TextureCache,
}

type List = Arc<[Arc<dyn Preview>]>;

impl Previews {
    /// A registry with the built-in previews: pictures, meshes, text and shaders, folders, and icons
    /// for other common types. Thumbnails go through `textures`; those of meshes need the feature
    /// `gltf`.
    pub fn new(textures: &TextureCache) -> Self {
        let previews = Self { all: Arc::default(), textures: textures.clone() };
        builtin::register(&previews);
        previews
    }

    /// The cache that its thumbnails go through.
    pub fn textures(&self) -> &TextureCache {
        &self.textures
    }

    /// Adds a preview, which takes its files from all earlier ones.
    pub fn register(&self, preview: impl Preview) {
        let mut all = self.all.write();
        *all = all.iter().cloned().chain([Arc::new(preview) as _]).collect();
    }

    /// Registers the built-in preview of models anew, with a wider root or another limit.
    #[cfg(feature = "gltf")]
    pub fn read_models_with(&self, options: kelson_gfx_models::ReadOptions) {
        self.register(builtin::models().thumbnails(mesh::loader(self.textures.gpu(), options)));
    }

    /// Whether any preview handles the entry.
    pub fn handles<'a>(&self, entry: impl Into<Entry<'a>>) -> bool {
        self.find(entry.into()).is_some()
    }

    /// The entry's icon. An unknown type gets a blank sheet, labelled with its extension.
    pub fn icon<'a>(&self, entry: impl Into<Entry<'a>>) -> Icon {
        let entry = entry.into();
        self.find(entry).as_deref().unwrap_or(&builtin::Unknown).icon(entry)
    }

    /// Asks for a thumbnail that fits `size`, unless the entry's type has none.
    ///
    /// A file that no preview [handles](Self::handles) is tried as a picture, since those are
    /// recognised by their content. If that fails, the file need not be at fault.
    pub fn thumbnail<'a>(&self, entry: impl Into<Entry<'a>>, size: u32) -> Option<Handle<Texture>> {
        let entry = entry.into();
        let preview = self.find(entry);
        preview.as_deref().unwrap_or(&builtin::Unknown).thumbnail(&self.textures, entry, size)
    }

    fn find(&self, entry: Entry<'_>) -> Option<Arc<dyn Preview>> {
        let all = self.all.read().clone();
        all.iter().rev().find(|preview| preview.handles(entry)).cloned()
    }
}

impl fmt::Debug for Previews {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Previews({} registered)", self.all.read().len())
    }
}

//! A preview that goes by the extension.

use kelson_gfx_core::textures::Loader;
use kelson_gfx_core::{LoadOptions, Texture, TextureCache};
use kelson_runtime::Handle;

use super::{Entry, Figure, Icon, Preview};

/// The usual [`Preview`]: some extensions share a hue and a figure, and each is its own label.
#[derive(Clone, Debug)]
#[must_use]
pub struct FileType {
    extensions: Vec<String>,
    hue: u16,
    figure: Figure,
    loader: Option<Loader>,
}

impl FileType {
    /// For the files that [have](Entry::has_extension) one of these extensions.
    pub fn new(
        extensions: impl IntoIterator<Item = impl Into<String>>,
        hue: u16,
        figure: Figure,
    ) -> Self {
        let extensions = extensions.into_iter().map(Into::into).collect();
        Self { extensions, hue, figure, loader: None }
    }

    /// Gives it thumbnails, which this loader makes.
    pub fn thumbnails(self, loader: Loader) -> Self {
        Self { loader: Some(loader), ..self }
    }
}

impl Preview for FileType {
    fn handles(&self, entry: Entry<'_>) -> bool {
        self.extensions.iter().any(|extension| entry.has_extension(extension))
    }

    fn icon(&self, entry: Entry<'_>) -> Icon {
        Icon::new(entry.label(), self.hue, self.figure)
    }

    fn thumbnail(
        &self,
        textures: &TextureCache,
        entry: Entry<'_>,
        size: u32,
    ) -> Option<Handle<Texture>> {
        Some(textures.load_with(self.loader.as_ref()?, entry.path(), LoadOptions::thumbnail(size)))
    }
}

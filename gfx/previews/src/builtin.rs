//! The previews that a registry starts with.

use kelson_decode::Kind;
use kelson_gfx_core::{Texture, TextureCache};
use kelson_runtime::Handle;

use super::{Entry, Figure, FileType, Icon, Preview, Previews};

/// Types with an icon and no thumbnail. Those that share a figure are far apart in hue.
const ICONS_ONLY: &[(&str, u16, Figure)] = &[
    ("txt md rst log rtf pdf doc docx odt html readme license copying", 212, Figure::Lines),
    ("glsl vert frag comp geom tesc tese mesh task rgen rmiss rchit rahit", 285, Figure::Lines),
    ("hlsl hlsli fx wgsl slang metal shader usf ush gdshader spv", 285, Figure::Lines),
    ("rs c h cc cpp hpp inl cs py lua js ts gd sh bat cmake makefile", 14, Figure::Lines),
    ("json toml yaml yml xml ini cfg csv tsv ron lock gitignore gitattributes", 165, Figure::Lines),
    ("mtl mat material mtlx sbs sbsar", 335, Figure::Lines),
    ("ttf otf ttc woff woff2", 245, Figure::Lines),
    ("kra xcf ora spp ase aseprite svg ai avif heic jxl", 225, Figure::Landscape),
    ("mp4 mov mkv webm avi bik", 355, Figure::Landscape),
    ("fbx dae stl ply 3ds abc usd usda usdc usdz", 190, Figure::Box),
    ("blend ma mb max c4d hip ztl", 22, Figure::Box),
    ("scene unity prefab umap uasset tscn", 140, Figure::Box),
    ("wav ogg opus mp3 flac aif aiff m4a mid bank", 325, Figure::Wave),
];

/// How many hues the icons of unknown types have between them.
const UNKNOWN_HUES: u16 = 12;

pub(super) fn register(previews: &Previews) {
    for &(extensions, hue, figure) in ICONS_ONLY {
        previews.register(FileType::new(extensions.split(' '), hue, figure));
    }
    #[cfg(not(feature = "gltf"))]
    previews.register(models());
    #[cfg(feature = "gltf")]
    previews.read_models_with(kelson_gfx_models::ReadOptions::new());
    previews.register(Pictures);
    previews.register(Folders);
}

pub(super) fn models() -> FileType {
    FileType::new(["obj", "gltf", "glb"], 255, Figure::Box)
}

struct Pictures;

impl Preview for Pictures {
    fn handles(&self, entry: Entry<'_>) -> bool {
        !entry.is_folder() && Kind::from_extension(entry.path()).is_some()
    }

    fn icon(&self, entry: Entry<'_>) -> Icon {
        let hue = match Kind::from_extension(entry.path()) {
            Some(Kind::Hdr | Kind::Exr) => 28,
            Some(Kind::Dds | Kind::Ktx | Kind::Ktx2 | Kind::Basis) => 185,
            Some(Kind::Psd | Kind::Svg) => 225,
            _ => 130,
        };
        Icon::new(entry.label(), hue, Figure::Landscape)
    }

    fn thumbnail(
        &self,
        textures: &TextureCache,
        entry: Entry<'_>,
        size: u32,
    ) -> Option<Handle<Texture>> {
        Some(textures.thumbnail(entry.path(), size))
    }
}

struct Folders;

impl Preview for Folders {
    fn handles(&self, entry: Entry<'_>) -> bool {
        entry.is_folder()
    }

    fn icon(&self, _: Entry<'_>) -> Icon {
        Icon::new("", 40, Figure::Folder)
    }
}

/// For what no preview handles.
pub(super) struct Unknown;

impl Preview for Unknown {
    fn handles(&self, _: Entry<'_>) -> bool {
        true
    }

    fn icon(&self, entry: Entry<'_>) -> Icon {
        let label = entry.label();
        let hash =
            label.bytes().fold(7_u16, |hash, b| hash.wrapping_mul(31).wrapping_add(b.into()));
        Icon::new(label, hash % UNKNOWN_HUES * (360 / UNKNOWN_HUES), Figure::Blank)
    }

    /// Pictures are recognised by their content, so it may be one.
    fn thumbnail(
        &self,
        textures: &TextureCache,
        entry: Entry<'_>,
        size: u32,
    ) -> Option<Handle<Texture>> {
        Pictures.thumbnail(textures, entry, size)
    }
}

#[cfg(test)]
mod tests {
    use std::collections::HashSet;

    use super::*;

    #[test]
    fn no_extension_is_listed_twice_or_hides_a_picture() {
        let mut seen = HashSet::new();
        for extension in ICONS_ONLY.iter().flat_map(|(extensions, ..)| extensions.split(' ')) {
            assert!(seen.insert(extension), "{extension}");
            // These are listed for builds without their features.
            let kind = Kind::from_extension(format!("a.{extension}"));
            assert!(matches!(kind, None | Some(Kind::Avif | Kind::Jxl | Kind::Svg)), "{extension}");
        }
    }
}

//! Image views, made on demand and kept with their image.

use std::{ops::Range, sync::OnceLock};

use ash::vk::{
    self, FormatFeatureFlags as Can, ImageType as Type, ImageUsageFlags as Usage,
    ImageViewType as View,
};
use parking_lot::Mutex;
use rustc_hash::FxHashMap;

use super::ImageSlice;
use crate::{
    Result,
    error::{During, require, require_support},
    format::kind_name,
    track::Subresources,
};

#[derive(Clone, PartialEq, Eq, Hash)]
struct Key {
    part: Subresources,
    format: vk::Format,
    kind: View,
    usage: Usage,
}

#[derive(Default)]
pub(super) struct Views {
    /// Most images have no more than two views, and find them here without a lock.
    first: [OnceLock<(Key, vk::ImageView)>; 2],
    all: Mutex<FxHashMap<Key, vk::ImageView>>,
}

impl Views {
    pub(super) fn drain(&mut self) -> impl Iterator<Item = vk::ImageView> {
        self.all.get_mut().drain().map(|(_, view)| view)
    }
}

impl ImageSlice<'_> {
    /// A raw view of this part for one usage, which lives as long as the image.
    ///
    /// # Errors
    /// If the slice is not valid, or cannot be seen as that kind of view or for that usage.
    pub fn raw_view(
        &self,
        kind: vk::ImageViewType,
        usage: vk::ImageUsageFlags,
    ) -> Result<vk::ImageView> {
        self.check(usage)?;
        self.view(kind, usage, || self.check_kind(kind))
    }

    /// The view of a checked attachment, with all aspects. `layers` are slices of a volume.
    pub(crate) fn attachment_view(&self, layers: Range<u32>) -> Result<vk::ImageView> {
        let kind = if layers.len() == 1 { View::TYPE_2D } else { View::TYPE_2D_ARRAY };
        let aspects = self.object().shape.aspects;
        let usage = match aspects {
            vk::ImageAspectFlags::COLOR => Usage::COLOR_ATTACHMENT,
            _ => Usage::DEPTH_STENCIL_ATTACHMENT,
        };
        self.clone().aspect(aspects).layers(layers).view(kind, usage, || {
            if self.image.kind() != Type::TYPE_3D {
                return self.check_kind(kind);
            }
            require_support!(
                self.tracked().context.adapter.portability.volume_slices,
                self.tracked(),
                ("this portability device cannot draw into a volume"),
                "write it from a compute shader",
            );
            Ok(())
        })
    }

    /// The checks are made only for a new view.
    fn view(
        &self,
        kind: View,
        usage: Usage,
        check_kind: impl FnOnce() -> Result<()>,
    ) -> Result<vk::ImageView> {
        let views = &self.object().views;
        let key = Key { part: self.part.clone(), format: self.format, kind, usage };
        if let Some((_, view)) = views.first.iter().flat_map(OnceLock::get).find(|(k, _)| *k == key)
        {
            return Ok(*view);
        }
        let mut all = views.all.lock();
        if let Some(view) = all.get(&key) {
            return Ok(*view);
        }
        check_kind()?;
        self.check_format(usage)?;
        let view = self.create_view(kind, usage)?;
        if let Some(place) = views.first.get(all.len()) {
            place.get_or_init(|| (key.clone(), view));
        }
        all.insert(key, view);
        Ok(view)
    }

    /// What the format that it is seen in can do.
    pub(crate) fn features(&self) -> Can {
        match self.format == self.image.format() {
            true => self.object().features,
            false => self.tracked().context.format_features(self.format).optimal_tiling_features,
        }
    }

    fn check_kind(&self, kind: View) -> Result<()> {
        let desc = &self.object().desc;
        let layers = self.part.layers.len();
        let fits = match kind {
            View::TYPE_1D => desc.kind == Type::TYPE_1D && layers == 1,
            View::TYPE_1D_ARRAY => desc.kind == Type::TYPE_1D,
            View::TYPE_2D => desc.kind == Type::TYPE_2D && layers == 1,
            View::TYPE_2D_ARRAY => desc.kind == Type::TYPE_2D,
            View::TYPE_3D => desc.kind == Type::TYPE_3D,
            View::CUBE => desc.cube && layers == 6,
            View::CUBE_ARRAY => desc.cube && layers.is_multiple_of(6),
            _ => false,
        };
        let own = if desc.cube { "cube" } else { kind_name(desc.kind) };
        require!(
            fits,
            self.tracked(),
            ("{layers} layers of a {own} image cannot be seen as {kind:?}"),
            "match the shader's image type; `.layer(n)` picks one layer, and cubes take `ImageDesc::cube`",
        );
        require_support!(
            kind != View::CUBE_ARRAY || self.tracked().context.features.cube_arrays,
            self.tracked(),
            ("it is seen as an array of cubes, but this device lacks the feature `cube_arrays`"),
            "bind six layers at a time as one cube",
        );
        Ok(())
    }

    fn check_format(&self, usage: Usage) -> Result<()> {
        let desc = &self.object().desc;
        require!(
            self.format == desc.format || Some(self.format) == desc.view_format,
            self.tracked(),
            ("it cannot be seen as {:?}", self.format),
            "name that format in `ImageDesc::view_format`",
        );
        let needs = match usage {
            Usage::SAMPLED => Some(Can::SAMPLED_IMAGE),
            Usage::STORAGE => Some(Can::STORAGE_IMAGE),
            Usage::COLOR_ATTACHMENT => Some(Can::COLOR_ATTACHMENT),
            Usage::DEPTH_STENCIL_ATTACHMENT => Some(Can::DEPTH_STENCIL_ATTACHMENT),
            Usage::FRAGMENT_SHADING_RATE_ATTACHMENT_KHR => {
                Some(Can::FRAGMENT_SHADING_RATE_ATTACHMENT_KHR)
            }
            Usage::FRAGMENT_DENSITY_MAP_EXT => Some(Can::FRAGMENT_DENSITY_MAP_EXT),
            _ => None,
        };
        require_support!(
            needs.is_some_and(|needs| self.features().contains(needs)),
            self.tracked(),
            ("this device has no views of {:?} for {usage:?}", self.format),
            "name one usage, and a format that has it",
        );
        Ok(())
    }

    fn create_view(&self, kind: View, usage: Usage) -> Result<vk::ImageView> {
        let [r, g, b, a] =
            if usage == Usage::SAMPLED { self.object().desc.swizzle } else { <_>::default() };
        let mut only = vk::ImageViewUsageCreateInfo::default().usage(usage);
        let info = vk::ImageViewCreateInfo::default()
            .image(self.image.raw())
            .view_type(kind)
            .format(self.format)
            .components(vk::ComponentMapping { r, g, b, a })
            .subresource_range(self.part.raw())
            .push_next(&mut only);
        let tracked = self.tracked();
        // SAFETY: the slice, the kind and the format were checked.
        let view = unsafe { tracked.context.raw.create_image_view(&info, None) };
        let view = view.during(format_args!("make a view of {tracked}"))?;
        tracked.context.name(view, &tracked.name);
        Ok(view)
    }
}

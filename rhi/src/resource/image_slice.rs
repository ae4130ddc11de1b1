//! Parts of images.

use std::ops::Range;

use ash::vk::{self, ImageAspectFlags as Aspects};

use super::{Image, image::ImageObject};
use crate::{
    Block, Error, Result,
    error::{refusal, require, sides},
    format::aspect_names,
    track::Subresources,
    tracked::Tracked,
};

/// Some mips, layers and aspects of an image. A `&Image` stands for all of them.
///
/// Numbers count from the start of the image, and are checked when the slice is used.
#[derive(Clone, Debug)]
#[must_use]
pub struct ImageSlice<'a> {
    pub(crate) image: &'a Image,
    pub(crate) part: Subresources,
    pub(crate) format: vk::Format,
    /// An offset and an extent in texels.
    region: Option<([u32; 3], [u32; 3])>,
}

impl<'a> From<&'a Image> for ImageSlice<'a> {
    #[inline]
    fn from(image: &'a Image) -> Self {
        let shape = image.0.object.shape;
        let part =
            Subresources { aspects: shape.aspects, mips: 0..shape.mips, layers: 0..shape.layers };
        Self { image, part, format: image.format(), region: None }
    }
}

impl Image {
    /// All of it, to narrow down.
    #[inline]
    pub fn slice(&self) -> ImageSlice<'_> {
        self.into()
    }

    /// One mip level, with all its layers.
    #[inline]
    pub fn mip(&self, mip: u32) -> ImageSlice<'_> {
        self.slice().mip(mip)
    }

    /// One layer, with all its mips.
    pub fn layer(&self, layer: u32) -> ImageSlice<'_> {
        self.slice().layer(layer)
    }
}

impl<'a> ImageSlice<'a> {
    /// Only this mip level.
    #[inline]
    pub fn mip(self, mip: u32) -> Self {
        self.mips(mip..mip.saturating_add(1))
    }

    /// Only these mip levels.
    #[inline]
    pub fn mips(mut self, mips: Range<u32>) -> Self {
        self.part.mips = mips;
        self
    }

    /// Only this layer.
    pub fn layer(self, layer: u32) -> Self {
        self.layers(layer..layer.saturating_add(1))
    }

    /// Only these layers.
    pub fn layers(mut self, layers: Range<u32>) -> Self {
        self.part.layers = layers;
        self
    }

    /// Only depth, or only stencil.
    pub fn aspect(mut self, aspect: vk::ImageAspectFlags) -> Self {
        self.part.aspects = aspect;
        self
    }

    /// Only a box of texels of one mip, for copies and blits.
    #[inline]
    pub fn region(self, offset: [u32; 3], extent: [u32; 3]) -> Self {
        Self { region: Some((offset, extent)), ..self }
    }

    /// Seen by shaders and passes in the image's [second format](crate::ImageDesc::view_format).
    pub fn format(self, format: vk::Format) -> Self {
        Self { format, ..self }
    }

    pub(crate) fn tracked(&self) -> &'a Tracked {
        &self.image.0.tracked
    }

    pub(crate) fn object(&self) -> &'a ImageObject {
        &self.image.0.object
    }

    /// Checks the slice for a use that takes whole subresources.
    #[inline]
    pub(crate) fn check(&self, usage: vk::ImageUsageFlags) -> Result<()> {
        require!(
            self.region.is_none(),
            self.tracked(),
            ("this use takes whole mips and layers, not a region"),
            "leave the region out; to draw into or clear a part, use `PassDesc::area`",
        );
        self.check_region(usage)
    }

    #[inline(always)]
    pub(crate) fn check_region(&self, usage: vk::ImageUsageFlags) -> Result<()> {
        let Subresources { aspects, mips, layers } = &self.part;
        let shape = self.object().shape;
        let inside = |range: &Range<u32>, count| range.start < range.end && range.end <= count;
        if !(inside(mips, shape.mips)
            && inside(layers, shape.layers)
            && !aspects.is_empty()
            && shape.aspects.contains(*aspects))
        {
            return Err(self.outside());
        }
        require!(
            self.image.usage().contains(usage),
            self.tracked(),
            ("it lacks the usage {usage:?}"),
            "add that to its `ImageDesc`",
        );
        if let Some((offset, extent)) = self.region {
            let size = self.image.extent(mips.start);
            let fits = |axis: usize| {
                extent[axis] > 0 && extent[axis] <= size[axis].saturating_sub(offset[axis])
            };
            require!(
                mips.len() == 1,
                self.tracked(),
                ("a region lies in one mip, not in {}", mips.len()),
                "pick a level with `mip`",
            );
            require!(
                (0..3).all(fits),
                self.tracked(),
                (
                    "the region of {} at {offset:?} is {} mip {}, of {}",
                    sides(extent),
                    if extent.contains(&0) { "an empty part of" } else { "not inside" },
                    mips.start,
                    sides(size)
                ),
                "choose a region within the mip, with at least 1 on each side",
            );
        }
        Ok(())
    }

    /// Why its subresources are not some of the image's.
    #[cold]
    fn outside(&self) -> Error {
        let Subresources { aspects, mips, layers } = &self.part;
        let shape = self.object().shape;
        let image = self.tracked();
        for (range, count, what) in [(mips, shape.mips, "mips"), (layers, shape.layers, "layers")] {
            if range.start.max(range.end) > count {
                let remedy = "name a part inside the image, counting from 0";
                return refusal!(
                    Misuse,
                    image,
                    ("it has {count} {what}, so not the {what} {range:?}"),
                    remedy
                );
            } else if range.is_empty() {
                return refusal!(
                    Misuse,
                    image,
                    ("the {what} {range:?} are none"),
                    "name at least one"
                );
            }
        }
        refusal!(
            Misuse,
            image,
            (
                "it has {}, but the slice names {}",
                aspect_names(shape.aspects),
                aspect_names(*aspects)
            ),
            "name an aspect of its format"
        )
    }

    /// The offset and extent of the slice in one of its mips.
    #[inline]
    pub(crate) fn area(&self, mip: u32) -> ([u32; 3], [u32; 3]) {
        self.region.unwrap_or_else(|| ([0; 3], self.image.extent(mip)))
    }

    /// Whether it holds every texel of its subresources.
    #[inline]
    pub(crate) fn is_whole(&self) -> bool {
        self.region.is_none_or(|(_, extent)| extent == self.image.extent(self.part.mips.start))
    }

    #[inline]
    pub(crate) fn raw_layers(&self, mip: u32) -> vk::ImageSubresourceLayers {
        vk::ImageSubresourceLayers {
            aspect_mask: self.part.aspects,
            mip_level: mip,
            base_array_layer: self.part.layers.start,
            layer_count: self.part.layers.len() as u32,
        }
    }

    /// The block of its aspect, as laid out in a buffer.
    pub(crate) fn block(&self) -> Block {
        let block = self.object().block;
        if self.part.aspects == Aspects::STENCIL { Block { bytes: 1, ..block } } else { block }
    }

    /// The bytes of its part of one mip, tightly packed.
    pub(crate) fn bytes(&self, mip: u32) -> u64 {
        self.block().size_of(self.area(mip).1).saturating_mul(self.part.layers.len() as u64)
    }
}

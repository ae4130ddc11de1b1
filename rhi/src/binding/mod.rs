//! Giving resources to shaders.

mod descriptors;
mod owned;
mod set;
mod table;
mod texels;

use std::fmt;

use ash::vk;
use bytemuck::NoUninit;

use crate::{BufferSlice, ImageSlice, Sampler, Source, Tlas};
pub(crate) use descriptors::{BindingSink, Descriptors, SetName};
pub use {
    set::BindingSet,
    table::{TableEntry, TextureSlot, TextureTable},
};

/// What goes into one binding of a set. In a list of them, the place is the binding number;
/// places that the shaders do not use are ignored.
///
/// The shader's declaration decides the rest: the kind of descriptor and view, the layout, the
/// stages, and whether it is written.
#[derive(Clone, Debug)]
#[must_use]
pub struct Binding<'a>(Content<'a>);

#[derive(Clone, Debug)]
enum Content<'a> {
    Nothing,
    Bytes(Source<'a>),
    Texels(BufferSlice<'a>, vk::Format),
    Image(ImageSlice<'a>),
    Sampler(&'a Sampler),
    Texture(ImageSlice<'a>, &'a Sampler),
    Tlas(&'a Tlas),
    Array(&'a [Binding<'a>]),
}

impl fmt::Display for Content<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Nothing => f.write_str("nothing"),
            Self::Bytes(source) => source.fmt(f),
            Self::Texels(slice, format) => write!(f, "{} as {format:?}", slice.tracked()),
            Self::Image(slice) => slice.tracked().fmt(f),
            Self::Sampler(_) => f.write_str("a sampler"),
            Self::Texture(slice, _) => write!(f, "{} with a sampler", slice.tracked()),
            Self::Tlas(tlas) => tlas.0.tracked.fmt(f),
            Self::Array(elements) => write!(f, "an array of {}", elements.len()),
        }
    }
}

impl<'a> Binding<'a> {
    /// Fills a gap in the binding numbers.
    pub const NONE: Self = Self(Content::Nothing);

    /// A uniform or storage buffer.
    pub fn buffer(source: impl Into<Source<'a>>) -> Self {
        Self(Content::Bytes(source.into()))
    }

    /// A uniform buffer that holds a copy of this value.
    pub fn value(value: &'a impl NoUninit) -> Self {
        Self::buffer(Source::value(value))
    }

    /// A uniform or storage texel buffer, such as a `samplerBuffer`, whose texels have this format.
    /// Each push makes a view, so keep it in a [`BindingSet`] if it is bound often.
    pub fn texels(buffer: impl Into<BufferSlice<'a>>, format: vk::Format) -> Self {
        Self(Content::Texels(buffer.into(), format))
    }

    /// A storage image, or a sampled image without its sampler.
    pub fn image(image: impl Into<ImageSlice<'a>>) -> Self {
        Self(Content::Image(image.into()))
    }

    /// A sampler without its image.
    pub fn sampler(sampler: &'a Sampler) -> Self {
        Self(Content::Sampler(sampler))
    }

    /// A combined image and sampler, such as a `sampler2D`.
    pub fn texture(image: impl Into<ImageSlice<'a>>, sampler: &'a Sampler) -> Self {
        Self(Content::Texture(image.into(), sampler))
    }

    /// A top-level acceleration structure, as it was last built when the command runs.
    pub fn tlas(tlas: &'a Tlas) -> Self {
        Self(Content::Tlas(tlas))
    }

    /// Every element of an array of fixed size.
    pub fn array(elements: &'a [Binding<'a>]) -> Self {
        Self(Content::Array(elements))
    }
}

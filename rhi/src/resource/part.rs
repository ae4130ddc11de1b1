//! A part of either kind of resource, as the tracker sees it.

use ash::vk::{self, ImageLayout as Layout, ImageUsageFlags as Usage};

use super::{Buffer, BufferSlice, Image, ImageSlice};
use crate::{
    Access, Result,
    error::require,
    track::Span,
    tracked::{AnyResource, Tracked},
};

/// A buffer, an image, or a slice of either.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub enum Part<'a> {
    /// Bytes of a buffer.
    Buffer(BufferSlice<'a>),
    /// Subresources of an image.
    Image(ImageSlice<'a>),
}

impl<'a> From<BufferSlice<'a>> for Part<'a> {
    fn from(slice: BufferSlice<'a>) -> Self {
        Self::Buffer(slice)
    }
}

impl<'a> From<&'a Buffer> for Part<'a> {
    fn from(buffer: &'a Buffer) -> Self {
        Self::Buffer(buffer.into())
    }
}

impl<'a> From<ImageSlice<'a>> for Part<'a> {
    fn from(slice: ImageSlice<'a>) -> Self {
        Self::Image(slice)
    }
}

impl<'a> From<&'a Image> for Part<'a> {
    fn from(image: &'a Image) -> Self {
        Self::Image(image.into())
    }
}

impl<'a> Part<'a> {
    #[inline]
    pub(crate) fn tracked(&self) -> &'a Tracked {
        match self {
            Self::Buffer(slice) => slice.tracked(),
            Self::Image(slice) => slice.tracked(),
        }
    }

    pub(crate) fn resource(&self) -> AnyResource {
        match self {
            Self::Buffer(slice) => slice.buffer.0.clone(),
            Self::Image(slice) => slice.image.0.clone(),
        }
    }

    #[inline]
    pub(crate) fn spans(&self, mut each: impl FnMut(Span)) {
        match self {
            Self::Buffer(slice) => each(slice.span.clone()),
            Self::Image(slice) => slice.object().shape.spans(&slice.part, each),
        }
    }

    /// The layout that the tracker keeps this part in for an access that names `layout`.
    #[inline]
    pub(crate) fn layout(&self, layout: Layout) -> Layout {
        match self {
            Self::Buffer(_) => Layout::UNDEFINED,
            Self::Image(slice)
                if layout == Layout::SHADER_READ_ONLY_OPTIMAL
                    && slice.image.usage().contains(Usage::DEPTH_STENCIL_ATTACHMENT) =>
            {
                Layout::DEPTH_STENCIL_READ_ONLY_OPTIMAL
            }
            Self::Image(_) => layout,
        }
    }

    /// Checks the part for an access that the user named.
    pub(crate) fn check(&self, access: Access) -> Result<()> {
        let slice = match self {
            Self::Buffer(slice) => return slice.check(vk::BufferUsageFlags::empty()),
            Self::Image(slice) => slice,
        };
        require!(
            access.layout != Layout::PRESENT_SRC_KHR || slice.object().imported,
            slice.tracked(),
            ("it is no swapchain image"),
            "copy or draw it into one to present it",
        );
        slice.check(match access.layout {
            Layout::TRANSFER_SRC_OPTIMAL => Usage::TRANSFER_SRC,
            Layout::TRANSFER_DST_OPTIMAL => Usage::TRANSFER_DST,
            Layout::SHADER_READ_ONLY_OPTIMAL => Usage::SAMPLED,
            Layout::COLOR_ATTACHMENT_OPTIMAL => Usage::COLOR_ATTACHMENT,
            Layout::DEPTH_STENCIL_ATTACHMENT_OPTIMAL | Layout::DEPTH_STENCIL_READ_ONLY_OPTIMAL => {
                Usage::DEPTH_STENCIL_ATTACHMENT
            }
            _ => Usage::empty(),
        })
    }
}

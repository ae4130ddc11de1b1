//! A part of any kind of resource, as the tracker sees it.

use std::{fmt, sync::Arc};

use ash::vk::{self, ImageLayout as Layout, ImageUsageFlags as Usage};

use super::{Buffer, BufferSlice, Image, ImageSlice};
use crate::{
    Access, Result,
    error::{refusal, require, require_support},
    track::Span,
    tracked::{AnyResource, Group, Tracked},
};

/// A buffer, an image, a slice of either, or an acceleration structure.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub enum Part<'a> {
    /// Bytes of a buffer.
    Buffer(BufferSlice<'a>),
    /// Subresources of an image.
    Image(ImageSlice<'a>),
    /// A `&Blas` or a `&Tlas`, which can only be declared as read.
    Structure(Structure<'a>),
}

/// An acceleration structure of either level, as a [`Part`].
#[derive(Clone)]
pub struct Structure<'a> {
    pub(crate) tracked: &'a Tracked,
    pub(crate) resource: AnyResource,
    /// Of a top level.
    pub(crate) children: Option<&'a Arc<Group>>,
}

impl Structure<'_> {
    /// The refusal of any other use than a read.
    pub(crate) fn only_read(&self) -> crate::Error {
        let remedy =
            "name it in `uses` or `raw` with an access that reads; every queue can use it as it is";
        refusal!(Misuse, self.tracked, ("it can only be declared as read"), remedy)
    }
}

impl fmt::Debug for Structure<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}", self.tracked)
    }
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
            Self::Structure(structure) => structure.tracked,
        }
    }

    pub(crate) fn resource(&self) -> AnyResource {
        match self {
            Self::Buffer(slice) => slice.buffer.0.clone(),
            Self::Image(slice) => slice.image.0.clone(),
            Self::Structure(structure) => structure.resource.clone(),
        }
    }

    #[inline]
    pub(crate) fn spans(&self, mut each: impl FnMut(Span)) {
        match self {
            Self::Buffer(slice) => each(slice.span.clone()),
            Self::Image(slice) => slice.object().shape.spans(&slice.part, each),
            Self::Structure(structure) => each(0..structure.tracked.len),
        }
    }

    /// The layout that the tracker keeps this part in for an access that names `layout`.
    #[inline]
    pub(crate) fn layout(&self, layout: Layout) -> Layout {
        match self {
            Self::Buffer(_) | Self::Structure(_) => Layout::UNDEFINED,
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
        require_support!(
            access != Access::BUILD_INPUT
                || self.tracked().context.features.acceleration_structures,
            self.tracked(),
            ("it cannot be the input of a build, since this device has no ray tracing"),
            "check `Features::acceleration_structures`",
        );
        let slice = match self {
            Self::Structure(structure) => return Err(structure.only_read()),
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

//! Clears and fills.

use ash::vk::{self, QueueFlags as Can};

use super::{
    Encoder,
    copy::{INTO, overwrite},
};
use crate::{BufferSlice, ImageSlice, Result, error::require, format::Numeric};

/// What to clear an image to. `[f32; 4]` converts to a colour, and `f32` to a depth.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub enum Clear {
    /// A colour, in linear light if the format is sRGB.
    Color([f32; 4]),
    /// For unsigned integer formats.
    Unsigned([u32; 4]),
    /// For signed integer formats.
    Signed([i32; 4]),
    /// A depth from 0 to 1, and a stencil value.
    DepthStencil(f32, u32),
}

impl From<[f32; 4]> for Clear {
    fn from(color: [f32; 4]) -> Self {
        Self::Color(color)
    }
}

impl From<f32> for Clear {
    fn from(depth: f32) -> Self {
        Self::DepthStencil(depth, 0)
    }
}

impl Clear {
    pub(super) fn check(self, slice: &ImageSlice<'_>, format: vk::Format) -> Result<()> {
        let colour = slice.part.aspects == vk::ImageAspectFlags::COLOR;
        let numeric = (colour && !slice.block().is_compressed()).then(|| Numeric::of(format));
        let suits = match self {
            Self::Color(_) => numeric == Some(Numeric::Float),
            Self::Unsigned(_) => numeric == Some(Numeric::Unsigned),
            Self::Signed(_) => numeric == Some(Numeric::Signed),
            Self::DepthStencil(depth, _) => !colour && (0.0..=1.0).contains(&depth),
        };
        require!(
            suits,
            slice.tracked(),
            ("{format:?} cannot be cleared to {self:?}"),
            "use the format's kind of value and a depth from 0 to 1, and write compressed images",
        );
        Ok(())
    }

    pub(super) fn raw(self) -> vk::ClearValue {
        match self {
            Self::DepthStencil(depth, stencil) => {
                vk::ClearValue { depth_stencil: vk::ClearDepthStencilValue { depth, stencil } }
            }
            _ => vk::ClearValue { color: self.raw_color() },
        }
    }

    fn raw_color(self) -> vk::ClearColorValue {
        match self {
            Self::Color(float32) => vk::ClearColorValue { float32 },
            Self::Unsigned(uint32) => vk::ClearColorValue { uint32 },
            Self::Signed(int32) => vk::ClearColorValue { int32 },
            Self::DepthStencil(..) => vk::ClearColorValue::default(),
        }
    }
}

impl Encoder {
    /// Sets every texel of some mips and layers.
    ///
    /// # Errors
    /// If the value does not suit the format; on a transfer queue; or, for depth, on compute.
    pub fn clear_image<'a>(
        &mut self,
        image: impl Into<ImageSlice<'a>>,
        value: impl Into<Clear>,
    ) -> Result<()> {
        let slice = image.into();
        let value = value.into();
        let recorder = &mut *self.recorder;
        slice.check(vk::ImageUsageFlags::TRANSFER_DST)?;
        value.check(&slice, slice.image.format())?;
        match value {
            Clear::DepthStencil(..) => recorder.require(Can::GRAPHICS, "clear depth or stencil")?,
            _ => recorder.require(Can::GRAPHICS | Can::COMPUTE, "clear images")?,
        }
        let (commands, ()) = recorder
            .prepare(|recorder| recorder.declare(&slice.clone().into(), overwrite(true)))?;
        let device = &recorder.context.raw;
        let image = slice.image.raw();
        let range = [slice.part.raw()];
        if let Clear::DepthStencil(depth, stencil) = value {
            let value = vk::ClearDepthStencilValue { depth, stencil };
            // SAFETY: the slice and the value were checked, and the use declared.
            unsafe { device.cmd_clear_depth_stencil_image(commands, image, INTO, &value, &range) };
        } else {
            // SAFETY: as above.
            unsafe {
                device.cmd_clear_color_image(commands, image, INTO, &value.raw_color(), &range)
            };
        }
        recorder.note(|| format!("clear {} to {value:?}", slice.tracked()));
        Ok(())
    }

    /// Repeats a word over a range of a buffer.
    ///
    /// # Errors
    /// If the range does not start and end at multiples of 4.
    pub fn fill_buffer<'a>(&mut self, buffer: impl Into<BufferSlice<'a>>, word: u32) -> Result<()> {
        let slice = buffer.into();
        let recorder = &mut *self.recorder;
        slice.check(vk::BufferUsageFlags::TRANSFER_DST)?;
        require!(
            (slice.span.start | slice.span.end).is_multiple_of(4),
            slice.tracked(),
            ("the range {:?} is not made of whole words", slice.span),
            "start and end it at multiples of 4",
        );
        let (commands, ()) = recorder
            .prepare(|recorder| recorder.declare(&slice.clone().into(), overwrite(true)))?;
        let buffer = slice.buffer.raw();
        let offset = slice.span.start;
        // SAFETY: the range was checked and declared.
        unsafe {
            recorder.context.raw.cmd_fill_buffer(commands, buffer, offset, slice.len(), word)
        };
        recorder.note(|| format!("fill {:?} of {} with {word:#x}", slice.span, slice.tracked()));
        Ok(())
    }
}

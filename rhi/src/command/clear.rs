//! Clears and fills.

use std::fmt;

use ash::vk::{self, ImageAspectFlags as Aspects, QueueFlags as Can};

use super::{
    Encoder, Pass,
    copy::{INTO, overwrite},
};
use crate::{
    Block, BufferSlice, ImageSlice, Result,
    error::{refusal, require},
    format::{self, Numeric},
};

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
    pub(super) fn check(self, object: &dyn fmt::Display, format: vk::Format) -> Result<()> {
        let numeric = (format::aspects(format) == Aspects::COLOR).then(|| Numeric::of(format));
        let (suits, remedy) = match numeric {
            _ if Block::of(format).is_some_and(|block| block.is_compressed()) => {
                (false, "it is compressed, so write its blocks instead")
            }
            Some(Numeric::Float) => (matches!(self, Self::Color(_)), "use `Clear::Color`"),
            Some(Numeric::Unsigned) => (matches!(self, Self::Unsigned(_)), "use `Clear::Unsigned`"),
            Some(Numeric::Signed) => (matches!(self, Self::Signed(_)), "use `Clear::Signed`"),
            None => (
                matches!(self, Self::DepthStencil(0.0..=1.0, _)),
                "use `Clear::DepthStencil`, with a depth from 0 to 1",
            ),
        };
        require!(suits, object, ("{format:?} cannot be cleared to {self:?}"), remedy);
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
    /// Sets every texel of some mips and layers. A pass with an [area](crate::PassDesc::area)
    /// clears a part of one.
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
        value.check(slice.tracked(), slice.image.format())?;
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

impl Pass<'_> {
    /// Clears a rectangle of colour attachment number `index`, in all layers or views. It is cut to
    /// the pass's area, and neither the scissor nor the pipeline has any effect on it.
    ///
    /// # Errors
    /// If there is no such attachment, or the value does not suit its format.
    pub fn clear_color(
        &mut self,
        index: u32,
        offset: [u32; 2],
        size: [u32; 2],
        value: impl Into<Clear>,
    ) -> Result<()> {
        let value = value.into();
        let object = format_args!("colour attachment {index}");
        let formats = self.rendering.targets.color_formats();
        let format = formats.get(index as usize).ok_or_else(|| {
            let remedy = "count from 0, in the order of `PassDesc::color`";
            refusal!(Misuse, object, ("the pass has only {}", formats.len()), remedy)
        })?;
        value.check(&object, *format)?;
        self.clear(Aspects::COLOR, index, offset, size, value);
        Ok(())
    }

    /// The same for depth.
    ///
    /// # Errors
    /// If the pass has no depth or only reads it, or the value is not from 0 to 1.
    pub fn clear_depth(&mut self, offset: [u32; 2], size: [u32; 2], depth: f32) -> Result<()> {
        self.clear_aspect(Aspects::DEPTH, offset, size, Clear::DepthStencil(depth, 0))
    }

    /// The same for stencil.
    ///
    /// # Errors
    /// If the pass has no stencil or only reads it.
    pub fn clear_stencil(&mut self, offset: [u32; 2], size: [u32; 2], stencil: u32) -> Result<()> {
        self.clear_aspect(Aspects::STENCIL, offset, size, Clear::DepthStencil(0.0, stencil))
    }

    fn clear_aspect(
        &mut self,
        aspect: Aspects,
        offset: [u32; 2],
        size: [u32; 2],
        value: Clear,
    ) -> Result<()> {
        let name = format::aspect_names(aspect);
        let targets = self.rendering.targets;
        require!(
            targets.has(aspect),
            "the pass",
            ("it has no {name} to clear"),
            "attach an image whose format has that aspect",
        );
        require!(
            !self.rendering.read_only.contains(aspect),
            "the pass",
            ("it cannot clear {name}, which it only reads"),
            "attach that aspect with `Attachment::load`",
        );
        value.check(&"the depth attachment", targets.format_of(aspect))?;
        self.written |= aspect;
        self.clear(aspect, 0, offset, size, value);
        Ok(())
    }

    fn clear(
        &mut self,
        aspect: Aspects,
        index: u32,
        offset: [u32; 2],
        size: [u32; 2],
        value: Clear,
    ) {
        let rect = self.rendering.area.cut(offset, size);
        if rect.extent.width == 0 || rect.extent.height == 0 {
            return;
        }
        let clear = vk::ClearAttachment {
            aspect_mask: aspect,
            color_attachment: index,
            clear_value: value.raw(),
        };
        let rect = vk::ClearRect { rect, base_array_layer: 0, layer_count: self.rendering.layers };
        self.record(move |context, commands| {
            // SAFETY: the pass writes that attachment, and the rectangle lies within its area.
            unsafe { context.raw.cmd_clear_attachments(commands, &[clear], &[rect]) }
        });
        self.clears = true;
        self.recorder.note(|| format!("clear {size:?} at {offset:?} to {value:?}"));
    }
}

//! Draws whose arguments, or whose number too, are in a buffer.

use ash::vk::{self, BufferUsageFlags as Usage};

use super::Pass;
use crate::{
    Access, Result, Source,
    error::{require, require_support},
    pipeline::Inputs,
};

const STRIDE: u32 = size_of::<vk::DrawIndirectCommand>() as u32;
const INDEXED_STRIDE: u32 = size_of::<vk::DrawIndexedIndirectCommand>() as u32;

/// A buffer and an offset.
type Place = (vk::Buffer, u64);

impl Pass<'_> {
    /// Makes `count` draws from tightly packed `VkDrawIndirectCommand`s.
    ///
    /// # Errors
    /// As for [`draw`](Self::draw); if the arguments are too short or not aligned; or if the device
    /// cannot make so many.
    ///
    /// # Safety
    /// The arguments must be valid for the device, as for `vkCmdDrawIndirect`.
    pub unsafe fn draw_indirect<'b>(
        &mut self,
        arguments: impl Into<Source<'b>>,
        count: u32,
    ) -> Result<()> {
        type Command = vk::DrawIndirectCommand;
        self.ready(Inputs::NONE, 0)?;
        let place = self.indirect::<Command>(&arguments.into(), count)?;
        let Some((buffer, offset)) = place else { return Ok(()) };
        self.record(move |context, commands| {
            // SAFETY: the pipeline has all its inputs, and the caller vouches for the arguments.
            unsafe { context.raw.cmd_draw_indirect(commands, buffer, offset, count, STRIDE) }
        });
        Ok(())
    }

    /// Makes `count` draws from tightly packed `VkDrawIndexedIndirectCommand`s.
    ///
    /// # Errors
    /// As for [`draw_indirect`](Self::draw_indirect).
    ///
    /// # Safety
    /// The arguments must be valid for the device, and stay within the bound indices.
    pub unsafe fn draw_indexed_indirect<'b>(
        &mut self,
        arguments: impl Into<Source<'b>>,
        count: u32,
    ) -> Result<()> {
        type Command = vk::DrawIndexedIndirectCommand;
        self.ready(Inputs::INDICES, 0)?;
        let place = self.indirect::<Command>(&arguments.into(), count)?;
        let Some((buffer, offset)) = place else { return Ok(()) };
        self.record(move |context, commands| {
            // SAFETY: the pipeline has all its inputs, and the caller vouches for the arguments.
            unsafe {
                context.raw.cmd_draw_indexed_indirect(
                    commands,
                    buffer,
                    offset,
                    count,
                    INDEXED_STRIDE,
                )
            }
        });
        Ok(())
    }

    /// Like [`draw_indirect`](Self::draw_indirect), but the `u32` at the start of `count` says how
    /// many draws to make, up to `most`.
    ///
    /// # Errors
    /// As for `most` indirect draws, and if the device lacks the feature `draw_indirect_count`.
    ///
    /// # Safety
    /// The arguments and the count must be valid for the device, as for `vkCmdDrawIndirectCount`.
    pub unsafe fn draw_indirect_count<'b>(
        &mut self,
        arguments: impl Into<Source<'b>>,
        count: impl Into<Source<'b>>,
        most: u32,
    ) -> Result<()> {
        type Command = vk::DrawIndirectCommand;
        let ready = self.ready(Inputs::NONE, 0);
        let places = self.counted::<Command>(&arguments.into(), &count.into(), most, ready)?;
        let Some([(buffer, offset), (counter, at)]) = places else { return Ok(()) };
        self.record(move |context, commands| {
            // SAFETY: the pipeline has all its inputs, and the caller vouches for the arguments.
            unsafe {
                context
                    .raw
                    .cmd_draw_indirect_count(commands, buffer, offset, counter, at, most, STRIDE)
            }
        });
        Ok(())
    }

    /// Like [`draw_indexed_indirect`](Self::draw_indexed_indirect), but the `u32` at the start of
    /// `count` says how many draws to make, up to `most`.
    ///
    /// # Errors
    /// As for [`draw_indirect_count`](Self::draw_indirect_count).
    ///
    /// # Safety
    /// The arguments and the count must be valid for the device, and stay within the bound indices.
    pub unsafe fn draw_indexed_indirect_count<'b>(
        &mut self,
        arguments: impl Into<Source<'b>>,
        count: impl Into<Source<'b>>,
        most: u32,
    ) -> Result<()> {
        type Command = vk::DrawIndexedIndirectCommand;
        let ready = self.ready(Inputs::INDICES, 0);
        let places = self.counted::<Command>(&arguments.into(), &count.into(), most, ready)?;
        let Some([(buffer, offset), (counter, at)]) = places else { return Ok(()) };
        self.record(move |context, commands| {
            // SAFETY: the pipeline has all its inputs, and the caller vouches for the arguments.
            unsafe {
                context.raw.cmd_draw_indexed_indirect_count(
                    commands,
                    buffer,
                    offset,
                    counter,
                    at,
                    most,
                    INDEXED_STRIDE,
                )
            }
        });
        Ok(())
    }

    /// The place of the arguments, unless there is nothing to draw.
    pub(super) fn indirect<T>(&mut self, source: &Source<'_>, count: u32) -> Result<Option<Place>> {
        if count == 0 {
            return Ok(None);
        }
        let context = &self.recorder.context;
        let most = if context.features.multi_draw_indirect {
            context.limits().max_draw_indirect_count
        } else {
            1
        };
        require_support!(
            count <= most,
            source,
            ("this device makes at most {most} indirect draws in one call, not {count}"),
            "make several calls",
        );
        let place = self.recorder.arguments::<T>(source, count)?;
        self.recorder.note(|| format!("{count} indirect draws from {source}"));
        Ok(Some(place))
    }

    /// The places of the arguments and of their count, unless there is nothing to draw. A missing
    /// feature is reported before the error in `ready`.
    pub(super) fn counted<T>(
        &mut self,
        arguments: &Source<'_>,
        count: &Source<'_>,
        most: u32,
        ready: Result<()>,
    ) -> Result<Option<[Place; 2]>> {
        require_support!(
            self.recorder.context.features.draw_indirect_count,
            "an indirect draw with a count",
            ("this device lacks the feature `draw_indirect_count`"),
            "draw the most that there can be, and give the unused commands no instances",
        );
        ready?;
        require!(
            count.len() >= 4,
            count,
            ("the count of an indirect draw takes 4 bytes, but the range has {}", count.len()),
            "give a longer range",
        );
        let needs = (Usage::INDIRECT_BUFFER, 4);
        let counter = self.recorder.source(&count.narrow(0..4), needs, Access::INDIRECT)?;
        Ok(self.indirect::<T>(arguments, most)?.map(|arguments| [arguments, counter]))
    }
}

//! Commands inside a pass.

use std::{fmt, ops::Range};

use ash::vk::{self, BufferUsageFlags as Usage};
use bytemuck::NoUninit;
use kelson_exit::guarded;

use super::bind::{Binder, bind_pipeline, unbound};
use crate::{
    Access, Binding, BindingSet, Error, Part, Pipeline, Result, Source, Targets, TextureTable,
    error::{refusal, require, require_support},
    pipeline::{Inputs, MAX_VERTEX_BUFFERS},
    recording::Recorder,
    track::CommandAccess,
};

/// Draws into the attachments of a [`PassDesc`](crate::PassDesc).
///
/// Choose a pipeline, give it its sets and constants, and draw. Another pipeline needs its sets
/// and constants anew; vertices, indices, viewport and scissor stay. The viewport and the scissor
/// start out covering the attachments. No barrier can come between the draws of a pass, so one
/// cannot read what another writes.
///
/// ```
/// # use kelson_rhi::*;
/// # fn example(mut cmd: Encoder, screen: Image, pipeline: Pipeline, material: BindingSet, mesh: Buffer) -> Result<()> {
/// let desc = PassDesc::new("scene").color(Attachment::clear(&screen, [0.0; 4]));
/// cmd.render(&desc, |pass| {
///     pass.pipeline(&pipeline)?;
///     pass.bind(0, &material)?;
///     pass.vertices(0, &mesh)?;
///     pass.draw(0..36, 0..1)
/// })?;
/// # Ok(()) }
/// ```
pub struct Pass<'a> {
    pub(super) recorder: &'a mut Recorder,
    commands: vk::CommandBuffer,
    targets: Targets,
    size: [u32; 2],
    read_only_depth: bool,
    /// Some pipeline of the pass writes depth or stencil.
    pub(super) writes_depth: bool,
    pipeline: Option<Pipeline>,
    needed: Inputs,
    given: Inputs,
    indices: u64,
}

impl<'a> Pass<'a> {
    /// `commands` must be inside rendering that matches the rest.
    pub(super) fn begin(
        recorder: &'a mut Recorder,
        commands: vk::CommandBuffer,
        targets: Targets,
        size: [u32; 2],
        read_only_depth: bool,
    ) -> Self {
        let (needed, given) = (Inputs::PIPELINE, Inputs::NONE);
        let (pipeline, indices, writes_depth) = (None, 0, false);
        let mut pass = Self {
            recorder,
            commands,
            targets,
            size,
            read_only_depth,
            writes_depth,
            pipeline,
            needed,
            given,
            indices,
        };
        pass.reset_state();
        pass
    }

    fn reset_state(&mut self) {
        let [width, height] = self.size.map(|side| side as f32);
        let viewport = vk::Viewport { width, height, max_depth: 1.0, ..Default::default() };
        // SAFETY: attachments are never larger than a viewport can be.
        unsafe { self.recorder.context.raw.cmd_set_viewport(self.commands, 0, &[viewport]) };
        self.scissor([0, 0], self.size);
        self.stencil_reference(0);
    }

    /// The formats and sample count that its pipelines need.
    pub fn targets(&self) -> Targets {
        self.targets
    }

    /// The size of the attachments.
    pub fn size(&self) -> [u32; 2] {
        self.size
    }

    /// Holds `value` until the work has finished or is dropped. It may be dropped on any thread.
    pub fn keep(&mut self, value: impl Send + 'static) {
        self.recorder.recorded.keep_alive.values.push(Box::new(value));
    }

    /// Maps clip space to a rectangle in pixels. A negative height turns it upside down.
    ///
    /// # Errors
    /// If it is empty, not finite, or outside the device's limits.
    pub fn viewport(&mut self, [x, y]: [f32; 2], [width, height]: [f32; 2]) -> Result<()> {
        let limits = self.recorder.context.limits();
        let [low, high] = limits.viewport_bounds_range;
        let [widest, tallest] = limits.max_viewport_dimensions;
        require!(
            (width > 0.0 && width <= widest as f32 && height.abs() <= tallest as f32)
                && [x, y, x + width, y + height].iter().all(|edge| (low..=high).contains(edge)),
            "the viewport",
            ("{width}×{height} at ({x}, {y}) is empty or outside the device's limits"),
            "give it a finite size above 0",
        );
        let viewport = vk::Viewport { x, y, width, height, min_depth: 0.0, max_depth: 1.0 };
        // SAFETY: it was checked above.
        unsafe { self.recorder.context.raw.cmd_set_viewport(self.commands, 0, &[viewport]) };
        Ok(())
    }

    /// Limits drawing to a rectangle in pixels, which is cut to the attachments.
    pub fn scissor(&mut self, offset: [u32; 2], size: [u32; 2]) {
        let [x, y] = [0, 1].map(|axis| offset[axis].min(self.size[axis]));
        let extent = vk::Extent2D {
            width: size[0].min(self.size[0] - x),
            height: size[1].min(self.size[1] - y),
        };
        let scissor = vk::Rect2D { offset: vk::Offset2D { x: x as i32, y: y as i32 }, extent };
        // SAFETY: it lies within the attachments.
        unsafe { self.recorder.context.raw.cmd_set_scissor(self.commands, 0, &[scissor]) };
    }

    /// Sets the value that stencil tests compare with. It starts as 0.
    pub fn stencil_reference(&mut self, reference: u32) {
        if self.targets.has(vk::ImageAspectFlags::STENCIL) {
            let faces = vk::StencilFaceFlags::FRONT_AND_BACK;
            // SAFETY: the state is dynamic in every pipeline for these targets.
            unsafe {
                self.recorder.context.raw.cmd_set_stencil_reference(self.commands, faces, reference)
            };
        }
    }

    /// Chooses the pipeline. Choosing the current one again costs nothing.
    ///
    /// # Errors
    /// If it was made for other targets, or writes a read-only depth attachment.
    #[inline]
    pub fn pipeline(&mut self, pipeline: &Pipeline) -> Result<()> {
        if self.pipeline.as_ref() == Some(pipeline) {
            return Ok(());
        }
        require!(
            pipeline.targets() == Some(self.targets) && !pipeline.0.for_render_pass,
            pipeline,
            ("it is not for dynamic rendering into {:?}", self.targets),
            "make a graphics pipeline for `Pass::targets`",
        );
        require!(
            !(pipeline.0.writes_depth && self.read_only_depth),
            pipeline,
            ("it writes depth or stencil, which this pass only reads"),
            "use `Attachment::load`, or a pipeline that only tests",
        );
        bind_pipeline(self.recorder, self.commands, pipeline)?;
        self.recorder.note(|| format!("use {pipeline}"));
        self.writes_depth |= pipeline.0.writes_depth;
        (self.needed, self.given) = (pipeline.0.inputs, self.given.across_pipelines());
        self.pipeline = Some(pipeline.clone());
        Ok(())
    }

    #[inline]
    fn give(&mut self, step: impl FnOnce(Binder<'_>) -> Result<Inputs>) -> Result<()> {
        let Some(pipeline) = &self.pipeline else { return Err(no_pipeline()) };
        self.given |= step(Binder { recorder: self.recorder, commands: self.commands, pipeline })?;
        Ok(())
    }

    /// Binds a set. Its resources are tracked once in a pass, however often it is bound.
    ///
    /// # Errors
    /// If it does not cover what the pipeline uses, or conflicts with another use in the pass.
    #[inline]
    pub fn bind(&mut self, set: u32, bindings: &BindingSet) -> Result<()> {
        self.give(|binder| binder.set_in_pass(set, bindings))
    }

    /// Binds a set with an offset in bytes for each [dynamic](crate::BindingDesc::dynamic) buffer,
    /// in the order of their bindings. Only the bytes that shaders see from there count as used.
    ///
    /// # Errors
    /// As for [`bind`](Self::bind), and if an offset is missing, not aligned or too large.
    #[inline]
    pub fn bind_dynamic(&mut self, set: u32, bindings: &BindingSet, offsets: &[u32]) -> Result<()> {
        self.give(|binder| binder.dynamic_set(set, bindings, offsets))
    }

    /// Binds resources without a binding set.
    ///
    /// # Errors
    /// If they do not match the pipeline, or conflict with another use in the pass.
    pub fn push(&mut self, set: u32, bindings: &[Binding<'_>]) -> Result<()> {
        self.give(|binder| binder.push(set, bindings))
    }

    /// Binds a table, with the textures that it holds now.
    ///
    /// # Errors
    /// If the pipeline has no table there, or a texture conflicts with another use in the pass.
    pub fn bind_table(&mut self, set: u32, table: &TextureTable) -> Result<()> {
        self.give(|binder| binder.table(set, table))
    }

    /// Sets the push constants. Bytes past the end of the shader's block are ignored.
    ///
    /// # Errors
    /// If they are too short.
    #[inline]
    pub fn constants(&mut self, constants: &impl NoUninit) -> Result<()> {
        self.give(|binder| binder.constants(bytemuck::bytes_of(constants)))
    }

    /// Declares what shaders or raw commands reach without a binding, as through a device address.
    ///
    /// # Errors
    /// If the resource cannot serve the access, or it conflicts with another use in the pass.
    pub fn uses<'b>(&mut self, resource: impl Into<Part<'b>>, access: Access) -> Result<()> {
        let access = access.narrowed(!vk::PipelineStageFlags2::COMPUTE_SHADER);
        self.recorder.declare_named(&resource.into(), access, CommandAccess::of)
    }

    /// Binds the vertices for the pipeline's [`VertexLayout`](crate::VertexLayout) number `slot`.
    ///
    /// # Errors
    /// If they are empty, not aligned to 4 bytes, or in a buffer without `VERTEX_BUFFER`.
    pub fn vertices<'b>(&mut self, slot: u32, vertices: impl Into<Source<'b>>) -> Result<()> {
        let source = vertices.into();
        require!(
            slot < MAX_VERTEX_BUFFERS,
            source,
            ("there is no vertex slot {slot}"),
            "use the place of its layout in the pipeline's description",
        );
        let (buffer, offset) =
            self.recorder.source(&source, (Usage::VERTEX_BUFFER, 4), Access::VERTEX)?;
        let device = &self.recorder.context.raw;
        let sizes = [source.len()];
        // SAFETY: the range was checked and declared, and robustness keeps draws inside it.
        unsafe {
            device.cmd_bind_vertex_buffers2(
                self.commands,
                slot,
                &[buffer],
                &[offset],
                Some(&sizes),
                None,
            )
        };
        self.given |= Inputs::vertices(slot);
        Ok(())
    }

    /// Binds indices of 16 or 32 bits.
    ///
    /// # Errors
    /// If they are empty, not aligned, of another type, or in a buffer without `INDEX_BUFFER`.
    pub fn indices<'b>(
        &mut self,
        indices: impl Into<Source<'b>>,
        kind: vk::IndexType,
    ) -> Result<()> {
        let source = indices.into();
        let size = match kind {
            vk::IndexType::UINT16 => 2,
            vk::IndexType::UINT32 => 4,
            _ => {
                return Err(refusal!(
                    Unsupported,
                    source,
                    ("indices cannot be {kind:?}"),
                    "use 16 or 32 bits"
                ));
            }
        };
        let (buffer, offset) =
            self.recorder.source(&source, (Usage::INDEX_BUFFER, size), Access::INDEX)?;
        // SAFETY: the range was checked and declared.
        unsafe {
            self.recorder.context.raw.cmd_bind_index_buffer(self.commands, buffer, offset, kind)
        };
        self.indices = source.len() / size;
        self.given |= Inputs::INDICES;
        Ok(())
    }

    #[inline]
    fn ready(&self, also: Inputs) -> Result<()> {
        match ((self.needed | also).without(self.given), &self.pipeline) {
            (Inputs::NONE, _) => Ok(()),
            (missing, Some(pipeline)) => Err(unbound(pipeline, missing)),
            (_, None) => Err(no_pipeline()),
        }
    }

    /// Draws instances of a range of vertices.
    ///
    /// # Errors
    /// If there is no pipeline, or it lacks a set, its constants or its vertices.
    #[inline(always)]
    pub fn draw(&mut self, vertices: Range<u32>, instances: Range<u32>) -> Result<()> {
        self.ready(Inputs::NONE)?;
        let (count, copies) = (vertices.len() as u32, instances.len() as u32);
        // SAFETY: the pipeline has all its inputs.
        unsafe {
            self.recorder.context.raw.cmd_draw(
                self.commands,
                count,
                copies,
                vertices.start,
                instances.start,
            )
        };
        self.recorder.note(move || format!("draw {count} vertices, {copies} instances"));
        Ok(())
    }

    /// Draws instances of a range of indices, with `base_vertex` added to each.
    ///
    /// # Errors
    /// As for [`draw`](Self::draw), and if the range reaches past the bound indices.
    #[inline]
    pub fn draw_indexed(
        &mut self,
        indices: Range<u32>,
        base_vertex: i32,
        instances: Range<u32>,
    ) -> Result<()> {
        self.ready(Inputs::INDICES)?;
        require!(
            u64::from(indices.start.max(indices.end)) <= self.indices,
            "a draw",
            ("it takes the indices {indices:?}, but {} are bound", self.indices),
            "bind more, or draw fewer",
        );
        let device = &self.recorder.context.raw;
        let count = indices.len() as u32;
        let copies = instances.len() as u32;
        // SAFETY: the pipeline has all its inputs, and the range was checked.
        unsafe {
            device.cmd_draw_indexed(
                self.commands,
                count,
                copies,
                indices.start,
                base_vertex,
                instances.start,
            )
        };
        self.recorder.note(move || format!("draw {count} indices, {copies} instances"));
        Ok(())
    }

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
        let place = self.indirect::<Command>(&arguments.into(), count, Inputs::NONE)?;
        let Some((buffer, offset)) = place else { return Ok(()) };
        let stride = size_of::<Command>() as u32;
        // SAFETY: the pipeline has all its inputs, and the caller vouches for the arguments.
        unsafe {
            self.recorder.context.raw.cmd_draw_indirect(
                self.commands,
                buffer,
                offset,
                count,
                stride,
            )
        };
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
        let place = self.indirect::<Command>(&arguments.into(), count, Inputs::INDICES)?;
        let Some((buffer, offset)) = place else { return Ok(()) };
        let stride = size_of::<Command>() as u32;
        // SAFETY: the pipeline has all its inputs, and the caller vouches for the arguments.
        unsafe {
            self.recorder.context.raw.cmd_draw_indexed_indirect(
                self.commands,
                buffer,
                offset,
                count,
                stride,
            )
        };
        Ok(())
    }

    /// The place of the arguments, unless there is nothing to draw.
    fn indirect<T>(
        &mut self,
        source: &Source<'_>,
        count: u32,
        also: Inputs,
    ) -> Result<Option<(vk::Buffer, u64)>> {
        self.ready(also)?;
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

    /// Records your own Vulkan commands. Afterwards the pass is as it began, with nothing bound.
    ///
    /// # Safety
    /// The commands must be valid inside this pass and must not end it. They may reach Kelson's
    /// resources only as declared by [`uses`](Self::uses), and anything else that they use must
    /// outlive the work.
    pub unsafe fn raw<T>(
        &mut self,
        record: impl FnOnce(&ash::Device, vk::CommandBuffer) -> T,
    ) -> T {
        (self.pipeline, self.needed, self.given) = (None, Inputs::PIPELINE, Inputs::NONE);
        self.recorder.note(|| "raw commands".into());
        let result = guarded(|| record(self.recorder.context.raw.unguarded(), self.commands));
        self.reset_state();
        result
    }
}

#[cold]
fn no_pipeline() -> Error {
    refusal!(Misuse, "the pass", ("it has no pipeline"), "call `Pass::pipeline` first")
}

impl fmt::Debug for Pass<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Pass({:?}, {:?})", self.targets, self.size)
    }
}

//! Commands inside a pass.

use std::{fmt, ops::Range};

use ash::vk::{self, BufferUsageFlags as Usage, ImageAspectFlags as Aspects};
use bytemuck::NoUninit;
use kelson_exit::guarded;

use super::{
    bind::{Binder, bind_pipeline, unbound},
    draw_state::DynamicValues,
    framebuffer::Rendering,
    pass::{MOST_DEFERRED, OpenPass},
    read_ranges::ReadRanges,
    shortcuts::{Shortcuts, out_of_line},
};
use crate::{
    Access, Binding, BindingSet, Error, Part, Pipeline, Result, Source, Targets, TextureTable,
    context::Context,
    error::{refusal, require, require_support},
    format::aspect_names,
    pipeline::{Inputs, MAX_VERTEX_BUFFERS},
    recording::{Recorder, Setting, Sink},
    track::CommandAccess,
};

/// Draws into the attachments of a [`PassDesc`](crate::PassDesc).
///
/// Choose a pipeline, give it its sets and constants, and draw. Another pipeline needs its sets
/// and constants anew; vertices, indices and the dynamic state stay. The viewport and the scissor
/// start out covering the pass's [area](crate::PassDesc::area). No barrier can come between the
/// draws of a pass, so one cannot read what another writes.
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
    pub(super) sink: Sink,
    /// A bundle has none, and defers nothing.
    open: Option<&'a OpenPass<'a>>,
    pub(super) rendering: Rendering,
    /// What its pipelines and clears write of depth and stencil.
    pub(super) written: Aspects,
    /// It has cleared a rectangle, in as many layers as `rendering` says.
    pub(super) clears: bool,
    pub(super) dynamic: DynamicValues,
    pub(super) read_ranges: ReadRanges,
    pub(super) pipeline: Option<Pipeline>,
    /// With a view mask this always has `PIPELINE`, so that each draw is [examined](Self::examine).
    pub(super) needed: Inputs,
    pub(super) given: Inputs,
    pub(super) shortcuts: Shortcuts,
    indices: u64,
}

impl<'a> Pass<'a> {
    /// `sink` must lead into such rendering. Its state must then be [reset](Self::reset_state), and
    /// at last the pass must be [ended](Self::end).
    #[inline(always)]
    pub(super) fn new(
        recorder: &'a mut Recorder,
        sink: Sink,
        open: Option<&'a OpenPass<'a>>,
        rendering: Rendering,
    ) -> Self {
        Self {
            recorder,
            sink,
            open,
            rendering,
            written: Aspects::empty(),
            clears: false,
            dynamic: DynamicValues::default(),
            read_ranges: ReadRanges::default(),
            pipeline: None,
            needed: Inputs::PIPELINE,
            given: Inputs::NONE,
            shortcuts: Shortcuts::NONE,
            indices: 0,
        }
    }

    /// Returns where its commands have gone.
    #[inline]
    pub(super) fn end(&mut self) -> Sink {
        self.recorder.end_queries(0);
        if !self.read_ranges.is_empty() {
            self.read_ranges.apply(self.recorder);
        }
        self.sink
    }

    /// Records a command, now or when the pass ends.
    #[inline(always)]
    pub(super) fn record(
        &mut self,
        command: impl Fn(&Context, vk::CommandBuffer) + Send + 'static,
    ) {
        self.set(Setting::Other, command);
    }

    /// The same for one that sets state.
    #[inline(always)]
    pub(super) fn set(
        &mut self,
        setting: Setting,
        command: impl Fn(&Context, vk::CommandBuffer) + Send + 'static,
    ) {
        match self.sink.direct() {
            Some(commands) => command(&self.recorder.context, commands),
            None => self.defer(setting, command),
        }
    }

    #[cold]
    #[inline(never)]
    fn defer(
        &mut self,
        setting: Setting,
        command: impl Fn(&Context, vk::CommandBuffer) + Send + 'static,
    ) {
        self.recorder.deferred.push(setting, command);
        if self.recorder.deferred.len() > MOST_DEFERRED {
            // If memory is short it stays deferred, which is only slower.
            _ = self.commands();
        }
    }

    /// Its command buffer, for what cannot be deferred.
    #[cold]
    pub(super) fn commands(&mut self) -> Result<vk::CommandBuffer> {
        if let Some(commands) = self.sink.direct() {
            return Ok(commands);
        }
        let open = self.open.expect("a bundle defers nothing");
        let commands = open.move_out(self.recorder)?;
        self.sink = commands.into();
        self.renew_shortcuts();
        Ok(commands)
    }

    /// The formats, sample count and view mask that its pipelines need.
    pub fn targets(&self) -> Targets {
        self.rendering.targets
    }

    /// The size of its area, which by default is that of the attachments.
    pub fn size(&self) -> [u32; 2] {
        self.rendering.area.size
    }

    /// Holds `value` until the work has finished or is dropped. It may be dropped on any thread.
    pub fn keep(&mut self, value: impl Send + 'static) {
        self.recorder.recorded.keep_alive.values.push(Box::new(value));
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
        let Rendering { targets, read_only, .. } = &self.rendering;
        if pipeline.targets() != Some(*targets) || pipeline.0.for_render_pass {
            return Err(unsuited(pipeline, targets));
        }
        require!(
            !pipeline.0.writes.intersects(*read_only),
            pipeline,
            (
                "it writes {}, which this pass only reads",
                aspect_names(pipeline.0.writes & *read_only)
            ),
            "use `Attachment::load`, or a pipeline that only tests",
        );
        bind_pipeline(self.recorder, self.sink, pipeline)?;
        self.recorder.note(|| format!("use {pipeline}"));
        self.set_dynamic_states(pipeline.0.dynamic);
        self.written |= pipeline.0.writes;
        self.needed = pipeline.0.inputs;
        if self.rendering.targets.views() != 0 {
            self.needed |= Inputs::PIPELINE;
        }
        self.given = self.given.across_pipelines();
        self.pipeline = Some(pipeline.clone());
        self.renew_shortcuts();
        Ok(())
    }

    #[inline(always)]
    fn give(&mut self, step: impl FnOnce(Binder<'_>) -> Result<Inputs>) -> Result<()> {
        let Some(pipeline) = &self.pipeline else { return Err(no_pipeline()) };
        self.given |= step(Binder { recorder: self.recorder, sink: self.sink, pipeline })?;
        Ok(())
    }

    /// Binds a set. Its resources are tracked once in a pass, however often it is bound.
    ///
    /// # Errors
    /// If it does not cover what the pipeline uses, or conflicts with another use in the pass.
    #[inline(always)]
    pub fn bind(&mut self, set: u32, bindings: &BindingSet) -> Result<()> {
        if self.bind_by_shortcut(set, bindings)? {
            return Ok(());
        }
        out_of_line(move || self.give(|binder| binder.set_in_pass(set, bindings)))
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

    /// Binds a table, with the entries that it holds now.
    ///
    /// # Errors
    /// If the pipeline has no run-time array there.
    pub fn bind_table(&mut self, set: u32, table: &TextureTable) -> Result<()> {
        self.give(|binder| binder.table(set, table))
    }

    /// Sets the push constants. Bytes past the end of the shader's block are ignored.
    ///
    /// # Errors
    /// If they are too short.
    #[inline(always)]
    pub fn constants(&mut self, constants: &impl NoUninit) -> Result<()> {
        let bytes = bytemuck::bytes_of(constants);
        if self.constants_by_shortcut(bytes) {
            return Ok(());
        }
        out_of_line(move || self.give(|binder| binder.constants(bytes)))
    }

    /// Declares what shaders or raw commands reach without a binding, as through a device address.
    ///
    /// # Errors
    /// If the resource cannot serve the access, or it conflicts with another use in the pass.
    pub fn uses<'b>(&mut self, resource: impl Into<Part<'b>>, access: Access) -> Result<()> {
        let access = access.of_shaders(self.recorder.context.enabled.graphics_stages);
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
        let sizes = [source.len()];
        self.record(move |context, commands| {
            // SAFETY: the range was checked and declared, and robustness keeps draws inside it.
            unsafe {
                context.raw.cmd_bind_vertex_buffers2(
                    commands,
                    slot,
                    &[buffer],
                    &[offset],
                    Some(&sizes),
                    None,
                )
            }
        });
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
        self.record(move |context, commands| {
            // SAFETY: the range was checked and declared.
            unsafe { context.raw.cmd_bind_index_buffer(commands, buffer, offset, kind) }
        });
        self.indices = source.len() / size;
        self.given |= Inputs::INDICES;
        Ok(())
    }

    /// Checks a draw whose instances end at `instances`.
    #[inline]
    pub(super) fn ready(&self, also: Inputs, instances: u32) -> Result<()> {
        match (self.needed | also).without(self.given) {
            Inputs::NONE => Ok(()),
            missing => self.examine(missing, instances),
        }
    }

    /// The same for a draw of mesh tasks, whose pipeline is known to be of that kind.
    #[inline]
    pub(super) fn ready_for_meshes(&self) -> Result<()> {
        match self.needed.without(self.given | Inputs::MESH_DRAW) {
            Inputs::NONE => Ok(()),
            missing => self.examine(missing, 0),
        }
    }

    /// The checks that most draws do without.
    #[cold]
    fn examine(&self, missing: Inputs, instances: u32) -> Result<()> {
        let Some(pipeline) = &self.pipeline else { return Err(no_pipeline()) };
        require!(
            missing.without(Inputs::MESH_DRAW) == missing,
            pipeline,
            ("it has a mesh shader, and this way of drawing needs a vertex shader"),
            "draw with `draw_mesh_tasks` or its indirect forms",
        );
        if missing != Inputs::PIPELINE {
            return Err(unbound(pipeline, missing));
        }
        let last = instances.saturating_sub(1);
        let most = self.recorder.context.adapter.multiview.max_instance;
        require_support!(
            last <= most,
            pipeline,
            ("it draws instance {last}, but with a view mask this device ends at {most}"),
            "number the instances from 0, and pass their base as a constant",
        );
        Ok(())
    }

    #[cold]
    fn too_few_indices(&self, indices: Range<u32>) -> Error {
        let Some(pipeline) = &self.pipeline else { return no_pipeline() };
        refusal!(
            Misuse,
            pipeline,
            ("its draw takes the indices {indices:?}, but {} are bound", self.indices),
            "bind more, or draw fewer"
        )
    }

    /// Draws instances of a range of vertices.
    ///
    /// # Errors
    /// If there is no pipeline, or it lacks a set, its constants or its vertices.
    #[inline(always)]
    pub fn draw(&mut self, vertices: Range<u32>, instances: Range<u32>) -> Result<()> {
        let count = vertices.len() as u32;
        let copies = instances.len() as u32;
        let command = move |context: &Context, commands| {
            // SAFETY: the pipeline has all its inputs.
            unsafe {
                context.raw.cmd_draw(commands, count, copies, vertices.start, instances.start)
            }
        };
        if let Some((context, commands)) = self.draw_shortcut(Inputs::NONE, Inputs::NONE) {
            command(context, commands);
            return Ok(());
        }
        out_of_line(move || {
            self.ready(Inputs::NONE, instances.end)?;
            self.record(command);
            self.recorder.note(|| format!("draw {count} vertices, {copies} instances"));
            Ok(())
        })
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
        let count = indices.len() as u32;
        let copies = instances.len() as u32;
        let are_bound = u64::from(indices.start.max(indices.end)) <= self.indices;
        let command = move |context: &Context, commands| {
            // SAFETY: the pipeline has all its inputs, and the range was checked.
            unsafe {
                context.raw.cmd_draw_indexed(
                    commands,
                    count,
                    copies,
                    indices.start,
                    base_vertex,
                    instances.start,
                )
            }
        };
        if are_bound
            && let Some((context, commands)) = self.draw_shortcut(Inputs::NONE, Inputs::INDICES)
        {
            command(context, commands);
            return Ok(());
        }
        out_of_line(move || {
            self.ready(Inputs::INDICES, instances.end)?;
            if !are_bound {
                return Err(self.too_few_indices(indices));
            }
            self.record(command);
            self.recorder.note(|| format!("draw {count} indices, {copies} instances"));
            Ok(())
        })
    }

    /// Records your own Vulkan commands. Afterwards the pass is as it began, with nothing bound.
    ///
    /// # Panics
    /// If there is no memory for a command buffer.
    ///
    /// # Safety
    /// The commands must be valid inside this pass and must not end it. They may reach Kelson's
    /// resources only as declared by [`uses`](Self::uses), and anything else that they use must
    /// outlive the work.
    pub unsafe fn raw<T>(
        &mut self,
        record: impl FnOnce(&ash::Device, vk::CommandBuffer) -> T,
    ) -> T {
        let commands = self.commands().unwrap_or_else(|error| panic!("{error}"));
        self.pipeline = None;
        self.needed = Inputs::PIPELINE;
        self.given = Inputs::NONE;
        self.renew_shortcuts();
        self.recorder.note(|| "raw commands".into());
        let result = guarded(|| record(self.recorder.context.raw.unguarded(), commands));
        self.reset_state();
        result
    }
}

#[cold]
fn unsuited(pipeline: &Pipeline, targets: &Targets) -> Error {
    let remedy = "make a graphics pipeline for `Pass::targets`";
    match pipeline.targets() {
        None => refusal!(Misuse, pipeline, ("it is not a graphics pipeline"), remedy),
        Some(_) if pipeline.0.for_render_pass => {
            refusal!(Misuse, pipeline, ("it was made for a host's render pass"), remedy)
        }
        Some(own) => {
            refusal!(
                Misuse,
                pipeline,
                ("it was made for {own}, but the pass has {targets}"),
                remedy
            )
        }
    }
}

#[cold]
pub(super) fn no_pipeline() -> Error {
    refusal!(Misuse, "the pass", ("it has no pipeline"), "call `Pass::pipeline` first")
}

impl fmt::Debug for Pass<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Pass({}, {})", self.rendering.targets, self.rendering.area)
    }
}

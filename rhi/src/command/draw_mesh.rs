//! Draws with a mesh pipeline.

use ash::{
    ext::mesh_shader,
    vk::{self, QueryPipelineStatisticFlags as Statistics, ShaderStageFlags as Stages},
};
use kelson_exit::guarded;

use super::{Pass, draw::no_pipeline, shortcuts::out_of_line};
use crate::{
    Pipeline, Result, Source,
    context::Context,
    error::{require, require_support, sides},
    pipeline::Inputs,
};

type Command = vk::DrawMeshTasksIndirectCommandEXT;
const STRIDE: u32 = size_of::<Command>() as u32;

/// All of Vulkan 1.0 but fragment and compute invocations. Vulkan forbids a mesh draw while any
/// of them is counted.
const VERTEX_STATISTICS: Statistics = Statistics::from_raw(0x37f);

impl Pass<'_> {
    /// Runs workgroups of the pipeline's task shader or, if it has none, of its mesh shader.
    ///
    /// # Errors
    /// If there is no [mesh pipeline](crate::GraphicsDesc::mesh), or it lacks a set or its
    /// constants; if the workgroups are over the device's limits; or inside a query of statistics
    /// about vertices or primitives.
    #[inline(always)]
    pub fn draw_mesh_tasks(&mut self, groups: [u32; 3]) -> Result<()> {
        let [x, y, z] = groups;
        // The least that Vulkan lets a device offer.
        let is_within_any_limit =
            (x | y | z) <= 0xffff && u64::from(x) * u64::from(y) * u64::from(z) <= 1 << 22;
        let command = with_functions(move |functions, commands| {
            // SAFETY: the pipeline has all its inputs, and the counts were checked.
            unsafe { functions.cmd_draw_mesh_tasks(commands, x, y, z) }
        });
        if is_within_any_limit
            && !self.recorder.has_open_queries()
            && let Some((context, commands)) = self.draw_shortcut(Inputs::MESH_DRAW, Inputs::NONE)
        {
            command(context, commands);
            return Ok(());
        }
        out_of_line(move || {
            self.check_mesh_tasks([x, y, z])?;
            self.record(command);
            self.recorder.note(|| format!("draw {} mesh tasks", sides([x, y, z])));
            Ok(())
        })
    }

    fn check_mesh_tasks(&self, groups: [u32; 3]) -> Result<()> {
        let pipeline = self.mesh_pipeline()?;
        let limits = &self.recorder.context.adapter.mesh_properties;
        let (most, total) = if pipeline.stages().contains(Stages::TASK_EXT) {
            (&limits.max_task_work_group_count, limits.max_task_work_group_total_count)
        } else {
            (&limits.max_mesh_work_group_count, limits.max_mesh_work_group_total_count)
        };
        let [x, y, z] = groups;
        let count = (u64::from(x) * u64::from(y)).saturating_mul(z.into());
        require!(
            x <= most[0] && y <= most[1] && z <= most[2] && count <= total.into(),
            pipeline,
            (
                "{} workgroups are over the device's limits of {}, and {total} in all",
                sides(groups),
                sides(*most)
            ),
            "spread them over more axes or draws",
        );
        Ok(())
    }

    /// Makes `count` such draws from tightly packed `VkDrawMeshTasksIndirectCommandEXT`s.
    ///
    /// # Errors
    /// As for [`draw_mesh_tasks`](Self::draw_mesh_tasks) and [`draw_indirect`](Self::draw_indirect).
    ///
    /// # Safety
    /// The workgroups of each must be within the [limits](crate::Adapter::mesh_properties).
    pub unsafe fn draw_mesh_tasks_indirect<'b>(
        &mut self,
        arguments: impl Into<Source<'b>>,
        count: u32,
    ) -> Result<()> {
        self.mesh_pipeline()?;
        let place = self.indirect::<Command>(&arguments.into(), count)?;
        let Some((buffer, offset)) = place else { return Ok(()) };
        self.record(with_functions(move |functions, commands| {
            // SAFETY: the pipeline has all its inputs, and the caller vouches for the arguments.
            unsafe {
                functions.cmd_draw_mesh_tasks_indirect(commands, buffer, offset, count, STRIDE)
            }
        }));
        Ok(())
    }

    /// Like [`draw_mesh_tasks_indirect`](Self::draw_mesh_tasks_indirect), but the `u32` at the
    /// start of `count` says how many draws to make, up to `most`.
    ///
    /// # Errors
    /// As for `most` indirect draws, and if the device lacks the feature `draw_indirect_count`.
    ///
    /// # Safety
    /// As for indirect draws, and the count must be within `max_draw_indirect_count`.
    pub unsafe fn draw_mesh_tasks_indirect_count<'b>(
        &mut self,
        arguments: impl Into<Source<'b>>,
        count: impl Into<Source<'b>>,
        most: u32,
    ) -> Result<()> {
        let ready = self.mesh_pipeline().map(drop);
        let places = self.counted::<Command>(&arguments.into(), &count.into(), most, ready)?;
        let Some([(buffer, offset), (counter, at)]) = places else { return Ok(()) };
        self.record(with_functions(move |functions, commands| {
            // SAFETY: the pipeline has all its inputs, and the caller vouches for the arguments.
            unsafe {
                functions.cmd_draw_mesh_tasks_indirect_count(
                    commands, buffer, offset, counter, at, most, STRIDE,
                )
            }
        }));
        Ok(())
    }

    /// The pipeline, if mesh tasks can be drawn with it now.
    #[inline]
    fn mesh_pipeline(&self) -> Result<&Pipeline> {
        require_support!(
            self.recorder.context.mesh.is_some(),
            "a draw of mesh tasks",
            ("this device lacks the feature `mesh_shader`"),
            "check `Device::features`, and draw with a vertex shader",
        );
        let Some(pipeline) = &self.pipeline else { return Err(no_pipeline()) };
        require!(
            pipeline.stages().contains(Stages::MESH_EXT),
            pipeline,
            ("it has no mesh shader, which this way of drawing needs"),
            "make it from `GraphicsDesc::mesh`, or draw with `draw`",
        );
        self.ready_for_meshes()?;
        let forbidden = self.recorder.counted_statistics() & VERTEX_STATISTICS;
        require!(
            forbidden.is_empty(),
            pipeline,
            ("it has a mesh shader, and cannot draw while a query counts {forbidden:?}"),
            "count only fragment invocations, or end the query first",
        );
        Ok(pipeline)
    }
}

/// A command for a pass that has a mesh pipeline, and so a device with these functions.
#[inline(always)]
fn with_functions(
    command: impl Fn(&mesh_shader::Device, vk::CommandBuffer) + Send + 'static,
) -> impl Fn(&Context, vk::CommandBuffer) + Send + 'static {
    move |context, commands| {
        if let Some(functions) = &context.mesh {
            guarded(|| command(functions, commands));
        }
    }
}

//! Traces of ray pipelines.

use std::fmt;

use ash::vk::{self, BufferUsageFlags as Usage};
use bytemuck::NoUninit;
use kelson_exit::guarded;

use super::{Compute, Encoder, bind::bind_pipeline};
use crate::{
    Access, Binding, BindingSet, Part, Pipeline, Result, Source, TextureTable,
    error::{require, require_support, sides},
    kinds::PipelineKind,
    recording::{Landmark, Recorder},
};

/// One trace in the making. It is given its inputs as a [`Compute`] is, and the first error of its
/// steps is returned at the end.
///
/// ```
/// # use kelson_rhi::*;
/// # fn example(mut cmd: Encoder, shadows: Pipeline, scene: Tlas, mask: Image) -> Result<()> {
/// cmd.trace(&shadows)
///     .push(0, &[Binding::tlas(&scene), Binding::image(&mask)])
///     .rays([1920, 1080, 1])?;
/// # Ok(()) }
/// ```
#[must_use = "nothing happens until its rays are launched"]
pub struct Trace<'a>(Compute<'a>);

impl Encoder {
    /// Starts a trace of a ray pipeline.
    pub fn trace<'a>(&'a mut self, pipeline: &'a Pipeline) -> Trace<'a> {
        Trace(Compute::new(&mut self.recorder, pipeline, begin_trace))
    }
}

fn begin_trace(recorder: &mut Recorder, pipeline: &Pipeline) -> Result<vk::CommandBuffer> {
    recorder.require(vk::QueueFlags::COMPUTE, "trace rays")?;
    require!(
        pipeline.0.kind == PipelineKind::Rays,
        pipeline,
        ("it is a {} pipeline", pipeline.0.kind),
        "trace with one from `Device::create_ray_pipeline`",
    );
    let commands = recorder.commands()?;
    recorder.epoch += 1;
    bind_pipeline(recorder, commands.into(), pipeline)?;
    recorder.outline(commands, Landmark::Pipeline, pipeline.name());
    Ok(commands)
}

impl Trace<'_> {
    /// Binds a set.
    pub fn bind(self, set: u32, bindings: &BindingSet) -> Self {
        Self(self.0.bind(set, bindings))
    }

    /// As [`Compute::bind_dynamic`].
    pub fn bind_dynamic(self, set: u32, bindings: &BindingSet, offsets: &[u32]) -> Self {
        Self(self.0.bind_dynamic(set, bindings, offsets))
    }

    /// Binds resources for this trace alone.
    pub fn push(self, set: u32, bindings: &[Binding<'_>]) -> Self {
        Self(self.0.push(set, bindings))
    }

    /// Binds a table, with the entries that it holds now.
    pub fn bind_table(self, set: u32, table: &TextureTable) -> Self {
        Self(self.0.bind_table(set, table))
    }

    /// Sets the push constants. Bytes past the end of the shaders' block are ignored.
    pub fn constants(self, constants: &impl NoUninit) -> Self {
        Self(self.0.constants(constants))
    }

    /// Declares what the shaders reach without a binding, as through a device address.
    pub fn uses<'b>(self, resource: impl Into<Part<'b>>, access: Access) -> Self {
        Self(
            self.0
                .uses(resource, access.of_shaders(vk::PipelineStageFlags2::RAY_TRACING_SHADER_KHR)),
        )
    }

    /// Runs the ray generation shader once for each cell of a grid.
    ///
    /// # Errors
    /// If a step failed, a set or the constants are missing, two uses of a resource conflict, the
    /// queue cannot compute, or the size is over the device's limit. The submission is refused if a
    /// top level has not been built before it.
    pub fn rays(self, size: [u32; 3]) -> Result<()> {
        self.0.launch(
            |_| Ok(()),
            |recorder, commands, pipeline, ()| {
                let limits = recorder.context.limits();
                let side = |axis: usize| {
                    limits.max_compute_work_group_count[axis]
                        .saturating_mul(limits.max_compute_work_group_size[axis])
                };
                let most =
                    recorder.context.adapter.rays.pipelines.max_ray_dispatch_invocation_count;
                require!(
                    (0..3).all(|axis| size[axis] <= side(axis))
                        && size.map(u64::from).into_iter().fold(1, u64::saturating_mul)
                            <= most.into(),
                    pipeline,
                    (
                        "{} rays are over the device's limits of {} and {most} in all",
                        sides(size),
                        sides([0, 1, 2].map(side))
                    ),
                    "spread them over more axes or traces",
                );
                let [generation, miss, hit, callable] = &pipeline.0.binding_table;
                let [width, height, depth] = size;
                let functions = &recorder.context.rays.pipelines;
                // SAFETY: the pipeline has all its inputs, and keeps its table.
                guarded(|| unsafe {
                    functions.cmd_trace_rays(
                        commands, generation, miss, hit, callable, width, height, depth,
                    )
                });
                recorder.note(|| format!("trace {size:?} rays of {pipeline}"));
                Ok(())
            },
        )
    }

    /// The same for the size in a `VkTraceRaysIndirectCommandKHR`, which is three `u32`. Its buffer
    /// needs the usages `INDIRECT_BUFFER` and `SHADER_DEVICE_ADDRESS`.
    ///
    /// # Errors
    /// As for [`rays`](Self::rays), and if the arguments are too short or not aligned.
    ///
    /// # Safety
    /// The size must be within the device's limits.
    pub unsafe fn rays_indirect<'b>(self, arguments: impl Into<Source<'b>>) -> Result<()> {
        let source = arguments.into();
        let declare = |recorder: &mut Recorder| {
            require_support!(
                recorder.context.features.indirect_rays,
                "an indirect trace",
                ("this device lacks the feature `indirect_rays`"),
                "name `ray_tracing_pipeline_trace_rays_indirect` in `Host::enabled`",
            );
            let size = size_of::<vk::TraceRaysIndirectCommandKHR>() as u64;
            require!(
                size <= source.len(),
                source,
                ("the size of a trace takes {size} bytes, not {}", source.len()),
                "give a longer range",
            );
            let usage = Usage::INDIRECT_BUFFER | Usage::SHADER_DEVICE_ADDRESS;
            recorder.address_of(&source.narrow(0..size), (usage, 4), Access::INDIRECT)
        };
        self.0.launch(declare, |recorder, commands, pipeline, address| {
            let [generation, miss, hit, callable] = &pipeline.0.binding_table;
            let functions = &recorder.context.rays.pipelines;
            // SAFETY: as in `rays`, with the caller's promise for the size.
            guarded(|| unsafe {
                functions
                    .cmd_trace_rays_indirect(commands, generation, miss, hit, callable, address)
            });
            recorder.note(|| format!("trace rays of {pipeline} indirectly"));
            Ok(())
        })
    }
}

impl fmt::Debug for Trace<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Trace").field(self.0.pipeline).finish()
    }
}

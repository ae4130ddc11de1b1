//! Dispatches.

use std::fmt;

use ash::vk;
use bytemuck::NoUninit;

use super::{
    Encoder,
    bind::{Binder, bind_pipeline, unbound},
};
use crate::{
    Access, Binding, BindingSet, Part, Pipeline, Result, Source, TextureTable,
    error::{require, sides},
    kinds::PipelineKind,
    pipeline::Inputs,
    recording::{Landmark, LaterUses, Recorder},
    track::CommandAccess,
};

/// One dispatch in the making. The first error of its steps is returned at the end.
///
/// ```
/// # use kelson_rhi::*;
/// # fn example(mut cmd: Encoder, scale: Pipeline, numbers: Buffer) -> Result<()> {
/// cmd.compute(&scale)
///     .push(0, &[Binding::buffer(&numbers)])
///     .constants(&2.5_f32)
///     .dispatch_threads([1000, 1, 1])?;
/// # Ok(()) }
/// ```
#[must_use = "nothing happens until it is dispatched"]
pub struct Compute<'a> {
    recorder: &'a mut Recorder,
    pub(super) pipeline: &'a Pipeline,
    /// The open command buffer, with the pipeline bound.
    commands: Result<vk::CommandBuffer>,
    given: Inputs,
}

impl Encoder {
    /// Starts a dispatch of a compute pipeline.
    #[inline]
    pub fn compute<'a>(&'a mut self, pipeline: &'a Pipeline) -> Compute<'a> {
        Compute::new(&mut self.recorder, pipeline, begin_dispatch)
    }

    /// Dispatches workgroups with these sets bound from 0 up: short for [`compute`](Self::compute).
    ///
    /// # Errors
    /// As for [`Compute::dispatch`].
    pub fn dispatch(
        &mut self,
        pipeline: &Pipeline,
        sets: &[&BindingSet],
        groups: [u32; 3],
    ) -> Result<()> {
        let recorder = &mut *self.recorder;
        let commands = begin_dispatch(recorder, pipeline)?;
        let mut given = Inputs::NONE;
        for (index, set) in (0..).zip(sets) {
            let later = if index as usize + 1 == sets.len() {
                LaterUses::Disjoint
            } else {
                LaterUses::MayOverlap
            };
            let bound = Binder { recorder, sink: commands.into(), pipeline }.set(index, set, later);
            given |= bound.inspect_err(|_| recorder.flush(commands))?;
        }
        recorder.declare_groups().inspect_err(|_| recorder.flush(commands))?;
        dispatch(recorder, commands, pipeline, given, groups)
    }
}

#[inline(always)]
fn begin_dispatch(recorder: &mut Recorder, pipeline: &Pipeline) -> Result<vk::CommandBuffer> {
    let commands = recorder.commands()?;
    recorder.epoch += 1;
    if recorder.compute_pipeline != pipeline.id() {
        bind_compute_pipeline(recorder, commands, pipeline)?;
    }
    Ok(commands)
}

fn bind_compute_pipeline(
    recorder: &mut Recorder,
    commands: vk::CommandBuffer,
    pipeline: &Pipeline,
) -> Result<()> {
    recorder.require(vk::QueueFlags::COMPUTE, "dispatch")?;
    require!(
        pipeline.0.kind == PipelineKind::Compute,
        pipeline,
        ("it is a {} pipeline", pipeline.0.kind),
        "use it in a pass or, if it is for rays, with `Encoder::trace`"
    );
    bind_pipeline(recorder, commands.into(), pipeline)?;
    recorder.outline(commands, Landmark::Pipeline, pipeline.name());
    recorder.compute_pipeline = pipeline.id();
    Ok(())
}

/// Records the barriers for a dispatch, and checks that the pipeline has all its inputs.
#[inline(always)]
fn ready_dispatch(
    recorder: &mut Recorder,
    commands: vk::CommandBuffer,
    pipeline: &Pipeline,
    given: Inputs,
) -> Result<()> {
    recorder.flush(commands);
    match pipeline.0.inputs.without(given) {
        Inputs::NONE => Ok(()),
        missing => Err(unbound(pipeline, missing)),
    }
}

#[inline(always)]
fn dispatch(
    recorder: &mut Recorder,
    commands: vk::CommandBuffer,
    pipeline: &Pipeline,
    given: Inputs,
    groups: [u32; 3],
) -> Result<()> {
    ready_dispatch(recorder, commands, pipeline, given)?;
    let limit = &recorder.context.limits().max_compute_work_group_count;
    require!(
        (0..3).all(|axis| groups[axis] <= limit[axis]),
        pipeline,
        ("{} workgroups are over the device's limit of {}", sides(groups), sides(*limit)),
        "spread them over more axes or dispatches",
    );
    // SAFETY: the pipeline has all its inputs, and their barriers are in place.
    unsafe { recorder.context.raw.cmd_dispatch(commands, groups[0], groups[1], groups[2]) };
    recorder.note(|| format!("dispatch {groups:?} of {pipeline}"));
    Ok(())
}

impl<'a> Compute<'a> {
    /// `begin` binds the pipeline, and returns the open command buffer.
    #[inline(always)]
    pub(super) fn new(
        recorder: &'a mut Recorder,
        pipeline: &'a Pipeline,
        begin: impl FnOnce(&mut Recorder, &Pipeline) -> Result<vk::CommandBuffer>,
    ) -> Self {
        let commands = recorder.split_if_long().and_then(|()| begin(recorder, pipeline));
        Self { commands, recorder, pipeline, given: Inputs::NONE }
    }

    /// Declares a command's last uses, records its barriers, and has `record` record it.
    pub(super) fn launch<T: Default>(
        self,
        declare: impl FnOnce(&mut Recorder) -> Result<T>,
        record: impl FnOnce(&mut Recorder, vk::CommandBuffer, &Pipeline, T) -> Result<()>,
    ) -> Result<()> {
        let mut declared = T::default();
        let this = self.step(|binder| {
            declared = declare(binder.recorder)?;
            Ok(Inputs::NONE)
        });
        let this = this.declare_tables();
        let commands = this.commands.clone()?;
        ready_dispatch(this.recorder, commands, this.pipeline, this.given)?;
        record(this.recorder, commands, this.pipeline, declared)
    }

    #[inline]
    fn step(mut self, step: impl FnOnce(Binder<'_>) -> Result<Inputs>) -> Self {
        if let Ok(commands) = self.commands {
            match step(Binder {
                recorder: self.recorder,
                sink: commands.into(),
                pipeline: self.pipeline,
            }) {
                Ok(input) => self.given |= input,
                Err(error) => self.commands = Err(error),
            }
        }
        self
    }

    /// Comes after all other steps, since a resource that they name is left out of its tables.
    #[inline]
    fn declare_tables(self) -> Self {
        self.step(|binder| binder.recorder.declare_groups().map(|()| Inputs::NONE))
    }

    /// Binds a set.
    #[inline]
    pub fn bind(self, set: u32, bindings: &BindingSet) -> Self {
        self.step(|binder| binder.set(set, bindings, LaterUses::MayOverlap))
    }

    /// Binds a set with an offset in bytes for each [dynamic](crate::BindingDesc::dynamic) buffer,
    /// in the order of their bindings.
    pub fn bind_dynamic(self, set: u32, bindings: &BindingSet, offsets: &[u32]) -> Self {
        self.step(|binder| binder.dynamic_set(set, bindings, offsets))
    }

    /// Binds resources for this dispatch alone.
    pub fn push(self, set: u32, bindings: &[Binding<'_>]) -> Self {
        self.step(|binder| binder.push(set, bindings))
    }

    /// Binds a table, with the entries that it holds now.
    pub fn bind_table(self, set: u32, table: &TextureTable) -> Self {
        self.step(|binder| binder.table(set, table))
    }

    /// Sets the push constants. Bytes past the end of the shader's block are ignored.
    #[inline]
    pub fn constants(self, constants: &impl NoUninit) -> Self {
        self.step(|binder| binder.constants(bytemuck::bytes_of(constants)))
    }

    /// Declares what the shader reaches without a binding, as through a device address.
    pub fn uses<'b>(self, resource: impl Into<Part<'b>>, access: Access) -> Self {
        let access = access.of_shaders(vk::PipelineStageFlags2::COMPUTE_SHADER);
        self.step(|binder| {
            binder
                .recorder
                .declare_named(&resource.into(), access, CommandAccess::of)
                .map(|()| Inputs::NONE)
        })
    }

    /// Runs this many workgroups.
    ///
    /// # Errors
    /// If a step failed, a set or the constants are missing, two uses of a resource conflict, the
    /// queue cannot compute, or the count is over the device's limit.
    pub fn dispatch(self, groups: [u32; 3]) -> Result<()> {
        let this = self.declare_tables();
        dispatch(this.recorder, this.commands.clone()?, this.pipeline, this.given, groups)
    }

    /// Runs enough workgroups for at least this many invocations.
    ///
    /// # Errors
    /// As for [`dispatch`](Self::dispatch).
    pub fn dispatch_threads(self, threads: [u32; 3]) -> Result<()> {
        let size = self.pipeline.0.workgroup;
        self.dispatch(std::array::from_fn(|axis| threads[axis].div_ceil(size[axis])))
    }

    /// Runs as many workgroups as a `VkDispatchIndirectCommand` says.
    ///
    /// # Errors
    /// As for [`dispatch`](Self::dispatch), and if the arguments are too short or not aligned.
    ///
    /// # Safety
    /// The counts must be within the device's limits.
    pub unsafe fn dispatch_indirect<'b>(self, arguments: impl Into<Source<'b>>) -> Result<()> {
        let declare = |recorder: &mut Recorder| {
            recorder.arguments::<vk::DispatchIndirectCommand>(&arguments.into(), 1)
        };
        self.launch(declare, |recorder, commands, pipeline, (buffer, offset)| {
            // SAFETY: as in `dispatch`, with the caller's promise for the counts.
            unsafe { recorder.context.raw.cmd_dispatch_indirect(commands, buffer, offset) };
            recorder.note(|| format!("dispatch {pipeline} indirectly"));
            Ok(())
        })
    }
}

impl Drop for Compute<'_> {
    fn drop(&mut self) {
        self.recorder.abandon_command();
    }
}

impl fmt::Debug for Compute<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Compute").field(self.pipeline).finish()
    }
}

//! Giving a bound pipeline its sets and constants, for draws and dispatches alike.

use ash::vk;

use crate::{
    Access, Binding, BindingSet, Error, Part, Pipeline, Result, Sampler, Source, TextureTable,
    binding::{BindingSink, Descriptors},
    context::SetKind,
    error::{refusal, require},
    pipeline::{Inputs, SetUse},
    recording::{LaterUses, Recorder, ResourceRef},
    track::CommandAccess,
    tracked::BoundResource,
};

/// `commands` is an open command buffer of `recorder`, with `pipeline` bound.
pub(super) struct Binder<'a> {
    pub recorder: &'a mut Recorder,
    pub commands: vk::CommandBuffer,
    pub pipeline: &'a Pipeline,
}

/// Each method returns the input that it has provided.
impl Binder<'_> {
    /// For a dispatch, which tracks each of its sets.
    #[inline(always)]
    pub(super) fn set(self, index: u32, set: &BindingSet, later: LaterUses) -> Result<Inputs> {
        let wanted = self.pipeline.set_for(index, set)?;
        self.recorder.recorded.keep_alive.keep(set.id, &set.object);
        let later = if set.object.distinct { later } else { LaterUses::MayOverlap };
        // SAFETY: the set was just kept, and its layout shows that it is of this device.
        unsafe { declare_set(self.recorder, set, wanted, later) }?;
        Ok(self.raw_set(index, set.raw()))
    }

    /// For a pass, which tracks a set once for each way of using it.
    #[inline(always)]
    pub(super) fn set_in_pass(self, index: u32, set: &BindingSet) -> Result<Inputs> {
        let wanted = self.pipeline.set_for(index, set)?;
        let stamp = wanted.signature.wrapping_add(self.recorder.epoch) | 1 << 63;
        if !self.recorder.recorded.keep_alive.is_recent(set.id, stamp) {
            // SAFETY: its layout shows that it is of this device.
            unsafe { track_set(self.recorder, set, wanted, stamp) }?;
        }
        Ok(self.raw_set(index, set.raw()))
    }

    pub(super) fn table(self, index: u32, table: &TextureTable) -> Result<Inputs> {
        let wanted = self.pipeline.set(index)?;
        let contents = table.contents();
        require!(
            std::ptr::eq(&*wanted.layout, &*contents.store.set.layout),
            self.pipeline,
            ("its set {index} is not a table of textures on this device"),
            "declare `uniform sampler2D textures[]` at binding 0, alone in that set",
        );
        let stamp = self.recorder.epoch;
        if *self.recorder.recorded.keep_alive.keep(contents.id, &contents) != stamp {
            let access =
                Access::SAMPLED.on_queue(self.recorder.abilities).unwrap_or(Access::SAMPLED);
            for entry in &contents.entries {
                // SAFETY: the contents were just kept, and their layout shows their device.
                unsafe {
                    declare_bound(self.recorder, &entry.bound, access, LaterUses::MayOverlap)
                }?;
            }
            *self.recorder.recorded.keep_alive.keep(contents.id, &contents) = stamp;
        }
        Ok(self.raw_set(index, contents.store.set.raw))
    }

    #[inline]
    fn raw_set(self, index: u32, set: vk::DescriptorSet) -> Inputs {
        let (point, layout) = (self.pipeline.bind_point(), self.pipeline.raw_layout());
        // SAFETY: the set has the pipeline's layout, and is kept alive with all that it holds.
        unsafe {
            self.recorder.context.raw.cmd_bind_descriptor_sets(
                self.commands,
                point,
                layout,
                index,
                &[set],
                &[],
            )
        };
        Inputs::set(index)
    }

    pub(super) fn push(self, index: u32, bindings: &[Binding<'_>]) -> Result<Inputs> {
        let wanted = self.pipeline.set(index)?;
        let mut sink = Pushed { recorder: self.recorder, wanted };
        let descriptors = Descriptors::new(self.pipeline, index, bindings, &mut sink)?;
        if wanted.layout.kind() == SetKind::Push {
            self.recorder.count_driver_sets(1)?;
            let push = self.recorder.context.push.as_ref().expect("the layout is for pushing");
            let (point, layout) = (self.pipeline.bind_point(), self.pipeline.raw_layout());
            let writes = descriptors.writes(&wanted.layout, vk::DescriptorSet::null());
            // SAFETY: the descriptors were checked against the layout, and are kept alive.
            unsafe { push.cmd_push_descriptor_set(self.commands, point, layout, index, &writes) };
            return Ok(Inputs::set(index));
        }
        let set = descriptors.into_set(&wanted.layout)?;
        let raw = set.raw;
        self.recorder.recorded.keep_alive.pushed.push(set);
        Ok(self.raw_set(index, raw))
    }

    #[inline]
    pub(super) fn constants(self, bytes: &[u8]) -> Result<Inputs> {
        let size = self.pipeline.0.layout.constants as usize;
        let Some(bytes) = bytes.get(..size) else {
            let remedy = "make the type match the shader's block";
            return Err(refusal!(
                Misuse,
                self.pipeline,
                ("it takes {size} bytes of constants, not {}", bytes.len()),
                remedy
            ));
        };
        if size > 0 {
            let layout = self.pipeline.raw_layout();
            let stages = vk::ShaderStageFlags::ALL;
            // SAFETY: this is the layout's one range.
            unsafe {
                self.recorder.context.raw.cmd_push_constants(
                    self.commands,
                    layout,
                    stages,
                    0,
                    bytes,
                )
            };
        }
        Ok(Inputs::CONSTANTS)
    }
}

impl Pipeline {
    /// How it uses set number `index`, if `set` can be bound there.
    #[inline(always)]
    fn set_for(&self, index: u32, set: &BindingSet) -> Result<&SetUse> {
        let wanted = self.set(index)?;
        require!(
            set.has_layout(&wanted.layout),
            self,
            ("its set {index} has other bindings than this binding set was made for"),
            "make the binding set from this pipeline, or one with the same declarations",
        );
        Ok(wanted)
    }
}

/// Keeps a set and declares its resources, unless that was done for this stamp.
///
/// # Safety
/// The set is of this device.
#[inline(never)]
unsafe fn track_set(
    recorder: &mut Recorder,
    set: &BindingSet,
    wanted: &SetUse,
    stamp: u64,
) -> Result<()> {
    if std::mem::replace(recorder.recorded.keep_alive.keep(set.id, &set.object), stamp) != stamp {
        // SAFETY: the set was just kept, and the caller vouches for its device.
        let declared = unsafe { declare_set(recorder, set, wanted, LaterUses::MayOverlap) };
        declared.inspect_err(|_| *recorder.recorded.keep_alive.keep(set.id, &set.object) = 0)?;
    }
    recorder.recorded.keep_alive.note(set.id, stamp);
    Ok(())
}

/// # Safety
/// The set is of this device, and this recorder keeps it.
#[inline(always)]
unsafe fn declare_set(
    recorder: &mut Recorder,
    set: &BindingSet,
    wanted: &SetUse,
    later: LaterUses,
) -> Result<()> {
    for bound in &set.object.bound {
        // SAFETY: the caller's promise.
        unsafe { declare_bound(recorder, bound, wanted.accesses[bound.slot], later) }?;
    }
    Ok(())
}

/// # Safety
/// `bound` is of this device, and part of an object that this recorder keeps.
#[inline(always)]
unsafe fn declare_bound(
    recorder: &mut Recorder,
    bound: &BoundResource,
    access: Access,
    later: LaterUses,
) -> Result<()> {
    // SAFETY: the recorder lets go of what it keeps only along with its tracker.
    let index = recorder
        .recorded
        .tracker
        .index(bound.id, bound.len, || unsafe { ResourceRef::through(bound) });
    let next = CommandAccess::of(Access { layout: bound.layout, ..access });
    for span in &bound.spans {
        let declared = recorder.declare_span(index, span.clone(), &next, later);
        declared.map_err(|conflict| conflict.explain(&bound.resource.tracked))?;
    }
    Ok(())
}

/// Keeps a pipeline of this device alive, and binds it.
#[inline]
pub(super) fn bind_pipeline(
    recorder: &mut Recorder,
    commands: vk::CommandBuffer,
    pipeline: &Pipeline,
) -> Result<()> {
    recorder.context.require_same(pipeline.context(), pipeline)?;
    recorder.recorded.keep_alive.keep(pipeline.id(), &pipeline.0);
    // SAFETY: the buffer is open, and callers have checked that its queue suits the pipeline.
    unsafe {
        recorder.context.raw.cmd_bind_pipeline(commands, pipeline.bind_point(), pipeline.raw())
    };
    Ok(())
}

#[cold]
pub(super) fn unbound(pipeline: &Pipeline, missing: Inputs) -> Error {
    refusal!(
        Misuse,
        pipeline,
        ("it was not given {missing}"),
        "provide that after choosing the pipeline"
    )
}

/// Hands pushed bindings straight to the recording.
struct Pushed<'a> {
    recorder: &'a mut Recorder,
    wanted: &'a SetUse,
}

impl BindingSink for Pushed<'_> {
    fn bytes(
        &mut self,
        slot: usize,
        source: &Source<'_>,
        needs: (vk::BufferUsageFlags, u64),
    ) -> Result<(vk::Buffer, u64)> {
        self.recorder.source(source, needs, self.wanted.accesses[slot])
    }

    fn image(&mut self, slot: usize, part: &Part<'_>, _: vk::ImageLayout) -> Result<()> {
        self.recorder.declare(part, CommandAccess::of(self.wanted.accesses[slot]))
    }

    fn sampler(&mut self, sampler: &Sampler) {
        self.recorder.recorded.keep_alive.keep(sampler.0.id, &sampler.0);
    }
}

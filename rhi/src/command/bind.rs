//! Giving a bound pipeline its sets and constants, for draws and dispatches alike.

use ash::vk;
use kelson_exit::guarded;

use crate::{
    Access, Binding, BindingSet, Error, Part, Pipeline, Result, Sampler, Source, TextureTable,
    Tlas,
    binding::{BindingSink, Descriptors, SetName},
    context::{Context, Owned, SetKind, SetLayout},
    error::{refusal, require},
    pipeline::{Inputs, SetUse},
    recording::{LaterUses, Recorded, Recorder, ResourceRef, Setting, Sink},
    track::{CommandAccess, Span},
    tracked::BoundResource,
};

/// `sink` is one of `recorder`'s, with `pipeline` bound.
pub(super) struct Binder<'a> {
    pub recorder: &'a mut Recorder,
    pub sink: Sink,
    pub pipeline: &'a Pipeline,
}

/// Each method returns the input that it has provided. What is given for a set that the shaders do
/// not use is ignored, since an optimiser may have removed all that they declared in it.
impl Binder<'_> {
    /// For a dispatch, which tracks each of its sets.
    #[inline(always)]
    pub(super) fn set(self, index: u32, set: &BindingSet, later: LaterUses) -> Result<Inputs> {
        let Some(wanted) = self.pipeline.set(index) else { return Ok(Inputs::NONE) };
        let set = self.pipeline.fit(index, wanted, set)?;
        self.recorder.recorded.keep_alive.keep(set.id, &set.object);
        let later = if set.object.distinct { later } else { LaterUses::MayOverlap };
        // SAFETY: the set was just kept, and its layout shows that it is of this device.
        unsafe { declare_set(self.recorder, set, wanted, later) }?;
        Ok(self.raw_set(index, set.raw(), &[]))
    }

    /// For a pass, which tracks a set once for each way of using it.
    #[inline(always)]
    pub(super) fn set_in_pass(self, index: u32, set: &BindingSet) -> Result<Inputs> {
        let Some(wanted) = self.pipeline.set(index) else { return Ok(Inputs::NONE) };
        let set = self.pipeline.fit(index, wanted, set)?;
        // SAFETY: its layout shows that it is of this device.
        unsafe { track_set_once(self.recorder, set, wanted) }?;
        Ok(self.raw_set(index, set.raw(), &[]))
    }

    pub(super) fn dynamic_set(
        self,
        index: u32,
        set: &BindingSet,
        offsets: &[u32],
    ) -> Result<Inputs> {
        let Some(wanted) = self.pipeline.set(index) else { return Ok(Inputs::NONE) };
        let set = set.variant(self.pipeline, index, &wanted.layout)?;
        check_offsets(SetName::Of(self.pipeline, index), set, offsets)?;
        self.recorder.count_driver_sets((!offsets.is_empty()).into())?;
        // SAFETY: its layout shows that it is of this device.
        unsafe { track_set_once(self.recorder, set, wanted) }?;
        for (buffer, &offset) in set.object.dynamic.iter().zip(offsets) {
            if let Some(bound) = &buffer.bound
                && let Some(access) = wanted.accesses[bound.slot]
            {
                // With the padding, the ranges of neighbouring draws become one.
                let end = u64::from(offset) + buffer.size.next_multiple_of(buffer.alignment);
                let start = bound.spans[0].start;
                let seen =
                    [Span { start: start + u64::from(offset), end: start + end.min(buffer.len) }];
                // SAFETY: as above, and the set was just kept.
                unsafe {
                    declare_spans(self.recorder, bound, &seen, access, LaterUses::MayOverlap)
                }?;
            }
        }
        Ok(self.raw_set(index, set.raw(), offsets))
    }

    pub(super) fn table(self, index: u32, table: &TextureTable) -> Result<Inputs> {
        let Some(wanted) = self.pipeline.set(index) else { return Ok(Inputs::NONE) };
        require!(
            wanted.layout.kind() == SetKind::Table,
            SetName::Of(self.pipeline, index),
            ("it has no run-time array, so a table cannot fill it"),
            "bind a `BindingSet` there, or declare an array such as `sampler2D textures[]`",
        );
        let set = table.store.bind_in(&mut self.recorder.recorded.groups, &wanted.layout)?;
        self.recorder.note(|| format!("bind a table to set {index}"));
        Ok(self.raw_set(index, set, &[]))
    }

    #[inline(always)]
    fn raw_set(self, index: u32, set: vk::DescriptorSet, offsets: &[u32]) -> Inputs {
        let point = self.pipeline.bind_point();
        let layout = self.pipeline.raw_layout();
        let setting = Setting::Set(index, offsets.is_empty().then_some(set));
        self.recorder.record_with(
            self.sink,
            setting,
            offsets,
            move |context, commands, offsets| {
                let device = &context.raw;
                // SAFETY: the set has the pipeline's layout, and is kept alive with all that it holds.
                unsafe {
                    device.cmd_bind_descriptor_sets(commands, point, layout, index, &[set], offsets)
                }
            },
        );
        Inputs::set(index)
    }

    pub(super) fn push(self, index: u32, bindings: &[Binding<'_>]) -> Result<Inputs> {
        let Some(wanted) = self.pipeline.set(index) else { return Ok(Inputs::NONE) };
        let name = SetName::Of(self.pipeline, index);
        let mut sink = Pushed { recorder: self.recorder, wanted };
        let descriptors = Descriptors::new(name, &wanted.layout, bindings, &mut sink)?;
        if wanted.layout.kind() == SetKind::Push {
            self.recorder.count_driver_sets(1)?;
            let point = self.pipeline.bind_point();
            let layout = self.pipeline.raw_layout();
            let record = move |context: &Context, commands, set_layout: &SetLayout| {
                let push = context.push.as_ref().expect("the layout is for pushing");
                let writes = descriptors.writes(set_layout, vk::DescriptorSet::null());
                // SAFETY: the descriptors were checked against the layout, and are kept alive.
                guarded(|| unsafe {
                    push.cmd_push_descriptor_set(commands, point, layout, index, &writes)
                });
            };
            match self.sink.direct() {
                Some(commands) => record(&self.recorder.context, commands, &wanted.layout),
                None => {
                    let set_layout = wanted.layout.clone();
                    self.recorder
                        .deferred
                        .push(Setting::Set(index, None), move |context, commands| {
                            record(context, commands, &set_layout)
                        });
                }
            }
            return Ok(Inputs::set(index));
        }
        require!(
            !wanted.layout.slots().iter().any(|slot| slot.dynamic),
            name,
            ("it has a dynamic binding"),
            "bind a set there, with `bind_dynamic`",
        );
        let set = descriptors.into_set(&wanted.layout)?;
        let raw = set.raw;
        self.recorder.recorded.keep_alive.pushed.push(set);
        Ok(self.raw_set(index, raw, &[]))
    }

    #[inline(always)]
    pub(super) fn constants(self, bytes: &[u8]) -> Result<Inputs> {
        let size = self.pipeline.0.layout.constants as usize;
        let Some(bytes) = bytes.get(..size) else {
            return Err(too_few_constants(self.pipeline, size, bytes.len()));
        };
        if size > 0 {
            let layout = self.pipeline.raw_layout();
            let stages = vk::ShaderStageFlags::ALL;
            self.recorder.record_with(
                self.sink,
                Setting::Other,
                bytes,
                move |context, commands, bytes| {
                    // SAFETY: this is the layout's one range.
                    unsafe { context.raw.cmd_push_constants(commands, layout, stages, 0, bytes) }
                },
            );
        }
        Ok(Inputs::CONSTANTS)
    }
}

impl Pipeline {
    /// `set`, or its variant for the layout of `wanted`, which is set number `index`.
    #[inline(always)]
    fn fit<'a>(&self, index: u32, wanted: &SetUse, set: &'a BindingSet) -> Result<&'a BindingSet> {
        if set.has_layout(&wanted.layout) { Ok(set) } else { self.fit_variant(index, wanted, set) }
    }

    #[cold]
    #[inline(never)]
    fn fit_variant<'a>(
        &self,
        index: u32,
        wanted: &SetUse,
        set: &'a BindingSet,
    ) -> Result<&'a BindingSet> {
        let set = set.variant(self, index, &wanted.layout)?;
        check_offsets(SetName::Of(self, index), set, &[]).map(|()| set)
    }
}

fn check_offsets(name: SetName<'_>, set: &BindingSet, offsets: &[u32]) -> Result<()> {
    let buffers = &set.object.dynamic;
    require!(
        offsets.len() == buffers.len(),
        name,
        ("it takes {} dynamic offsets, not {}", buffers.len(), offsets.len()),
        "give `bind_dynamic` one for each dynamic buffer of the layout that the pipeline was given",
    );
    for (buffer, &offset) in buffers.iter().zip(offsets) {
        let last = buffer.len - buffer.size;
        require!(
            u64::from(offset) <= last && u64::from(offset) & (buffer.alignment - 1) == 0,
            name,
            (
                "the offset of binding {} is {offset}, and must be a multiple of {} up to {last}",
                buffer.binding,
                buffer.alignment
            ),
            "align the elements as `Device::limits` says, and stay within what is bound",
        );
    }
    Ok(())
}

/// Tracks a set once for each way of using it in a pass or a dispatch.
///
/// # Safety
/// The set is of this device.
#[inline(always)]
unsafe fn track_set_once(recorder: &mut Recorder, set: &BindingSet, wanted: &SetUse) -> Result<()> {
    let stamp = wanted.stamp(recorder.epoch);
    if !recorder.recorded.keep_alive.is_recent(set.id, stamp) {
        // SAFETY: the caller's promise.
        unsafe { track_set(recorder, set, wanted, stamp) }?;
    }
    Ok(())
}

/// Keeps a set and declares its resources, unless that was done for this stamp.
///
/// # Safety
/// The set is of this device.
#[inline(never)]
pub(super) unsafe fn track_set(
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
        if let Some(access) = wanted.accesses[bound.slot] {
            // SAFETY: the caller's promise.
            unsafe { declare_bound(recorder, bound, access, later) }?;
        }
    }
    for (_, group) in set.object.groups.iter().filter(|(slot, _)| wanted.accesses[*slot].is_some())
    {
        recorder.recorded.groups.trace(group);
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
    // SAFETY: the caller's promise.
    unsafe { declare_spans(recorder, bound, &bound.spans, access, later) }
}

/// # Safety
/// As for [`declare_bound`].
#[inline(always)]
unsafe fn declare_spans(
    recorder: &mut Recorder,
    bound: &BoundResource,
    spans: &[Span],
    access: Access,
    later: LaterUses,
) -> Result<()> {
    let Recorded { tracker, aliases, .. } = &mut recorder.recorded;
    let index = tracker.index(bound.id, bound.len, || {
        aliases.active |= bound.may_alias;
        // SAFETY: the recorder lets go of what it keeps only along with its tracker.
        unsafe { ResourceRef::through(bound) }
    });
    let next = CommandAccess::of(Access { layout: bound.layout, ..access });
    for span in spans {
        let declared = recorder.declare_span(index, span.clone(), &next, later);
        declared.map_err(|conflict| conflict.explain(&bound.resource.tracked))?;
    }
    Ok(())
}

/// Keeps a pipeline of this device alive, and binds it.
#[inline]
pub(super) fn bind_pipeline(
    recorder: &mut Recorder,
    sink: Sink,
    pipeline: &Pipeline,
) -> Result<()> {
    recorder.context.require_same(pipeline.context(), pipeline)?;
    recorder.recorded.keep_alive.keep(pipeline.id(), &pipeline.0);
    let point = pipeline.bind_point();
    let raw = pipeline.raw();
    recorder.record(sink, Setting::Pipeline(raw), move |context, commands| {
        // SAFETY: the buffer is open, and callers have checked that its queue suits the pipeline.
        unsafe { context.raw.cmd_bind_pipeline(commands, point, raw) }
    });
    Ok(())
}

#[cold]
fn too_few_constants(pipeline: &Pipeline, size: usize, given: usize) -> Error {
    let remedy = "make the type match the shader's block";
    refusal!(Misuse, pipeline, ("it takes {size} bytes of constants, not {given}"), remedy)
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

impl Pushed<'_> {
    /// What is pushed to a declared binding that the shaders do not use counts as read, which
    /// keeps it alive.
    #[inline]
    fn access(&self, slot: usize) -> Access {
        self.wanted.accesses[slot].unwrap_or_else(|| {
            let kind = self.wanted.layout.slots()[slot].kind;
            kind.access(vk::PipelineStageFlags2::ALL_COMMANDS, false)
        })
    }
}

impl BindingSink for Pushed<'_> {
    fn bytes(
        &mut self,
        slot: usize,
        source: &Source<'_>,
        needs: (vk::BufferUsageFlags, u64),
    ) -> Result<(vk::Buffer, u64)> {
        self.recorder.source(source, needs, self.access(slot))
    }

    fn image(&mut self, slot: usize, part: &Part<'_>, _: vk::ImageLayout) -> Result<()> {
        self.recorder.declare(part, CommandAccess::of(self.access(slot)))
    }

    fn sampler(&mut self, sampler: &Sampler) {
        self.recorder.recorded.keep_alive.keep(sampler.0.id, &sampler.0);
    }

    fn buffer_view(&mut self, view: Owned<vk::BufferView>) {
        self.recorder.recorded.keep_alive.values.push(Box::new(view));
    }

    fn tlas(&mut self, slot: usize, tlas: &Tlas) -> Result<()> {
        self.recorder.declare(&tlas.into(), CommandAccess::of(self.access(slot)))
    }
}

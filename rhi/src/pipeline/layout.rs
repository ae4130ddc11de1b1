//! A pipeline's layout: what its shaders use, within the sets that the user has declared.

use std::{
    collections::BTreeMap,
    fmt,
    hash::{BuildHasher, BuildHasherDefault, DefaultHasher},
    sync::Arc,
};

use ash::vk::{self, PipelineStageFlags2 as Stages};

use super::{
    BindingLayout, Inputs, capabilities,
    inputs::MAX_SETS,
    limits,
    stages::{Setup, Stage},
};
use crate::{
    Access, Result,
    context::{Context, Owned, SetKind, SetLayout},
    error::{During, refusal, require, require_support},
    kinds::{DescriptorKind, Payload},
    reflect::Declared,
    slot::Slot,
};

/// What every device with push descriptors can push.
const MAX_PUSHED: u32 = 32;

#[derive(Clone)]
pub(crate) struct Layout {
    pub raw: vk::PipelineLayout,
    _owner: Arc<Owned<vk::PipelineLayout>>,
    pub context: Arc<Context>,
    /// By index. Gaps are empty sets.
    pub sets: Vec<SetUse>,
    /// The bytes of push constants.
    pub constants: u32,
    /// Those of its shaders.
    pub stages: vk::ShaderStageFlags,
}

/// A set, and how this pipeline uses it.
#[derive(Clone)]
pub(crate) struct SetUse {
    pub layout: Arc<SetLayout>,
    /// One for each slot; `None` where a declared layout has more than the shaders use.
    pub accesses: Vec<Option<Access>>,
    /// A hash of the accesses.
    signature: u64,
}

/// A slot with the stages that use it, which may be none.
#[derive(Clone, Copy)]
struct SlotUse {
    slot: Slot,
    stages: Stages,
    writes: bool,
}

/// The slots of one set, by binding.
type Joined = BTreeMap<u32, SlotUse>;

impl Layout {
    pub(super) fn new(
        context: &Arc<Context>,
        object: &dyn fmt::Display,
        stages: &[Stage<'_>],
        setup: &Setup,
    ) -> Result<Self> {
        let mut joined = join(object, stages)?;
        for (&index, declared) in &setup.layouts {
            context.require_same(declared.layout.context(), &"a binding layout")?;
            let used = joined.remove(&index).unwrap_or_default();
            joined.insert(index, within(object, index, used, declared)?);
        }
        let limits = context.limits();
        let most = limits.max_bound_descriptor_sets.min(MAX_SETS);
        let last = joined.last_key_value().map(|(index, _)| *index);
        require_support!(
            last.is_none_or(|last| last < most),
            object,
            ("it uses set {}, and this device has sets 0 to {}", last.unwrap_or(0), most - 1),
            "use lower numbers",
        );
        let slots = joined.values().flat_map(Joined::values).map(|used| used.slot);
        limits::check(context, object, &Vec::from_iter(slots))?;
        let set = |index| {
            let set = joined.remove(&index).unwrap_or_default();
            SetUse::new(context, object, index, &set, setup.push_set == Some(index))
        };
        let sets = (0..last.map_or(0, |last| last + 1)).map(set).collect::<Result<Vec<_>>>()?;

        stages.iter().try_for_each(|stage| capabilities::check(context, object, stage))?;

        let constants = stages.iter().map(|stage| stage.interface.push_constants).fold(0, u64::max);
        let most = limits.max_push_constants_size;
        require_support!(
            constants <= most.into(),
            object,
            ("{constants} bytes of push constants are over this device's {most}"),
            "move some into a uniform buffer",
        );
        let constants = (constants as u32).next_multiple_of(4);

        let layouts: Vec<_> = sets.iter().map(|set| set.layout.raw()).collect();
        // Drivers and layers may count the padding at the end of an array or a matrix.
        let size = constants.next_multiple_of(16).min(most & !3);
        let range =
            vk::PushConstantRange { stage_flags: vk::ShaderStageFlags::ALL, offset: 0, size };
        let range = (constants > 0).then_some(range);
        let info = vk::PipelineLayoutCreateInfo::default()
            .set_layouts(&layouts)
            .push_constant_ranges(range.as_slice());
        // SAFETY: the sets and the range are within the device's limits.
        let raw = unsafe { context.raw.create_pipeline_layout(&info, None) };
        let raw = raw.during(format_args!("lay out {object}"))?;
        let owner = Arc::new(context.own(raw));
        let stages = stages.iter().fold(<_>::default(), |all, stage| all | stage.kind.row().flag);
        Ok(Self { raw, _owner: owner, context: context.clone(), sets, constants, stages })
    }

    pub(super) fn inputs(&self) -> Inputs {
        let used =
            (0..).zip(&self.sets).filter(|(_, set)| set.accesses.iter().any(Option::is_some));
        let mut inputs = used.fold(Inputs::NONE, |all, (index, _)| all | Inputs::set(index));
        if self.constants > 0 {
            inputs |= Inputs::CONSTANTS;
        }
        if self.stages.contains(vk::ShaderStageFlags::MESH_EXT) {
            inputs |= Inputs::MESH_DRAW;
        }
        inputs
    }
}

fn join(object: &dyn fmt::Display, stages: &[Stage<'_>]) -> Result<BTreeMap<u32, Joined>> {
    let mut sets = BTreeMap::<u32, Joined>::new();
    for stage in stages {
        for &Declared { set, slot, writes } in &stage.interface.bindings {
            let binding = slot.binding;
            require_support!(
                slot.kind.row().payload != Payload::Unsupported,
                object,
                ("set {set}, binding {binding} is {slot}, which Kelson does not bind"),
                "make the pipeline and its sets yourself, and record them with `raw`",
            );
            let unused = SlotUse { slot, stages: Stages::NONE, writes };
            let known = sets.entry(set).or_default().entry(binding).or_insert(unused);
            known.slot = known.slot.join(slot).ok_or_else(|| {
                refusal!(
                    Misuse,
                    object,
                    ("set {set}, binding {binding} is used as {}, and as {slot}", known.slot),
                    "give each declaration its own binding, or make them agree",
                )
            })?;
            known.stages |= stage.kind.row().stages;
            known.writes |= writes;
        }
    }
    Ok(sets)
}

/// The slots of a declared layout, with the uses that the shaders make of them.
///
/// A shader may need a larger block than was declared. The slot then says so, and each set is
/// checked against that when it is first bound.
fn within(
    object: &dyn fmt::Display,
    set: u32,
    used: Joined,
    declared: &BindingLayout,
) -> Result<Joined> {
    let unused = |slot: &Slot| SlotUse { slot: *slot, stages: Stages::NONE, writes: false };
    let slots = declared.layout.slots().iter();
    let mut all: Joined = slots.map(|slot| (slot.binding, unused(slot))).collect();
    let remedy = "make the layout and the shader agree";
    for (binding, used) in used {
        let needed = used.slot;
        let Some(SlotUse { slot: declared, .. }) = all.get(&binding).copied() else {
            return Err(refusal!(
                Misuse,
                object,
                ("set {set}, binding {binding} is {needed}, which its layout lacks"),
                remedy
            ));
        };
        let slot = declared.join(needed).unwrap_or(needed);
        require!(
            Slot { min_size: declared.min_size, ..slot } == declared
                && declared.join(needed).is_some()
                && (!declared.dynamic || slot.min_size == declared.min_size)
                && (needed.compares.is_none() || needed.compares == declared.compares),
            object,
            ("set {set}, binding {binding} is {needed}, and its layout has {declared}"),
            remedy,
        );
        all.insert(binding, SlotUse { slot, ..used });
    }
    Ok(all)
}

impl SetUse {
    fn new(
        context: &Arc<Context>,
        object: &dyn fmt::Display,
        index: u32,
        set: &Joined,
        push: bool,
    ) -> Result<Self> {
        let mut slots: Vec<_> = set.values().map(|used| used.slot).collect();
        let descriptors = slots.iter().fold(0, |sum: u32, slot| sum.saturating_add(slot.count));
        require!(
            !(push && slots.iter().any(|slot| slot.dynamic)),
            object,
            ("its set {index} is for pushing, and has a dynamic binding"),
            "leave out `push_set`, or push a slice of the buffer",
        );
        let kind = if let Some(array) = slots.iter().find(|slot| slot.count == 0) {
            let binding = array.binding;
            let run_time = binding;
            require_support!(
                context.features.descriptor_indexing,
                object,
                ("set {index}, binding {binding} is {array}, and this device has no tables"),
                "check `Features::descriptor_indexing`",
            );
            for slot in &mut slots {
                let binding = slot.binding;
                require_support!(
                    slot.count == 0 || slot.kind == DescriptorKind::Sampler,
                    object,
                    ("set {index}, binding {binding} is {slot}, in a set that a table fills, \
                         since binding {run_time} is a run-time array"),
                    "move it to another set; in GLSL, only an array indexed by a variable is run-time",
                );
                require_support!(
                    context.table_capacity(slot.kind) > 0,
                    object,
                    ("set {index}, binding {binding} is {slot}, which no table of this device holds"),
                    "use textures, images, samplers or, with `Features::storage_tables`, storage",
                );
                // Entries are of all types, so pipelines that differ only in those share a layout.
                *slot = Slot { count: slot.count, ..Slot::new(binding, slot.kind) };
            }
            SetKind::Table
        } else if push && context.push.is_some() && (1..=MAX_PUSHED).contains(&descriptors) {
            SetKind::Push
        } else {
            SetKind::Plain
        };
        let access = |used: &SlotUse| {
            (!used.stages.is_empty()).then(|| used.slot.kind.access(used.stages, used.writes))
        };
        let accesses: Vec<_> = set.values().map(access).collect();
        let signature = BuildHasherDefault::<DefaultHasher>::new().hash_one(&accesses);
        Ok(Self { layout: context.set_layout(kind, slots)?, accesses, signature })
    }

    /// Stands for this way of using a set in the pass or dispatch of that epoch. It is never 0.
    #[inline]
    pub(crate) fn stamp(&self, epoch: u64) -> u64 {
        self.signature.wrapping_add(epoch) | 1 << 63
    }
}

//! A pipeline's layout, joined from what its shaders declare.

use std::{
    collections::BTreeMap,
    fmt,
    hash::{BuildHasher, BuildHasherDefault, DefaultHasher},
    sync::Arc,
};

use ash::vk::{self, DescriptorType as Kind, PipelineStageFlags2 as Stages};

use super::{Inputs, Shader, inputs::MAX_SETS, shader::Declared};
use crate::{
    Access, Result,
    context::{Context, Owned, SetKind, SetLayout, Slot},
    error::{During, require, require_support},
};

/// What every device with push descriptors can push.
const MAX_PUSHED: u32 = 32;

pub(crate) struct Layout {
    pub raw: Owned<vk::PipelineLayout>,
    /// By index. Gaps are empty sets.
    pub sets: Vec<SetUse>,
    /// The bytes of push constants.
    pub constants: u32,
}

/// A set, and how this pipeline uses it.
pub(crate) struct SetUse {
    pub layout: Arc<SetLayout>,
    /// One for each slot.
    pub accesses: Vec<Access>,
    /// A hash of the accesses.
    pub signature: u64,
}

/// The slots of one set by binding, each with its stages and whether one of them writes.
type Joined = BTreeMap<u32, (Slot, Stages, bool)>;

impl Layout {
    pub(super) fn new(
        context: &Arc<Context>,
        object: &dyn fmt::Display,
        shaders: &[&Shader],
        push_set: Option<u32>,
    ) -> Result<Self> {
        let joined = join(context, object, shaders)?;
        let limits = context.limits();
        check_counts(context, object, &joined)?;
        let sets = (0..)
            .zip(joined)
            .map(|(index, set)| SetUse::new(context, object, set, push_set == Some(index)));
        let sets = sets.collect::<Result<Vec<_>>>()?;
        let constants = shaders.iter().map(|shader| shader.0.constants).fold(0, u32::max);
        require_support!(
            constants <= limits.max_push_constants_size,
            object,
            (
                "{constants} bytes of push constants are over this device's {}",
                limits.max_push_constants_size
            ),
            "move some into a uniform buffer",
        );

        let layouts: Vec<_> = sets.iter().map(|set| set.layout.raw()).collect();
        let range = vk::PushConstantRange {
            stage_flags: vk::ShaderStageFlags::ALL,
            offset: 0,
            size: constants,
        };
        let range = (constants > 0).then_some(range);
        let info = vk::PipelineLayoutCreateInfo::default()
            .set_layouts(&layouts)
            .push_constant_ranges(range.as_slice());
        // SAFETY: the sets and the range are within the device's limits.
        let raw = unsafe { context.raw.create_pipeline_layout(&info, None) };
        Ok(Self {
            raw: context.own(raw.during(format_args!("lay out {object}"))?),
            sets,
            constants,
        })
    }

    pub(super) fn inputs(&self) -> Inputs {
        let used = (0..).zip(&self.sets).filter(|(_, set)| !set.accesses.is_empty());
        let constants = if self.constants > 0 { Inputs::CONSTANTS } else { Inputs::NONE };
        used.fold(constants, |all, (index, _)| all | Inputs::set(index))
    }
}

fn join(context: &Context, object: &dyn fmt::Display, shaders: &[&Shader]) -> Result<Vec<Joined>> {
    let mut sets = Vec::<Joined>::new();
    let most = context.limits().max_bound_descriptor_sets.min(MAX_SETS);
    for shader in shaders {
        let stage = match shader.stage() {
            vk::ShaderStageFlags::VERTEX => Stages::VERTEX_SHADER,
            vk::ShaderStageFlags::FRAGMENT => Stages::FRAGMENT_SHADER,
            _ => Stages::COMPUTE_SHADER,
        };
        for &Declared { set, slot, writes } in &shader.0.bindings {
            require_support!(
                set < most,
                object,
                ("it uses set {set}, but there are {most}"),
                "use lower numbers"
            );
            sets.resize_with(sets.len().max(set as usize + 1), Joined::new);
            let known = sets[set as usize].entry(slot.binding).or_insert((slot, stage, writes));
            require!(
                known.0 == slot,
                object,
                ("set {set}, binding {} is declared in two different ways", slot.binding),
                "give each declaration its own binding, or make them agree",
            );
            *known = (slot, known.1 | stage, known.2 || writes);
        }
    }
    Ok(sets)
}

/// Every binding is visible to all stages, so the limits for one stage hold for the whole layout.
fn check_counts(context: &Context, object: &dyn fmt::Display, sets: &[Joined]) -> Result<()> {
    let slots = || sets.iter().flat_map(Joined::values).map(|(slot, ..)| slot);
    let count = |kinds: &[Kind]| -> u64 {
        slots().filter(|slot| kinds.contains(&slot.kind)).map(|slot| u64::from(slot.count)).sum()
    };
    let samplers = count(&[Kind::SAMPLER, Kind::COMBINED_IMAGE_SAMPLER]);
    let sampled = count(&[Kind::SAMPLED_IMAGE, Kind::COMBINED_IMAGE_SAMPLER]);
    let [uniforms, buffers, images] =
        [Kind::UNIFORM_BUFFER, Kind::STORAGE_BUFFER, Kind::STORAGE_IMAGE]
            .map(|kind| count(&[kind]));
    let all = sampled + uniforms + buffers + images;
    let limits = context.limits();
    let tables = slots().filter(|slot| slot.count == 0).count() as u64;
    let with_tables = tables * u64::from(context.table_capacity()) + all.max(samplers);
    let totals = [
        ("samplers", samplers, limits.max_per_stage_descriptor_samplers),
        ("sampled images", sampled, limits.max_per_stage_descriptor_sampled_images),
        ("uniform buffers", uniforms, limits.max_per_stage_descriptor_uniform_buffers),
        ("storage buffers", buffers, limits.max_per_stage_descriptor_storage_buffers),
        ("storage images", images, limits.max_per_stage_descriptor_storage_images),
        ("samplers", samplers, limits.max_descriptor_set_samplers),
        ("sampled images", sampled, limits.max_descriptor_set_sampled_images),
        ("uniform buffers", uniforms, limits.max_descriptor_set_uniform_buffers),
        ("storage buffers", buffers, limits.max_descriptor_set_storage_buffers),
        ("storage images", images, limits.max_descriptor_set_storage_images),
        ("resources", all, limits.max_per_stage_resources),
    ];
    let bindless = (tables > 0 && context.features.descriptor_indexing).then_some((
        "resources with its tables",
        with_tables,
        context.adapter.table_limit,
    ));
    for (what, total, most) in totals.into_iter().chain(bindless) {
        require_support!(
            total <= most.into(),
            object,
            ("its shaders declare {total} {what}, and this device takes {most}"),
            "declare fewer",
        );
    }
    Ok(())
}

impl SetUse {
    fn new(
        context: &Arc<Context>,
        object: &dyn fmt::Display,
        set: Joined,
        push: bool,
    ) -> Result<Self> {
        let slots: Vec<_> = set.values().map(|(slot, ..)| *slot).collect();
        let descriptors = slots.iter().fold(0, |sum: u32, slot| sum.saturating_add(slot.count));
        let kind = if slots.iter().any(|slot| slot.count == 0) {
            require_support!(
                slots == [Slot::TABLE] && context.features.descriptor_indexing,
                object,
                ("it has a run-time array that is no texture table, or the device has no tables"),
                "check `Features::descriptor_indexing`, and declare `sampler2D[]` alone at binding 0",
            );
            SetKind::Table
        } else if push && context.push.is_some() && (1..=MAX_PUSHED).contains(&descriptors) {
            SetKind::Push
        } else {
            SetKind::Plain
        };
        let access = |&(slot, stages, writes): &(Slot, Stages, bool)| {
            let access = match slot.kind {
                Kind::UNIFORM_BUFFER => Access::UNIFORM,
                Kind::STORAGE_BUFFER | Kind::STORAGE_IMAGE if writes => Access::STORAGE_WRITE,
                Kind::STORAGE_BUFFER | Kind::STORAGE_IMAGE => Access::STORAGE_READ,
                _ => Access::SAMPLED,
            };
            access.in_stages(stages)
        };
        let accesses: Vec<_> = set.values().map(access).collect();
        let signature = BuildHasherDefault::<DefaultHasher>::new().hash_one(&accesses);
        Ok(Self { layout: context.set_layout(kind, slots)?, accesses, signature })
    }
}

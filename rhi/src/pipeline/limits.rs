//! How many descriptors a device takes in one layout.

use std::fmt;

use crate::{
    Result,
    context::Context,
    error::require_support,
    kinds::{Limit, Payload},
    slot::Slot,
};

/// Every binding is visible to all stages, so the limits for one stage hold for the whole layout.
pub(super) fn check(context: &Context, object: &dyn fmt::Display, slots: &[Slot]) -> Result<()> {
    let count = |limit: Limit, only_dynamic: bool| -> u64 {
        let counted = slots.iter().filter(|slot| slot.kind.row().limits.contains(&limit));
        counted.filter(|slot| slot.dynamic || !only_dynamic).map(|slot| u64::from(slot.count)).sum()
    };
    let samplers = count(Limit::Samplers, false);
    let sampled = count(Limit::SampledImages, false);
    let images = count(Limit::StorageImages, false);
    let uniforms = count(Limit::UniformBuffers, false);
    let buffers = count(Limit::StorageBuffers, false);
    let all = sampled + uniforms + buffers + images;
    let structures = slots.iter().filter(|slot| slot.kind.row().payload == Payload::Tlas);
    let structures = structures.map(|slot| u64::from(slot.count)).sum();
    require_support!(
        structures == 0 || context.features.acceleration_structures,
        object,
        ("it has an acceleration structure, and this device has no ray tracing"),
        "check `Features::ray_queries` or `Features::ray_pipelines`",
    );
    let rays = &context.adapter.rays.structures;
    let limits = context.limits();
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
        (
            "dynamic uniform buffers",
            count(Limit::UniformBuffers, true),
            limits.max_descriptor_set_uniform_buffers_dynamic,
        ),
        (
            "dynamic storage buffers",
            count(Limit::StorageBuffers, true),
            limits.max_descriptor_set_storage_buffers_dynamic,
        ),
        (
            "acceleration structures",
            structures,
            rays.max_per_stage_descriptor_acceleration_structures,
        ),
        ("acceleration structures", structures, rays.max_descriptor_set_acceleration_structures),
        ("resources", all, limits.max_per_stage_resources),
    ];
    let with_tables =
        slots.iter().any(|slot| slot.count == 0).then(|| table_totals(context, slots));
    for (what, total, most) in totals.into_iter().chain(with_tables.into_iter().flatten()) {
        require_support!(
            total <= most.into(),
            object,
            ("it has {total} {what}, and this device takes {most}"),
            "declare fewer",
        );
    }
    Ok(())
}

/// Each run-time array counts with all the places that a table has.
fn table_totals(context: &Context, slots: &[Slot]) -> [(&'static str, u64, u32); 5] {
    let count = |limit: Limit| -> u64 {
        let counted = slots.iter().filter(|slot| slot.kind.row().limits.contains(&limit));
        counted.map(|slot| u64::from(context.descriptor_count(slot))).sum()
    };
    let limits = &context.adapter.table_limits;
    let total = |what, limit| (what, count(limit), limits.of(limit));
    let resources =
        [Limit::SampledImages, Limit::StorageImages, Limit::UniformBuffers, Limit::StorageBuffers];
    [
        total("samplers with its tables", Limit::Samplers),
        total("sampled images with its tables", Limit::SampledImages),
        total("storage images with its tables", Limit::StorageImages),
        total("storage buffers with its tables", Limit::StorageBuffers),
        ("resources with its tables", resources.map(count).iter().sum(), limits.resources),
    ]
}

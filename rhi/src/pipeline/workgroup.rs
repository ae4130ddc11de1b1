//! The limits of the stages that run in workgroups: compute, task and mesh.

use std::fmt;

use ash::vk;

use super::stages::Stage;
use crate::{Result, context::Context, error::require_support, reflect::Interface};

pub(super) fn check(context: &Context, object: &dyn fmt::Display, stage: &Stage<'_>) -> Result<()> {
    let core = context.limits();
    let mesh = &context.adapter.mesh_properties;
    let (enabled, sides, invocations, shared) = match stage.kind.row().flag {
        vk::ShaderStageFlags::COMPUTE => (
            true,
            core.max_compute_work_group_size,
            core.max_compute_work_group_invocations,
            core.max_compute_shared_memory_size,
        ),
        vk::ShaderStageFlags::TASK_EXT => (
            context.features.task_shader,
            mesh.max_task_work_group_size,
            mesh.max_task_work_group_invocations,
            mesh.max_task_shared_memory_size,
        ),
        vk::ShaderStageFlags::MESH_EXT => (
            context.features.mesh_shader,
            mesh.max_mesh_work_group_size,
            mesh.max_mesh_work_group_invocations,
            mesh.max_mesh_shared_memory_size,
        ),
        _ => return Ok(()),
    };
    require_support!(
        enabled,
        object,
        ("{stage} needs {}_shader, which this device lacks", stage.kind),
        "check `Device::features`, or name it and its extension in `Host::enabled`",
    );
    let Interface { workgroup, shared_memory, .. } = stage.interface;
    require_support!(
        (0..3).all(|axis| (1..=sides[axis]).contains(&workgroup[axis]))
            && workgroup.into_iter().fold(1, u32::saturating_mul) <= invocations,
        object,
        ("a workgroup of {workgroup:?} in {stage} is empty, or over this device's limits of \
             {sides:?} and {invocations} invocations"),
        "every device takes 128 invocations",
    );
    require_support!(
        shared_memory <= shared.into(),
        object,
        ("{shared_memory} bytes of shared memory are over this device's {shared} for {stage}"),
        "every device has 16,384",
    );
    Ok(())
}

//! What a device must allow of a mesh shader, and of the task shader before it.
//!
//! Sizes are counted without the padding that a driver may add, so nothing valid is refused.

use std::{collections::BTreeSet, fmt};

use spirv::{BuiltIn, ExecutionMode as Mode};

use super::{Targets, stages::Stage};
use crate::{
    Result,
    context::Context,
    error::{require, require_support},
};

pub(super) fn check(
    context: &Context,
    object: &dyn fmt::Display,
    task: Option<&Stage<'_>>,
    mesh: &Stage<'_>,
    targets: &Targets,
) -> Result<()> {
    let limits = &context.adapter.mesh_properties;
    let within = |stage: &Stage<'_>, count: u64, what: &str, most: u32| {
        require_support!(
            count <= most.into(),
            object,
            ("{stage} has {count} {what}, and this device takes {most}"),
            "keep within `Adapter::mesh_properties`",
        );
        Ok(())
    };
    let payload = task.map_or(0, |task| task.interface.task_payload);
    let with_payload = |bytes: u64| payload.saturating_add(bytes);
    let shared = "bytes of payload and shared memory";
    if let Some(task) = task {
        require!(
            !mesh.interface.built_in_inputs.contains(&BuiltIn::DrawIndex),
            object,
            ("{mesh} reads the draw's index, which only its task shader has"),
            "pass `gl_DrawID` in the payload",
        );
        within(task, payload, "bytes of payload", limits.max_task_payload_size)?;
        let bytes = with_payload(task.interface.shared_memory);
        within(task, bytes, shared, limits.max_task_payload_and_shared_memory_size)?;
    }
    let taken = mesh.interface.task_payload;
    require!(
        taken == 0 || taken == payload,
        object,
        ("{mesh} reads a payload of {taken} bytes, but is given {payload}"),
        "give it a task shader that declares the same payload, with `GraphicsDesc::task`",
    );
    let bytes = with_payload(mesh.interface.shared_memory);
    within(mesh, bytes, shared, limits.max_mesh_payload_and_shared_memory_size)?;

    let vertices = mesh.operand(Mode::OutputVertices).unwrap_or(0).into();
    let primitives = mesh.operand(Mode::OutputPrimitivesEXT).unwrap_or(0).into();
    within(mesh, vertices, "output vertices", limits.max_mesh_output_vertices)?;
    within(mesh, primitives, "output primitives", limits.max_mesh_output_primitives)?;
    let outputs = &mesh.interface.outputs;
    let components = outputs.iter().map(|output| output.end()).max().unwrap_or(0);
    within(mesh, components.into(), "output components", limits.max_mesh_output_components)?;

    // A location takes 16 bytes however little of it is used, and so does the position.
    let locations = |per_primitive: bool| {
        let outputs = outputs.iter().filter(|output| output.per_primitive == per_primitive);
        BTreeSet::from_iter(outputs.map(|output| output.location)).len() as u64
    };
    let bytes = 16 * (vertices * (locations(false) + 1) + primitives * locations(true));
    within(mesh, bytes, "bytes of output", limits.max_mesh_output_memory_size)?;
    let most = limits.max_mesh_payload_and_output_memory_size;
    within(mesh, with_payload(bytes), "bytes of payload and output", most)?;

    let views = u32::BITS - targets.views().leading_zeros();
    within(mesh, views.into(), "views", limits.max_mesh_multiview_view_count)
}

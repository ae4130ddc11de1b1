//! Ownership and hazards through draws of mesh tasks.

use ash::ext::mesh_shader;
use ash::vk::{self, AccessFlags2 as Mask, PipelineStageFlags2 as Stages};

use crate::hazards::{FILL, barriers, shared_buffer, unless};
use crate::rig::*;
use crate::table::*;

/// A pipeline whose task shader reads `INPUTS`, and whose mesh shader changes `OUTPUTS`.
struct Scene<'a> {
    rig: &'a Rig,
    functions: mesh_shader::Device,
    table: Table<'a>,
    pipeline: vk::Pipeline,
    zeros: vk::Buffer,
}

fn with_scene(test: impl FnOnce(&Scene)) {
    let rig = Rig::for_tables(following_tables());
    if rig.has_meshes {
        test(&Scene::new(&rig));
    } else {
        // Past the test runner, which would keep what `eprintln!` is given to itself.
        _ = std::io::Write::write_all(
            &mut std::io::stderr(),
            b"skipped in meshes: this device lacks mesh shaders\n",
        );
    }
    rig.finish();
}

impl<'a> Scene<'a> {
    fn new(rig: &'a Rig) -> Self {
        let table = Table::new(rig);
        let stages = [
            rig.stage(vk::ShaderStageFlags::TASK_EXT, include_bytes!("shaders/tables.task.spv")),
            rig.stage(vk::ShaderStageFlags::MESH_EXT, include_bytes!("shaders/tables.mesh.spv")),
        ];
        let raster = vk::PipelineRasterizationStateCreateInfo::default()
            .rasterizer_discard_enable(true)
            .line_width(1.0);
        let info = vk::GraphicsPipelineCreateInfo::default()
            .stages(&stages)
            .rasterization_state(&raster)
            .layout(table.layout);
        let made = unsafe { rig.create_graphics_pipelines(Default::default(), &[info], None) };
        let pipeline = rig.own(Ok(made.unwrap()[0]), ash::Device::destroy_pipeline);
        let zeros = rig.buffer();
        rig.run(rig.graphics(), |cmd| rig.fill(cmd, zeros, 0));
        let functions = mesh_shader::Device::new(&rig.instance, rig);
        Self { rig, functions, table, pipeline, zeros: zeros.raw }
    }

    /// Runs `draw` in a pass whose shaders use element 1 of `binding`.
    fn pass(&self, cmd: vk::CommandBuffer, binding: u32, draw: impl FnOnce()) {
        let area = vk::Extent2D { width: 1, height: 1 }.into();
        let info = vk::RenderingInfo::default().render_area(area).layer_count(1);
        self.table.bind(cmd, vk::PipelineBindPoint::GRAPHICS, self.pipeline, binding);
        unsafe { self.rig.cmd_begin_rendering(cmd, &info) };
        draw();
        unsafe { self.rig.cmd_end_rendering(cmd) };
    }
}

#[test]
fn ownership_follows_the_arguments_and_the_count_of_mesh_draws() {
    with_scene(|scene @ Scene { rig, functions, zeros, .. }| {
        rig.needs_bytes(64..64 + 32 + 12, |cmd, buffer| {
            scene.pass(cmd, INPUTS, || unsafe {
                functions.cmd_draw_mesh_tasks_indirect(cmd, buffer, 64, 2, 32);
            });
        });
        let counted = |cmd, arguments, count| {
            scene.pass(cmd, INPUTS, || unsafe {
                functions.cmd_draw_mesh_tasks_indirect_count(cmd, arguments, 0, count, 64, 2, 32);
            });
        };
        rig.needs_bytes(64..68, |cmd, buffer| counted(cmd, *zeros, buffer));
        rig.needs_some_bytes(0..32, |cmd, buffer| counted(cmd, buffer, *zeros));
    });
}

#[test]
fn ownership_follows_both_stages_in_each_way_to_draw() {
    with_scene(|scene @ Scene { rig, functions, table, zeros, .. }| {
        let draws: [&dyn Fn(vk::CommandBuffer); 3] = [
            &|cmd| unsafe { functions.cmd_draw_mesh_tasks(cmd, 1, 1, 1) },
            &|cmd| unsafe { functions.cmd_draw_mesh_tasks_indirect(cmd, *zeros, 0, 1, 12) },
            &|cmd| unsafe {
                functions.cmd_draw_mesh_tasks_indirect_count(cmd, *zeros, 0, *zeros, 64, 1, 12);
            },
        ];
        for binding in [INPUTS, OUTPUTS] {
            for draw in draws {
                rig.needs_bytes(256..272, |cmd, buffer| {
                    table.put_buffer((binding, 1), buffer);
                    scene.pass(cmd, binding, || draw(cmd));
                });
            }
        }
    });
}

#[test]
fn a_barrier_must_name_the_stage_that_makes_the_access() {
    with_scene(|scene @ Scene { rig, functions, table, .. }| {
        let buffer = shared_buffer(rig, table);
        let [task, mesh] = [Stages::TASK_SHADER_EXT, Stages::MESH_SHADER_EXT];
        let mask = Mask::SHADER_STORAGE_READ | Mask::SHADER_STORAGE_WRITE;
        for (binding, own) in [(INPUTS, task), (OUTPUTS, mesh)] {
            for named in [task, mesh, Stages::VERTEX_SHADER, Stages::PRE_RASTERIZATION_SHADERS] {
                rig.run(rig.graphics(), |cmd| {
                    rig.fill(cmd, buffer, 0);
                    barriers(rig, cmd, &[(FILL, (named, mask))]);
                    scene.pass(cmd, binding, || unsafe {
                        functions.cmd_draw_mesh_tasks(cmd, 1, 1, 1)
                    });
                });
                rig.expect(unless(named == own || named == Stages::PRE_RASTERIZATION_SHADERS));
            }
        }
    });
}

//! Ownership through vertex, index and indirect buffers.

use ash::vk;

use crate::pipelines::*;
use crate::rig::*;

const GRAPHICS: vk::PipelineBindPoint = vk::PipelineBindPoint::GRAPHICS;

struct Scene<'a> {
    rig: &'a Rig,
    layout: Layout,
    pipeline: vk::Pipeline,
    descriptors: Descriptors,
    zeros: vk::Buffer,
}

impl<'a> Scene<'a> {
    fn new(rig: &'a Rig, dynamic: &[vk::DynamicState]) -> Self {
        let layout = rig.layout(Kind::Plain);
        let pipeline = rig.graphics_pipeline(layout, dynamic);
        Self { rig, layout, pipeline, descriptors: Descriptors::new(rig), zeros: rig.buffer().raw }
    }

    fn bind(&self, cmd: vk::CommandBuffer, descriptors: &Descriptors) {
        let set = self.rig.set(self.layout, descriptors);
        unsafe { self.rig.cmd_bind_descriptor_sets(cmd, GRAPHICS, self.layout.raw, 0, &[set], &[]) }
    }

    /// Runs `draw` in a pass with everything bound to resources that graphics may use.
    fn pass(&self, cmd: vk::CommandBuffer, draw: impl FnOnce()) {
        let area = vk::Extent2D { width: 1, height: 1 }.into();
        self.bind(cmd, &self.descriptors);
        unsafe {
            self.rig.cmd_begin_rendering(
                cmd,
                &vk::RenderingInfo::default().render_area(area).layer_count(1),
            );
            self.rig.cmd_bind_pipeline(cmd, GRAPHICS, self.pipeline);
            self.rig.cmd_bind_vertex_buffers(cmd, 0, &[self.zeros; 2], &[0; 2]);
            self.rig.cmd_bind_index_buffer(cmd, self.zeros, 0, vk::IndexType::UINT16);
            draw();
            self.rig.cmd_end_rendering(cmd);
        }
    }
}

#[test]
fn ownership_follows_the_vertices_instances_and_descriptors_of_a_draw() {
    let rig = Rig::new(three_families());
    let scene = Scene::new(&rig, &[]);
    for (binding, first, last) in [(0, 2, 4), (1, 0, 1)] {
        rig.needs_bytes(64 + first * 32 + 8..64 + last * 32 + 24, |cmd, buffer| {
            scene.pass(cmd, || unsafe {
                rig.cmd_bind_vertex_buffers(cmd, binding, &[buffer], &[64]);
                rig.cmd_draw(cmd, 3, 2, 2, 0);
            });
        });
    }
    rig.needs_bytes(256..272, |cmd, buffer| {
        scene.pass(cmd, || {
            scene.bind(cmd, &scene.descriptors.with_buffer(UNIFORMS, buffer));
            unsafe { rig.cmd_draw(cmd, 1, 1, 0, 0) };
        });
    });
    rig.finish();
}

#[test]
fn ownership_follows_a_dynamic_stride() {
    let rig = Rig::new(three_families());
    let scene = Scene::new(&rig, &[vk::DynamicState::VERTEX_INPUT_BINDING_STRIDE]);
    rig.needs_bytes(48 + 8..2 * 48 + 24, |cmd, buffer| {
        scene.pass(cmd, || unsafe {
            rig.cmd_bind_vertex_buffers2(
                cmd,
                0,
                &[buffer, scene.zeros],
                &[0; 2],
                Some(&[512; 2]),
                Some(&[48; 2]),
            );
            rig.cmd_draw(cmd, 2, 1, 1, 0);
        });
    });
    rig.finish();
}

#[test]
fn ownership_follows_indices_and_some_of_the_vertices_that_they_choose() {
    let rig = Rig::new(three_families());
    let scene = Scene::new(&rig, &[]);
    for (kind, size) in [(vk::IndexType::UINT16, 2), (vk::IndexType::UINT32, 4)] {
        rig.needs_bytes(64 + 5 * size..64 + 8 * size, |cmd, buffer| {
            scene.pass(cmd, || unsafe {
                rig.cmd_bind_index_buffer(cmd, buffer, 64, kind);
                rig.cmd_draw_indexed(cmd, 3, 1, 5, 0, 0);
            });
        });
    }
    if rig.has_newer_forms {
        let newer = ash::khr::maintenance5::Device::new(&rig.instance, &rig);
        rig.needs_bytes(64..70, |cmd, buffer| {
            scene.pass(cmd, || unsafe {
                newer.cmd_bind_index_buffer2(cmd, buffer, 64, 32, vk::IndexType::UINT16);
                rig.cmd_draw_indexed(cmd, 3, 1, 0, 0, 0);
            });
        });
    }
    rig.needs_some_bytes(0..32, |cmd, buffer| {
        scene.pass(cmd, || unsafe {
            rig.cmd_bind_vertex_buffers(cmd, 0, &[buffer], &[0]);
            rig.cmd_draw_indexed(cmd, 3, 1, 0, 0, 0);
        });
    });
    rig.finish();
}

#[test]
fn ownership_follows_indirect_draws() {
    let rig = Rig::new(three_families());
    let scene = Scene::new(&rig, &[]);
    let zeros = scene.zeros;
    rig.needs_bytes(64..64 + 32 + 16, |cmd, buffer| {
        scene.pass(cmd, || unsafe { rig.cmd_draw_indirect(cmd, buffer, 64, 2, 32) });
    });
    rig.needs_bytes(64..64 + 32 + 20, |cmd, buffer| {
        scene.pass(cmd, || unsafe { rig.cmd_draw_indexed_indirect(cmd, buffer, 64, 2, 32) });
    });
    for counted in
        [ash::Device::cmd_draw_indirect_count, ash::Device::cmd_draw_indexed_indirect_count]
    {
        rig.needs_bytes(64..68, |cmd, buffer| {
            scene.pass(cmd, || unsafe { counted(&rig, cmd, zeros, 0, buffer, 64, 2, 32) });
        });
        rig.needs_some_bytes(0..32, |cmd, buffer| {
            scene.pass(cmd, || unsafe { counted(&rig, cmd, buffer, 0, zeros, 64, 2, 32) });
        });
    }
    rig.needs_some_bytes(0..8, |cmd, buffer| {
        scene.pass(cmd, || unsafe {
            rig.cmd_bind_index_buffer(cmd, buffer, 0, vk::IndexType::UINT16);
            rig.cmd_draw_indexed_indirect(cmd, zeros, 0, 1, 32);
        });
    });
    rig.finish();
}

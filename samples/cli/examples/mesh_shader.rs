//! A flower with no vertex buffer: a task shader launches its petals, and a mesh shader makes each.
//!
//! `cargo run --example mesh_shader`, or with `-- flower.png` to write a picture.

use kelson_gfx::{
    Color, Orbit,
    glam::Vec3,
    rhi::{Device, GraphicsDesc, Shader, vk},
    shaders::include_spirv,
    viewer::{Viewer, ViewerFrame},
};

const RINGS: u32 = 6;

fn main() -> anyhow::Result<()> {
    let device = Device::builder().build()?;
    // SAFETY: the shaders below are valid, and have no bindings.
    let shader = |name, spirv| unsafe { Shader::new(name, spirv) };
    let task = shader("rings", include_spirv!("shaders/petals.task.spv"))?;
    let mesh = shader("petal", include_spirv!("shaders/petals.mesh.spv"))?;
    let fragment = shader("tint", include_spirv!("shaders/triangle.frag.spv"))?;

    let mut pipeline = None;
    let draw = |frame: &mut ViewerFrame<'_>| {
        let pipeline = match &mut pipeline {
            Some(pipeline) => pipeline,
            none => {
                let desc = GraphicsDesc::mesh(&mesh, &fragment, frame.targets())
                    .task(&task)
                    .depth(vk::CompareOp::GREATER);
                // On a device without these stages, the error names the missing feature.
                none.insert(device.create_graphics_pipeline("flower", &desc)?)
            }
        };
        let mut constants = [frame.time.as_secs_f32(); 17];
        frame.camera.view_projection().write_cols_to_slice(&mut constants);
        Ok(frame.render(Color::hex(0x12141a), |pass, _| {
            pass.pipeline(pipeline)?;
            pass.constants(&constants)?;
            pass.draw_mesh_tasks([RINGS, 1, 1])
        })?)
    };
    let orbit = Orbit::new(Vec3::new(0.0, 0.1, 0.0), 3.0).with_angles(0.0, 0.7);
    let viewer = Viewer::new(&device, "Mesh shader").orbit(orbit);
    match std::env::args_os().nth(1) {
        Some(path) => viewer.save(path, draw)?,
        None => viewer.show(draw)?,
    }
    Ok(())
}

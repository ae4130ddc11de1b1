//! A triangle that turns above a larger one and shades it, drawn by a ray pipeline.
//!
//! `cargo run --example traced_triangle`, or with `-- triangle.png` to write a picture.

use kelson_gfx::{
    Color, Gpu, Orbit, Rect,
    glam::{Mat4, UVec2, Vec2, Vec3},
    rhi::{
        Binding, BlasDesc, Geometry, HitGroup, Image, ImageDesc, Instance, Instances, Queue,
        RayDesc, Shader, TlasDesc, vk,
    },
    shaders::include_spirv,
    sprites::{Sprite, SpriteRenderer},
    viewer::{Viewer, ViewerFrame},
};

const CORNERS: [[f32; 3]; 3] = [[-0.87, -0.5, 0.0], [0.87, -0.5, 0.0], [0.0, 1.0, 0.0]];

fn main() -> anyhow::Result<()> {
    let gpu = Gpu::builder().build()?;
    let device = gpu.device();
    // SAFETY: the shaders below are valid, and their rays reach only group 0 of each kind.
    let shader = |name, spirv| unsafe { Shader::new(name, spirv) };
    let shade = shader("corners", include_spirv!("shaders/corners.rchit.spv"))?;
    let desc = RayDesc::new(&shader("camera", include_spirv!("shaders/camera.rgen.spv"))?)
        .miss(&shader("sky", include_spirv!("shaders/sky.rmiss.spv"))?)
        .hit(HitGroup::new().closest_hit(&shade));
    // On a device without ray pipelines, the error says so.
    let pipeline = device.create_ray_pipeline("triangle", &desc)?;

    // It is built on the compute queue. The first frame waits for that on the GPU.
    let mut cmd = device.encoder(Queue::Compute)?;
    let triangle =
        cmd.build_blas(&BlasDesc::new("triangle", &[Geometry::triangles(&CORNERS, 12)]))?;
    cmd.submit()?;

    let floor = Mat4::from_rotation_x(-90_f32.to_radians()) * Mat4::from_scale(Vec3::splat(3.5));
    let mut instances = Instances::new();
    instances.push(Instance::new(&triangle).transform(floor.to_cols_array()))?;
    let turning = instances.push(Instance::new(&triangle))?;
    let scene = device.create_tlas("scene", &TlasDesc::new(2))?;

    let sprites = SpriteRenderer::new(&gpu)?;
    let mut last: Option<Image> = None;
    let draw = |frame: &mut ViewerFrame<'_>| {
        let size @ [width, height] = frame.color.size();
        let usage = vk::ImageUsageFlags::STORAGE | vk::ImageUsageFlags::SAMPLED;
        let desc = ImageDesc::d2(vk::Format::R16G16B16A16_SFLOAT, size).usage(usage);
        let picture = match last.take().filter(|picture| picture.size() == size) {
            Some(picture) => last.insert(picture),
            None => last.insert(device.create_image("picture", &desc)?),
        };

        let turn = Mat4::from_rotation_y(frame.time.as_secs_f32());
        instances.set_transform(
            turning,
            (Mat4::from_translation(Vec3::Y * 0.7) * turn).to_cols_array(),
        )?;
        frame.encoder.build_tlas(&scene, &instances)?;

        let mut constants = [0.0; 19];
        frame.camera.view_projection().inverse().write_cols_to_slice(&mut constants);
        frame.camera.position().write_to_slice(&mut constants[16..]);
        let bindings = [Binding::tlas(&scene), Binding::image(&*picture)];
        frame
            .encoder
            .trace(&pipeline)
            .push(0, &bindings)
            .constants(&constants)
            .rays([width, height, 1])?;

        sprites.warm_up(frame.targets()).wait()?;
        let whole = Rect::new(Vec2::ZERO, UVec2::from(size).as_vec2());
        Ok(frame.render(Color::BLACK, |pass, _| sprites.draw(pass, Sprite::new(picture, whole)))?)
    };
    let orbit = Orbit::new(Vec3::Y * 0.5, 4.5).with_angles(-0.3, 0.4);
    let viewer = Viewer::new(device, "Traced triangle").orbit(orbit);
    match std::env::args_os().nth(1) {
        Some(path) => viewer.save(path, draw)?,
        None => viewer.show(draw)?,
    }
    Ok(())
}

//! The rigid parts of a model on a chequered floor, with their colour maps, shadows and ambient
//! occlusion, all by rays.
//!
//! `ray-tracer MODEL WIDTH [PICTURE.png]`

use std::env;

use kelson_gfx::glam::{Mat4, Vec3, Vec4};
use kelson_gfx::model::{GpuModel, ModelBlas, ModelCache};
use kelson_gfx::rhi::{
    Binding, BlasDesc, Geometry, HitGroup, ImageDesc, Instance, Instances, Queue, RayDesc, Shader,
    TableEntry, TlasDesc, bytemuck, vk,
};
use kelson_gfx::sprites::{Sprite, SpriteRenderer};
use kelson_gfx::viewer::{Viewer, ViewerFrame};
use kelson_gfx::{Color, Gpu, LoadOptions, Orbit, Rect, TextureCache};
use kelson_gfx::{runtime::BoxError, shaders::include_spirv};

const USAGE: &str = "usage: ray-tracer MODEL WIDTH [PICTURE.png]";
const FLOOR: [[f32; 3]; 3] = [[-40.0, 0.0, 20.0], [40.0, 0.0, 20.0], [0.0, 0.0, -50.0]];
const NO_TEXTURE: u32 = u32::MAX;

/// What `model.rchit` knows of the primitive that it has hit. Three of these are table indices.
#[repr(C)]
#[derive(Clone, Copy, bytemuck::NoUninit)]
#[bytemuck(crate = "kelson_gfx::rhi::bytemuck")]
struct Surface {
    color: Vec4,
    vertices: u32,
    indices: u32,
    first_index: u32,
    texture: u32,
}

fn main() -> Result<(), BoxError> {
    let mut arguments = env::args_os().skip(1);
    let path = arguments.next().ok_or(USAGE)?;
    let width: u32 = arguments.next().ok_or(USAGE)?.to_string_lossy().parse()?;
    let out = arguments.next();

    let gpu = Gpu::builder().build()?;
    let device = gpu.device();
    if !device.features().ray_pipelines || !device.features().storage_tables {
        return Err("this device lacks ray pipelines, or tables of buffers".into());
    }
    let model = ModelCache::new(gpu.scheduler()).load(path).wait()?.clone();
    let structures = ModelBlas::load(&gpu, model.clone());
    let meshes = GpuModel::load(&gpu, model.clone());

    // SAFETY: the shaders are valid. Each geometry has a hit group below, whose data names entries
    // that stay in the table until `main` ends, and only `camera.rgen` traces.
    let shader = |name, spirv| unsafe { Shader::new(name, spirv) };
    let camera = shader("camera", include_spirv!("shaders/camera.rgen.spv"))?;
    let sky = shader("sky", include_spirv!("shaders/sky.rmiss.spv"))?;
    let shade_floor = shader("floor", include_spirv!("shaders/floor.rchit.spv"))?;
    let shade_model = shader("model", include_spirv!("shaders/model.rchit.spv"))?;
    let mut desc = RayDesc::new(&camera).miss(&sky).hit(HitGroup::new().closest_hit(&shade_floor));

    // After the floor's hit group comes one for each primitive, mesh by mesh.
    let textures = TextureCache::new(&gpu)?;
    let table = device.create_texture_table()?;
    let mut buffer_slots = Vec::new();
    let mut texture_slots = Vec::new();
    let mut first_groups = Vec::new();
    let mut groups = 1;
    for number in 0..model.meshes().len() {
        first_groups.push(groups);
        let Some(mesh) = meshes.wait()?.mesh(number) else { continue };
        let vertices = table.add(TableEntry::buffer(mesh.vertices()))?;
        let indices = table.add(TableEntry::buffer(mesh.indices()))?;
        for primitive in mesh.primitives() {
            let material = &model.materials()[primitive.material];
            let mut surface = Surface {
                color: material.base_color,
                vertices: vertices.index(),
                indices: indices.index(),
                first_index: primitive.indices.start,
                texture: NO_TEXTURE,
            };
            if let Some(map) = material.base_color_texture {
                let options = model.texture_options(LoadOptions::texture());
                let handle = textures.load(model.texture_source(map), options);
                let slot =
                    textures.insert(&table, &handle, &device.create_sampler(&map.sampler())?)?;
                surface.texture = slot.index();
                texture_slots.push(slot);
            }
            desc = desc.hit(HitGroup::new().closest_hit(&shade_model).data(&surface));
            groups += 1;
        }
        buffer_slots.extend([vertices, indices]);
    }
    let pipeline = device.create_ray_pipeline("rays", &desc)?;

    // The model stands on the floor, in a sphere whose radius is 1.
    let pose = model.rest_pose();
    let bounds = model.bounds(&pose);
    let placement = Mat4::from_scale(Vec3::splat(1.0 / bounds.radius()))
        * Mat4::from_translation(-bounds.center().with_y(bounds.min.y));
    let mut instances = Instances::new();
    for (part, instance) in structures.wait()?.instances(&pose, placement) {
        instances.push(instance.hit_group(first_groups[part.mesh]))?;
    }
    if instances.is_empty() {
        return Err("the model has no rigid part".into());
    }
    let mut cmd = device.encoder(Queue::Compute)?;
    let floor = cmd.build_blas(&BlasDesc::new("floor", &[Geometry::triangles(&FLOOR, 12)]))?;
    instances.push(Instance::new(&floor))?;
    let scene = device.create_tlas("scene", &TlasDesc::new(instances.len() as u32))?;
    cmd.build_tlas(&scene, &instances)?;
    cmd.submit()?;

    let sprites = SpriteRenderer::new(&gpu)?;
    let mut transients = device.create_transients();
    let draw = |frame: &mut ViewerFrame<'_>| {
        let size @ [width, height] = frame.color.size();
        let usage = vk::ImageUsageFlags::STORAGE | vk::ImageUsageFlags::SAMPLED;
        let desc = ImageDesc::d2(vk::Format::R16G16B16A16_SFLOAT, size).usage(usage);
        let picture = transients.frame().image("picture", &desc)?;

        let spaces = [frame.camera.view.inverse(), frame.camera.projection.inverse()];
        let bindings = [Binding::tlas(&scene), Binding::image(&picture), Binding::value(&spaces)];
        let trace = frame.encoder.trace(&pipeline).push(0, &bindings).bind_table(1, &table);
        trace.rays([width, height, 1])?;

        let whole = Rect::new([0.0; 2], size.map(|side| side as f32));
        Ok(frame
            .render(Color::BLACK, |pass, _| sprites.draw(pass, Sprite::new(&picture, whole)))?)
    };

    let center = placement.transform_point3(bounds.center());
    let viewer = Viewer::new(device, "Ray tracer").size([width, width * 9 / 16]);
    let viewer = viewer.orbit(Orbit::framing(center, 1.3));
    match out {
        None => viewer.show(draw)?,
        Some(out) => viewer.save_settled(out, draw, || {
            gpu.pipelines_ready().wait()?;
            texture_slots.iter().try_for_each(|slot| slot.wait().map(drop))?;
            Ok(false)
        })?,
    }
    Ok(())
}

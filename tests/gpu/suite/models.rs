//! Skinning and drawing models, and the sample models of the corpus.

use std::sync::Arc;

use kelson_gfx::glam::{Mat3, Mat4, Quat, Vec2, Vec3};
use kelson_gfx::model::{GpuModel, Model, ModelRenderer, Pose, Skinner, Vertex};
use kelson_gfx::{Camera, Gpu, Orbit, TextureCache};
use kelson_rhi::{Attachment, ImageDesc, PassDesc, Queue, vk};
use kelson_tests::{Outcome, Rig, corpus, on_each_topology, on_one_topology};

const SIDE: u32 = 128;

fn gpu(rig: &Rig) -> Outcome<Gpu> {
    Ok(Gpu::builder().device(rig.builder()).workers(2).build()?)
}

fn posed(model: &Model, time: f32) -> Pose {
    let mut pose = model.rest_pose();
    model.clips().iter().take(1).for_each(|clip| pose.animate(clip, time));
    pose
}

fn picture(gpu: &Gpu, model: Model, pose: &Pose) -> Outcome<(Vec<[u8; 4]>, Camera)> {
    use vk::ImageUsageFlags as Usage;
    let bounds = model.bounds(pose);
    let camera = Orbit::framing(bounds.center(), bounds.radius()).camera(1.0);
    let image = |format, usage| {
        gpu.device().create_image("target", &ImageDesc::d2(format, [SIDE; 2]).usage(usage))
    };
    let color = image(vk::Format::R8G8B8A8_SRGB, Usage::COLOR_ATTACHMENT | Usage::TRANSFER_SRC)?;
    let depth = image(vk::Format::D32_SFLOAT, Usage::DEPTH_STENCIL_ATTACHMENT)?;
    let desc = PassDesc::new("model")
        .color(Attachment::clear(&color, [0.0_f32; 4]))
        .depth(Attachment::clear(&depth, 0.0_f32));

    let mut renderer = ModelRenderer::new(&TextureCache::new(gpu)?, Arc::new(model))?;
    assert!(renderer.wait(desc.targets(), camera.depth_order)?.is_empty());
    let mut encoder = gpu.device().encoder(Queue::Graphics)?;
    renderer.prepare(&mut encoder, pose)?;
    encoder.render(&desc, |pass| renderer.draw(pass, &camera))?;
    let pixels = encoder.read_image(&color)?;
    encoder.submit()?;
    Ok((pixels.wait()?, camera))
}

#[test]
fn skinning_on_the_gpu_agrees_with_the_cpu() {
    let model = Arc::new(Model::mannequin());
    let mut pose = posed(&model, 0.4);
    let stretched = Vec3::new(-2.0, 1.0, 0.5);
    pose.set_root(Mat4::from_scale_rotation_translation(
        stretched,
        Quat::from_rotation_y(1.0),
        Vec3::X,
    ));
    let matrices: Vec<_> = pose.skin_matrices(&model.skins()[0]).collect();
    let primitive = &model.meshes()[0].primitives[0];
    on_each_topology(|rig| {
        let gpu = gpu(rig)?;
        let meshes = GpuModel::load(&gpu, model.clone());
        let skinner = Skinner::new(&gpu);
        gpu.pipelines_ready().wait()?;
        let mesh = meshes.wait()?.mesh(0).unwrap();
        let skinned = mesh.create_skinned_buffer(gpu.device())?;
        let mut encoder = gpu.device().encoder(Queue::Compute)?;
        assert!(skinner.skin(&mut encoder, mesh, matrices.clone(), &skinned)?);
        let vertices = encoder.read_buffer(&skinned)?;
        encoder.submit()?;

        let vertices = vertices.wait::<Vertex>()?;
        assert_eq!(vertices.len(), primitive.positions.len());
        for (index, vertex) in vertices.iter().enumerate() {
            let matrix = primitive.skin_matrix(index, &matrices);
            let normal = Mat3::from_mat4(matrix).inverse().transpose() * primitive.normals[index];
            assert!(
                vertex
                    .position
                    .abs_diff_eq(matrix.transform_point3(primitive.positions[index]), 1e-4)
            );
            assert!(vertex.normal.abs_diff_eq(normal.normalize(), 1e-3));
        }
        Ok(())
    });
}

#[test]
fn the_posed_mesh_lies_under_its_colliders() {
    on_each_topology(|rig| {
        let model = Model::mannequin();
        let pose = posed(&model, 0.3);
        let middles: Vec<_> =
            model.colliders().iter().map(|it| it.in_world(&pose).position).collect();
        let (pixels, camera) = picture(&gpu(rig)?, model, &pose)?;
        for middle in middles {
            let at = camera.project(middle, Vec2::splat(SIDE as f32)).unwrap().as_uvec2();
            let [red, _, blue, alpha] = pixels[(at.y * SIDE + at.x) as usize];
            assert!(alpha == 255 && red > blue, "no wood at {middle}");
        }
        assert!(pixels.iter().filter(|it| it[3] > 0).count() < pixels.len() / 4);
        Ok(())
    });
}

#[test]
#[cfg_attr(not(corpus), ignore = "needs KELSON_CORPUS")]
fn the_fox_is_orange_from_a_file_and_from_embedded_bytes() {
    on_one_topology(|rig| {
        let gpu = gpu(rig)?;
        for file in ["gltf/Fox.glb", "gltf/Fox/Fox.gltf"] {
            let model = Model::load(corpus(file))?;
            let pose = posed(&model, 0.5);
            let (pixels, _) = picture(&gpu, model, &pose)?;
            let is_orange = |it: &&[u8; 4]| it[0] > 100 && it[2] < it[0] / 2;
            assert!(pixels.iter().filter(is_orange).count() > 500, "{file}");
        }
        Ok(())
    });
}

#[test]
#[cfg_attr(not(corpus), ignore = "needs KELSON_CORPUS")]
fn every_sample_model_loads_and_shows() {
    on_one_topology(|rig| {
        let gpu = gpu(rig)?;
        for (file, joints, clips) in [
            ("gltf/Fox.glb", 24, 3),
            ("gltf/InterpolationTest/InterpolationTest.gltf", 0, 9),
            ("gltf/RiggedFigure.glb", 19, 1),
            ("gltf/RiggedFigure/RiggedFigure.gltf", 19, 1),
            ("gltf/RiggedSimple.glb", 2, 1),
            ("gltf/RiggedSimple/RiggedSimple.gltf", 2, 1),
            ("gltf/SimpleSkin-embedded.gltf", 2, 1),
            ("gltf/SimpleSkin/SimpleSkin.gltf", 2, 1),
            ("gltf/quad_skin.glb", 10, 0),
            ("obj/WusonOBJ.obj", 0, 0),
            ("obj/catmark_torus_creases0.obj", 0, 0),
            ("obj/concave_polygon.obj", 0, 0),
            ("obj/cornell_box.obj", 0, 0),
            ("obj/cube_mtllib_after_g.obj", 0, 0),
        ] {
            let model = Model::load(corpus(file))?;
            let pose = posed(&model, 0.5);
            assert_eq!(
                (model.skeleton(&pose).len(), model.clips().len()),
                (joints, clips),
                "{file}"
            );
            let (pixels, _) = picture(&gpu, model, &pose)?;
            assert!(pixels.iter().filter(|it| it[3] > 0).count() > 100, "{file}");
        }
        Ok(())
    });
}

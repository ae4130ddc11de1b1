//! The structures of models.

use std::sync::Arc;

use kelson_gfx::{
    Gpu,
    model::{GpuModel, Model, ModelBlas, Pose, Skinner},
};
use kelson_rhi::{
    Queue::{Compute, Graphics},
    inspect::Object,
};
use kelson_tests::{on_one_topology, strict::Queues};

use super::{
    reference::{Placed, Shape, check, point},
    *,
};

/// Two meshes of two triangles, of which one is masked. Three nodes show them,
/// and a fourth is scaled to nothing.
const PANELS: &str = r#"{
    "asset": {"version": "2.0"},
    "scenes": [{"nodes": [0, 1, 2, 3]}],
    "nodes": [
        {"mesh": 0}, {"mesh": 1, "translation": [0, 0, 0.5]},
        {"mesh": 0, "translation": [0.5, 0, 0], "rotation": [0, 0.6, 0, 0.8]}, {"mesh": 0, "scale": [0, 0, 0]}
    ],
    "meshes": [
        {"name": "panel", "primitives": [{"attributes": {"POSITION": 0}}]},
        {"name": "fence", "primitives": [{"attributes": {"POSITION": 0}, "material": 0}]}
    ],
    "materials": [{"alphaMode": "MASK"}],
    "accessors": [{"bufferView": 0, "componentType": 5126, "count": 6, "type": "VEC3", "min": [0, 0, 0], "max": [1, 1, 0]}],
    "bufferViews": [{"buffer": 0, "byteLength": 72}],
    "buffers": [{"uri": "square.bin", "byteLength": 72}]
}"#;

/// Casts rays at a top level with an instance for each part, and compares with the model on the CPU.
fn check_model(
    caster: &Caster,
    model: &Model,
    pose: &Pose,
    placement: Mat4,
    instances: &Instances,
) -> Outcome {
    let mut shapes = Vec::new();
    let mut scene = Vec::new();
    for part in model.parts().take(instances.len()) {
        let matrices = model.part_matrices(part, pose);
        let geometries = model.meshes()[part.mesh].primitives.iter().map(|primitive| {
            let corner = |vertex: u32| {
                let matrix = part
                    .skin
                    .map_or(matrices[0], |_| primitive.skin_matrix(vertex as usize, &matrices));
                matrix.transform_point3(primitive.positions[vertex as usize])
            };
            let triangles =
                primitive.indices.as_chunks().0.iter().map(|it: &[u32; 3]| it.map(corner));
            (triangles.collect(), model.meshes()[part.mesh].name.as_deref() != Some("fence"))
        });
        scene.push(Placed {
            shape: shapes.len(),
            transform: placement,
            custom_index: 0,
            mask: 0xff,
            hit_group: 0,
        });
        shapes.push(Shape::Triangles(geometries.collect()));
    }
    let bounds = model.bounds(pose);
    let mut rng = fastrand::Rng::with_seed(1);
    let rays = Vec::from_iter((0..400).map(|_| {
        let target =
            placement.transform_point3(bounds.center() + point(&mut rng, 0.5 * bounds.radius()));
        let direction = point(&mut rng, 1.0).normalize();
        Ray { origin: target - 5.0 * direction, mask: 1, direction, unused: 0 }
    }));
    let tlas = caster.device.create_tlas("model", &TlasDesc::new(instances.len() as u32))?;
    let hits = caster.device.run(Graphics, |cmd| {
        cmd.build_tlas(&tlas, instances)?;
        caster.cast(cmd, &tlas, &rays, false)
    })?;
    check(&shapes, &scene, &rays, &hits.wait()?, true);
    Ok(())
}

#[test]
fn a_model_is_built_and_compacted_on_the_compute_queue_while_frames_go_on() {
    on_one_topology(|rig| {
        let gpu = Gpu::builder().device(rig.builder()).workers(1).build()?;
        let device = gpu.device();
        let dir = tempfile::tempdir()?;
        let square = [[0, 0], [1, 0], [1, 1], [0, 0], [1, 1], [0, 1]]
            .map(|[x, y]| [x as f32, y as f32, 0.0]);
        std::fs::write(dir.path().join("square.bin"), bytemuck::bytes_of(&square))?;
        std::fs::write(dir.path().join("panels.gltf"), PANELS)?;
        let model = Arc::new(Model::load(dir.path().join("panels.gltf"))?);
        if !device.features().acceleration_structures {
            let error = ModelBlas::load(&gpu, model.clone()).wait().unwrap_err();
            assert!(error.to_string().contains("this device has no ray tracing"), "{error}");
        }
        Caster::test_on(device, |caster| {
            let gate = rig.layer().close_gate(Queues::Family(device.queue_info(Compute).family));
            let handle = ModelBlas::load(&gpu, model.clone());
            while rig.layer().held_batches() == 0 {
                assert!(handle.error().is_none(), "{handle:?}");
                std::thread::sleep(std::time::Duration::from_millis(1));
            }
            // The one worker is free, and so is the graphics queue.
            gpu.job(Graphics, |_| Ok(())).wait()?;
            assert!(!handle.is_ready());
            drop(gate);

            let structures = handle.wait()?;
            let pose = model.rest_pose();
            let placement = Mat4::from_translation(Vec3::X * 3.0) * Mat4::from_rotation_z(1.0);
            let mut instances = Instances::new();
            for (_, instance) in structures.instances(&pose, placement) {
                instances.push(instance)?;
            }
            assert_eq!(instances.len(), 3);
            check_model(caster, &model, &pose, placement, &instances)?;
            device.drain()?;
            let compacted = device.objects().into_iter().filter_map(|object| match object {
                Object::Blas(blas) => Some(blas.is_compacted()),
                _ => None,
            });
            assert_eq!(Vec::from_iter(compacted), [true; 2], "the originals are gone");
            Ok(())
        })
    });
}

#[test]
fn a_skinned_mesh_is_refitted_from_the_skinners_buffer() {
    on_one_topology(|rig| {
        let gpu = Gpu::builder().device(rig.builder()).workers(1).build()?;
        let device = gpu.device();
        Caster::test_on(device, |caster| {
            let model = Arc::new(Model::mannequin());
            let part = model.parts().next().unwrap();
            let meshes = device.run(Graphics, |cmd| GpuModel::upload(cmd, model.clone()))?;
            let mesh = meshes.mesh(part.mesh).unwrap();
            let skinned = mesh.create_skinned_buffer(device)?;
            let skinner = Skinner::new(&gpu);
            gpu.pipelines_ready().wait()?;
            let geometries = meshes.geometries(part.mesh, &skinned);
            let mut pose = model.rest_pose();
            let skin = |cmd: &mut Encoder, pose: &Pose| {
                skinner.skin(
                    cmd,
                    mesh,
                    pose.skin_matrices(&model.skins()[part.skin.unwrap()]),
                    &skinned,
                )
            };
            let blas = device.run(Compute, |cmd| {
                skin(cmd, &pose)?;
                cmd.build_blas(&BlasDesc::new("mannequin", &geometries).refittable())
            })?;
            pose.animate(&model.clips()[0], 0.3);
            device.run(Graphics, |cmd| skin(cmd, &pose))?;
            // SAFETY: the indices are the same, and the positions are finite.
            device.run(Compute, |cmd| unsafe { cmd.refit_blases(&[(&blas, &geometries)]) })?;
            check_model(caster, &model, &pose, Mat4::IDENTITY, &row([&blas])?)
        })
    });
}

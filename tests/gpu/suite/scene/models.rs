use std::fs;
use std::path::Path;

use kelson_gfx::glam::{Mat4, Quat, Vec3};
use kelson_gfx::model::{Model, ModelCache, Pose};
use kelson_gfx::scene::{Animation, InstanceRenderer, ModelInstance, Sun, Transform, shapes};
use kelson_tests::{Outcome, corpus, on_each_topology, on_one_topology};

use super::{FORMAT, Stage, TICK, cube, errors_about, hue, orbit};

/// A TGA of one row, from RGBA pixels.
pub(super) fn write_picture(path: &Path, pixels: &[[u8; 4]]) -> Outcome {
    let mut file = vec![0, 0, 2, 0, 0, 0, 0, 0, 0, 0, 0, 0, pixels.len() as u8, 0, 1, 0, 32, 8];
    file.extend(pixels.iter().flat_map(|&[r, g, b, a]| [b, g, r, a]));
    Ok(fs::write(path, file)?)
}

/// A glTF square from -1 to 1 that faces +Z, with this material. Texture 0 is `NAME.tga`.
pub(super) fn square(folder: &Path, name: &str, material: &str) -> Outcome<std::path::PathBuf> {
    let corners = [[-1f32, 1.], [-1., -1.], [1., 1.], [1., -1.]];
    let vertices = corners.map(|[x, y]| [x, y, 0.0, (x + 1.0) / 2.0, (1.0 - y) / 2.0]);
    fs::write(folder.join("square.bin"), bytemuck::bytes_of(&vertices))?;
    let path = folder.join(format!("{name}.gltf"));
    let text = format!(
        r#"{{"asset": {{"version": "2.0"}}, "scenes": [{{"nodes": [0]}}], "nodes": [{{"mesh": 0}}],
        "meshes": [{{"primitives": [{{"attributes": {{"POSITION": 0, "TEXCOORD_0": 1}}, "mode": 5, "material": 0}}]}}],
        "buffers": [{{"uri": "square.bin", "byteLength": 80}}],
        "bufferViews": [{{"buffer": 0, "byteLength": 80, "byteStride": 20}}],
        "accessors": [
            {{"bufferView": 0, "componentType": 5126, "count": 4, "type": "VEC3", "min": [-1, -1, 0], "max": [1, 1, 0]}},
            {{"bufferView": 0, "byteOffset": 12, "componentType": 5126, "count": 4, "type": "VEC2"}}],
        "images": [{{"uri": "{name}.tga"}}], "textures": [{{"source": 0}}], "materials": [{material}]}}"#
    );
    fs::write(&path, text)?;
    Ok(path)
}

pub(super) const TEXTURED: &str =
    r#"{"pbrMetallicRoughness": {"baseColorTexture": {"index": 0}, "metallicFactor": 0}}"#;

fn load(stage: &Stage, path: impl AsRef<Path>) -> ModelInstance {
    ModelInstance::new(ModelCache::new(stage.gpu.scheduler()).load(path))
}

#[test]
fn each_map_and_alpha_mode_has_its_effect() {
    on_one_topology(|rig| {
        let mut stage = Stage::new(rig)?;
        let folder = tempfile::tempdir()?;
        let sun = Sun::default()
            .with_direction(Vec3::new(1.0, 0.0, 1.0))
            .with_shadow_distance(0.0)
            .with_intensity(1.5);
        stage.scene.world.spawn((sun,));
        stage.spawn(Vec3::new(0.6, 0.0, -1.0), cube(Vec3::Z));
        // The left and the right half of a square, given those of its texture.
        let mut halves = |name: &str, [left, right]: [[u8; 4]; 2], material: &str| -> Outcome<_> {
            write_picture(&folder.path().join(format!("{name}.tga")), &[left, left, right, right])?;
            let entity =
                stage.spawn(Vec3::ZERO, load(&stage, square(folder.path(), name, material)?));
            let picture = stage.picture()?;
            stage.scene.despawn(entity);
            Ok([-0.5, 0.5].map(|x| picture.at(Vec3::X * x)))
        };
        let red = [255, 0, 0, 255];
        let green = [0, 255, 0, 255];
        let white = [255; 4];
        let matte =
            |rest: &str| format!(r#"{{"pbrMetallicRoughness": {{"metallicFactor": 0}}, {rest}}}"#);
        let alpha = |mode| TEXTURED.replacen('{', &format!(r#"{{"alphaMode": "{mode}", "#), 1);

        assert_eq!(halves("colour", [red, green], TEXTURED)?.map(hue), ["red", "green"]);
        assert_eq!(
            halves("opaque", [red, [255, 0, 0, 100]], &alpha("OPAQUE"))?.map(hue),
            ["red", "red"]
        );
        assert_eq!(
            halves("mask", [red, [255, 0, 0, 100]], &alpha("MASK"))?.map(hue),
            ["red", "blue"]
        );
        assert_eq!(
            halves("blend", [red, [255, 0, 0, 128]], &alpha("BLEND"))?.map(hue),
            ["red", "magenta"]
        );
        let glowing = r#"{"pbrMetallicRoughness": {"baseColorFactor": [0, 0, 0, 1]},
            "emissiveTexture": {"index": 0}, "emissiveFactor": [1, 1, 1]}"#;
        assert_eq!(halves("glow", [green, red], glowing)?.map(hue), ["green", "red"]);

        let leaning = [[38, 128, 218, 255], [218, 128, 218, 255]];
        let metal = r#"{"pbrMetallicRoughness": {"metallicRoughnessTexture": {"index": 0}}}"#;
        for (name, pixels, material) in [
            ("normal", leaning, matte(r#""normalTexture": {"index": 0}"#)),
            ("occlusion", [[0, 0, 0, 255], white], matte(r#""occlusionTexture": {"index": 0}"#)),
            ("metal", [[0, 0, 255, 255], green], metal.into()),
        ] {
            let [dark, bright] = halves(name, pixels, &material)?;
            assert!(dark[0] + 15 < bright[0], "{name}: {dark:?} {bright:?}");
        }
        Ok(())
    });
}

#[test]
fn instances_share_a_draw_and_the_frustum_culls_them() {
    on_one_topology(|rig| {
        let mut stage = Stage::new(rig)?;
        let shared = cube(Vec3::ONE);
        for x in -500..=500 {
            let tint = Vec3::AXES[(x + 501) as usize % 3].extend(1.0);
            stage.spawn(Vec3::X * 1.6 * x as f32, shared.clone().with_tint(tint));
        }
        stage.spawn(Vec3::Z * 7.0, shared.clone());
        stage.spawn(Vec3::NAN, shared);
        let picture = stage.picture()?;
        assert_eq!(
            [-1.6, 0.0, 1.6].map(|x| hue(picture.at(Vec3::X * x))),
            ["blue", "red", "green"]
        );
        // The two at the sides have their centres outside the picture.
        let stats = stage.scene.renderer::<InstanceRenderer>().ok_or("it is built in")?.stats();
        assert_eq!((stats.parts, stats.visible, stats.draws), (1003, 5, 1));
        Ok(())
    });
}

#[test]
fn a_mirrored_model_keeps_its_front_and_a_back_is_culled() {
    on_one_topology(|rig| {
        let mut stage = Stage::new(rig)?;
        let folder = tempfile::tempdir()?;
        write_picture(
            &folder.path().join("sides.tga"),
            &[[255, 0, 0, 255], [0, 255, 0, 255]].map(|it| [it; 2]).concat(),
        )?;
        let entity =
            stage.spawn(Vec3::ZERO, load(&stage, square(folder.path(), "sides", TEXTURED)?));
        let mirrored = Transform { scale: Vec3::new(-1.0, 1.0, 1.0), ..Transform::IDENTITY };
        let turned = Transform { rotation: Quat::from_rotation_y(3.1), ..Transform::IDENTITY };
        for (place, left) in [(Transform::IDENTITY, "red"), (mirrored, "green"), (turned, "grey")] {
            stage.scene.world.insert_one(entity, place)?;
            assert_eq!(hue(stage.picture()?.at(Vec3::X * -0.5)), left);
        }
        Ok(())
    });
}

#[test]
fn what_the_camera_does_not_see_still_casts_its_shadow() {
    on_one_topology(|rig| {
        let mut stage = Stage::new(rig)?;
        stage.camera = orbit(Vec3::ZERO, 0.8);
        stage.scene.world.spawn((Sun::default().with_direction(Vec3::new(1.0, 1.0, 0.0)),));
        let floor = Transform { scale: Vec3::splat(20.0), ..Transform::IDENTITY };
        stage.scene.world.spawn((floor, ModelInstance::from(shapes::plane())));
        let caster = stage.spawn(Vec3::new(9.0, 8.0, 0.0), cube(Vec3::ONE));
        let shaded = stage.picture()?;
        stage.scene.world.get::<&mut ModelInstance>(caster)?.casts_shadow = false;
        let open = stage.picture()?;
        assert!(shaded.at(Vec3::X)[0] + 30 < open.at(Vec3::X)[0]);
        assert!(shaded.changed_from(&open) < 0.2 && shaded.at(-Vec3::X) == open.at(-Vec3::X));
        Ok(())
    });
}

#[test]
fn missing_and_damaged_assets_show_placeholders_and_log_once() {
    on_one_topology(|rig| {
        let mut stage = Stage::new(rig)?;
        let folder = tempfile::tempdir()?;
        let names = ["absent-model", "damaged-model", "absent-texture", "damaged-texture"];
        assert_eq!(names.map(errors_about), [0; 4]);
        fs::write(folder.path().join("damaged-model.glb"), b"glTF\x02\0\0\0\xff")?;
        fs::write(folder.path().join("damaged-texture.tga"), "no picture")?;
        let places =
            [(-1.5, 1.1), (1.5, 1.1), (-1.5, -1.0), (1.5, -1.0)].map(|(x, y)| Vec3::new(x, y, 0.0));
        for (name, place) in names.into_iter().zip(places) {
            let instance = match name.ends_with("model") {
                true => load(&stage, folder.path().join(format!("{name}.glb"))),
                false => load(&stage, square(folder.path(), name, TEXTURED)?),
            };
            stage.spawn(place, instance.clone());
            stage.spawn(place, instance);
        }
        let picture = stage.picture()?;
        assert_eq!(places.map(|at| hue(picture.at(at))), ["magenta", "magenta", "red", "red"]);
        (0..10).try_for_each(|_| stage.scene.update(TICK))?;
        assert_eq!(names.map(errors_about), [1; 4]);
        Ok(())
    });
}

#[test]
fn placeholders_stand_in_until_the_model_and_then_its_texture_arrive() {
    on_one_topology(|rig| {
        let mut stage = Stage::new(rig)?;
        let folder = tempfile::tempdir()?;
        let texture = folder.path().join("late.tga");
        write_picture(&texture, &[[0, 255, 0, 255]])?;
        let model = std::sync::Arc::new(Model::load(square(folder.path(), "late", TEXTURED)?)?);
        stage.scene.world.spawn((Sun::default().with_shadow_distance(0.0),));
        let empty = stage.picture()?;
        let (promise, handle) = stage.gpu.scheduler().task().promise();
        stage.spawn(Vec3::ZERO, ModelInstance::new(handle));
        // Draws frames until the share of the picture that is covered passes this.
        let covering = |stage: &mut Stage, share| -> Outcome<_> {
            for _ in 0..3000 {
                stage.scene.update(TICK)?;
                stage.frame()?;
                let picture = stage.read()?;
                if picture.changed_from(&empty) > share {
                    return Ok((hue(picture.at(Vec3::ZERO)), stage.scene.is_loading()));
                }
                std::thread::sleep(TICK);
            }
            Err("the placeholder never showed".into())
        };
        assert_eq!(covering(&mut stage, 0.04)?, ("grey", true));

        let gate = hold_decodes(&stage);
        promise.complete(Ok::<_, std::io::Error>(model));
        assert_eq!(covering(&mut stage, 0.15)?, ("grey", true));
        drop(gate);
        assert_eq!(hue(stage.picture()?.at(Vec3::ZERO)), "green");
        assert!(!stage.scene.is_loading());
        Ok(())
    });
}

/// Takes all of the cache's decode memory until the result is dropped.
fn hold_decodes(stage: &Stage) -> impl Sized + use<> {
    let (sender, receiver) = std::sync::mpsc::channel();
    let loader = kelson_gfx::textures::Loader::new(move |load| {
        let sender = sender.clone();
        Ok(load.with_memory(u64::MAX, move |load| {
            let (promise, never) = load.cache().gpu().scheduler().task().promise();
            sender.send((load, promise)).map_err(|_| "the test has ended")?;
            Ok(never)
        }))
    });
    let source = kelson_gfx::TextureSource::bytes("gate", vec![0]);
    let handle = stage.textures.load_with(&loader, source, kelson_gfx::LoadOptions::texture());
    (receiver.recv().expect("the loader runs"), handle)
}

#[test]
#[cfg_attr(not(corpus), ignore = "needs KELSON_CORPUS")]
fn a_skinned_model_is_drawn_where_its_clip_or_an_outside_pose_puts_it() {
    on_each_topology(|rig| {
        let mut stage = Stage::new(rig)?;
        let empty = stage.picture()?;
        let fox = load(&stage, corpus("gltf/Fox.glb"));
        let model = fox.model.wait()?.clone();
        let place = Transform {
            translation: Vec3::NEG_Y,
            rotation: Quat::from_rotation_y(1.5),
            scale: Vec3::splat(0.025),
        };
        let entity = stage.scene.world.spawn((place, fox, Animation::default().with_clip(2)));
        stage.scene.finish_loading(FORMAT)?;

        // The picture's silhouette has the extent of the vertices as the CPU skins them.
        let check = |stage: &mut Stage| -> Outcome<_> {
            let picture = stage.picture()?;
            let size = kelson_gfx::glam::Vec2::new(96.0, 64.0);
            let pose = stage.scene.world.get::<&Pose>(entity)?;
            let matrices = Vec::from_iter(pose.skin_matrices(&model.skins()[0]));
            let mesh = &model.meshes()[0].primitives[0];
            let skinned = mesh
                .positions
                .iter()
                .enumerate()
                .map(|(i, &at)| mesh.skin_matrix(i, &matrices).transform_point3(at));
            let expected: kelson_gfx::model::Bounds = skinned
                .filter_map(|at| Some(stage.camera.project(at, size)?.extend(0.0)))
                .collect();
            let covered = (0..96 * 64).filter(|&i| picture.pixels[i] != empty.pixels[i]);
            let found: kelson_gfx::model::Bounds = covered
                .map(|i| Vec3::new((i % 96) as f32 + 0.5, (i / 96) as f32 + 0.5, 0.0))
                .collect();
            assert!(
                found.min.abs_diff_eq(expected.min, 3.0)
                    && found.max.abs_diff_eq(expected.max, 3.0),
                "{found:?} {expected:?}"
            );
            Ok(picture)
        };
        let first = check(&mut stage)?;
        stage.scene.update(TICK * 20)?;
        assert!(check(&mut stage)?.changed_from(&first) > 0.02);

        stage.scene.world.remove_one::<Animation>(entity)?;
        let lifted =
            Mat4::from_rotation_z(0.5) * Mat4::from_scale(Vec3::splat(0.6)) * place.matrix();
        stage.scene.world.get::<&mut Pose>(entity)?.set_root(lifted);
        assert!(check(&mut stage)?.changed_from(&first) > 0.02);

        // A pose of another model is ignored.
        stage.scene.world.insert_one(entity, shapes::cube().rest_pose())?;
        assert!(stage.picture()?.changed_from(&empty) > 0.05);
        Ok(())
    });
}

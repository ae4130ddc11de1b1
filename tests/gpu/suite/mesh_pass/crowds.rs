//! Many things take few descriptor sets. Lavapipe 26.2 maps memory for each, up to about 65,000.

use std::fs;
use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use kelson_gfx::glam::{Mat4, Vec2, Vec3, Vec4};
use kelson_gfx::model::Model;
use kelson_gfx::previews::NoThumbnail;
use kelson_gfx::scene::{Emitter, InstanceRenderer, ModelInstance, Scene, Sun, Transform};
use kelson_gfx::sprites::{Sprite, SpriteRenderer};
use kelson_gfx::text::{TextBatch, TextRenderer, TextStyle};
use kelson_gfx::{Orbit, Rect};
use kelson_rhi::{Attachment, PassDesc, Queue, vk};
use kelson_tests::{Outcome, Picture, Rig, on_one_topology};
use serde_json::{Value, json};

use super::squares::{self, Square};
use super::{Renderers, SIDE, SRGB, read};

/// Runs `work`, which may write or push only a few descriptor sets.
#[track_caller]
fn with_few_sets<T>(rig: &Rig, work: impl FnOnce() -> Outcome<T>) -> Outcome<T> {
    let writes = ["vkUpdateDescriptorSets", "vkCmdPushDescriptorSet"];
    let count = || writes.map(|it| rig.layer().calls(it)).iter().sum::<u64>();
    let before = count();
    let result = work()?;
    let sets = count() - before;
    assert!((1..30).contains(&sets), "it took {sets} descriptor sets");
    Ok(result)
}

/// Writes one square with a green texture, and lets `edit` multiply it.
fn write_edited(path: &Path, is_skinned: bool, edit: impl FnOnce(&mut Value)) -> Outcome {
    let surface = json!({"baseColorTexture": {"index": [0, 255, 0, 255]}, "metallicFactor": 0});
    let square = Square::new(json!({"pbrMetallicRoughness": surface}));
    squares::write(path, [Square { is_skinned, ..square }])?;
    let mut document = serde_json::from_slice(&fs::read(path)?)?;
    edit(&mut document);
    Ok(fs::write(path, document.to_string())?)
}

/// Nodes that fill a wall of `side` by `side` without gaps.
fn wall(side: usize, mesh: impl Fn(usize) -> usize) -> Value {
    let node = |it| json!({"mesh": mesh(it), "translation": [it % side, it / side, 0]});
    (0..side * side).map(node).collect()
}

fn green_share(picture: &Picture) -> f32 {
    let is_green = |it: &&[u8; 4]| it[3] == 255 && it[1] > 100 && it[0] < it[1] / 2;
    picture.pixels.iter().filter(is_green).count() as f32 / picture.pixels.len() as f32
}

#[test]
fn a_thumbnail_shows_all_of_100_000_nodes() {
    on_one_topology(|rig| {
        let renderers = Renderers::new(rig)?;
        let folder = tempfile::tempdir()?;
        let [one, many] = ["one.gltf", "many.gltf"].map(|name| folder.path().join(name));
        write_edited(&one, false, |_| ())?;
        // Every other one is blended, so that sorting them is covered too.
        write_edited(&many, false, |document| {
            for list in ["meshes", "materials"] {
                document[list] = json!([document[list][0], document[list][0]]);
            }
            document["meshes"][1]["primitives"][0]["material"] = 1.into();
            document["materials"][1]["alphaMode"] = "BLEND".into();
            document["nodes"] = wall(317, |node| node % 2);
        })?;
        let expected = green_share(&renderers.thumbnail(&one)?);
        let found = green_share(&with_few_sets(rig, || renderers.thumbnail(&many))?);
        assert!(expected > 0.4 && (found - expected).abs() < 0.005, "{found} {expected}");
        Ok(())
    });
}

#[test]
fn distinct_meshes_and_materials_take_no_set_and_no_buffer_each() {
    const SIDE: usize = 50;
    on_one_topology(|rig| {
        let renderers = Renderers::new(rig)?;
        let folder = tempfile::tempdir()?;
        let path = folder.path().join("distinct.gltf");
        // Blended, and alternately double-sided, so that nearly every draw changes the pipeline.
        write_edited(&path, false, |document| {
            for list in ["meshes", "materials"] {
                document[list] = vec![document[list][0].take(); SIDE * SIDE].into();
            }
            for index in 0..SIDE * SIDE {
                document["meshes"][index]["primitives"][0]["material"] = index.into();
                document["materials"][index]["alphaMode"] = "BLEND".into();
                document["materials"][index]["doubleSided"] = (index % 2 == 0).into();
            }
            document["nodes"] = wall(SIDE, |node| node);
        })?;
        let picture = with_few_sets(rig, || renderers.thumbnail(&path))?;
        assert!(green_share(&picture) > 0.4);
        assert!(rig.layer().calls("vkCreateBuffer") < 30);
        Ok(())
    });
}

#[test]
fn a_model_with_too_many_combinations_of_textures_gets_no_thumbnail() {
    const SIDE: usize = 129;
    on_one_topology(|rig| {
        let renderers = Renderers::new(rig)?;
        let folder = tempfile::tempdir()?;
        let path = folder.path().join("combinations.gltf");
        write_edited(&path, false, |document| {
            document["images"] = vec![document["images"][0].take(); SIDE].into();
            document["textures"] = (0..SIDE).map(|image| json!({"source": image})).collect();
            let material = |it| json!({"normalTexture": {"index": it % SIDE}, "emissiveTexture": {"index": it / SIDE}});
            document["materials"] = (0..SIDE * SIDE).map(material).collect();
            let primitive = |it| json!({"attributes": {"POSITION": 0}, "mode": 5, "material": it});
            document["meshes"][0]["primitives"] = (0..SIDE * SIDE).map(primitive).collect();
        })?;
        let error = renderers.previews.thumbnail(&path, 32).unwrap().wait().err().unwrap();
        assert!(error.downcast_ref::<NoThumbnail>().is_some(), "{error}");
        assert!(error.to_string().contains("16641 combinations of textures"), "{error}");
        Ok(())
    });
}

#[test]
fn skinned_copies_are_instances_of_one_draw_each_in_its_own_pose() {
    on_one_topology(|rig| {
        let renderers = Renderers::new(rig)?;
        let folder = tempfile::tempdir()?;
        let path = folder.path().join("skinned.gltf");
        write_edited(&path, true, |_| ())?;
        let model = Arc::new(Model::load(&path)?);
        let mut scene = Scene::new(&renderers.textures)?;
        scene.world.spawn((Sun::default(),));
        for copy in 0..400_u16 {
            let at = Vec3::new(f32::from(copy % 20) - 9.5, f32::from(copy / 20) - 9.5, 0.0);
            let mut pose = model.rest_pose();
            pose.set_root(Mat4::from_translation(at));
            scene.world.spawn((Transform::IDENTITY, ModelInstance::from(model.clone()), pose));
        }
        // The wall more than fills its view.
        let camera = Orbit::new(Vec3::ZERO, 26.5).with_angles(0.0, 0.0).camera(1.0);
        let picture = with_few_sets(rig, || renderers.shoot(&mut scene, &camera))?;
        assert!(green_share(&picture) > 0.99, "{}", green_share(&picture));
        let stats = scene.renderer::<InstanceRenderer>().ok_or("it is built in")?.stats();
        assert_eq!((stats.visible, stats.draws), (400, 1));
        Ok(())
    });
}

#[test]
fn blended_parts_past_a_few_thousand_draws_are_batched_by_primitive() {
    on_one_topology(|rig| {
        let renderers = Renderers::new(rig)?;
        let folder = tempfile::tempdir()?;
        let path = folder.path().join("blended.gltf");
        write_edited(&path, false, |document| {
            document["materials"][0]["alphaMode"] = "BLEND".into();
            let primitive = document["meshes"][0]["primitives"][0].take();
            document["meshes"] = vec![json!({"primitives": vec![primitive; 8]}); 2].into();
            document["nodes"] = wall(40, |node| node % 2);
        })?;
        let mut scene = Scene::new(&renderers.textures)?;
        scene.world.spawn((Sun::default().with_shadow_distance(0.0),));
        scene.world.spawn((ModelInstance::from(Arc::new(Model::load(&path)?)),));
        // The wall more than fills its view.
        let camera = Orbit::new(Vec3::new(19.5, 19.5, 0.0), 53.0).with_angles(0.0, 0.0).camera(1.0);
        let picture = renderers.shoot(&mut scene, &camera)?;
        assert!(green_share(&picture) > 0.99, "{}", green_share(&picture));
        let stats = scene.renderer::<InstanceRenderer>().ok_or("it is built in")?.stats();
        assert_eq!((stats.visible, stats.draws), (1600, 4096 + 2 * 8));
        Ok(())
    });
}

#[test]
fn emitters_share_their_sets_and_keep_their_own_particles() {
    on_one_topology(|rig| {
        let renderers = Renderers::new(rig)?;
        let mut scene = Scene::new(&renderers.textures)?;
        let place = |it: u16| Vec3::new(f32::from(it % 7) - 3.0, f32::from(it / 7) - 3.0, 0.0);
        let entities = Vec::from_iter((0..49).map(|index| {
            let emitter = Emitter::default()
                .with_rate(0.0)
                .with_burst(u32::from(index) * 9 + 1)
                .with_lifetime([9.0; 2])
                .with_radius(0.0)
                .with_spread(0.0)
                .with_velocity(Vec3::ZERO)
                .with_acceleration(Vec3::ZERO)
                .with_glow(0.0)
                .with_sizes([0.5; 3])
                .with_colors([Vec4::new(0.0, 1.0, 0.0, 1.0); 3]);
            scene
                .world
                .spawn((Transform { translation: place(index), ..Transform::IDENTITY }, emitter))
        }));
        let camera = Orbit::new(Vec3::ZERO, 11.0).with_angles(0.0, 0.0).camera(1.0);
        let picture = with_few_sets(rig, || {
            scene.finish_loading(SRGB)?;
            // The rest then move up in the pool.
            entities.iter().step_by(3).for_each(|&entity| scene.despawn(entity));
            (0..3).try_for_each(|_| scene.update(Duration::from_millis(10)))?;
            renderers.shoot(&mut scene, &camera)
        })?;
        for index in 0..49 {
            let at = camera.project(place(index), Vec2::splat(SIDE as f32)).unwrap().as_uvec2();
            let [red, green, ..] = picture.at(at.x, at.y);
            assert_eq!(red < green / 2, index % 3 != 0, "emitter {index}: {red} {green}");
        }
        Ok(())
    });
}

#[test]
fn sprites_of_one_image_and_batches_of_text_share_their_sets() {
    on_one_topology(|rig| {
        let renderers = Renderers::new(rig)?;
        let folder = tempfile::tempdir()?;
        let path = folder.path().join("green.png");
        fs::write(&path, kelson_gfx::decode::encode_png([1, 1], &[0, 255, 0, 255])?)?;
        let green = renderers.textures.texture(path.as_path()).wait()?.image();
        let sprites = SpriteRenderer::new(&renderers.gpu)?;
        let text = TextRenderer::new(&renderers.gpu)?;
        let target = renderers.target(SRGB, vk::ImageUsageFlags::COLOR_ATTACHMENT)?;
        let desc = PassDesc::new("crowd").color(Attachment::clear(&target, [0.0_f32; 4]));
        sprites.warm_up(desc.targets()).wait()?;
        text.warm_up(desc.targets()).wait()?;
        let mut words = TextBatch::new();
        words.add(Vec2::splat(20.0), "W", TextStyle::new(30.0));

        let picture = with_few_sets(rig, || {
            let mut encoder = renderers.gpu.device().encoder(Queue::Graphics)?;
            encoder.render(&desc, |pass| {
                (0..SIDE).try_for_each(|row| {
                    let rect = Rect::new([0.0, row as f32], [SIDE as f32, 1.0]);
                    sprites.draw(pass, Sprite::new(&green, rect))?;
                    text.draw(pass, &words)
                })
            })?;
            read(encoder, &target)
        })?;
        assert!((0.95..1.0).contains(&green_share(&picture)));
        Ok(())
    });
}

//! Glass, further coordinates, morph targets, instances, lines and OBJ's maps, in all three renderers.

use std::fs;
use std::path::Path;
use std::sync::Arc;

use kelson_gfx::Orbit;
use kelson_gfx::decode::encode_png;
use kelson_gfx::glam::{Mat4, Vec2, Vec3};
use kelson_gfx::model::{GpuModel, Model};
use kelson_gfx::scene::{Animation, ModelInstance, Scene, Sun};
use kelson_tests::{Outcome, Picture, on_one_topology};
use serde_json::{Value, json};

use super::agreement::{camera, center, paint, write_tiles};
use super::squares::{self, Square};
use super::{Renderers, SIDE, SRGB};

const RED: [u8; 4] = [255, 0, 0, 255];
const GREEN: [u8; 4] = [0, 255, 0, 255];
const BLACK: [u8; 4] = [0, 0, 0, 255];
const WHITE: [u8; 4] = [255; 4];

/// The channels that are bright, such as `rg` for yellow.
fn hue(pixel: [u8; 4]) -> String {
    "rgb".chars().zip(pixel).filter(|it| it.1 > 110).map(|it| it.0).collect()
}

fn unlit(color: [f32; 4]) -> Square {
    paint(color, &Value::Null, json!({"extensions": {"KHR_materials_unlit": {}}}))
}

fn glass(color: [f32; 4], transmission: Value) -> Square {
    let material =
        json!({"doubleSided": true, "extensions": {"KHR_materials_transmission": transmission}});
    paint(color, &json!({"roughnessFactor": 0}), material)
}

/// Small and out of the way, until its second morph target brings it to the middle.
fn morphing() -> Square {
    let mut square = unlit([1.0, 0.0, 0.0, 1.0]);
    square.transform = Mat4::from_translation(Vec3::X * 0.3) * Mat4::from_scale(Vec3::splat(0.3));
    square.edit = |writer, primitive, node| {
        let [up, left] = [Vec3::Y, Vec3::NEG_X].map(|it| writer.floats([it.into(); 4]));
        primitive["targets"] = json!([{"POSITION": up}, {"POSITION": left}]);
        node["weights"] = json!([0, 1]);
    };
    square
}

/// Each tile's name, the hue in its middle, and its squares. The backdrop is blue.
fn tiles() -> Vec<(&'static str, &'static str, Vec<Square>)> {
    let white = Square { transform: Mat4::from_translation(Vec3::Z * -0.05), ..unlit([1.0; 4]) };
    let clear = || json!({"transmissionFactor": 1});
    let mapped = |texel| json!({"transmissionFactor": 1, "transmissionTexture": {"index": texel}});
    let glowing = |map: Value| {
        let surface = json!({"baseColorTexture": {"index": BLACK}});
        let mut square =
            paint([1.0; 4], &surface, json!({"emissiveFactor": [1, 1, 1], "emissiveTexture": map}));
        square.edit = |writer, primitive, _| {
            primitive["attributes"]["TEXCOORD_1"] = writer.floats([[0.5 / 3.0, 0.5]; 4]).into();
        };
        square
    };
    // Wide stripes, since some anisotropic filters reach past the nearest texels.
    let row = [[RED; 4], [GREEN; 4], [WHITE; 4]].concat();
    let shifted = json!({"KHR_texture_transform": {"offset": [1.0 / 3.0, 0]}});
    let mut instanced = unlit([0.0, 1.0, 0.0, 1.0]);
    instanced.edit = |writer, _, node| {
        let places = writer.floats([0.0, 1.0, 2.0, 4.0].map(|x| [x, 0.0, 0.0]));
        let scales = writer.floats([1.0, -1.0, 1.0, 1.0].map(|x| [x, 1.0, 1.0]));
        let attributes = json!({"TRANSLATION": places, "SCALE": scales});
        node["extensions"] = json!({"EXT_mesh_gpu_instancing": {"attributes": attributes}});
    };
    let mut skinned = Square { is_skinned: true, ..morphing() };
    skinned.material["pbrMetallicRoughness"]["baseColorFactor"] = json!([1, 1, 0, 1]);
    vec![
        ("first instance", "g", vec![instanced]),
        ("mirrored instance", "g", vec![]),
        ("third instance", "g", vec![]),
        ("no instance", "b", vec![]),
        ("last instance", "g", vec![]),
        ("clear glass", "b", vec![glass([1.0; 4], clear())]),
        ("yellow glass before white", "rg", vec![glass([1.0, 1.0, 0.0, 1.0], clear()), white]),
        ("yellow glass before blue", "", vec![glass([1.0, 1.0, 0.0, 1.0], clear())]),
        ("glass where its map says", "b", vec![glass([1.0; 4], mapped(RED))]),
        ("paint where it does not", "r", vec![glass([1.0, 0.0, 0.0, 1.0], mapped(GREEN))]),
        ("first set", "g", vec![glowing(json!({"index": row}))]),
        ("second set", "r", vec![glowing(json!({"index": row, "texCoord": 1}))]),
        ("own transform", "rgb", vec![glowing(json!({"index": row, "extensions": shifted}))]),
        ("morph weights of the node", "r", vec![morphing()]),
        ("morph weights and a skin", "rg", vec![skinned]),
    ]
}

fn all_three(renderers: &Renderers, path: &Path) -> Outcome<[(&'static str, Picture); 3]> {
    Ok([
        ("the thumbnail", renderers.thumbnail(path)?),
        ("the viewer", renderers.viewer(path, &camera(), SRGB)?),
        ("the scene", renderers.scene(path, &camera())?),
    ])
}

fn at(picture: &Picture, place: Vec3) -> [u8; 4] {
    let at = camera().project(place, Vec2::splat(SIDE as f32)).unwrap().as_uvec2();
    picture.at(at.x, at.y)
}

#[test]
fn glass_coordinates_morph_targets_and_instances_show_everywhere() {
    on_one_topology(|rig| {
        let folder = tempfile::tempdir()?;
        let path = folder.path().join("tiles.gltf");
        write_tiles(&path, tiles().into_iter().map(|it| it.2))?;
        for (way, picture) in all_three(&Renderers::new(rig)?, &path)? {
            for (index, (name, wanted, _)) in tiles().into_iter().enumerate() {
                let found = at(&picture, center(index));
                assert_eq!((&*hue(found), found[3]), (wanted, 255), "{name} in {way}: {found:?}");
            }
        }
        Ok(())
    });
}

#[test]
fn glass_before_nothing_is_see_through_and_keeps_its_tint() {
    on_one_topology(|rig| {
        let renderers = Renderers::new(rig)?;
        let folder = tempfile::tempdir()?;
        let shoot = |name: &str, color| -> Outcome<_> {
            let path = folder.path().join(name);
            squares::write(&path, [glass(color, json!({"transmissionFactor": 1}))])?;
            Ok(renderers.thumbnail(&path)?.at(SIDE / 2, SIDE / 2))
        };
        let clear = shoot("clear.gltf", [1.0; 4])?;
        let red = shoot("red.gltf", [1.0, 0.0, 0.0, 1.0])?;
        assert!((5..64).contains(&clear[3]), "{clear:?}");
        assert!(hue(red) == "r" && (128..220).contains(&red[3]), "{red:?}");
        Ok(())
    });
}

#[test]
fn points_and_lines_show_everywhere_in_their_colour() {
    on_one_topology(|rig| {
        let folder = tempfile::tempdir()?;
        let path = folder.path().join("lines.gltf");
        let [mut lines, mut points] = [[1.0, 0.0, 0.0, 1.0], [0.0, 1.0, 0.0, 1.0]]
            .map(|it| paint(it, &Value::Null, json!({})));
        fn bare(primitive: &mut Value, mode: u32) {
            primitive["mode"] = mode.into();
            primitive["attributes"].as_object_mut().unwrap().remove("NORMAL");
        }
        lines.edit = |_, primitive, _| bare(primitive, 2);
        points.edit = |_, primitive, _| bare(primitive, 0);
        write_tiles(&path, [vec![lines], vec![], vec![points]])?;
        for (way, picture) in all_three(&Renderers::new(rig)?, &path)? {
            let [red, green] =
                [0, 1].map(|it| picture.pixels.iter().filter(|pixel| pixel[it] > 130).count());
            assert!((60..300).contains(&red) && (4..40).contains(&green), "{way}: {red} {green}");
        }
        Ok(())
    });
}

#[test]
fn copies_in_a_scene_play_their_weights_each_at_its_own_time() {
    on_one_topology(|rig| {
        let renderers = Renderers::new(rig)?;
        let folder = tempfile::tempdir()?;
        let path = folder.path().join("sliding.gltf");
        let mut square = unlit([1.0, 0.0, 0.0, 1.0]);
        square.edit = |writer, primitive, _| {
            primitive["targets"] = json!([{"POSITION": writer.floats([[2.0, 0.0, 0.0]; 4])}]);
            let [input, output] = [[0.0, 1.0, 2.0, 3.0], [0.0, 1.0, -1.0, 0.0]]
                .map(|keys| writer.floats(keys.map(|it| [it])));
            let channel = json!({"sampler": 0, "target": {"node": 0, "path": "weights"}});
            let sampler = json!({"input": input, "output": output});
            writer.push("animations", json!({"samplers": [sampler], "channels": [channel]}));
        };
        squares::write(&path, [square])?;
        let model = Arc::new(Model::load(&path)?);
        let mut scene = Scene::new(&renderers.textures)?;
        scene.world.spawn((Sun::default(),));
        for time in [1.0, 2.0] {
            scene
                .world
                .spawn((ModelInstance::from(model.clone()), Animation::default().with_time(time)));
        }
        let picture = renderers.shoot(&mut scene, &camera())?;
        assert_eq!([-2.0, 0.0, 2.0].map(|x| hue(at(&picture, Vec3::X * x))), ["r", "", "r"]);
        Ok(())
    });
}

#[test]
fn obj_maps_of_alpha_normals_and_heights_are_told_by_their_pictures() {
    on_one_topology(|rig| {
        let renderers = Renderers::new(rig)?;
        let folder = tempfile::tempdir()?;
        let write = |name: &str, bytes: &[u8]| fs::write(folder.path().join(name), bytes);
        let row = |name, texels: &[[u8; 4]]| -> Outcome {
            Ok(write(name, &encode_png([texels.len() as u32, 1], texels.as_flattened())?)?)
        };
        row("grey.png", &[BLACK, WHITE])?;
        row("cut.png", &[[255, 255, 255, 0], BLACK])?;
        row("normals.png", &[[90, 128, 249, 255]])?;
        row("ramp.png", &Vec::from_iter((0..=255).map(|it| [it, it, it, 255])))?;
        let camera = Orbit::framing(Vec3::ZERO, 1.5).camera(1.0);
        let halves = |name: &str, map: &str| -> Outcome<_> {
            write(&format!("{name}.mtl"), format!("newmtl m\nKd 0.5\n{map}\n").as_bytes())?;
            let square = "usemtl m\nv -1 -1 0\nv 1 -1 0\nv 1 1 0\nv -1 1 0\nvt 0 0\nvt 1 0\nvt 1 1\n\
                          vt 0 1\nf 1/1 2/2 3/3 4/4\n";
            write("a.obj", format!("mtllib {name}.mtl\n{square}").as_bytes())?;
            let picture = renderers.viewer(&folder.path().join("a.obj"), &camera, SRGB)?;
            Ok([-0.5, 0.5].map(|x| {
                let at = camera.project(Vec3::X * x, Vec2::splat(SIDE as f32)).unwrap().as_uvec2();
                picture.at(at.x, at.y)
            }))
        };
        for name in ["grey", "cut"] {
            assert_eq!(
                halves(name, &format!("map_d {name}.png"))?.map(|it| it[3]),
                [0, 255],
                "{name}"
            );
        }
        let [flat, _] = halves("flat", "")?;
        let [leaning, _] = halves("norm", "norm normals.png")?;
        assert!(leaning[1].abs_diff(flat[1]) > 6, "{leaning:?} {flat:?}");
        // A rise of 0.31 to the right leans the surface as that normal does.
        for map in ["map_Bump normals.png", "bump -bm 31 ramp.png"] {
            let [found, _] = halves("bump", map)?;
            assert!(found[1].abs_diff(leaning[1]) <= 2, "{map}: {found:?} is not {leaning:?}");
        }
        Ok(())
    });
}

#[test]
fn a_morphed_mesh_without_normals_is_lit_by_its_faces_as_they_then_lie() {
    on_one_topology(|rig| {
        let folder = tempfile::tempdir()?;
        let path = folder.path().join("leaning.gltf");
        let flat = paint([1.0; 4], &Value::Null, json!({}));
        let mut morphed = flat.clone();
        morphed.edit = |writer, primitive, node| {
            primitive["attributes"].as_object_mut().unwrap().remove("NORMAL");
            let tilt = writer.floats([0.0, 1.0, 0.0, 1.0].map(|z| [0.0, 0.0, z]));
            primitive["targets"] = json!([{"POSITION": tilt}]);
            node["weights"] = json!([0.5]);
        };
        let leaning = Square { normal: Vec3::new(0.0, 0.5, 1.0), ..flat.clone() };
        write_tiles(&path, [vec![flat], vec![], vec![morphed], vec![], vec![leaning]])?;
        let picture = Renderers::new(rig)?.viewer(&path, &camera(), SRGB)?;
        let [flat, morphed, leaning] =
            [center(0), center(2) + Vec3::Z / 4.0, center(4)].map(|it| at(&picture, it)[1]);
        assert!(
            morphed.abs_diff(leaning) <= 3 && morphed > flat + 10,
            "{flat} {morphed} {leaning}"
        );
        Ok(())
    });
}

#[test]
fn a_picture_s_gamma_counts_in_obj_and_not_in_gltf() {
    on_one_topology(|rig| {
        let renderers = Renderers::new(rig)?;
        let folder = tempfile::tempdir()?;
        let path = |name| folder.path().join(name);
        let surface = json!({"baseColorTexture": {"index": [100, 100, 100, 255]}});
        squares::write(&path("a.gltf"), [paint([1.0; 4], &surface, json!({}))])?;
        let picture = Model::load(path("a.gltf"))?.files().last().unwrap().to_owned();
        let mut png = png::Encoder::new(fs::File::create(&picture)?, 1, 1);
        png.set_source_gamma(png::ScaledFloat::new(1.0));
        png.write_header()?.write_image_data(&[100])?;
        fs::write(path("a.mtl"), format!("newmtl m\nmap_Kd {}\n", picture.display()))?;
        let square = "v 0 0 0\nv 1 0 0\nv 1 1 0\nv 0 1 0\nf 1 2 3 4\n";
        fs::write(path("a.obj"), format!("mtllib a.mtl\nusemtl m\n{square}"))?;
        let gltf = renderers.thumbnail(&path("a.gltf"))?.at(SIDE / 2, SIDE / 2)[1];
        let obj = renderers.thumbnail(&path("a.obj"))?.at(SIDE / 2, SIDE / 2)[1];
        // Unlit, they would be 100 and 168.
        assert!((70..110).contains(&gltf) && (115..175).contains(&obj), "{gltf} {obj}");
        Ok(())
    });
}

#[test]
fn meshes_that_share_geometry_share_it_on_the_gpu() {
    on_one_topology(|rig| {
        let renderers = Renderers::new(rig)?;
        let folder = tempfile::tempdir()?;
        let path = folder.path().join("shared.gltf");
        // Meshes with weights otherwise get buffers of their own.
        squares::write(&path, vec![Square { is_skinned: true, ..unlit([1.0; 4]) }; 2])?;
        let mut document: Value = serde_json::from_slice(&fs::read(&path)?)?;
        let mut copy = document["meshes"][0].clone();
        copy["primitives"][0]["material"] = 1.into();
        document["meshes"].as_array_mut().unwrap().push(copy);
        fs::write(&path, document.to_string())?;
        let meshes = GpuModel::load(&renderers.gpu, Arc::new(Model::load(&path)?));
        let meshes = meshes.wait()?;
        let [first, other, copy] = [0, 1, 2].map(|it| meshes.mesh(it).unwrap());
        assert_eq!(first.vertices().id(), copy.vertices().id());
        assert_ne!(first.vertices().id(), other.vertices().id());
        assert_eq!((copy.vertices().size(), copy.primitives()[0].material), (4 * 64, 1));
        Ok(())
    });
}

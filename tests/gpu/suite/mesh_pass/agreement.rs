//! A model looks the same everywhere.
//!
//! Each tile of one model uses a feature. The same tile of a second model gets, by glTF's rules, the
//! same look from plain factors and normals. So under any light the two must give one picture.

use std::f32::consts::{FRAC_PI_2, PI};
use std::path::{Path, PathBuf};

use kelson_gfx::glam::camera::rh::proj::vulkan;
use kelson_gfx::glam::{Mat4, Vec2, Vec3, Vec4};
use kelson_gfx::model::Bounds;
use kelson_gfx::{Camera, DepthOrder};
use kelson_rhi::vk;
use kelson_tests::{Outcome, Picture, on_one_topology};
use serde_json::{Value, json};

use super::squares::{self, Square};
use super::{Renderers, SIDE, SRGB};

const COLUMNS: usize = 5;
const BACKDROP_Z: f32 = -0.1;
/// The sRGB values 188 and 137 are these in linear light.
const HALF: f32 = 0.503;
const QUARTER: f32 = 0.25;

struct Tile {
    name: &'static str,
    featured: Vec<Square>,
    plain: Vec<Square>,
}

/// Paint of this colour, with more of its surface's properties and more of its material's.
pub(super) fn paint(color: [f32; 4], surface: &Value, mut material: Value) -> Square {
    let mut all = json!({"baseColorFactor": color, "metallicFactor": 0, "roughnessFactor": 0.8});
    all.as_object_mut().unwrap().extend(surface.as_object().cloned().unwrap_or_default());
    material["pbrMetallicRoughness"] = all;
    Square::new(material)
}

fn tiles() -> Vec<Tile> {
    const WHITE: [f32; 4] = [1.0; 4];
    const ORANGE: [f32; 4] = [1.0, HALF, QUARTER, 1.0];
    let with = |color, material| paint(color, &Value::Null, material);
    let orange = with(ORANGE, json!({}));
    let textured = |texel: [u8; 4], material| {
        paint(WHITE, &json!({"baseColorTexture": {"index": texel}}), material)
    };
    let unlit = |color, mode| {
        with(color, json!({"alphaMode": mode, "extensions": {"KHR_materials_unlit": {}}}))
    };
    let masked = |cutoff| json!({"alphaMode": "MASK", "alphaCutoff": cutoff});
    let black = [0.0, 0.0, 0.0, 1.0];
    let glow = json!({"emissiveTexture": {"index": [255, 255, 188, 255]}, "emissiveFactor": [0.1, 0.8, 1]});
    let metal = json!({"metallicRoughnessTexture": {"index": [0, 128, 255, 255]},
        "metallicFactor": 0.9, "roughnessFactor": 1});
    let occluded = |red: u8, strength: f32| {
        with(ORANGE, json!({"occlusionTexture": {"index": [red, 0, 0, 255], "strength": strength}}))
    };

    // The normal of the map's texel, and a square that has it in its vertices.
    let lean = Vec3::new(0.6, 0.404, 0.69);
    let leaning = |x, y| Square { normal: lean * Vec3::new(x, y, 1.0), ..orange.clone() };
    let bumpy = json!({"normalTexture": {"index": [204, 179, 216, 255]}, "doubleSided": true});
    let bumpy = with(ORANGE, bumpy);
    let with_tangents = Square { has_tangents: true, ..bumpy.clone() };
    let two_sided = Square { normal: lean, ..with(ORANGE, json!({"doubleSided": true})) };
    let turned = |square: &Square| Square { baked: Mat4::from_rotation_y(PI), ..square.clone() };
    let mirror = Mat4::from_scale(Vec3::new(-1.0, 1.0, 1.0));
    let mirrored = |square: Square| Square { transform: mirror * square.transform, ..square };
    let skinned = |square: Square| Square {
        baked: Mat4::from_rotation_y(FRAC_PI_2),
        transform: Mat4::from_rotation_y(-FRAC_PI_2),
        is_skinned: true,
        ..square
    };
    let behind = Mat4::from_translation(Vec3::Z * BACKDROP_Z / 2.0);

    let tile = |name, featured, plain: Option<Square>| Tile {
        name,
        featured: vec![featured],
        plain: plain.into_iter().collect(),
    };
    let orange = || Some(orange.clone());
    vec![
        tile("colour map", textured([255, 188, 137, 255], json!({})), orange()),
        tile("vertex colour", Square { color: ORANGE.into(), ..with(WHITE, json!({})) }, orange()),
        tile("opaque alpha", textured([255, 188, 137, 10], json!({})), orange()),
        tile("above the cut-off", textured([255, 188, 137, 90], masked(0.3)), orange()),
        tile("below the cut-off", textured([255, 188, 137, 160], masked(0.7)), None),
        tile(
            "vertex alpha below the cut-off",
            Square { color: Vec4::splat(0.2), ..with(WHITE, masked(0.5)) },
            None,
        ),
        tile(
            "emissive map",
            with(black, glow),
            Some(with(black, json!({"emissiveFactor": [0.1, 0.8, HALF]}))),
        ),
        tile(
            "metal map",
            paint(ORANGE, &metal, json!({})),
            Some(paint(
                ORANGE,
                &json!({"metallicFactor": 0.9, "roughnessFactor": 0.502}),
                json!({}),
            )),
        ),
        tile("occlusion map", occluded(0, 0.5), Some(occluded(128, 1.0))),
        tile("normal map", bumpy.clone(), Some(leaning(1.0, 1.0))),
        tile("normal map with tangents", with_tangents.clone(), Some(leaning(1.0, 1.0))),
        tile("normal map from behind", turned(&bumpy), Some(leaning(1.0, -1.0))),
        tile("tangents from behind", turned(&with_tangents), Some(leaning(1.0, -1.0))),
        tile("mirrored normal map", mirrored(bumpy), Some(leaning(-1.0, 1.0))),
        tile("mirrored tangents", mirrored(with_tangents.clone()), Some(leaning(-1.0, 1.0))),
        tile("single-sided back", turned(&leaning(1.0, 1.0)), None),
        tile("double-sided back", turned(&two_sided), Some(leaning(1.0, -1.0))),
        tile("mirrored front", mirrored(leaning(1.0, 1.0)), Some(leaning(-1.0, 1.0))),
        tile("mirrored single-sided back", mirrored(turned(&leaning(1.0, 1.0))), None),
        tile("mirrored double-sided back", mirrored(turned(&two_sided)), Some(leaning(-1.0, -1.0))),
        tile("skin", skinned(leaning(1.0, 1.0)), Some(leaning(1.0, 1.0))),
        tile("mirrored skin", mirrored(skinned(leaning(1.0, 1.0))), Some(leaning(-1.0, 1.0))),
        tile("skinned tangents", skinned(with_tangents), Some(leaning(1.0, 1.0))),
        tile(
            "blending",
            unlit([1.0, 0.0, 0.0, 0.25], "BLEND"),
            Some(unlit([0.25, 0.0, 0.75, 1.0], "OPAQUE")),
        ),
        Tile {
            name: "blending with the nearer first in the file",
            featured: vec![
                unlit([0.0, 1.0, 0.0, 0.5], "BLEND"),
                Square { transform: behind, ..unlit([1.0, 0.0, 0.0, 0.5], "BLEND") },
            ],
            plain: vec![unlit([0.25, 0.5, 0.25, 1.0], "OPAQUE")],
        },
    ]
}

pub(super) fn center(tile: usize) -> Vec3 {
    Vec3::new((tile % COLUMNS) as f32 - 2.0, 2.0 - (tile / COLUMNS) as f32, 0.0)
}

/// The squares of each tile, before a blue backdrop.
pub(super) fn write_tiles(path: &Path, tiles: impl IntoIterator<Item = Vec<Square>>) -> Outcome {
    let blue = json!({"extensions": {"KHR_materials_unlit": {}}});
    let backdrop = Square {
        transform: Mat4::from_translation(Vec3::Z * BACKDROP_Z)
            * Mat4::from_scale(Vec3::splat(6.0)),
        ..paint([0.0, 0.0, 1.0, 1.0], &Value::Null, blue)
    };
    let placed = tiles.into_iter().enumerate().flat_map(|(index, tile)| {
        let place = Mat4::from_translation(center(index));
        tile.into_iter().map(move |it| Square { transform: place * it.transform, ..it })
    });
    squares::write(path, placed.chain([backdrop]))
}

/// The model with the features, and the plain one.
fn write_models(folder: &Path) -> Outcome<[PathBuf; 2]> {
    let write = |name, pick: fn(Tile) -> Vec<Square>| -> Outcome<_> {
        let path = folder.join(name);
        write_tiles(&path, tiles().into_iter().map(pick)).map(|()| path)
    };
    Ok([write("featured.gltf", |it| it.featured)?, write("plain.gltf", |it| it.plain)?])
}

/// The camera of the thumbnail, which the backdrop fills.
pub(super) fn camera() -> Camera {
    let view = Mat4::from_translation(Vec3::NEG_Z * 4.5 * 18_f32.sqrt())
        * Mat4::from_rotation_x(22_f32.to_radians())
        * Mat4::from_rotation_y(-38_f32.to_radians());
    let lens = vulkan::perspective(1.0, 1.0, 1.0, 100.0);
    let corners = [[-3.0, -3.0], [-3.0, 3.0], [3.0, -3.0], [3.0, 3.0]];
    let project = |[x, y]: [f32; 2]| (lens * view).project_point3(Vec3::new(x, y, BACKDROP_Z));
    let outline = Bounds::from_iter(corners.map(project));
    let scale = 1.84 / outline.size().truncate().max_element();
    let crop = Mat4::from_scale(Vec3::new(scale, scale, 1.0))
        * Mat4::from_translation(-outline.center().with_z(0.0));
    Camera::new(view, crop * lens, DepthOrder::Normal)
}

/// The colour in the middle of each tile.
fn colors(picture: &Picture, camera: &Camera) -> Vec<[u8; 4]> {
    let at = |tile| camera.project(center(tile), Vec2::splat(SIDE as f32)).unwrap().as_uvec2();
    (0..tiles().len()).map(at).map(|at| picture.at(at.x, at.y)).collect()
}

fn are_alike(a: [u8; 4], b: [u8; 4]) -> bool {
    a.iter().zip(b).all(|(a, b)| a.abs_diff(b) <= 3)
}

#[track_caller]
fn assert_alike(what: &str, found: &[[u8; 4]], expected: &[[u8; 4]]) {
    let all = tiles().into_iter().map(|tile| tile.name).zip(found.iter().zip(expected));
    let wrong = Vec::from_iter(all.filter(|(_, (a, b))| !are_alike(**a, **b)));
    assert!(wrong.is_empty(), "{what}: {wrong:?}");
}

#[test]
fn every_feature_of_a_material_shows_alike_in_a_thumbnail_a_viewer_and_the_scene() {
    on_one_topology(|rig| {
        let renderers = Renderers::new(rig)?;
        let folder = tempfile::tempdir()?;
        let camera = camera();
        let shoot = |path: PathBuf| -> Outcome<_> {
            let thumbnail = renderers.thumbnail(&path)?;
            let viewer = renderers.viewer(&path, &camera, SRGB)?;
            Ok([thumbnail, viewer, renderers.scene(&path, &camera)?].map(|it| colors(&it, &camera)))
        };
        let [featured, plain] = write_models(folder.path())?;
        let featured = shoot(featured)?;
        let plain = shoot(plain)?;
        assert_alike("the thumbnail and the viewer", &featured[0], &featured[1]);

        let index = |name| tiles().iter().position(|tile| tile.name == name).unwrap();
        let ways = ["the thumbnail", "the viewer", "the scene"];
        for (way, (featured, plain)) in ways.into_iter().zip(featured.iter().zip(&plain)) {
            assert_alike(way, featured, plain);
            // Agreement would mean nothing if these made no difference.
            for (a, b) in [
                ("colour map", "below the cut-off"),
                ("colour map", "metal map"),
                ("colour map", "occlusion map"),
                ("normal map", "normal map from behind"),
                ("normal map", "mirrored normal map"),
                ("blending", "below the cut-off"),
            ] {
                assert!(!are_alike(plain[index(a)], plain[index(b)]), "{way}: {a}, {b}");
            }
            let [red, green, blue, _] = featured[index("emissive map")];
            assert!(red < blue && blue < green && green > 200, "{way}: {red} {green} {blue}");
        }
        Ok(())
    });
}

#[test]
fn a_mirror_camera_and_a_unorm_target_change_nothing_about_a_surface() {
    on_one_topology(|rig| {
        let renderers = Renderers::new(rig)?;
        let folder = tempfile::tempdir()?;
        let [featured, plain] = write_models(folder.path())?;
        let camera = camera();
        let usual = colors(&renderers.viewer(&plain, &camera, SRGB)?, &camera);
        let unorm = renderers.viewer(&plain, &camera, vk::Format::R8G8B8A8_UNORM)?;
        assert_alike("UNORM", &colors(&unorm, &camera), &usual);

        let flip = Mat4::from_scale(Vec3::new(1.0, -1.0, 1.0));
        let mirror = Camera::new(camera.view, flip * camera.projection, camera.depth_order);
        let mirrored = renderers.viewer(&featured, &mirror, SRGB)?;
        assert_alike("upside down", &colors(&mirrored, &mirror), &usual);
        Ok(())
    });
}

#[test]
fn a_sheet_that_faces_away_gets_a_thumbnail_of_its_front() {
    on_one_topology(|rig| {
        let renderers = Renderers::new(rig)?;
        let folder = tempfile::tempdir()?;
        let path = folder.path().join("away.gltf");
        let red = paint([1.0, 0.0, 0.0, 1.0], &Value::Null, json!({}));
        squares::write(&path, [Square { baked: Mat4::from_rotation_y(PI), ..red }])?;
        let [red, green, _, alpha] = renderers.thumbnail(&path)?.at(SIDE / 2, SIDE / 2);
        assert!(red > 120 && green < 70 && alpha == 255, "{red} {green} {alpha}");
        Ok(())
    });
}

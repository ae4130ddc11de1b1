//! The models of the corpus that exporters and users have really made.

use kelson_gfx::model::Model;
use kelson_tests::{Outcome, Picture, corpus, on_one_topology};

use super::{Renderers, SIDE};

fn is_brick([red, green, blue, alpha]: [u8; 4]) -> bool {
    alpha == 255 && red > 70 && green < red / 4 * 3 && blue < red / 4 * 3
}

fn is_blue([red, _, blue, alpha]: [u8; 4]) -> bool {
    alpha == 255 && blue > 120 && red < blue / 2
}

fn is_bright_green([red, green, _, alpha]: [u8; 4]) -> bool {
    alpha == 255 && green > 240 && red < 200
}

/// How many separate patches of more than a few pixels pass the test.
fn patches(picture: &Picture, test: fn([u8; 4]) -> bool) -> usize {
    let mut left = Vec::from_iter(picture.pixels.iter().map(|&it| test(it)));
    let mut count = 0;
    while let Some(first) = left.iter().position(|&it| it) {
        let mut pending = vec![first];
        let mut size = 0;
        while let Some(at) = pending.pop() {
            if left.get_mut(at).is_some_and(std::mem::take) {
                size += 1;
                let steps = [1, -1, SIDE as isize, -(SIDE as isize)];
                pending.extend(steps.map(|step| at.wrapping_add_signed(step)));
            }
        }
        count += usize::from(size > 8);
    }
    count
}

fn share(picture: &Picture, test: impl Fn([u8; 4]) -> bool) -> f32 {
    picture.pixels.iter().filter(|it| test(**it)).count() as f32 / picture.pixels.len() as f32
}

#[test]
#[cfg_attr(not(corpus), ignore = "needs KELSON_CORPUS")]
fn gltf_files_from_the_field_give_their_right_results() {
    on_one_topology(|rig| {
        let renderers = Renderers::new(rig)?;
        let path = |name: &str| corpus(&format!("field/gltf-{name}"));
        let shoot = |name| renderers.thumbnail(&path(name));
        let middle = |name| -> Outcome<_> { Ok(shoot(name)?.at(SIDE / 2, SIDE / 2)) };
        let [red, green, blue, _] = middle("back-faces/toon_ball.glb")?;
        assert!(red > green && green > blue && red > 150, "{red} {green} {blue}");
        assert!(is_brick(middle("glass/glass_dome.glb")?));
        assert!(is_brick(middle("required-material/ClearCoatCarPaint/ClearCoatCarPaint.gltf")?));
        assert!(share(&shoot("emissive-only/baked_crate.glb")?, is_brick) > 0.25);
        assert_eq!(patches(&shoot("second-uv/wall_uv2.glb")?, is_bright_green), 1);

        let colour = |name| renderers.thumbnail(&corpus(&format!("field/colour/{name}.gltf")));
        let upright = colour("exif")?;
        assert!(is_brick(upright.at(SIDE / 2, SIDE / 4)), "red is not on top");

        let cubes = Model::load(path("instancing/SimpleInstancing/SimpleInstancing.gltf"))?;
        assert_eq!(cubes.parts().count(), 125);
        let bun = Model::load(path("morph-weights/bun_shapekey.glb"))?;
        let size = bun.bounds(&bun.rest_pose()).size();
        assert!((size.x - 2.0).abs() < 1e-3 && (size.y - 0.8).abs() < 1e-3, "{size}");
        #[cfg(feature = "compression")]
        {
            let head = shoot("compressed/monkey_draco.glb")?;
            assert!(share(&head, is_brick) > 0.15);
            let tolerance = kelson_tests::Tolerance { channel: 16, fraction: 0.01 };
            head.compare(&shoot("compressed/monkey_meshopt.glb")?, tolerance)?;
        }
        Ok(())
    });
}

#[test]
#[cfg_attr(not(corpus), ignore = "needs KELSON_CORPUS")]
fn obj_files_from_the_field_give_their_right_results() {
    on_one_topology(|rig| {
        let renderers = Renderers::new(rig)?;
        let path = |kind: &str, name: &str| corpus(&format!("field/obj-{kind}/{name}/{name}.obj"));
        let shoot = |kind, name| renderers.thumbnail(&path(kind, name));
        assert_eq!(patches(&shoot("texture-scale", "wall_scaled")?, is_blue), 9);
        assert!(is_brick(shoot("material-lost", "empty_map")?.at(SIDE / 2, SIDE / 2)));
        let wall = shoot("windows-nan", "vn_ind")?;
        assert!(patches(&wall, is_blue) == 1 && share(&wall, is_brick) > 0.25);
        for name in ["lower_kd", "opt_after", "abs_sub"] {
            shoot("material-lost", name)?.compare(&wall, Default::default())?;
        }
        let covered = |picture: &Picture| share(picture, |it| it[3] > 127);
        let domes = shoot("map-bump", "wall_bump")?;
        let leaf = covered(&shoot("alpha-map", "leaf")?) / covered(&domes);
        assert!((0.36..0.42).contains(&leaf), "{leaf}");
        let flat = domes.at(SIDE / 2, SIDE / 2)[1];
        assert!(share(&domes, |it| it[3] == 255 && it[1].abs_diff(flat) > 8) > 0.05);

        let head = Model::load(path("smoothing", "monkey_smooth"))?;
        let head = &head.meshes()[0].primitives[0];
        assert!(head.positions.len() * 4 < head.indices.len(), "its faces share no normals");
        let ball = Model::load(corpus("field/obj-far-origin/survey_ball.obj"))?;
        let middle = ball.meshes()[0].bounds.center();
        let positions = &ball.meshes()[0].primitives[0].positions;
        assert!(positions.iter().all(|it| (it.distance(middle) - 2.0).abs() < 0.005));
        Ok(())
    });
}

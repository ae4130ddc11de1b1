//! Thumbnails of models.

use std::fs;
use std::path::{Path, PathBuf};

use kelson_gfx::decode::encode_png;
use kelson_gfx::previews::{NoThumbnail, Previews};
use kelson_gfx::runtime::{Error, Priority};
use kelson_gfx::{Gpu, TextureCache};
use kelson_tests::strict::Queues;
use kelson_tests::{Outcome, Picture, Rig, Tolerance, corpus, on_each_topology, on_one_topology};
use tempfile::TempDir;

use super::{occupy, open, read, until};

/// An upright square that faces +Z, in the material `paint`.
const SQUARE: &str = "mtllib paint.mtl\nusemtl paint\nv 0 0 0\nv 1 0 0\nv 1 1 0\nv 0 1 0
vt 0 0\nvt 1 0\nvt 1 1\nvt 0 1\nf 1/1 2/2 3/3 4/4\n";

struct Studio {
    gpu: Gpu,
    previews: Previews,
    dir: TempDir,
}

impl Studio {
    fn new(rig: &Rig) -> Outcome<Self> {
        let gpu = open(rig)?;
        let previews = Previews::new(&TextureCache::new(&gpu)?);
        Ok(Self { gpu, previews, dir: tempfile::tempdir()? })
    }

    fn file(&self, name: &str, contents: impl AsRef<[u8]>) -> Outcome<PathBuf> {
        let path = self.dir.path().join(name);
        fs::write(&path, contents)?;
        Ok(path)
    }

    fn shoot(&self, path: &Path, size: u32) -> Outcome<Picture> {
        read(&self.gpu, &self.previews.thumbnail(path, size).unwrap().wait()?.image())
    }

    fn error(&self, name: &str, contents: impl AsRef<[u8]>) -> Outcome<Error> {
        let error = self.previews.thumbnail(&self.file(name, contents)?, 32).unwrap().wait().err();
        Ok(error.filter(|error| error.to_string().contains(name)).expect(name))
    }
}

/// A cube with this side and lowest corner.
fn cube(side: f32, corner: f32) -> String {
    let vertex = |n: u8| [n & 1, n >> 1 & 1, n >> 2].map(|bit| corner + side * f32::from(bit));
    let vertices = (0..8).map(vertex).map(|[x, y, z]| format!("v {x:e} {y:e} {z:e}\n"));
    vertices.collect::<String>()
        + "f 1 3 4 2\nf 5 6 8 7\nf 1 2 6 5\nf 3 7 8 4\nf 1 5 7 3\nf 2 4 8 6\n"
}

#[track_caller]
fn assert_well_framed(picture: &Picture) {
    let side = picture.size[0];
    let covered = |at: &[u32; 2]| picture.at(at[0], at[1])[3] > 0;
    let covered: Vec<_> = (0..side * side).map(|i| [i % side, i / side]).filter(covered).collect();
    let margins = [0, 1].map(|axis| {
        let places = covered.iter().map(|at| at[axis]);
        [places.clone().min().expect("it is empty"), side - 1 - places.max().unwrap()]
    });
    let tightest = *margins.as_flattened().iter().min().unwrap();
    assert!((1..=side / 12).contains(&tightest), "{margins:?}");
    assert!(margins.iter().all(|[low, high]| low.abs_diff(*high) <= side / 24), "{margins:?}");
}

#[test]
fn a_cube_is_framed_lit_and_smooth() {
    on_each_topology(|rig| {
        let studio = Studio::new(rig)?;
        let picture = studio.shoot(&studio.file("cube.obj", cube(1.0, 0.0))?, 64)?;
        assert_well_framed(&picture);
        let [top, front, right] = [[32, 9], [20, 36], [48, 36]].map(|[x, y]| picture.at(x, y)[1]);
        let steps = [top.abs_diff(front), front.abs_diff(right), top.abs_diff(right)];
        assert!(steps.iter().all(|&step| step > 6), "{top} {front} {right}");
        // Straight alpha: the rim is as bright as the faces.
        let rim: Vec<_> = picture.pixels.iter().filter(|it| (1..255).contains(&it[3])).collect();
        assert!(rim.len() > 80 && rim.iter().all(|it| it[1] + 4 >= top.min(front).min(right)));
        Ok(())
    });
}

#[test]
fn units_and_place_make_no_difference_and_any_size_works() {
    on_one_topology(|rig| {
        let studio = Studio::new(rig)?;
        let path = studio.file("cube.obj", cube(1.0, 0.0))?;
        let usual = studio.shoot(&path, 64)?;
        for (side, corner) in [(1e-20, 0.0), (1e25, -1e25), (2.0, 1000.0)] {
            let picture =
                studio.shoot(&studio.file(&format!("{side:e}.obj"), cube(side, corner))?, 64)?;
            picture.compare(&usual, Tolerance { channel: 20, fraction: 0.005 })?;
        }
        for (asked, side) in [(0, 1), (1, 1), (37, 37), (700, 700)] {
            assert_eq!(studio.shoot(&path, asked)?.size, [side; 2]);
        }
        Ok(())
    });
}

#[test]
fn a_texture_is_shown_upright_and_a_missing_one_is_left_out() {
    on_each_topology(|rig| {
        let studio = Studio::new(rig)?;
        let quarter = |x: u32, y: u32| match (x < 8, y < 8) {
            (true, true) => [255, 0, 0, 255],
            (false, true) => [0, 255, 0, 255],
            (_, false) => [0, 0, 255, 255],
        };
        studio.file("paint.mtl", "newmtl paint\nKd 1 1 1\nmap_Kd paint.png\n")?;
        let [r, g, b, a] = studio.shoot(&studio.file("bare.obj", SQUARE)?, 32)?.at(16, 16);
        assert!(r.min(g).min(b) > 150 && a == 255);

        let texels: Vec<_> = (0..256).flat_map(|i| quarter(i % 16, i / 16)).collect();
        studio.file("paint.png", encode_png([16, 16], &texels)?)?;
        let picture = studio.shoot(&studio.file("square.obj", SQUARE)?, 64)?;
        for (channel, [x, y]) in [[20, 16], [42, 20], [32, 44]].into_iter().enumerate() {
            let pixel = picture.at(x, y);
            assert!((0..3).all(|c| (pixel[c] > 120) == (c == channel)), "{channel}: {pixel:?}");
        }
        Ok(())
    });
}

#[test]
fn a_see_through_material_keeps_its_alpha_and_its_colour() {
    on_one_topology(|rig| {
        let studio = Studio::new(rig)?;
        studio.file("paint.mtl", "newmtl paint\nKd 1 0 0\n")?;
        let [opaque, ..] = studio.shoot(&studio.file("wall.obj", SQUARE)?, 32)?.at(16, 16);
        studio.file("paint.mtl", "newmtl paint\nKd 1 0 0\nd 0.5\n")?;
        let [r, g, _, a] = studio.shoot(&studio.file("glass.obj", SQUARE)?, 32)?.at(16, 16);
        assert!(r.abs_diff(opaque) <= 3 && g < 80 && a.abs_diff(128) <= 1, "{r} {g} {a}");
        Ok(())
    });
}

#[test]
fn requests_share_one_render_which_is_ready_only_after_its_fence() {
    on_one_topology(|rig| {
        let studio = Studio::new(rig)?;
        let path = studio.file("cube.obj", cube(1.0, 0.0))?;
        let gate = rig.layer().close_gate(Queues::All);
        let spellings = [path, studio.dir.path().join("./cube.obj")];
        let [first, second] = spellings.map(|path| studio.previews.thumbnail(&path, 32).unwrap());
        until("it was submitted", || (rig.layer().held_batches() > 0).then_some(()));
        assert!(!first.is_finished() && !second.is_finished());
        drop(gate);
        assert_eq!(first.wait()?.image().id(), second.wait()?.image().id());
        Ok(())
    });
}

#[test]
fn urgent_requests_go_first_and_dropped_ones_not_at_all() {
    on_one_topology(|rig| {
        let studio = Studio::new(rig)?;
        let ask = |name: &str| -> Outcome<_> {
            Ok(studio.previews.thumbnail(&studio.file(name, cube(1.0, 0.0))?, 32).unwrap())
        };
        ask("warm.obj")?.wait()?;
        let busy = occupy(&studio.gpu);
        let mut all = (0..12).map(|n| ask(&format!("{n}.obj"))).collect::<Outcome<Vec<_>>>()?;
        all.drain(..4);
        all[5].set_priority(Priority::High);
        rig.layer().take_submits();
        drop(busy);
        until("all were rendered", || all.iter().all(|it| it.is_ready()).then_some(()));
        let first = all.iter().map(|it| it.try_get().unwrap().image().id()).min();
        assert_eq!(first, Some(all[5].wait()?.image().id()));
        assert_eq!(rig.layer().take_submits().len(), all.len());
        Ok(())
    });
}

#[test]
fn a_broken_file_is_told_from_one_with_nothing_to_show() {
    on_one_topology(|rig| {
        let studio = Studio::new(rig)?;
        let pointer = "version https://git-lfs.github.com/spec/v1\noid sha256:0123\nsize 5\n";
        for (name, contents, cause) in [
            ("empty.glb", "", "empty"),
            ("pointer.glb", pointer, "LFS"),
            ("cut.gltf", "{\"asset\": ", "JSON"),
            ("index.obj", "v 0 0 0\nf 1 2 3\n", "bounds"),
        ] {
            let error = studio.error(name, contents)?;
            assert!(error.to_string().contains(cause), "{error}");
            assert!(error.downcast_ref::<NoThumbnail>().is_none(), "{error}");
        }
        for (name, contents) in [
            ("clips.gltf", r#"{"asset": {"version": "2.0"}}"#),
            ("main.obj", "d\x06\x05\0\0\0\0\0\x12\x34\0\0 and so on, as a compiler writes"),
            ("point.obj", "v 1 1 1\nv 1 1 1\nv 1 1 1\nf 1 2 3\n"),
        ] {
            let error = studio.error(name, contents)?;
            assert!(error.downcast_ref::<NoThumbnail>().is_some(), "{error}");
        }
        Ok(())
    });
}

#[test]
#[cfg_attr(not(corpus), ignore = "needs KELSON_CORPUS")]
fn real_models_are_framed_and_the_fox_has_its_fur() {
    on_one_topology(|rig| {
        let studio = Studio::new(rig)?;
        for name in ["gltf/RiggedFigure.glb", "gltf/RiggedSimple.glb", "obj/WusonOBJ.obj"] {
            assert_well_framed(&studio.shoot(&corpus(name), 128)?);
        }
        let fox = studio.shoot(&corpus("gltf/Fox.glb"), 128)?;
        assert_well_framed(&fox);
        let orange = |it: &&[u8; 4]| it[3] == 255 && it[0] / 2 > it[2];
        assert!(fox.pixels.iter().filter(orange).count() > 1000);
        fox.compare(&studio.shoot(&corpus("gltf/Fox/Fox.gltf"), 128)?, Tolerance::default())?;
        Ok(())
    });
}

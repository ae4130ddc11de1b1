//! `kelson deferred`.

use std::fs;
use std::path::Path;
use std::process::{Command, Output};
use std::sync::LazyLock;

use kelson_gfx::decode::encode_png;
use kelson_gfx::rhi::{Device, Features};
use kelson_tests::{Picture, Tolerance, Topology, run_clean};
use serde_json::json;
use tempfile::tempdir;

use crate::{errors, kelson, run};

const EXACT: Tolerance = Tolerance { channel: 0, fraction: 0.0 };

static FEATURES: LazyLock<Features> = LazyLock::new(|| {
    kelson_tests::strict::setup().unwrap();
    *Device::builder().build().unwrap().features()
});

/// What the device lacks for these arguments, as the sample calls it.
fn lacking(arguments: &str) -> Option<&'static str> {
    let needs = [
        ("mesh shaders", FEATURES.task_shader || !arguments.contains("mesh")),
        ("ray pipelines", FEATURES.ray_pipelines || !arguments.contains("rays")),
        ("descriptor indexing", FEATURES.descriptor_indexing),
        ("indirect draws with a count", FEATURES.draw_indirect_count),
    ];
    needs.into_iter().find(|(_, met)| !met).map(|(what, _)| what)
}

fn deferred(dir: &Path, arguments: &str) -> Command {
    let mut command = kelson();
    command.current_dir(dir).arg("deferred").args(arguments.split_whitespace());
    command
}

/// Whether the device can do this. If not, the sample must say so, with status 2.
#[track_caller]
fn can(arguments: &str) -> bool {
    let Some(what) = lacking(arguments) else { return true };
    let dir = tempdir().unwrap();
    let said = errors(&run(deferred(dir.path(), arguments).args(["--out", "out.png"]), 2));
    assert!(said.contains(what) && !dir.path().join("out.png").exists(), "{said}");
    kelson_tests::skip(format_args!("this device lacks {what}, so only its refusal is checked"));
    false
}

/// The picture, and the numbers of objects, of drawn ones and of hidden ones.
#[track_caller]
fn draw(dir: &Path, arguments: &str) -> (Picture, [u32; 3]) {
    let output = run(deferred(dir, arguments).args(["--out", "out.png"]), 0);
    (Picture::load(&dir.join("out.png")).unwrap(), counts(&output))
}

fn counts(output: &Output) -> [u32; 3] {
    let printed = String::from_utf8_lossy(&output.stdout);
    let line = printed.lines().find(|line| line.contains(" objects, ")).expect("a summary");
    Vec::from_iter(line.split(' ').filter_map(|word| word.parse().ok())).try_into().unwrap()
}

fn count(picture: &Picture, test: impl Fn([u8; 4]) -> bool) -> usize {
    picture.pixels.iter().filter(|pixel| test(**pixel)).count()
}

fn is_magenta([r, g, b, _]: [u8; 4]) -> bool {
    r.min(b) / 2 > g
}

/// An upright square that faces both the sun and the camera in some of its copies. Its one texel is
/// magenta with this alpha, which decides whether all of it is cut out.
fn write_sign(dir: &Path, alpha: u8) {
    let corners: [[f32; 5]; 6] = [[0, 0], [1, 0], [1, 1], [0, 0], [1, 1], [0, 1]]
        .map(|[x, y]| [x, y, 0, x, y].map(|it: u8| it.into()));
    let bytes = Vec::from_iter(corners.as_flattened().iter().flat_map(|it| it.to_le_bytes()));
    let accessor = |offset, kind| json!({"bufferView": 0, "byteOffset": offset, "componentType": 5126, "count": 6, "type": kind});
    let mut positions = accessor(0, "VEC3");
    positions["min"] = json!([0, 0, 0]);
    positions["max"] = json!([1, 1, 0]);
    let document = json!({
        "asset": {"version": "2.0"},
        "scenes": [{"nodes": [0]}],
        "nodes": [{"mesh": 0, "translation": [500, 20, 0], "scale": [-30, 30, 30]}],
        "meshes": [{"primitives": [{"attributes": {"POSITION": 0, "TEXCOORD_0": 1}, "material": 0}]}],
        "materials": [{
            "pbrMetallicRoughness": {"baseColorTexture": {"index": 0}, "metallicFactor": 0},
            "alphaMode": "MASK",
            "doubleSided": true,
        }],
        "textures": [{"source": 0}],
        "images": [{"uri": "paint.png"}],
        "accessors": [positions, accessor(12, "VEC2")],
        "bufferViews": [{"buffer": 0, "byteLength": bytes.len(), "byteStride": 20}],
        "buffers": [{"uri": "sign.bin", "byteLength": bytes.len()}],
    });
    fs::write(dir.join("sign.gltf"), document.to_string()).unwrap();
    fs::write(dir.join("sign.bin"), bytes).unwrap();
    fs::write(dir.join("paint.png"), encode_png([1, 1], &[255, 0, 255, alpha]).unwrap()).unwrap();
}

#[test]
fn every_method_is_clean_and_whole_on_every_topology() {
    let dir = tempdir().unwrap();
    for method in ["--geometry vertex --shadows map", "--geometry mesh --shadows rays"] {
        if !can(method) {
            continue;
        }
        for topology in Topology::under_test() {
            let arguments = format!("{method} --copies 12 --width 160 --frames 3 --out out.png");
            let output = run_clean(&mut deferred(dir.path(), &arguments), *topology);
            // The one warning is about how the harness turns validation on.
            let said = errors(&output).replace("warning: VALIDATION-SETTINGS", "");
            assert!(!said.contains("warning") && !said.contains("error: V"), "{said}");
            let picture = Picture::load(&dir.path().join("out.png")).unwrap();
            let sky = count(&picture, |[r, _, b, _]| b > 130 && b / 4 * 3 > r);
            let grass = count(&picture, |[r, g, b, _]| g.saturating_add(10) > r && g / 3 * 2 > b);
            let red_roofs = count(&picture, |[r, g, b, _]| r / 2 > g.max(b));
            assert!(
                sky > 500 && grass > 200 && red_roofs > 3,
                "{sky} {grass} {red_roofs} on {topology}"
            );
        }
    }
}

#[test]
fn culling_changes_no_pixel_and_meshlets_give_the_same_picture() {
    let dir = tempdir().unwrap();
    let mut pictures = Vec::new();
    for geometry in ["vertex", "mesh"] {
        let method = format!("--geometry {geometry} --shadows map");
        if !can(&method) {
            continue;
        }
        let arguments = format!("{method} --copies 150 --width 240 --frames 3 --no-overlays");
        let (culled, [objects, drawn, hidden]) = draw(dir.path(), &arguments);
        assert!(hidden > 10 && drawn + hidden < objects, "{objects} {drawn} {hidden}");
        let (whole, counts) = draw(dir.path(), &format!("{arguments} --no-culling"));
        assert_eq!(counts, [objects, objects, 0]);
        assert_eq!(culled.compare(&whole, EXACT), Ok(()), "{geometry}");
        if pictures.is_empty() {
            let marked = draw(dir.path(), &arguments.replace("--no-overlays", "")).0;
            let below_the_caption = marked.pixels.iter().zip(&culled.pixels).skip(240 * 40);
            assert!(below_the_caption.filter(|(marked, plain)| marked != plain).count() > 30);
        }
        pictures.push(culled);
    }
    if let [vertex, mesh] = &pictures[..] {
        assert_eq!(mesh.compare(vertex, Tolerance { channel: 2, fraction: 0.001 }), Ok(()));
    }
}

#[test]
fn both_kinds_of_shadow_fall_on_the_same_ground_and_pass_through_holes() {
    let dir = tempdir().unwrap();
    let mut kinds = Vec::new();
    for shadows in ["map", "rays"] {
        let method = format!("--geometry vertex --shadows {shadows}");
        if !can(&method) {
            continue;
        }
        let [solid, cut_out] = [255, 0].map(|alpha| {
            write_sign(dir.path(), alpha);
            draw(dir.path(), &format!("sign.gltf {method} --copies 8 --width 320 --no-overlays")).0
        });
        assert!(count(&solid, is_magenta) > 1000 && count(&cut_out, is_magenta) == 0);
        let darkened = |(with, without): (&[u8; 4], &[u8; 4])| {
            !is_magenta(*with) && with[1] >= with[2] && with[1] < without[1] / 5 * 4
        };
        kinds.push(Vec::from_iter(solid.pixels.iter().zip(&cut_out.pixels).map(darkened)));
    }
    let shaded = |pixels: &[bool]| pixels.iter().filter(|it| **it).count();
    kinds.iter().for_each(|kind| assert!(shaded(kind) > 150, "{}", shaded(kind)));
    if let [map, rays] = &kinds[..] {
        let differing = map.iter().zip(rays).filter(|(map, rays)| map != rays).count();
        assert!(differing < shaded(rays) / 3, "{differing} of {}", shaded(rays));
    }
}

#[test]
fn a_bad_model_or_texture_is_named_and_no_input_is_overwritten() {
    let dir = tempdir().unwrap();
    let said = |arguments, status| errors(&run(&mut deferred(dir.path(), arguments), status));
    assert!(said("absent.glb --out out.png", 1).contains("absent.glb"));
    write_sign(dir.path(), 255);
    assert!(said("sign.gltf --out paint.png", 2).contains("would overwrite"));
    if can("") {
        fs::remove_file(dir.path().join("paint.png")).unwrap();
        let said = said("sign.gltf --copies 2 --width 16 --out out.png", 1);
        assert_eq!(said.matches("error: paint.png").count(), 1, "{said}");
        assert_eq!(Picture::load(&dir.path().join("out.png")).unwrap().size, [16, 9]);
    }
}

mod window {
    use super::*;

    #[test]
    fn it_draws_its_frames_and_ends() {
        if can("") {
            let mut command = deferred(Path::new("."), "--copies 12 --width 160 --frames 5");
            let [objects, drawn, _] =
                counts(&run_clean(&mut command, kelson_tests::usual_topology()));
            assert!((3..=objects).contains(&drawn));
        }
    }
}

//! `kelson scene`.

use std::fs;
use std::io::Cursor;
use std::process::Command;

use kelson_strict_layer::{LAYERS, Topology};
use tempfile::{TempDir, tempdir};

use crate::{errors, kelson, run};

fn scene(dir: &TempDir, arguments: &str) -> Command {
    let mut command = kelson();
    command.current_dir(dir).args(["scene", "--width", "160", "--out", "scene.png"]);
    command.args(arguments.split_whitespace());
    command
}

/// How many pixels of the picture pass each test.
fn count<const N: usize>(dir: &TempDir, tests: [fn([u8; 4]) -> bool; N]) -> [usize; N] {
    let file = Cursor::new(fs::read(dir.path().join("scene.png")).unwrap());
    let mut pixels = vec![[0; 4]; 160 * 90];
    let mut reader = png::Decoder::new(file).read_info().unwrap();
    reader.next_frame(pixels.as_flattened_mut()).unwrap();
    tests.map(|test| pixels.iter().filter(|&&pixel| test(pixel)).count())
}

#[test]
fn the_sample_is_clean_and_whole_on_every_topology() {
    for topology in Topology::under_test() {
        let dir = tempdir().unwrap();
        let mut command = scene(&dir, "--frames 3");
        let layers = std::env::join_paths(LAYERS.map(|name| name.to_str().unwrap())).unwrap();
        command
            .env("VK_INSTANCE_LAYERS", layers)
            .env("KELSON_STRICT_TOPOLOGY", topology.to_string())
            .env("VK_LAYER_ENABLES", "VK_VALIDATION_FEATURE_ENABLE_SYNCHRONIZATION_VALIDATION_EXT");
        let output = run(&mut command, 0);
        let said = errors(&output) + &String::from_utf8_lossy(&output.stdout);
        assert!(said.contains("findings 0") && !said.contains("Validation Error"), "{said}");
        let [sky, cloud, grass, fire] = count(
            &dir,
            [
                |[r, _, b, _]| b > 170 && r < 120,
                |[r, g, b, _]| r.min(g).min(b) > 195,
                |[r, g, b, _]| g > r && g / 3 * 2 > b,
                |[r, g, b, _]| r > 235 && g > 140 && b < 170,
            ],
        );
        assert!(
            sky > 500 && cloud > 500 && grass > 2000 && fire > 15,
            "{sky} {cloud} {grass} {fire}"
        );
    }
}

#[test]
fn a_missing_model_is_named_once_and_its_placeholder_is_drawn() {
    let dir = tempdir().unwrap();
    let said = errors(&run(&mut scene(&dir, "absent.glb --frames 3"), 1));
    assert_eq!(said.matches("absent.glb").count(), 1, "{said}");
    assert!(count(&dir, [|[r, g, b, _]| r.min(b) / 2 > g])[0] > 100);
}

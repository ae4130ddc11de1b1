//! `kelson scene`.

use std::process::Command;

use kelson_tests::{Picture, Topology, run_clean};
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
    let pixels = Picture::load(&dir.path().join("scene.png")).unwrap().pixels;
    tests.map(|test| pixels.iter().filter(|&&pixel| test(pixel)).count())
}

#[test]
fn the_sample_is_clean_and_whole_on_every_topology() {
    for topology in Topology::under_test() {
        let dir = tempdir().unwrap();
        run_clean(&mut scene(&dir, "--frames 3"), *topology);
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

mod window {
    #[test]
    fn the_viewer_shows_its_frames_and_ends() {
        let mut command = crate::kelson();
        command.args(["scene", "--width", "160", "--frames", "3"]);
        kelson_tests::run_clean(&mut command, kelson_tests::usual_topology());
    }
}

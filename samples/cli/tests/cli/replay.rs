//! `--record`, and `kelson replay`.

use std::fs;
use std::process::Command;
use std::time::Duration;

use kelson_gfx::debug::{Drawer, Replay};
use kelson_gfx::glam::Vec3;
use kelson_tests::{Picture, Tolerance, Topology, run_clean};
use tempfile::TempDir;

use crate::{errors, kelson, run};

fn command(dir: &TempDir, arguments: &str) -> Command {
    let mut command = kelson();
    command.current_dir(dir).args(arguments.split(' '));
    command
}

fn picture(dir: &TempDir, arguments: &str) -> Picture {
    run_clean(command(dir, arguments).args(["--out", "out.png"]), Topology::under_test()[0]);
    Picture::load(&dir.path().join("out.png")).unwrap()
}

#[test]
#[cfg(feature = "rapier")]
fn each_step_is_a_frame_that_gives_the_live_picture() {
    let dir = tempfile::tempdir().unwrap();
    let live = picture(&dir, "forces --time 0.5 --record a.kdr");
    assert!(picture(&dir, "replay a.kdr") == live);
    let earlier = picture(&dir, "forces --time 0.2");
    assert!(picture(&dir, "replay a.kdr --frame 12") == earlier && earlier != live);
    assert!(errors(&run(&mut command(&dir, "replay a.kdr --frame 31"), 2)).contains("0 to 30"));
}

#[test]
fn the_gallery_is_replayed_but_for_its_pillars() {
    let dir = tempfile::tempdir().unwrap();
    let live = picture(&dir, "lines --native --record a.kdr");
    let replayed = picture(&dir, "replay a.kdr");
    replayed.compare(&live, Tolerance { channel: 0, fraction: 0.03 }).unwrap();
    assert!(replayed.pixels[..1280 * 380] == live.pixels[..1280 * 380]);
}

#[test]
fn recording_needs_no_gpu() {
    let dir = tempfile::tempdir().unwrap();
    let mut command = command(&dir, "skeleton mannequin --time 0.25 --json --record a.kdr");
    run(command.env("KELSON_DEVICE", "there is no such device"), 0);
    let replay = Replay::open(dir.path().join("a.kdr")).unwrap();
    assert_eq!((replay.frame_count(), replay.duration().as_millis()), (16, 250));
    assert_eq!(replay.view().unwrap().size, [1280, 720]);
}

#[test]
fn a_recording_without_a_camera_is_framed_and_a_bad_one_is_refused() {
    let dir = tempfile::tempdir().unwrap();
    let path = dir.path().join("a.kdr");
    let debug = Drawer::new();
    let mut recorder = debug.record(&path).unwrap();
    for radius in [50.0, 60.0] {
        debug.sphere(Vec3::X * 900.0, radius).width(4.0);
        recorder.end_frame(Duration::ZERO);
    }
    recorder.finish().unwrap();
    let whole = fs::read(&path).unwrap();
    fs::write(&path, &whole[..whole.len() - 1]).unwrap();
    assert!(
        picture(&dir, "replay a.kdr").pixels.iter().filter(|it| **it == [255; 4]).count() > 2000
    );

    let problem = |arguments, status| errors(&run(&mut command(&dir, arguments), status));
    assert!(problem("replay a.kdr --out a.kdr", 2).contains("overwrite the input"));
    assert!(problem("lines --record a.kdr --out ./a.kdr", 2).contains("one file"));
    assert!(problem("replay a.kdr --frame 1 --out b.png", 2).contains("0 to 0"));
    assert!(problem("replay out.png --out b.png", 1).contains("out.png: it is not a recording"));
    fs::write(&path, [&whole[..whole.len() - 1], b"!"].concat()).unwrap();
    assert!(problem("replay a.kdr --out b.png", 1).contains("a.kdr: the recording is damaged"));
    assert!(!dir.path().join("b.png").exists());
}

#[test]
#[cfg(target_os = "linux")]
fn a_full_disk_gives_one_error_and_the_rest_is_still_done() {
    let dir = tempfile::tempdir().unwrap();
    let output =
        run(&mut command(&dir, "skeleton mannequin --time 1 --record /dev/full --out a.png"), 1);
    let errors = errors(&output);
    let errors = Vec::from_iter(errors.lines().filter(|line| line.starts_with("error")));
    assert!(errors.len() == 1 && errors[0].contains("No space left"), "{errors:?}");
    assert!(dir.path().join("a.png").exists());
}

#[test]
#[cfg(target_os = "linux")]
fn an_earlier_recording_stays_until_there_is_a_first_frame() {
    let dir = tempfile::tempdir().unwrap();
    let path = dir.path().join("a.kdr");
    run(&mut command(&dir, "skeleton mannequin --time 0.25 --json --record a.kdr"), 0);
    let earlier = fs::read(&path).unwrap();
    let mut without_display = command(&dir, "lines --record a.kdr");
    run(without_display.env_remove("DISPLAY").env_remove("WAYLAND_DISPLAY"), 2);
    assert!(fs::read(&path).unwrap() == earlier);

    run(&mut command(&dir, "skeleton mannequin --time 0 --json --record a.kdr"), 0);
    assert_eq!(Replay::open(&path).unwrap().frame_count(), 1);
    assert!(fs::read(&path).unwrap().len() < earlier.len());
}

#[test]
#[cfg(unix)]
fn a_new_file_is_refused_for_both_outputs_however_it_is_spelled() {
    let dir = tempfile::tempdir().unwrap();
    fs::create_dir(dir.path().join("d")).unwrap();
    std::os::unix::fs::symlink("x", dir.path().join("link")).unwrap();
    for paths in ["d/../x --out x", "link --out x", "x --out link"] {
        let output = run(&mut command(&dir, &format!("skeleton mannequin --record {paths}")), 2);
        assert!(errors(&output).contains("one file"), "{paths}");
        assert!(!dir.path().join("x").exists() && dir.path().join("link").is_symlink());
    }
}

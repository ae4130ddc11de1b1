//! `kelson stream`.

use std::fs;
use std::process::Command;

use kelson_gfx::decode::encode_png;
use kelson_gfx::rhi::{Device, ImageDesc, vk::Format};
use kelson_tests::{Picture, Tolerance, Topology, run_clean};
use tempfile::{TempDir, tempdir};

use crate::{errors, kelson, rows, run};

const MIB: u64 = 1 << 20;
const ALIKE: Tolerance = Tolerance { channel: 6, fraction: 0.002 };

/// A folder `in` of names for one picture, which has detail at every size.
fn folder(count: usize) -> TempDir {
    let dir = tempdir().unwrap();
    let file = |n: usize| dir.path().join(format!("in/{n}.png"));
    let pixel = |n: u32| {
        let [x, y] = [n % 512, n / 512];
        [(x ^ y) as u8, (x / 8 + y / 8) as u8 % 2 * 200, (y / 2) as u8, 255]
    };
    let pixels = Vec::from_iter((0..512 * 512).flat_map(pixel));
    fs::create_dir(dir.path().join("in")).unwrap();
    fs::write(file(0), encode_png([512; 2], &pixels).unwrap()).unwrap();
    (1..count).for_each(|n| fs::hard_link(file(0), file(n)).unwrap());
    dir
}

fn stream(dir: &TempDir, arguments: &str) -> Command {
    let mut command = kelson();
    command.current_dir(dir).args(["stream", "--width", "160"]).args(arguments.split_whitespace());
    command
}

fn picture(dir: &TempDir, name: &str) -> Picture {
    Picture::load(&dir.path().join(name)).unwrap()
}

#[test]
fn twenty_times_the_budget_looks_as_with_no_limit_on_every_topology() {
    let dir = folder(16);
    run(&mut stream(&dir, "in --cache cache --frames 12 --budget 1000 --out all.png"), 0);
    run(&mut stream(&dir, "in --cache cache --frames 12 --budget 0.125 --out blurred.png"), 0);
    assert!(picture(&dir, "blurred.png").compare(&picture(&dir, "all.png"), ALIKE).is_err());
    for topology in Topology::under_test() {
        let arguments = "in --cache cache --frames 12 --budget 1 --out small.png --json";
        let [row] = &rows(&run_clean(&mut stream(&dir, arguments), *topology))[..] else {
            panic!("there must be one row")
        };
        let [textures, full, budget, peak] =
            ["textures", "full_bytes", "budget_bytes", "peak_bytes"]
                .map(|key| row[key].as_u64().unwrap());
        assert_eq!([textures, budget], [16, MIB]);
        assert!(full > 20 * MIB && (1..=MIB).contains(&peak), "{row}");
        picture(&dir, "small.png").compare(&picture(&dir, "all.png"), ALIKE).unwrap();
    }
}

#[test]
fn compressed_pictures_take_a_quarter() {
    kelson_tests::strict::setup().unwrap();
    let device = Device::builder().build().unwrap();
    let size = |format| device.image_footprint(&ImageDesc::d2(format, [512; 2])).unwrap().size;
    if size(Format::BC7_SRGB_BLOCK) >= size(Format::R8G8B8A8_SRGB) {
        return kelson_tests::skip("this driver keeps a decoded copy of each compressed image");
    }
    let dir = folder(1);
    let full =
        |arguments| rows(&run(&mut stream(&dir, arguments), 0))[0]["full_bytes"].as_u64().unwrap();
    assert!(full("in --frames 0 --json --compress") * 3 < full("in --frames 0 --json"));
}

#[test]
fn a_bad_picture_is_named_once_and_other_files_are_passed_over() {
    let dir = folder(2);
    fs::write(dir.path().join("in/broken.jpg"), "no picture at all, whatever its name").unwrap();
    fs::write(dir.path().join("in/notes.txt"), "notes").unwrap();
    fs::rename(dir.path().join("in/1.png"), dir.path().join("in/unnamed")).unwrap();
    for _ in 0..2 {
        let output = run(&mut stream(&dir, "in --cache in/cache --frames 1 --json"), 1);
        let said = errors(&output);
        assert!(said.matches("broken.jpg").count() == 1 && !said.contains("notes"), "{said}");
        assert_eq!(rows(&output)[0]["textures"], 2);
    }
}

#[test]
fn a_budget_too_small_for_anything_gives_one_message_and_a_picture() {
    let dir = folder(3);
    let output = run(&mut stream(&dir, "in --frames 5 --budget 0 --out grey.png --json"), 0);
    assert_eq!(errors(&output).matches("too small").count(), 1, "{}", errors(&output));
    assert_eq!(rows(&output)[0]["peak_bytes"], 0);
    assert!(picture(&dir, "grey.png").pixels.contains(&[128, 128, 128, 255]));
}

#[test]
fn wrong_usage_is_refused_and_overwrites_nothing() {
    let dir = folder(1);
    fs::create_dir(dir.path().join("empty")).unwrap();
    let before = fs::read(dir.path().join("in/0.png")).unwrap();
    for (arguments, status, cause) in [
        ("in --out in/0.png", 2, "overwrite"),
        ("in --json --budget nan", 2, "MiB"),
        ("absent --json", 1, "absent"),
        ("empty --json", 1, "no picture"),
    ] {
        let said = errors(&run(&mut stream(&dir, arguments), status));
        assert!(said.contains(cause), "{said}");
    }
    assert_eq!(fs::read(dir.path().join("in/0.png")).unwrap(), before);
}

#[test]
fn window_closes_after_its_frames() {
    let dir = folder(2);
    run_clean(&mut stream(&dir, "in --frames 8"), kelson_tests::usual_topology());
}

#[test]
fn a_cache_among_the_pictures_hides_none_adds_none_and_is_warned_of_once_if_damaged() {
    let dir = folder(2);
    for _ in 0..2 {
        let output = run(&mut stream(&dir, "in --cache in --frames 0 --json"), 0);
        assert_eq!(rows(&output)[0]["textures"], 2);
    }
    for entry in fs::read_dir(dir.path().join("in/kelson-textures")).unwrap() {
        let path = entry.unwrap().path();
        let mut bytes = fs::read(&path).unwrap();
        bytes[4096..].iter_mut().for_each(|byte| *byte ^= 1);
        fs::write(path, bytes).unwrap();
    }
    let output = run(&mut stream(&dir, ". --cache in --frames 0 --json"), 0);
    assert_eq!(rows(&output)[0]["textures"], 2);
    assert_eq!(errors(&output).matches("disk cache").count(), 1, "{}", errors(&output));
}

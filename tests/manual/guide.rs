//! The guide shows the program that is built, and that draws what the guide says.

use std::collections::BTreeMap;
use std::fs;
use std::process::Command;

use kelson_gfx::decode::encode_png;
use kelson_gfx::rhi::Device;
use kelson_tests::{Picture, run_clean, usual_topology};
use tempfile::tempdir;

use crate::pages::{Page, repository};

#[test]
fn the_guide_shows_every_file_of_its_program_as_it_is() {
    let project = repository().join("tests/manual/guide");
    let mut files = BTreeMap::new();
    for folder in ["src", "shaders"] {
        for entry in fs::read_dir(project.join(folder)).unwrap() {
            let name = format!("{folder}/{}", entry.unwrap().file_name().display());
            if !name.ends_with(".spv") && !name.ends_with(".sum") {
                let contents = fs::read_to_string(project.join(&name)).unwrap();
                files.insert(name, contents.replace('\r', ""));
            }
        }
    }
    for block in Page::all().iter().flat_map(Page::blocks) {
        if let Some((name, contents)) = block.guide_file() {
            assert_eq!(files.remove(name).as_deref(), Some(contents), "{name}");
        }
    }
    assert!(files.is_empty(), "the guide leaves out {:?}", files.keys());
}

#[test]
fn the_guides_program_draws_its_cubes_its_gallery_and_its_lines() {
    kelson_tests::strict::setup().unwrap();
    let folder = tempdir().unwrap();
    for (name, color) in [("a", [255, 0, 0]), ("b", [0, 255, 0]), ("c", [0, 0, 255])] {
        let pixels = [color.as_slice(), &[255]].concat().repeat(128 * 128);
        let png = encode_png([128, 128], &pixels).unwrap();
        fs::write(folder.path().join(name).with_extension("png"), png).unwrap();
    }
    let out = tempdir().unwrap();
    let out = out.path().join("guide.png");
    let mut guide = Command::new(env!("CARGO_BIN_EXE_guide"));
    guide.arg(folder.path()).arg(&out);

    if !Device::builder().build().unwrap().features().descriptor_indexing {
        let said = String::from_utf8(guide.output().unwrap().stderr).unwrap();
        assert!(said.contains("descriptor"), "{said}");
        kelson_tests::skip("this device lacks descriptor indexing, so only its refusal is checked");
        return;
    }
    run_clean(&mut guide, usual_topology());
    let picture = Picture::load(&out).unwrap();
    let count = |[left, right]: [u32; 2], [top, bottom]: [u32; 2], channels: [bool; 3]| {
        let places = (top..bottom).flat_map(|y| (left..right).map(move |x| (x, y)));
        let matches = |pixel: [u8; 4]| {
            pixel.iter().zip(channels).all(|(&it, is_lit)| if is_lit { it > 100 } else { it < 20 })
        };
        places.filter(|&(x, y)| matches(picture.at(x, y))).count()
    };
    let red = [true, false, false];
    assert_eq!(count([620, 660], [340, 380], red), 1600, "the large cube");
    for side in [[0, 450], [830, 1280]] {
        assert!(count(side, [360, 720], red) > 2000, "the swarm");
    }
    assert!(count([0, 1280], [0, 360], [false, true, false]) > 5000, "the second picture");
    assert!(count([0, 1280], [0, 360], [false, false, true]) > 5000, "the third picture");
    if kelson_gfx::debug::ENABLED {
        assert!(count([0, 1280], [0, 720], [true, true, false]) > 200, "the yellow box");
        assert!(count([0, 300], [0, 40], [true; 3]) > 100, "the label");
    }
}

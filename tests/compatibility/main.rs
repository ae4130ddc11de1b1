//! Runs the programs in `frozen/`, which stand for those that users wrote against a release.
//!
//! If one no longer builds or passes, mend the library. A program may be changed only by an
//! upgrade step that `CHANGELOG.md` gives.

mod current;

use std::fs;
use std::path::Path;
use std::process::Command;

use kelson_gfx::decode::encode_png;
use kelson_tests::{Picture, Topology, run_clean, usual_topology};
use tempfile::tempdir;

const RED: [u8; 4] = [200, 0, 0, 255];
const BLUE: [u8; 4] = [0, 0, 200, 255];

#[test]
fn the_frozen_programs_change_only_by_an_upgrade_step() {
    let sum = |text: &str| crc32fast::hash(text.replace('\r', "").as_bytes());
    let programs = [include_str!("frozen/asset_viewer.rs"), include_str!("frozen/ash_renderer.rs")];
    assert_eq!(
        programs.map(sum),
        [0x8f54c122, 0xe0581d3a],
        "undo the edit or, if it is an upgrade step in CHANGELOG.md, renew the checksum"
    );
}

/// Red above, and blue below.
fn write_flag(path: &Path, size @ [width, height]: [u32; 2]) {
    let pixels = [RED, BLUE].map(|color| vec![color; (width * height / 2) as usize]).concat();
    fs::write(path, encode_png(size, pixels.as_flattened()).unwrap()).unwrap();
}

/// Runs a program on `input` under the layers, and gives what it printed and what it drew.
fn run(program: &str, topology: Topology, input: &Path) -> (String, Picture) {
    let out = tempdir().unwrap();
    let picture = out.path().join("picture.png");
    let output = run_clean(Command::new(program).arg(input).arg(&picture), topology);
    (String::from_utf8(output.stdout).unwrap(), Picture::load(&picture).unwrap())
}

#[test]
fn the_asset_viewer_shows_thumbnails_and_icons_and_keeps_them_on_disk() {
    let folder = tempdir().unwrap();
    write_flag(&folder.path().join("a.png"), [512, 256]);
    fs::write(folder.path().join("b.swatch"), "#ff8000\n").unwrap();
    fs::write(folder.path().join("c.jpg"), "").unwrap();
    fs::write(folder.path().join("d.txt"), "Text").unwrap();

    for hits in 0..2 {
        let (printed, picture) =
            run(env!("CARGO_BIN_EXE_asset-viewer"), usual_topology(), folder.path());
        let lines = Vec::from_iter(printed.lines());
        assert_eq!(lines[..2], ["a.png: [128, 64]", "b.swatch: [1, 1]"]);
        assert!(lines[2].starts_with("c.jpg: failed") && lines[2].contains("empty"), "{printed}");
        assert_eq!(lines[3..], ["d.txt: icon", &format!("from disk: {hits}")]);

        let shown = [(80, 60), (80, 100), (240, 80)].map(|(x, y)| picture.at(x, y));
        assert_eq!(shown, [RED, BLUE, [255, 128, 0, 255]]);
        let background = picture.at(0, 0);
        assert!(picture.at(400, 50) != background && picture.at(560, 50) != background);
        assert!((50..110).any(|x| picture.at(x, 154)[0] > 128), "the name is missing");
    }
}

#[test]
fn the_ash_renderer_draws_a_cached_texture_and_debug_lines_on_every_topology() {
    let folder = tempdir().unwrap();
    let flag = folder.path().join("flag.png");
    write_flag(&flag, [300, 200]);
    for &topology in Topology::under_test() {
        let (printed, picture) = run(env!("CARGO_BIN_EXE_ash-renderer"), topology, &flag);
        assert!(printed.ends_with("flag.png: [300, 200]\n"), "{printed}");
        let shown = [(10, 10), (10, 245), (10, 128), (223, 192)].map(|(x, y)| picture.at(x, y));
        assert_eq!(shown, [RED, BLUE, [255; 4], [255, 255, 0, 255]]);
    }
}

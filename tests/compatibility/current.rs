//! Runs the programs in `current/`, which follow today's manual. The next release freezes them.

use std::fs;
use std::path::Path;
use std::process::Command;

use kelson_gfx::decode::encode_png;
use kelson_gfx::rhi::{Device, Features};
use kelson_tests::{Picture, run_clean, usual_topology};
use tempfile::tempdir;

/// What a program printed and drew, if the device has `needs`. If not, the program must say so.
fn run(
    program: &str,
    (input, number): (&Path, u32),
    (needs, is_met): (&str, fn(&Features) -> bool),
) -> Option<(String, Picture)> {
    let out = tempdir().unwrap();
    let picture = out.path().join("picture.png");
    let mut command = Command::new(program);
    command.arg(input).arg(number.to_string()).arg(&picture);

    kelson_tests::strict::setup().unwrap();
    if !is_met(Device::builder().build().unwrap().features()) {
        let said = String::from_utf8(command.output().unwrap().stderr).unwrap();
        assert!(said.contains(needs) && !picture.exists(), "{said}");
        kelson_tests::skip(format_args!(
            "this device lacks {needs}, so only its refusal is checked"
        ));
        return None;
    }
    let output = run_clean(&mut command, usual_topology());
    Some((String::from_utf8(output.stdout).unwrap(), Picture::load(&picture).unwrap()))
}

fn write_png(path: &Path, side: u32, color: impl Fn(u32, u32) -> [u8; 4]) {
    let pixels = Vec::from_iter((0..side * side).map(|i| color(i % side, i / side)));
    fs::write(path, encode_png([side; 2], pixels.as_flattened()).unwrap()).unwrap();
}

#[test]
fn the_streaming_viewer_is_as_sharp_as_its_budget_allows() {
    let folder = tempdir().unwrap();
    // The stripes of each have a channel of their own, and are gone from the mip of 32 texels.
    for channel in 0..3 {
        write_png(&folder.path().join(format!("{channel}.png")), 512, |x, _| {
            let mut color = [0, 0, 0, 255];
            color[channel] = if x % 16 < 8 { 255 } else { 0 };
            color
        });
    }
    fs::write(folder.path().join("3.png"), "").unwrap();

    for (budget, is_sharp) in [(2048, true), (32, false)] {
        let program = env!("CARGO_BIN_EXE_streaming-viewer");
        let needs = ("descriptor indexing", (|it| it.descriptor_indexing) as fn(&Features) -> bool);
        let Some((printed, picture)) = run(program, (folder.path(), budget), needs) else { return };
        let bytes = Vec::from_iter(printed.split_whitespace().flat_map(str::parse::<u32>));
        assert!(bytes[0] <= budget << 10 && bytes[1] > 4_000_000, "{printed}");

        for (channel, (left, y)) in [(200, 95), (370, 95), (200, 265)].into_iter().enumerate() {
            let row = Vec::from_iter((left..left + 70).map(|x| picture.at(x, y)));
            assert!(row.iter().all(|it| it[(channel + 1) % 3] == 0 && it[(channel + 2) % 3] == 0));
            let least = row.iter().map(|it| it[channel]).min().unwrap();
            let most = row.iter().map(|it| it[channel]).max().unwrap();
            assert!(most > 150, "picture {channel} is missing");
            let is_right = if is_sharp { most - least > 120 } else { most - least < 10 };
            assert!(is_right, "picture {channel} has {least} to {most} within {budget} KiB");
        }
        let [red, green, ..] = picture.at(405, 265);
        assert!(red > green, "the empty file should show the red cross");
    }
}

#[test]
fn the_ray_tracer_shows_a_models_materials_and_its_shadow() {
    let folder = tempdir().unwrap();
    // Two upright squares, side by side: a green one, and one whose map is red above and blue below.
    let obj = "v -1 0 0\nv 0 0 0\nv 0 1 0\nv -1 1 0\nv 1 0 0\nv 1 1 0\nvt 0 0\nvt 1 0\nvt 1 1\n\
        vt 0 1\nusemtl green\nf 1 2 3 4\nusemtl flag\nf 2/1 5/2 6/3 3/4\n";
    let model = folder.path().join("wall.obj");
    fs::write(&model, format!("mtllib wall.mtl\n{obj}")).unwrap();
    let library = "newmtl green\nKd 0 1 0\nnewmtl flag\nKd 1 1 1\nmap_Kd flag.png\n";
    fs::write(folder.path().join("wall.mtl"), library).unwrap();
    write_png(&folder.path().join("flag.png"), 16, |_, y| {
        [crate::RED, crate::BLUE][y as usize / 8]
    });

    let needs = ("ray pipelines", (|it| it.ray_pipelines) as fn(&Features) -> bool);
    let Some((_, picture)) = run(env!("CARGO_BIN_EXE_ray-tracer"), (&model, 160), needs) else {
        return;
    };
    let lit = |(x, y)| picture.at(x, y).map(|channel| channel > 40);
    assert_eq!(lit((68, 43)), [false, true, false, true]);
    assert_eq!(lit((94, 40)), [true, false, false, true]);
    assert_eq!(lit((94, 55)), [false, false, true, true]);
    let [shaded, open] = [picture.at(113, 61), picture.at(40, 80)];
    assert!(shaded[0] == shaded[2] && shaded[0] < 140 && open[0] > 165, "{shaded:?} {open:?}");
}

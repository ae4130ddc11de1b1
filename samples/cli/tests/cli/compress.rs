//! `kelson compress`.

use std::collections::HashSet;
use std::fs;
use std::path::Path;

use kelson_gfx::decode::{ImageFile, TextureData, TextureOptions, encode_png, vk::Format};
use serde_json::{Value, json};

use super::{errors, kelson, rows, run};

fn png(side: u32, pixel: impl Fn(u32, u32) -> [u8; 4]) -> Vec<u8> {
    let pixels = Vec::from_iter((0..side * side).flat_map(|n| pixel(n % side, n / side)));
    encode_png([side; 2], &pixels).unwrap()
}

fn flat(red: u8) -> Vec<u8> {
    png(6, |_, _| [red, 10, 10, 255])
}

fn put(dir: &Path, name: impl AsRef<Path>, bytes: &[u8]) {
    let path = dir.join(name);
    fs::create_dir_all(path.parent().unwrap()).unwrap();
    fs::write(path, bytes).unwrap();
}

#[track_caller]
fn compress(dir: &Path, arguments: &[&str], status: i32) -> Vec<Value> {
    rows(&run(kelson().current_dir(dir).args(["compress", "--json"]).args(arguments), status))
}

fn read(path: &Path, as_blocks: bool) -> TextureData {
    ImageFile::open(path).unwrap().texture(TextureOptions::default(), |_| as_blocks).unwrap()
}

fn red_of(path: &Path) -> u8 {
    read(path, false).levels()[0].bytes()[0]
}

fn column<'a>(rows: &'a [Value], key: &str) -> Vec<&'a str> {
    rows.iter().map(|row| row[key].as_str().unwrap_or("null")).collect()
}

#[test]
fn each_picture_gets_the_format_that_suits_it_and_all_its_mips() {
    let dir = tempfile::tempdir().unwrap();
    let dir = dir.path();
    let mut grey = Vec::new();
    let mut writer = png::Encoder::new(&mut grey, 5, 3).write_header().unwrap();
    writer.write_image_data(&[77; 15]).unwrap();
    writer.finish().unwrap();
    put(dir, "in/grey.png", &grey);
    let fence = |x, _| [0, 200, 0, if x % 4 == 0 { 255 } else { 0 }];
    put(dir, "in/fence.png", &png(64, fence));
    // Facets that lean 45° to the right and towards the bottom, and as many the other way.
    let leans = [[218, 128], [128, 218], [37, 128], [128, 37]];
    let facets = |x: u32, y: u32| leans[(x % 2 + y / 8 % 2 * 2) as usize];
    put(dir, "in/normals.png", &png(32, |x, y| [facets(x, y)[0], facets(x, y)[1], 218, 255]));
    put(
        dir,
        "in/sub/sun.hdr",
        b"#?RADIANCE\nFORMAT=32-bit_rle_rgbe\n\n-Y 1 +X 1\n\x80\x40\x20\x88",
    );
    put(dir, "in/notes.txt", b"not a picture");

    let rows = compress(dir, &["in", "--out", "out", "--zstd"], 0);
    assert_eq!(
        rows[0],
        json!({"path": "in/fence.png", "out": "out/fence.ktx2", "format": "bc7", "error": null})
    );
    assert_eq!(column(&rows, "format"), ["bc7", "bc4", "bc5", "bc6h"]);
    assert_eq!(rows[3]["out"], "out/sub/sun.ktx2");
    let textures =
        Vec::from_iter(column(&rows, "out").iter().map(|out| read(&dir.join(out), true)));
    assert_eq!(Vec::from_iter(textures.iter().map(|it| it.levels().len())), [7, 3, 6, 1]);
    assert_eq!(textures[0].format(), Format::BC7_SRGB_BLOCK);
    assert_eq!(red_of(&dir.join("out/grey.ktx2")), 77);

    for level in &read(&dir.join("out/fence.ktx2"), false).levels()[..5] {
        let texels = level.bytes().as_chunks::<4>().0;
        assert_eq!(texels.iter().filter(|texel| texel[3] >= 128).count(), texels.len() / 4);
    }
    // The mean of two facets has 0.35 of x, and 0.41 once it is of unit length.
    let x = read(&dir.join("out/normals.ktx2"), false).levels()[1].bytes()[0];
    assert!(x.abs_diff(180) <= 1, "{x}");

    let again = compress(dir, &["out", "--out", "again"], 0);
    for (out, texture) in column(&again, "out").iter().zip(&textures) {
        assert_eq!(&read(&dir.join(out), true), texture);
    }
    for format in ["bc1", "bc4", "bc5", "bc6h", "bc7"] {
        let rows = compress(dir, &["in", "out/fence.ktx2", "--out", format, "--format", format], 0);
        assert_eq!(column(&rows, "format"), [format; 5]);
    }
}

#[test]
fn blocks_with_premultiplied_alpha_are_encoded_again() {
    let dir = tempfile::tempdir().unwrap();
    let dir = dir.path();
    put(dir, "glass.png", &png(4, |_, _| [100, 0, 0, 128]));
    compress(dir, &["glass.png", "--out", "."], 0);
    let mut ktx2 = fs::read(dir.join("glass.ktx2")).unwrap();
    // The flags of the data format descriptor, whose offset is in the header.
    let flags = usize::from(ktx2[48]) + 15;
    ktx2[flags] = 1;
    put(dir, "glass.ktx2", &ktx2);

    assert_eq!(compress(dir, &["glass.ktx2", "--out", "out"], 0)[0]["format"], "bc7");
    assert!(red_of(&dir.join("out/glass.ktx2")) > 120);
}

#[test]
fn no_output_replaces_another_or_an_input() {
    let dir = tempfile::tempdir().unwrap();
    let dir = dir.path();
    // The content decides what a file is, so these are all pictures.
    let names = ["a/ROCK.png", "a/rock.jpg", "a/rock.ktx2", "a/wall.png", "b/wall.png"];
    let red = |index: usize| 40 * index as u8;
    names.iter().enumerate().for_each(|(index, name)| put(dir, name, &flat(red(index))));

    let first = compress(dir, &["a", "b", "--out", "a"], 0);
    let outs = column(&first, "out");
    assert_eq!(outs[..3], ["a/ROCK.png.ktx2", "a/rock.jpg.ktx2", "a/rock.ktx2.ktx2"]);
    assert_eq!(HashSet::<_>::from_iter(&outs).len(), names.len());
    assert_eq!(compress(dir, &["a", "b", "--out", "a"], 0), first);
    for (index, (name, out)) in names.iter().zip(outs).enumerate() {
        assert_eq!(fs::read(dir.join(name)).unwrap(), flat(red(index)));
        assert!(red_of(&dir.join(out)).abs_diff(red(index)) <= 1);
    }

    let earlier = fs::read(dir.join("a/ROCK.png.ktx2")).unwrap();
    let named = compress(dir, &["a/ROCK.png.ktx2", "--out", "a", "--format", "bc1"], 0);
    assert_eq!(named[0]["out"], "a/ROCK.png.ktx2.ktx2");
    assert_eq!(fs::read(dir.join("a/ROCK.png.ktx2")).unwrap(), earlier);
}

#[test]
fn a_failure_costs_only_its_own_file() {
    let dir = tempfile::tempdir().unwrap();
    let dir = dir.path();
    put(dir, "cut.png", &png(64, |x, y| [(x * y) as u8; 4])[..200]);
    put(dir, "out/cut.ktx2", b"an earlier result");
    put(dir, "blocked.png", &flat(0));
    put(dir, "out/blocked.ktx2/file", b"in a folder of that name");
    put(dir, "good.png", &flat(0));

    let rows =
        compress(dir, &["cut.png", "missing.png", "blocked.png", "good.png", "--out", "out"], 1);
    assert_eq!(column(&rows, "out"), ["null", "null", "null", "out/good.ktx2"]);
    for (row, cause) in rows.iter().zip(["truncated", "missing", "cannot write"]) {
        let error = row["error"].as_str().unwrap();
        assert!(
            error.starts_with(row["path"].as_str().unwrap()) && error.contains(cause),
            "{error}"
        );
    }
    assert_eq!(fs::read(dir.join("out/cut.ktx2")).unwrap(), b"an earlier result");
    assert_eq!(fs::read_dir(dir.join("out")).unwrap().count(), 3);

    assert!(compress(dir, &["good.png", "--out", "good.png"], 2).is_empty());
    assert!(compress(dir, &["good.png", "--out", "out", "--format", "bc3"], 2).is_empty());
    put(dir, "glass.png", &png(4, |_, _| [9, 9, 9, 99]));
    let arguments = ["compress", "glass.png", "--out", "out", "--format", "bc5"];
    assert!(
        errors(&run(kelson().current_dir(dir).args(arguments), 0)).contains("alpha is left out")
    );
}

#[test]
#[cfg(target_os = "linux")]
fn odd_names_and_links_lose_nothing() {
    use std::ffi::OsStr;
    use std::os::unix::ffi::OsStrExt;
    let dir = tempfile::tempdir().unwrap();
    let dir = dir.path();
    let long = "n".repeat(251) + ".png";
    let names: [&[u8]; 5] =
        [b"caf\xe9.png", b"caf\xe8.png", b"a\n\x1b[2J.png", long.as_bytes(), b"x.png"];
    names.iter().for_each(|name| put(&dir.join("in"), OsStr::from_bytes(name), &flat(50)));
    fs::create_dir(dir.join("out")).unwrap();
    std::os::unix::fs::symlink("../in/x.png", dir.join("out/x.ktx2")).unwrap();

    let output =
        run(kelson().current_dir(dir).args(["compress", "in", "--out", "out", "--json"]), 0);
    assert!(!output.stdout.contains(&0x1b));
    let rows = rows(&output);
    assert_eq!(rows[1]["path_bytes"], json!(b"in/caf\xe8.png"));
    assert_eq!(rows[4]["out"], "out/x.png.ktx2");
    assert_eq!(fs::read_dir(dir.join("out")).unwrap().count(), names.len() + 1);
    assert_eq!(fs::read(dir.join("in/x.png")).unwrap(), flat(50));
}

/// A DDS file in this DXGI format.
fn dds(format: u32, side: u32, mips: u32, texels: &[u8]) -> Vec<u8> {
    let mut header = [0; 37];
    header[..8].copy_from_slice(&[u32::from_le_bytes(*b"DDS "), 124, 0, side, side, 0, 1, mips]);
    header[19..22].copy_from_slice(&[32, 4, u32::from_le_bytes(*b"DX10")]);
    header[32..36].copy_from_slice(&[format, 3, 0, 1]);
    header.into_iter().flat_map(u32::to_le_bytes).chain(texels.iter().copied()).collect()
}

#[test]
fn heights_keep_their_range_unless_a_format_is_named_which_says_so() {
    let dir = tempfile::tempdir().unwrap();
    let dir = dir.path();
    let maps = [("high", [7e4, 1e6]), ("hills", [1200.0, 2100.0]), ("sea", [-4001.5, -20.0_f32])];
    for (name, values) in maps {
        let texels = values.map(f32::to_le_bytes).concat().repeat(2);
        put(dir, format!("in/{name}.dds"), &dds(41, 2, 1, &texels));
    }
    let rows = compress(dir, &["in", "--out", "out"], 0);
    assert_eq!(column(&rows, "format"), ["rgba32f", "bc6h", "rgba32f"]);
    let sea = read(&dir.join("out/sea.ktx2"), true);
    let first = |mip: usize| f32::from_ne_bytes(sea.levels()[mip].bytes().as_chunks().0[0]);
    assert_eq!([0, 1].map(first), [-4001.5, -2010.75]);

    for (format, count) in [("bc4", 3), ("bc6h", 2)] {
        let arguments = ["compress", "in", "--out", "out", "--format", format];
        let said = errors(&run(kelson().current_dir(dir).args(arguments), 0));
        assert_eq!(said.matches("are clamped").count(), count, "{said}");
        assert!(said.contains("warning: in/sea.dds: its values, from -4001.5 to -20,"), "{said}");
    }
}

#[test]
fn normals_in_blocks_stay_data_and_one_channel_stays_grey() {
    let dir = tempfile::tempdir().unwrap();
    let dir = dir.path();
    // Columns that lean 45° to the left and to the right, as the two colours of a BC1 block.
    let [right, left] = [26_u16, 5].map(|red| (red << 11 | 32 << 5 | 26).to_le_bytes());
    let block = [&right[..], &left, &[0b0100_0100; 4]].concat();
    put(dir, "in/all.dds", &dds(71, 4, 3, &block.repeat(3)));
    put(dir, "in/first.dds", &dds(71, 4, 1, &block));
    put(dir, "in/grey.dds", &dds(61, 4, 1, &[90; 16]));
    put(dir, "in/red.dds", &dds(71, 4, 1, &[0, 0xf8, 0, 0, 0, 0, 0, 0]));

    let rows = compress(dir, &["in", "--out", "out"], 0);
    let formats = column(&rows, "out").into_iter().map(|out| read(&dir.join(out), true).format());
    assert_eq!(
        Vec::from_iter(formats),
        [
            Format::BC1_RGBA_UNORM_BLOCK,
            Format::BC1_RGB_UNORM_BLOCK,
            Format::BC4_UNORM_BLOCK,
            Format::BC1_RGB_SRGB_BLOCK
        ]
    );
    let mean = read(&dir.join("out/first.ktx2"), false).levels()[1].bytes()[..3].to_vec();
    assert!(mean[0].abs_diff(128) <= 4 && mean[2] >= 250, "{mean:?}");

    compress(dir, &["out/grey.ktx2", "--out", "bc7", "--format", "bc7"], 0);
    assert_eq!(read(&dir.join("bc7/grey.ktx2"), false).levels()[0].bytes()[..4], [90, 90, 90, 255]);
}

#[test]
fn pictures_in_the_output_folder_are_inputs_and_earlier_outputs_are_not() {
    let dir = tempfile::tempdir().unwrap();
    let dir = dir.path();
    let names = ["u/a.png", "u/b.png", "u/sub/a.ktx2", "u/sub/own.png"];
    names.iter().for_each(|name| put(dir, name, &flat(70)));
    let first = compress(dir, &["u", "--out", "u/sub"], 0);
    assert_eq!(column(&first, "path"), names);
    assert_eq!(compress(dir, &["u", "--out", "u/sub"], 0), first);
    assert_eq!(fs::read(dir.join(names[2])).unwrap(), flat(70));
}

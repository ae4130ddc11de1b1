//! `kelson thumbs`.

use std::collections::{BTreeMap, HashSet};
use std::fs;
use std::io::Cursor;
use std::path::{Path, PathBuf};

use kelson_gfx::decode::encode_png;
use kelson_tests::{Topology, run_clean};
use tempfile::{TempDir, tempdir};

use super::*;

pub(super) const ORANGE: [u8; 4] = [250, 120, 10, 255];

pub(super) fn flat(size: [u32; 2], color: [u8; 4]) -> Vec<u8> {
    encode_png(size, &color.repeat((size[0] * size[1]) as usize)).unwrap()
}

pub(super) fn put(dir: &TempDir, name: impl AsRef<Path>, bytes: impl AsRef<[u8]>) -> PathBuf {
    let path = dir.path().join(name);
    fs::create_dir_all(path.parent().unwrap()).unwrap();
    fs::write(&path, bytes).unwrap();
    path
}

pub(super) fn thumbs(dir: &TempDir, arguments: &str) -> Command {
    let mut command = kelson();
    command.current_dir(dir).arg("thumbs").args(arguments.split(' '));
    command
}

fn picture(dir: &TempDir, name: &str) -> ([u32; 2], Vec<u8>) {
    let file = Cursor::new(fs::read(dir.path().join(name)).unwrap());
    let mut reader = png::Decoder::new(file).read_info().unwrap();
    let mut pixels = vec![0; reader.output_buffer_size().unwrap()];
    let frame = reader.next_frame(&mut pixels).unwrap();
    ([frame.width, frame.height], pixels)
}

fn count(sheet: &[u8], [r, g, b, _]: [u8; 4]) -> usize {
    let alike = |pixel: &&[u8]| pixel.iter().zip([r, g, b]).all(|(a, b)| a.abs_diff(b) <= 2);
    sheet.chunks(3).filter(alike).count()
}

#[test]
fn namesakes_get_files_of_their_own_that_are_fitted_and_never_enlarged() {
    let dir = tempdir().unwrap();
    let long = format!("in/{}.png", "é".repeat(125));
    let files = [
        ("in/A.png", [300, 200], [64, 43]),
        ("in/a.jpg", [1, 150], [1, 64]),
        ("in/sub/a.png", [20, 10], [20, 10]),
        (&long, [4096, 1], [64, 1]),
    ];
    let color = |index: usize| [200, 40 * index as u8, 10, 100];
    for (index, (name, size, _)) in files.iter().enumerate() {
        put(&dir, name, flat(*size, color(index)));
    }
    // The second run must not take the first one's files for input.
    let [first, second] = ["1", "3"].map(|threads| {
        let arguments = "in --size 64 --out in/small --sheet in/sheet.png --json --threads";
        rows(&run(thumbs(&dir, arguments).arg(threads), 0))
    });
    assert_eq!((first.len(), &first), (files.len(), &second));
    for (index, (row, (name, _, size))) in first.iter().zip(files).enumerate() {
        let out = row["out"].as_str().unwrap();
        let [width, height] = size;
        let expected = serde_json::json!({
            "path": name, "out": out, "width": width, "height": height, "error": null
        });
        assert_eq!(*row, expected);
        assert_eq!(picture(&dir, out), (size, color(index).repeat((width * height) as usize)));
    }
}

#[test]
fn a_bad_file_fails_alone_and_another_type_only_if_it_is_named() {
    let dir = tempdir().unwrap();
    put(&dir, "in/good.png", flat([8, 8], ORANGE));
    put(&dir, "in/data.bin", [0xfe, 0, 1, 2].repeat(16));
    put(&dir, "in/.gitkeep", "");
    assert!(rows(&run(&mut thumbs(&dir, "in --json"), 0)).iter().all(|row| row["error"].is_null()));
    assert!(errors(&run(&mut thumbs(&dir, "in/data.bin"), 1)).contains("in/data.bin: "));

    put(&dir, "in/cut.png", &flat([64, 64], ORANGE)[..60]);
    let rows = rows(&run(&mut thumbs(&dir, "gone.png in --json --out out --sheet s.png"), 1));
    let row = |path: &str| rows.iter().find(|row| row["path"] == path).unwrap();
    for (path, cause) in [("gone.png", "missing"), ("in/cut.png", "truncated")] {
        let error = row(path)["error"].as_str().unwrap();
        assert!(error.contains(path) && error.contains(cause) && row(path)["out"].is_null());
    }
    assert_eq!(picture(&dir, row("in/good.png")["out"].as_str().unwrap()).0, [8, 8]);
    assert!(count(&picture(&dir, "s.png").1, ORANGE) >= 64);
}

#[test]
fn wrong_usage_is_status_2_and_a_sheet_that_cannot_be_written_loses_nothing_else() {
    let dir = tempdir().unwrap();
    put(&dir, "a.png", flat([8, 8], ORANGE));
    for arguments in ["--json", "a.png --size 0", "a.png --threads 0", "a.png --out a.png"] {
        assert!(run(&mut thumbs(&dir, arguments), 2).stdout.is_empty());
    }
    let output = run(&mut thumbs(&dir, "a.png --out out --sheet nowhere/s.png"), 1);
    assert!(errors(&output).contains("nowhere/s.png"));
    assert_eq!(fs::read_dir(dir.path().join("out")).unwrap().count(), 1);
}

#[test]
#[cfg(target_os = "linux")]
fn loops_of_links_end_pipes_do_not_block_and_names_need_not_be_text() {
    use std::os::unix::{ffi::OsStrExt, fs::symlink};
    let dir = tempdir().unwrap();
    for name in [&b"in/sub/\xff.png"[..], b"in/sub/\xfe.png", b"in/two\nlines.png"] {
        put(&dir, std::ffi::OsStr::from_bytes(name), flat([8, 8], ORANGE));
    }
    symlink("..", dir.path().join("in/sub/up")).unwrap();
    symlink("self", dir.path().join("in/self")).unwrap();
    run(Command::new("mkfifo").arg(dir.path().join("in/pipe")), 0);
    let rows = rows(&run(&mut thumbs(&dir, "in --json --out out --sheet s.png"), 0));
    let outs: HashSet<_> = rows.iter().map(|row| row["out"].as_str().unwrap()).collect();
    assert_eq!((rows.len(), outs.len()), (3, 3));
    assert!(errors(&run(&mut thumbs(&dir, "in/pipe"), 1)).contains("named pipe"));
}

#[test]
#[cfg(target_os = "linux")]
fn a_huge_header_is_refused_within_6_gib_of_address_space() {
    let dir = tempdir().unwrap();
    for (name, side) in [("side.png", 1_000_000), ("pixels.png", 60_000)] {
        let mut file = Vec::new();
        let mut writer = png::Encoder::new(&mut file, side, side).write_header().unwrap();
        writer.write_chunk(png::chunk::IDAT, &[0; 64]).unwrap();
        drop(writer);
        put(&dir, name, file);
    }
    put(&dir, "good.png", flat([8, 8], ORANGE));
    let script =
        "ulimit -v 6291456 && exec \"$0\" thumbs side.png pixels.png good.png --json --threads 2";
    let program = kelson().get_program().to_owned();
    let rows =
        rows(&run(Command::new("sh").current_dir(&dir).args(["-c", script]).arg(program), 1));
    assert!(rows[0]["error"].as_str().unwrap().contains("limit on the length of a side"));
    assert!(rows[1]["error"].as_str().unwrap().contains("limit on pixel count"));
    assert_eq!(rows[2]["width"], 8);
}

#[test]
fn the_disk_cache_is_used_only_when_asked_for_and_notices_a_change() {
    let dir = tempdir().unwrap();
    let first_pixel = |arguments: &str| {
        let rows = rows(&run(thumbs(&dir, arguments).env("XDG_CACHE_HOME", dir.path()), 0));
        picture(&dir, rows[0]["out"].as_str().unwrap()).1[..4].to_vec()
    };
    put(&dir, "a.png", flat([200, 200], ORANGE));
    assert_eq!(first_pixel("a.png --json --out out"), ORANGE);
    assert!(!dir.path().join("thumbnails").exists());
    assert_eq!(first_pixel("a.png --json --out out --cache kept"), ORANGE);
    assert_eq!(fs::read_dir(dir.path().join("kept/normal")).unwrap().count(), 1);
    put(&dir, "a.png", flat([200, 200], [9, 9, 9, 255]));
    assert_eq!(first_pixel("a.png --json --out out --cache kept"), [9, 9, 9, 255]);
}

/// A picture that hardly compresses.
pub(super) fn noise(seed: u64, side: u32) -> Vec<u8> {
    let mut rng = fastrand::Rng::with_seed(seed);
    let pixels = (0..side * side).flat_map(|_| [rng.u8(..), rng.u8(..), rng.u8(..), 255]);
    encode_png([side; 2], &pixels.collect::<Vec<_>>()).unwrap()
}

/// The name and the bytes of each file in a folder.
pub(super) fn contents(dir: &TempDir, folder: &str) -> BTreeMap<String, Vec<u8>> {
    let entries = fs::read_dir(dir.path().join(folder)).unwrap().map(Result::unwrap);
    entries
        .map(|it| (it.file_name().into_string().unwrap(), fs::read(it.path()).unwrap()))
        .collect()
}

#[test]
fn processes_share_a_disk_cache() {
    let dir = tempdir().unwrap();
    (0..100).for_each(|index| _ = put(&dir, format!("in/{index}.png"), noise(index, 96)));
    run(&mut thumbs(&dir, "in --size 50 --cache own --out alone"), 0);
    let outs = ["a", "b", "c"];
    std::thread::scope(|scope| {
        for out in outs {
            let mut command = thumbs(&dir, "in --size 50 --cache shared --out");
            scope.spawn(move || {
                assert!(!errors(&run(command.arg(out), 0)).contains("cannot store"))
            });
        }
    });
    assert_eq!(contents(&dir, "shared/normal").len(), 100);
    assert!(contents(&dir, "shared/normal") == contents(&dir, "own/normal"));
    assert!(outs.iter().all(|out| contents(&dir, out) == contents(&dir, "alone")));
}

#[test]
fn the_sheet_shows_every_file_and_is_clean_on_each_topology() {
    let dir = tempdir().unwrap();
    let color = |index: u8| [40 + 7 * index, 200, 250 - 7 * index, 255];
    for index in 0..23 {
        put(&dir, format!("in/{index}.png"), flat([128, 16], color(index)));
    }
    for topology in Topology::under_test() {
        let said = errors(&run_clean(&mut thumbs(&dir, "in --out out --sheet s.png"), *topology));
        assert!(
            *topology == Topology::Native
                || said.contains("transfers 0,") == (*topology == Topology::Single)
        );
        let mut sheet = picture(&dir, "s.png").1.as_chunks::<3>().0.to_vec();
        sheet.retain(|pixel| pixel[1].abs_diff(200) <= 2);
        assert!(
            (0..23).all(|index| count(sheet.as_flattened(), color(index)) == 128 * 16),
            "on {topology}"
        );
    }
}

#[test]
fn an_empty_folder_gives_an_empty_sheet() {
    let dir = tempdir().unwrap();
    assert!(rows(&run(&mut thumbs(&dir, ". --json --sheet s.png"), 0)).is_empty());
    assert!(picture(&dir, "s.png").0[0] > 0);
}

#[test]
fn models_get_thumbnails_and_other_files_get_icons() {
    let dir = tempdir().unwrap();
    put(&dir, "in/sail.obj", "v 0 0 0\nv 1 0 0\nv 0 1 0\nf 1 2 3\n");
    put(&dir, "in/clips.gltf", r#"{"asset": {"version": "2.0"}}"#);
    put(&dir, "in/sky.frag", "void main() {}\n");
    let made = rows(&run(&mut thumbs(&dir, "in --size 64 --out out --sheet sheet.png --json"), 0));
    assert_eq!((made.len(), made[0]["path"].as_str()), (1, Some("in/sail.obj")));
    let (size, pixels) = picture(&dir, made[0]["out"].as_str().unwrap());
    let opaque = pixels.chunks(4).filter(|pixel| pixel[3] == 255).count();
    assert!(size == [64, 64] && (500..2500).contains(&opaque), "{size:?} {opaque}");
    // The backing of a shader's label.
    let purple = |pixel: &&[u8]| pixel[0] > 150 && pixel[1] < 70 && pixel[2] > 180;
    assert!(picture(&dir, "sheet.png").1.chunks(3).filter(purple).count() > 500);

    // Named by itself, a model with nothing to show fails. A broken one fails anywhere.
    run(&mut thumbs(&dir, "in/clips.gltf"), 1);
    put(&dir, "in/cut.glb", "glTF");
    run(&mut thumbs(&dir, "in"), 1);
}

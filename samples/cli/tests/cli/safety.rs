//! The commands lose no file and obey no name, wherever they are pointed.

use std::ffi::OsStr;
use std::fs;
use std::io::{BufRead, BufReader};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::symlink;
use std::process::Stdio;

use tempfile::tempdir;

use super::thumbs::{ORANGE, contents, flat, noise, put, thumbs};
use super::*;

const SAIL: &str = "mtllib sail.mtl\nusemtl cloth\nv 0 0 0\nv 1 0 0\nv 0 1 0\nf 1 2 3\n";

fn paths(output: &Output) -> Vec<String> {
    rows(output).iter().map(|row| row["path"].as_str().unwrap().to_owned()).collect()
}

#[test]
fn an_output_that_is_an_input_is_refused_however_it_is_spelled() {
    let dir = tempdir().unwrap();
    let picture = put(&dir, "in/a.png", flat([8, 8], ORANGE));
    put(&dir, "in/notes.txt", "notes");
    put(&dir, "in/sail.obj", SAIL);
    put(&dir, "in/sail.mtl", "newmtl cloth\nmap_Kd a.png\n");
    symlink("in/a.png", dir.path().join("link.png")).unwrap();
    symlink("in", dir.path().join("folder")).unwrap();
    fs::hard_link(picture, dir.path().join("hard.png")).unwrap();
    let before = contents(&dir, "in");
    for arguments in [
        "thumbs in/a.png --sheet in/a.png",
        "thumbs in --sheet ./in/../in/a.png --out out",
        "thumbs in --sheet link.png",
        "thumbs link.png --sheet folder/a.png",
        "thumbs folder --sheet hard.png",
        "thumbs in --sheet in/notes.txt",
        "thumbs in/sail.obj --sheet link.png",
        "thumbs in/sail.obj --sheet in/sail.mtl",
        "skeleton in/sail.obj --out folder/sail.obj",
        "scene in/sail.obj --out in/a.png",
    ] {
        let output = run(kelson().current_dir(&dir).args(arguments.split(' ')), 2);
        assert!(errors(&output).contains("would overwrite the input"), "{arguments}");
        assert!(contents(&dir, "in") == before && !dir.path().join("out").exists(), "{arguments}");
    }
}

#[test]
fn an_input_with_the_name_of_a_thumbnail_or_of_a_cache_entry_is_kept() {
    let dir = tempdir().unwrap();
    put(&dir, "a.png", flat([8, 8], ORANGE));
    let first = rows(&run(&mut thumbs(&dir, "a.png --out out --cache cache --json"), 0));
    let out = first[0]["out"].as_str().unwrap();
    let entry = format!("cache/normal/{}", contents(&dir, "cache/normal").pop_first().unwrap().0);
    run(&mut thumbs(&dir, &format!("a.png {out} --out out")), 2);
    run(&mut thumbs(&dir, &format!("a.png {entry} --cache cache")), 2);

    let precious = noise(1, 8);
    let files = [out, &entry].map(|name| put(&dir, name, &precious));
    run(&mut thumbs(&dir, "a.png cache --cache cache"), 2);
    assert_eq!(paths(&run(&mut thumbs(&dir, "a.png out --out out --json"), 0)), ["a.png", out]);
    assert!(files.iter().all(|file| fs::read(file).unwrap() == precious));

    // Both names are now links to an input.
    let linked = put(&dir, "b.png", &precious);
    for file in &files {
        fs::remove_file(file).unwrap();
        symlink(&linked, file).unwrap();
    }
    run(&mut thumbs(&dir, "a.png b.png --out out --cache cache"), 0);
    assert!(fs::read(linked).unwrap() == precious);
}

#[test]
fn earlier_output_in_the_input_folder_gets_no_thumbnails() {
    let dir = tempdir().unwrap();
    // The last two only look like output.
    let names = ["in/a.png", "in/b-20240101.png", "in/large/c.png"];
    names.iter().for_each(|name| _ = put(&dir, name, flat([8, 8], ORANGE)));
    let gone = put(&dir, "in/gone.png", flat([8, 8], ORANGE));
    symlink("in", dir.path().join("link")).unwrap();
    run(&mut thumbs(&dir, "in --out in --sheet in/sheet.png --cache in"), 0);
    fs::remove_file(gone).unwrap();
    symlink("sheet.png", dir.path().join("in/latest.png")).unwrap();
    for arguments in [
        "in --json --out in --sheet in/sheet.png --cache in",
        "in --json --out link --sheet link/another.png --cache link/.",
    ] {
        assert_eq!(paths(&run(&mut thumbs(&dir, arguments), 0)), names, "{arguments}");
    }

    put(&dir, "up/sub/own.png", flat([8, 8], ORANGE));
    for _ in 0..2 {
        let output = run(&mut thumbs(&dir, "up --json --out up/sub --cache up/sub"), 0);
        assert_eq!(paths(&output), ["up/sub/own.png"]);
    }

    // Thumbnails are pictures like any other to a run that writes none beside them.
    run(&mut thumbs(&dir, "in/a.png --out out"), 0);
    assert_eq!(rows(&run(&mut thumbs(&dir, "out --json --sheet out/sheet.png"), 0)).len(), 1);
}

#[test]
fn outputs_are_replaced_and_never_written_in_place() {
    let dir = tempdir().unwrap();
    let commands = ["thumbs in --out out --sheet out/sheet.png", "lines --out out/lines.png"];
    let write = || {
        for arguments in commands {
            run(kelson().current_dir(&dir).args(arguments.split(' ')), 0);
        }
    };
    put(&dir, "in/a.png", noise(1, 16));
    write();
    // A second name shows whatever is done to the old file, which a full disk would leave cut.
    let names = Vec::from_iter(contents(&dir, "out").into_keys());
    for name in &names {
        fs::hard_link(put(&dir, format!("out/{name}"), "old"), dir.path().join(name)).unwrap();
    }
    write();
    let after = contents(&dir, "out");
    assert_eq!((names.len(), after.len()), (3, 3));
    assert!(names.iter().all(|name| fs::read(dir.path().join(name)).unwrap() == b"old"));
    assert!(after.values().all(|file| file.starts_with(b"\x89PNG")));
}

/// The other commands share this one's writer. Under the limit, lavapipe would get no memory.
#[test]
fn a_write_that_fails_halfway_keeps_the_old_file_and_leaves_no_other() {
    let dir = tempdir().unwrap();
    put(&dir, "out/old.json", "old");
    let before = contents(&dir, "out");
    for trace in ["out/old.json", "out/new.json"] {
        // Writes past the first block fail, as they do on a full disk.
        let script =
            "trap '' XFSZ && ulimit -f 1 && exec \"$0\" cholesky --block-size 4 --trace $1";
        let mut shell = Command::new("sh");
        shell.current_dir(&dir).args(["-c", script]).arg(kelson().get_program()).arg(trace);
        assert!(errors(&run(&mut shell, 1)).contains(&format!("cannot write {trace}")));
        assert_eq!(contents(&dir, "out"), before);
    }
}

#[test]
fn control_characters_in_names_are_spelled_out() {
    const NAME: &str = "\u{1b}]0;x\u{7}\r\nforged\u{7f}\u{9b}\u{202e}";
    let dir = tempdir().unwrap();
    put(&dir, format!("in/{NAME}.png"), flat([8, 8], ORANGE));
    let broken = format!("in/{NAME}.jpg");
    put(&dir, &broken, "");
    let model = format!("in/{NAME}.obj");
    put(&dir, &model, SAIL);
    put(&dir, "in/sail.mtl", "newmtl cloth\nmap_Kd \u{1b}[2J.png\n");
    let under_a_file = format!("{broken}/x");
    let option = format!("--{NAME}");
    let cases: [(&[&str], i32); 7] = [
        (&["thumbs", "in", "--json", "--out", "out", "--cache", &under_a_file], 1),
        (&["thumbs", "in/sail.mtl", "--sheet", &under_a_file], 1),
        (&["thumbs", "in", "--out", &under_a_file], 2),
        (&["thumbs", "in", "--sheet", &model], 2),
        (&["thumbs", &option], 2),
        (&["skeleton", &broken, "--json"], 1),
        (&["skeleton", &model, "--animation", "1"], 2),
    ];
    for (arguments, status) in cases {
        let output = run(kelson().current_dir(&dir).args(arguments), status);
        let text = String::from_utf8([&output.stdout[..], &output.stderr].concat()).unwrap();
        assert!(text.contains("forged") && !text.contains("\nforged"), "{text:?}");
        assert!(
            !text.contains(|c: char| c.is_control() && c != '\n' || c == '\u{202e}'),
            "{text:?}"
        );
        if arguments.contains(&"--cache") {
            assert_eq!(paths(&output)[0], broken);
        }
    }
}

#[test]
fn rows_lead_to_files_whose_names_are_not_text() {
    let dir = tempdir().unwrap();
    let names = [&b"in/\xfd.png"[..], b"in/\xfe.png", b"in/\xff.png"];
    put(&dir, OsStr::from_bytes(names[0]), "");
    names[1..].iter().for_each(|name| _ = put(&dir, OsStr::from_bytes(name), flat([8, 8], ORANGE)));
    let output = run(thumbs(&dir, "in --json --out").arg(OsStr::from_bytes(b"caf\xe9")), 1);
    assert_eq!(paths(&output), [r"in/\xFD.png", r"in/\xFE.png", r"in/\xFF.png"]);
    assert!(errors(&output).contains(r"in/\xFD.png: the file is empty"));
    let bytes = |field: &Value| serde_json::from_value::<Vec<u8>>(field.clone()).unwrap();
    let rows = rows(&output);
    assert_eq!(Vec::from_iter(rows.iter().map(|row| bytes(&row["path_bytes"]))), names);
    for row in &rows[1..] {
        assert!(dir.path().join(OsStr::from_bytes(&bytes(&row["out_bytes"]))).is_file());
    }
}

#[test]
fn the_run_stops_when_its_output_is_closed() {
    // More rows than a pipe holds, so the run cannot end before the reader has gone.
    const FILES: usize = 2000;
    let dir = tempdir().unwrap();
    let picture = flat([1, 1], ORANGE);
    (0..FILES).for_each(|index| _ = put(&dir, format!("in/{index:0200}.png"), &picture));
    for (arguments, rows_read, status) in [
        ("in --threads 1 --json --cache a", 1, 0),
        ("in --threads 1 --json --out b --sheet sheet.png", 1, 1),
        ("in --threads 1 --out c", 0, 1),
    ] {
        let mut command = thumbs(&dir, arguments);
        let mut child = command.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
        let reader = BufReader::new(child.stdout.take().unwrap());
        assert_eq!(reader.lines().take(rows_read).count(), rows_read);
        let output = child.wait_with_output().unwrap();
        assert_eq!(output.status.code(), Some(status), "{}", errors(&output));
        assert_eq!(errors(&output).contains("standard output was closed"), status == 1);
    }
    assert!(["a/normal", "b", "c"].iter().all(|folder| contents(&dir, folder).len() < FILES / 2));
    assert!(!dir.path().join("sheet.png").exists());
}

#[test]
fn a_cache_that_cannot_be_written_gives_one_warning() {
    let dir = tempdir().unwrap();
    (0..20).for_each(|index| _ = put(&dir, format!("in/{index}.png"), flat([8, 8], ORANGE)));
    // Permissions would not stop the superuser.
    put(&dir, "cache/normal", "a file");
    let output = run(&mut thumbs(&dir, "in --json --cache cache"), 0);
    assert_eq!(rows(&output).len(), 20);
    assert_eq!(errors(&output).matches("warning: cannot store").count(), 1);
}

#[test]
fn a_thumbnail_that_is_up_to_date_gets_a_new_time_and_one_of_the_same_length_is_replaced() {
    let dir = tempdir().unwrap();
    put(&dir, "a.png", noise(1, 16));
    let make = || rows(&run(&mut thumbs(&dir, "a.png --out out --json"), 0));
    let path = dir.path().join(make()[0]["out"].as_str().unwrap());
    let bytes = fs::read(&path).unwrap();
    let old = std::time::UNIX_EPOCH;
    fs::File::options().append(true).open(&path).unwrap().set_modified(old).unwrap();
    make();
    assert!(path.metadata().unwrap().modified().unwrap() > old);
    assert_eq!(fs::read(&path).unwrap(), bytes);
    fs::write(&path, vec![0; bytes.len()]).unwrap();
    make();
    assert_eq!(fs::read(&path).unwrap(), bytes);
}

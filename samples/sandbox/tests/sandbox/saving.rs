//! No edit is lost, and no byte changes that was not edited.

use std::fs;

use egui::{Key, Modifiers};

use crate::driver::{Driver, drafts, drive, stroke};

pub(crate) fn save(driver: &mut Driver) {
    driver.control(Key::S);
    driver.settle();
}

/// No font has U+FFFD, so a box stands for it.
fn allow_boxes(driver: &mut Driver) {
    driver.screen().sandbox.context().set_missing_glyph_policy(egui::MissingGlyphPolicy::Tofu);
}

fn read(path: &std::path::Path) -> String {
    fs::read_to_string(path).unwrap()
}

#[test]
fn line_ends_and_encodings_are_kept() {
    let utf16 = |text: &str| Vec::from_iter(text.encode_utf16().flat_map(u16::to_le_bytes));
    let cases: [(&[u8], &[u8]); 7] = [
        (b"\xef\xbb\xbfa\r\nb\r\n", b"\xef\xbb\xbfa\r\nx\r\nb\r\n"),
        (b"a\rb", b"a\rx\rb"),
        (b"a\r\nb\nc\r\nd\n\n", b"a\r\nx\nb\nc\r\nd\n\n"),
        (b"\xfe\xff\0a\0\n", b"\xfe\xff\0a\0\n\0x\0\n"),
        ("\u{feff}\u{feff}\u{fffd}\n".as_bytes(), "\u{feff}\u{feff}\u{fffd}\nx\n".as_bytes()),
        (&utf16("\u{feff}é\r\n"), &utf16("\u{feff}é\r\nx\r\n")),
        (b"", b"x\n"),
    ];
    drive(|driver| {
        allow_boxes(driver);
        for (number, (before, after)) in cases.into_iter().enumerate() {
            let path = driver.open(&format!("{number}.txt"), before);
            driver.press(Key::ArrowDown);
            driver.type_text("x\n");
            save(driver);
            assert_eq!(fs::read(path).unwrap(), after, "case {number}");
            driver.expect_no("•");
        }
    });
}

#[test]
fn text_that_did_not_decode_is_read_only_until_it_is_converted() {
    let cases: [(&[u8], &str); 2] = [
        (b"// Sky\n// caf\xe9 \xa9 2001\nvoid main() {}\n", "line 2 has bytes that are not UTF-8"),
        (b"\xff\xfea\0\0\xd8b\0", "line 1 has bytes that are not UTF-16LE"),
    ];
    drive(|driver| {
        allow_boxes(driver);
        for (number, (bytes, why)) in cases.into_iter().enumerate() {
            let path = driver.open(&format!("{number}.glsl"), bytes);
            driver.expect(&format!("Read-only: {why}"));
            driver.type_text("typed\n");
            driver.press(Key::Delete);
            save(driver);
            driver.expect_no("typed");
            driver.expect_no("•");
            assert_eq!(fs::read(&path).unwrap(), bytes);

            fs::write(&path, "café").unwrap();
            driver.until(|driver| !driver.sees("Read-only"));
            driver.control(Key::A);
            driver.type_text("new");
            save(driver);
            assert_eq!(read(&path), "new");
        }
    });
}

#[test]
fn edits_survive_the_reload_of_a_file_that_no_longer_decodes() {
    drive(|driver| {
        allow_boxes(driver);
        let path = driver.open("a.txt", "text");
        driver.type_text("my ");
        fs::write(&path, b"caf\xe9").unwrap();
        driver.until(|driver| driver.sees("changed on disk"));
        driver.click("Reload");
        driver.expect("Read-only");
        driver.control(Key::Z);
        save(driver);
        assert_eq!(read(&path), "my text");
    });
}

#[cfg(unix)]
#[test]
fn a_save_replaces_the_file_at_once_and_keeps_permissions_and_links() {
    use std::os::unix::fs::{PermissionsExt, symlink};
    drive(|driver| {
        let real = driver.folder.with_file_name("real.sh");
        symlink(&real, driver.folder.join("link.sh")).unwrap();
        let link = driver.open("link.sh", "old");
        fs::set_permissions(&real, fs::Permissions::from_mode(0o750)).unwrap();
        let reader = fs::File::open(&real).unwrap();
        driver.type_text("not ");
        save(driver);
        assert_eq!(read(&real), "not old");
        assert_eq!(std::io::read_to_string(reader).unwrap(), "old", "it was written in place");
        assert_eq!(real.metadata().unwrap().permissions().mode() & 0o777, 0o750);
        assert!(link.is_symlink());
    });
}

#[test]
fn closing_a_tab_asks_first() {
    drive(|driver| {
        let path = driver.open("a.txt", "text");
        driver.type_text("new ");
        driver.click("×");
        driver.click("Cancel");
        driver.find("new text");
        driver.control(Key::W);
        driver.click("Discard");
        driver.expect("No file is open");
        assert_eq!(read(&path), "text");

        driver.open("a.txt", "text");
        driver.type_text("new ");
        driver.control(Key::W);
        driver.click("Save");
        driver.until(|driver| driver.sees("No file is open"));
        assert_eq!(read(&path), "new text");
    });
}

#[test]
fn quitting_asks_first_and_stays_if_a_save_fails() {
    drive(|driver| {
        let paths = ["a.txt", "b.txt"].map(|name| {
            let path = driver.open(name, "text");
            driver.type_text("new ");
            path
        });
        let writable = paths[0].metadata().unwrap().permissions();
        let mut locked = writable.clone();
        locked.set_readonly(true);
        fs::set_permissions(&paths[0], locked).unwrap();

        driver.menu("View", "Preview");
        driver.control(Key::Q);
        driver.click("Save");
        driver.settle();
        driver.expect("Not saved: the file is read-only.");
        driver.find("new text");
        assert!(!driver.screen().sandbox.has_quit());
        assert_eq!(read(&paths[0]), "text");

        fs::set_permissions(&paths[0], writable).unwrap();
        driver.control(Key::Q);
        driver.click("Save");
        driver.until(|driver| driver.screen().sandbox.has_quit());
        assert_eq!(paths.map(|path| read(&path)), ["new text"; 2]);
    });
}

#[test]
fn an_end_without_asking_leaves_a_copy() {
    drive(|driver| {
        let path = driver.open("a.txt", "text");
        driver.type_text("new ");
        driver.restart();
        assert_eq!(read(&path), "text");
        assert_eq!(read(&driver.folder.join("a.txt.unsaved")), "new text");
    });
}

#[test]
fn drafts_are_no_other_runs_business_and_go_when_they_are_not_needed() {
    drive(|driver| {
        driver.open("a.txt", "text");
        driver.type_text("new ");
        driver.until(|driver| drafts(&driver.folder) == ["new text"]);
        driver.control(Key::S);
        driver.until(|driver| drafts(&driver.folder).is_empty());
        driver.type_text("old ");
        driver.until(|driver| drafts(&driver.folder) == ["new old text"]);

        let first = driver.start();
        driver.expect_no("An earlier run");
        drop(first);
        driver.restart();
        driver.click("Discard");
        driver.restart();
        let left = fs::read_dir(driver.folder.with_file_name("settings.drafts")).unwrap();
        assert_eq!(left.count(), 0);
    });
}

#[test]
fn a_change_on_disk_is_followed_unless_there_are_edits() {
    drive(|driver| {
        let path = driver.open("a.txt", "one");
        fs::write(&path, "two").unwrap();
        driver.until(|driver| driver.sees("two"));

        driver.type_text("my ");
        fs::write(&path, "six").unwrap();
        driver.until(|driver| driver.sees("The file changed on disk"));
        driver.find("my two");
        driver.click("Reload");
        driver.find("six");
        driver.control(Key::Z);
        driver.find("my two");
    });
}

#[test]
fn a_save_never_replaces_a_change_that_was_not_seen() {
    drive(|driver| {
        let path = driver.open("a.txt", "one");
        driver.type_text("my ");
        fs::write(&path, "two").unwrap();
        save(driver);
        assert_eq!(read(&path), "two");
        driver.click("Overwrite");
        driver.settle();
        assert_eq!(read(&path), "my one");
        driver.expect_no("The file changed on disk");
    });
}

#[test]
fn a_deleted_file_counts_as_unsaved() {
    drive(|driver| {
        let path = driver.open("a.txt", "text");
        fs::remove_file(&path).unwrap();
        driver.until(|driver| driver.sees("The file was deleted."));
        driver.control(Key::W);
        driver.click("Cancel");
        driver.click("Save it again");
        driver.settle();
        assert_eq!(read(&path), "text");
    });
}

#[test]
fn what_is_typed_during_a_save_stays_unsaved() {
    drive(|driver| {
        let path = driver.open("a.txt", "");
        let held = driver.hold_workers();
        driver.type_text("one");
        driver.control(Key::S);
        driver.type_text(" two");
        drop(held);
        driver.settle();
        assert_eq!(read(&path), "one");
        driver.expect("a.txt •");
    });
}

#[test]
fn save_as_writes_another_file_in_the_same_way_and_goes_on_with_that() {
    drive(|driver| {
        fs::create_dir(driver.folder.join("sub")).unwrap();
        let first = driver.open("a.txt", "\u{feff}#version 450\r\nvoid main() {}\r\n");
        driver.control(Key::End);
        driver.type_text("oops");
        driver.click("Save as…");
        driver.settle();
        driver.type_text("nowhere/b.frag\n");
        driver.settle();
        driver.expect("there is no such folder");
        driver.double_click("sub/");
        driver.type_text("b.frag\n");
        driver.until(|driver| driver.sees("1 problem"));
        let second = driver.folder.join("sub/b.frag");
        assert_eq!(read(&second), "\u{feff}#version 450\r\nvoid main() {}\r\noops");

        driver.type_text(";");
        save(driver);
        assert!(read(&second).ends_with("oops;"));
        assert!(!read(&first).contains("oops"));
    });
}

#[test]
fn save_as_asks_before_it_replaces_a_file() {
    drive(|driver| {
        let other = driver.open("b.txt", "other");
        driver.open("a.txt", "text");
        for (answer, text) in [("Cancel", "other"), ("Replace", "text")] {
            driver.send(stroke(Modifiers::CTRL | Modifiers::COMMAND | Modifiers::SHIFT, Key::S));
            driver.settle();
            driver.type_text("b.txt\n");
            driver.settle();
            driver.expect("b.txt exists.");
            driver.click(answer);
            driver.settle();
            assert_eq!(read(&other), text);
        }
        assert_eq!(driver.texts().iter().filter(|text| *text == "×").count(), 1);
    });
}

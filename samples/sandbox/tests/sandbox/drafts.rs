//! Unsaved text that an earlier run left.

use std::{fs, path::PathBuf};

use egui::Key;

use crate::{
    driver::{Driver, drafts, drive, drive_with},
    saving::save,
};

/// Edits a file, and ends the run without saving it.
fn leave_draft(driver: &mut Driver, contents: impl AsRef<[u8]>) -> PathBuf {
    let path = driver.open("a.txt", contents);
    driver.type_text("my ");
    driver.restart();
    path
}

#[test]
fn a_restored_draft_keeps_its_encoding_and_is_safe_until_it_is_saved() {
    let utf16 = |text: &str| Vec::from_iter(text.encode_utf16().flat_map(u16::to_be_bytes));
    drive(|driver| {
        let path = leave_draft(driver, utf16("\u{feff}é\r\nb\rc\n"));
        let edited = utf16("\u{feff}my é\r\nb\rc\n");
        assert_eq!(fs::read(driver.folder.join("a.txt.unsaved")).unwrap(), edited);
        driver.click("Restore");
        driver.restart();
        assert_eq!(drafts(&driver.folder), ["my é\nb\nc\n"]);
        driver.click("Restore");
        assert_eq!(driver.texts().iter().filter(|text| *text == "×").count(), 1);
        driver.control(Key::Z);
        driver.find("é\nb\nc\n");
        driver.control(Key::Y);
        save(driver);
        assert_eq!(fs::read(path).unwrap(), edited);
    });
}

#[test]
fn a_restored_draft_does_not_replace_a_later_change_unasked() {
    drive(|driver| {
        let path = leave_draft(driver, "one");
        fs::write(&path, "two").unwrap();
        driver.click("Restore");
        save(driver);
        driver.expect("The file changed on disk");
        driver.find("my one");
        assert_eq!(fs::read_to_string(path).unwrap(), "two");
    });
}

#[test]
fn two_drafts_of_one_file_are_both_restored() {
    drive(|driver| {
        leave_draft(driver, "text");
        driver.click("Later");
        driver.click("text");
        driver.control(Key::A);
        driver.type_text("second");
        driver.restart();
        driver.click("Restore");
        driver.click("Restore");
        driver.until(|driver| {
            let mut kept = drafts(&driver.folder);
            kept.sort();
            kept == ["my text", "second"]
        });
        assert_eq!(driver.texts().iter().filter(|text| *text == "a.txt •").count(), 2);
    });
}

#[test]
fn drafts_of_the_first_release_open_and_unreadable_ones_stay() {
    let set_up = |folder: &std::path::Path| {
        fs::write(folder.join("a.txt"), "old\r\n").unwrap();
        let run = folder.with_file_name("settings.drafts").join("1700000000000-42");
        fs::create_dir_all(&run).unwrap();
        fs::write(run.with_extension("lock"), "").unwrap();
        fs::write(run.join("a.txt.unsaved"), "new\ntext\n").unwrap();
        fs::write(run.join("1.draft"), "{\"version\":2}\n").unwrap();
    };
    drive_with(set_up, |driver| {
        driver.click("Restore");
        driver.find("new\ntext\n");
        save(driver);
        driver.press(Key::Enter);
        driver.settle();
        driver.click("Replace");
        driver.settle();
        assert_eq!(fs::read_to_string(driver.folder.join("a.txt")).unwrap(), "new\r\ntext\r\n");
        driver.restart();
        driver.expect_no("Restore");
        let run = driver.folder.with_file_name("settings.drafts").join("1700000000000-42");
        assert!(run.join("1.draft").exists());
    });
}

#[cfg(unix)]
#[test]
fn a_draft_of_version_1_opens() {
    let set_up = |folder: &std::path::Path| {
        let file = folder.join("a.txt");
        fs::write(&file, "old\r\n").unwrap();
        let path = format!("{:?}", file.as_os_str().as_encoded_bytes());
        let header =
            r#"{"version":1,"name":"a.txt","path":{"Unix":PATH},"text_bytes":4,"base_bytes":5}"#;
        let run = folder.with_file_name("settings.drafts").join("text-1700000000000-42-0");
        fs::create_dir_all(&run).unwrap();
        fs::write(run.join("1.draft"), header.replace("PATH", &path) + "\nnew\nold\r\n").unwrap();
    };
    drive_with(set_up, |driver| {
        driver.click("Restore");
        save(driver);
        assert_eq!(fs::read_to_string(driver.folder.join("a.txt")).unwrap(), "new\r\n");
    });
}

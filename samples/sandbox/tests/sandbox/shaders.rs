//! Checking shaders as they are typed, and reloading them when they are saved.

use std::{fs, path::Path};

use egui::Key;

use crate::{
    assets::picture_of,
    driver::{Driver, GREEN, drive, drive_with, touch},
    saving::save,
};

const SHADER: &str = "#version 450\nvoid main() {\n\n}\n";

/// Leaves the cursor on the empty third line.
fn open_shader(driver: &mut Driver) {
    driver.open("a.frag", SHADER);
    driver.expect("No problems");
    (0..2).for_each(|_| driver.press(Key::ArrowDown));
}

#[test]
fn a_pause_starts_a_check_whose_messages_mark_their_lines() {
    drive(|driver| {
        open_shader(driver);
        for part in ["oo", "ps;"] {
            driver.type_text(part);
            driver.wait(0.55);
            driver.settle();
            driver.expect("Not checked yet");
        }
        driver.wait(0.1);
        driver.settle();
        driver.expect("a.frag:3  'oops' : undeclared identifier");
        let note = driver.find("'oops' : undeclared identifier");
        assert!(driver.find("3").y_range().contains(note.center().y));
        assert_eq!(fs::read_to_string(driver.folder.join("a.frag")).unwrap(), SHADER);

        driver.control(Key::End);
        driver.click("a.frag:3  'oops' : undeclared identifier");
        driver.expect("Line 3, column 1");
    });
}

#[test]
fn a_letter_past_ascii_is_named_and_pointed_at() {
    drive(|driver| {
        open_shader(driver);
        driver.type_text("float grün;");
        driver.until(|driver| driver.sees("1 problem"));
        driver.click("a.frag:3  'ü' (U+00FC) in column 9: outside comments, GLSL is ASCII");
        driver.type_text("ue");
        driver.expect("float gruen;");
    });
}

#[test]
fn a_stale_result_is_never_shown() {
    drive(|driver| {
        open_shader(driver);
        let held = driver.hold_workers();
        driver.type_text("oops;");
        driver.wait(0.7);
        driver.press(Key::Home);
        driver.type_text("int ");
        drop(held);
        // Time enough for the check of the old text, and not for the next to begin.
        for _ in 0..30 {
            std::thread::sleep(std::time::Duration::from_millis(10));
            driver.settle();
            driver.expect_no("undeclared");
        }
        driver.until(|driver| driver.sees("No problems"));
    });
}

#[test]
fn checking_can_be_left_to_a_key() {
    drive(|driver| {
        open_shader(driver);
        driver.click("while typing");
        driver.type_text("oops;");
        driver.wait(5.0);
        driver.settle();
        driver.expect_no("undeclared");
        driver.press(Key::F7);
        driver.settle();
        driver.expect("undeclared");
    });
}

fn copy_tree(from: &Path, to: &Path) {
    fs::create_dir(to).unwrap();
    for entry in fs::read_dir(from).unwrap().flatten() {
        match entry.path().is_dir() {
            true => copy_tree(&entry.path(), &to.join(entry.file_name())),
            false => drop(fs::copy(entry.path(), to.join(entry.file_name())).unwrap()),
        }
    }
}

fn copy_builtin_shaders(folder: &Path) {
    copy_tree(kelson_gfx::shaders::GLSL_DIR.as_ref(), &folder.with_file_name("glsl"));
}

/// Opens a built-in shader, and types over the first `old` in it.
fn edit_builtin(driver: &mut Driver, name: &str, old: &str, new: &str) {
    driver.menu("View", "Console");
    driver.type_text(&format!("open ../glsl/{name}\n"));
    driver.settle();
    driver.control(Key::Home);
    driver.control(Key::F);
    driver.type_text(old);
    driver.press(Key::Escape);
    driver.type_text(new);
    save(driver);
}

#[test]
fn saving_reloads_the_pipelines_and_a_broken_shader_keeps_the_last() {
    drive_with(copy_builtin_shaders, |driver| {
        let corner = egui::pos2(600.0, 4.0);
        let magenta = "vec4(1, 0, 1, 1) + 0.0 * tint *";
        edit_builtin(driver, "egui/mesh.frag", "tint *", magenta);
        driver.expect("Reloaded 1 pipeline.");
        assert_eq!(driver.pixel(corner), [255, 0, 255, 255]);

        edit_builtin(driver, "egui/mesh.frag", magenta, "oops *");
        driver.expect("Could not reload 1 pipeline");
        assert_eq!(driver.pixel(corner), [255, 0, 255, 255]);
    });
}

#[test]
fn saving_the_icon_shader_bakes_every_icon_again() {
    let names = ["a.rs", "b.wav", "folder"];
    let set_up = |folder: &Path| {
        copy_builtin_shaders(folder);
        touch(folder, &["a.rs", "b.wav", "folder/"]);
    };
    drive_with(set_up, |driver| {
        assert!(!names.map(|name| picture_of(driver, name)).contains(&GREEN));
        let store = "imageStore(icon, ivec2(p),";
        edit_builtin(
            driver,
            "previews/icon.comp",
            store,
            &format!("{store} p.x > 0.0 ? vec4(0, 1, 0, 1) :"),
        );
        driver.until(|driver| names.map(|name| picture_of(driver, name)) == [GREEN; 3]);
    });
}

//! A scene with unsaved edits is not lost to New, Open, Quit, another program or a kill.

use std::fs;

use egui::Key;
use kelson_gfx::scene::Name;
use serde_json::json;

use crate::{
    driver::{Driver, drafts, drive},
    scene::{hide_scene, named},
    scene_files::{open, read, save, save_as},
};

fn count(driver: &mut Driver) -> u32 {
    driver.engine().scene.world.len()
}

fn scene_of(name: &str) -> String {
    json!({"version": 1, "entities": [{"id": 1, "Name": name}]}).to_string()
}

#[test]
fn new_open_and_quit_ask_first() {
    drive(|driver| {
        hide_scene(driver);
        fs::write(driver.folder.join("other.kscene"), scene_of("other")).unwrap();
        driver.click("Cube");
        let ways: [fn(&mut Driver); 3] = [
            |driver| driver.menu("File", "New scene"),
            |driver| open(driver, "other.kscene"),
            |driver| driver.control(Key::Q),
        ];
        for way in ways {
            way(driver);
            driver.expect("Save the scene?");
            driver.click("Cancel");
            named(driver, "cube");
            assert!(!driver.screen().sandbox.has_quit());
        }

        driver.control(Key::Q);
        driver.click("Save");
        driver.settle();
        driver.click("Cancel");
        assert!(!driver.screen().sandbox.has_quit() && !driver.sees("Save the scene"));

        open(driver, "other.kscene");
        driver.click("Save");
        driver.settle();
        driver.type_text("mine\n");
        driver.settle();
        assert_eq!(read(driver, "mine.kscene")["entities"][0]["Name"], "cube");
        named(driver, "other");
        driver.control(Key::Z);
        assert_eq!(count(driver), 1, "the history went with the scene");

        driver.click("Sphere");
        driver.control(Key::Q);
        driver.click("Discard");
        assert!(driver.screen().sandbox.has_quit());
        driver.restart();
        driver.expect_no("Restore");
        driver.find("other.kscene");
        named(driver, "other");
        assert_eq!((count(driver), drafts(&driver.folder).len()), (1, 0));
    });
}

#[test]
fn the_last_scene_does_not_replace_what_an_application_spawns() {
    drive(|driver| {
        driver.open("a.kscene", scene_of("stored"));
        driver.restart();
        named(driver, "stored");
        driver.start_with(|engine| {
            engine.selected = Some(engine.scene.world.spawn((Name::new("fox"),)));
            engine.run("spawn cube").unwrap();
        });
        ["fox", "cube"].iter().for_each(|name| _ = named(driver, name));
        driver.find("Untitled scene");
        driver.start_with(|it| it.selected = Some(it.scene.world.spawn((Name::new("hen"),))));
        named(driver, "hen");
    });
}

#[test]
fn a_save_that_fails_stops_the_quit() {
    drive(|driver| {
        hide_scene(driver);
        fs::create_dir(driver.folder.join("levels")).unwrap();
        save_as(driver, "levels/a");
        driver.click("Cube");
        fs::remove_dir_all(driver.folder.join("levels")).unwrap();
        driver.until(|driver| driver.sees("a.kscene has been deleted"));
        driver.control(Key::Q);
        driver.click("Save");
        driver.settle();
        driver.expect("The scene was not saved: its folder");
        assert!(!driver.screen().sandbox.has_quit());

        fs::create_dir(driver.folder.join("levels")).unwrap();
        driver.click("Save again");
        driver.settle();
        driver.expect_no("not saved");
        driver.control(Key::Q);
        assert!(driver.screen().sandbox.has_quit());
    });
}

#[test]
fn a_change_on_disk_is_reloaded_or_asked_about() {
    drive(|driver| {
        let path = driver.open("a.kscene", scene_of("first"));
        hide_scene(driver);
        fs::write(&path, scene_of("second")).unwrap();
        driver.until(|driver| driver.sees("second"));
        driver.expect_no("•");

        fs::write(&path, "<<<<<<< HEAD").unwrap();
        driver.until(|driver| driver.sees("not valid JSON"));
        named(driver, "second");

        driver.click("Cube");
        fs::write(&path, scene_of("third")).unwrap();
        save(driver);
        driver.expect("changed on disk");
        assert_eq!(fs::read_to_string(&path).unwrap(), scene_of("third"));
        driver.click("Reload");
        driver.settle();
        named(driver, "third");
        driver.expect_no("•");
        driver.control(Key::Z);
        ["second", "cube"].iter().for_each(|name| _ = named(driver, name));

        fs::write(&path, scene_of("fourth")).unwrap();
        driver.until(|driver| driver.sees("a.kscene has changed on disk"));
        driver.click("Overwrite");
        driver.settle();
        assert_eq!(read(driver, "a.kscene")["entities"][1]["Name"], "cube");
        driver.expect_no("on disk");
    });
}

#[test]
fn a_draft_is_offered_until_the_user_decides() {
    drive(|driver| {
        let path = driver.open("a.kscene", scene_of("first"));
        driver.click("Cube");
        driver.restart();
        driver.click("Later");
        assert_eq!(count(driver), 1);
        fs::write(&path, scene_of("second")).unwrap();
        driver.restart();
        driver.click("Restore");
        driver.settle();
        ["first", "cube"].iter().for_each(|name| _ = named(driver, name));
        driver.find("a.kscene •");
        driver.until(|driver| driver.sees("has changed on disk"));

        driver.restart();
        driver.click("Discard");
        driver.restart();
        driver.expect_no("Restore");
        named(driver, "second");
    });
}

#[test]
#[cfg(unix)]
fn the_next_run_restores_the_scene_of_a_killed_one() {
    use std::{env, os::unix::process::ExitStatusExt, path::Path, process::Command};

    const VICTIM: &str = "KELSON_TEST_SCENE_VICTIM";
    let kept = |folder: &Path| folder.with_file_name("settings.drafts");
    if env::var_os(VICTIM).is_some() {
        return drive(|driver| {
            hide_scene(driver);
            driver.click("Cube");
            driver.click("Fire");
            driver.until(|driver| drafts(&driver.folder).concat().contains("fire"));
            fs::rename(kept(&driver.folder), env::temp_dir().join("left")).unwrap();
            // SAFETY: it takes no pointer.
            unsafe { libc::raise(libc::SIGKILL) };
        });
    }
    let scratch = tempfile::tempdir().unwrap();
    let mut victim = Command::new(env::current_exe().unwrap());
    victim.args(["--exact", "unsaved_scenes::the_next_run_restores_the_scene_of_a_killed_one"]);
    let output = victim.env(VICTIM, "1").env("TMPDIR", scratch.path()).output().unwrap();
    assert_eq!(output.status.signal(), Some(libc::SIGKILL), "{output:?}");

    let inherit = |folder: &Path| fs::rename(scratch.path().join("left"), kept(folder)).unwrap();
    crate::driver::drive_with(inherit, |driver| {
        driver.click("Restore");
        driver.settle();
        ["cube", "fire"].iter().for_each(|name| _ = named(driver, name));
        driver.find("Untitled scene •");
        hide_scene(driver);
        save_as(driver, "a");
        driver.until(|driver| drafts(&driver.folder).is_empty());
    });
}

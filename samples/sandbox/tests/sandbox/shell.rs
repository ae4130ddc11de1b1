//! The dock, the themes, the settings and the command line.

use std::{fs, path::Path, process::Command};

use egui::{Key, pos2, vec2};
use kelson_sandbox::{Engine, Theme, View};

use crate::driver::{Driver, RED, SIZE, drive, drive_with, png};

#[test]
fn the_layout_the_theme_and_the_zoom_persist() {
    drive(|driver| {
        let dark = driver.pixel(pos2(600.0, 4.0));
        let docked = driver.find("Log");
        driver.menu("Theme", "Frost");
        driver.drag(docked.center(), pos2(160.0, 400.0));
        let moved = driver.find("Log");
        assert!(moved.top() < 100.0 && moved.left() < docked.left());

        driver.restart();
        assert_eq!(driver.find("Log"), moved);
        driver.expect("Filter messages");
        assert!(dark[0] < 50 && driver.pixel(pos2(600.0, 4.0))[0] > 200);
        driver.menu("View", "Reset the layout");
        assert_eq!(driver.find("Log"), docked);

        driver.control(Key::Plus);
        driver.restart();
        assert_eq!(driver.screen().sandbox.context().zoom_factor(), 1.1);
    });
}

#[test]
fn a_view_can_be_closed_brought_back_and_given_the_window() {
    drive(|driver| {
        let at = driver.find("Log");
        let button = egui::PointerButton::Middle;
        let modifiers = Default::default();
        driver.hover(at.center());
        let pos = at.center();
        driver.send([true, false].map(|pressed| egui::Event::PointerButton {
            pos,
            button,
            pressed,
            modifiers,
        }));
        driver.expect_no("Log");
        driver.menu("View", "Log");
        assert_eq!(driver.find("Log"), at);

        driver.double_click("Log");
        driver.expect_no("Assets");
        driver.click("Show all views");
        driver.expect("Assets");
    });
}

#[test]
fn an_applications_view_replaces_one_of_its_name_and_an_unknown_name_is_reported() {
    struct Journal;

    impl View for Journal {
        fn name(&self) -> &'static str {
            "log"
        }

        fn ui(&mut self, ui: &mut egui::Ui, _: &mut Engine) {
            ui.label("A journal");
        }
    }

    drive(|driver| {
        driver.screen().sandbox.add_view(Journal);
        driver.click("Log");
        driver.expect("A journal");
        driver.engine().show("journal");
        driver.settle();
        driver.expect("There is no view \"journal\"");
    });
}

fn settings(contents: &'static str) -> impl FnOnce(&Path) {
    move |folder| fs::write(folder.with_file_name("settings.json"), contents).unwrap()
}

#[test]
fn damaged_settings_are_set_aside() {
    drive_with(settings("{\"version\": 1, \"the"), |driver| {
        driver.expect("It was set aside as");
        assert_eq!(driver.engine().settings.theme, Theme::default());
        let aside = fs::read_to_string(driver.folder.with_file_name("settings.json.damaged"));
        assert_eq!(aside.unwrap(), "{\"version\": 1, \"the");
        driver.restart();
        driver.expect_no("set aside");
    });
}

/// Files like this one are on users' disks, so it must not be edited.
#[test]
fn settings_of_version_1_open_whole() {
    const STORED: &str = include_str!("settings-1.json");
    drive_with(settings(STORED), |driver| {
        assert_eq!(driver.engine().settings.theme, Theme::Paper);
        driver.restart();
        let saved = fs::read(driver.folder.with_file_name("settings.json")).unwrap();
        let saved: serde_json::Value = serde_json::from_slice(&saved).unwrap();
        let stored: serde_json::Map<_, _> = serde_json::from_str(STORED).unwrap();
        // The driver names a folder, as the command line would.
        for (name, value) in stored.iter().filter(|(name, _)| *name != "folder") {
            assert_eq!(&saved[name], value, "{name}");
        }
    });
}

#[test]
fn views_that_stored_settings_do_not_know_can_be_shown() {
    drive_with(settings(include_str!("settings-1.json")), |driver| {
        let problem = driver.engine().run("view").unwrap_err().to_string();
        let names = problem.split_once(": ").unwrap().1.split(", ");
        for name in names {
            driver.engine().show(name);
        }
        driver.settle();
        driver.restart();
        let saved = fs::read(driver.folder.with_file_name("settings.json")).unwrap();
        let layout =
            serde_json::from_slice::<serde_json::Value>(&saved).unwrap()["layout"].to_string();
        for name in problem.split_once(": ").unwrap().1.split(", ") {
            assert_eq!(layout.matches(&format!("{name:?}")).count(), 1, "{name} in {layout}");
        }
    });
}

#[test]
fn a_small_window_does_not_change_the_layout() {
    let stored = r#"{"version": 1, "layout": {
        "main": {"split": {"stacked": false, "fraction": 0.125, "parts": [
            {"tabs": {"views": ["assets"], "front": 0}},
            {"split": {"stacked": true, "fraction": 0.875, "parts": [
                {"tabs": {"views": ["tree"], "front": 0}},
                {"tabs": {"views": ["console"], "front": 0}}]}}]}},
        "floating": [[{"tabs": {"views": ["log"], "front": 0}}, [600.0, 300.0, 560.0, 320.0]]]}}"#;
    let layout =
        |text: &str| serde_json::from_str::<serde_json::Value>(text).unwrap()["layout"].take();
    drive_with(settings(stored), |driver| {
        let saved = |driver: &mut Driver| {
            driver.restart();
            layout(&fs::read_to_string(driver.folder.with_file_name("settings.json")).unwrap())
        };
        let places =
            |driver: &Driver| ["Tree", "Console", "Log", "Clear"].map(|it| driver.find(it));
        let before = places(driver);
        driver.resize([320, 240]);
        assert!(driver.find("Log").right() < 320.0);
        driver.resize(SIZE);
        assert_eq!(places(driver), before);
        driver.resize([320, 240]);
        assert_eq!(saved(driver), layout(stored), "even if it ends small");

        let bar = driver.find("Log").center() + vec2(200.0, 0.0);
        driver.drag(bar, bar - vec2(100.0, 50.0));
        driver.drag(pos2(160.0, 400.0), pos2(320.0, 400.0));
        let moved = saved(driver);
        assert_eq!(moved["floating"][0][1], serde_json::json!([500.0, 250.0, 560.0, 320.0]));
        assert!((moved["main"]["split"]["fraction"].as_f64().unwrap() - 0.25).abs() < 0.01);
    });
}

#[test]
fn the_settings_of_a_newer_sandbox_are_left_alone() {
    drive_with(settings("{\"version\": 2}"), |driver| {
        driver.expect("is from a newer sandbox");
        driver.restart();
        let file = fs::read_to_string(driver.folder.with_file_name("settings.json"));
        assert_eq!(file.unwrap(), "{\"version\": 2}");
    });
}

#[test]
fn absurd_settings_give_a_working_sandbox() {
    let absurd = r#"{"version": 1, "zoom": -4, "thumbnail_size": 0, "layout": {
        "main": {"split": {"stacked": true, "fraction": 70, "parts": [
            {"tabs": {"views": [], "front": 9}},
            {"tabs": {"views": ["gone", "assets", "assets"], "front": 9}}]}},
        "floating": [[{"tabs": {"views": ["log"], "front": 0}}, [-50, 1e30, 900, 500]]]}}"#;
    drive_with(settings(absurd), |driver| {
        driver.expect("This folder is empty");
        let floating = ["Warnings 0", "Clear"].map(|text| driver.find(text));
        driver.restart();
        assert_eq!(["Warnings 0", "Clear"].map(|text| driver.find(text)), floating);
    });
}

/// The program, on the driver of the other tests, with its settings in `home`.
pub(crate) fn program(home: &Path) -> Command {
    kelson_tests::strict::setup().unwrap();
    let mut command = Command::new(env!("CARGO_BIN_EXE_kelson-sandbox"));
    command.current_dir(home).args(["--validation", "--settings", "settings.json"]);
    command
}

#[test]
fn the_flags_work_without_a_display() {
    let home = tempfile::tempdir().unwrap();
    fs::write(home.path().join("red.png"), png(RED)).unwrap();
    let run = |arguments: &str| {
        let mut command = program(home.path());
        command.env_remove("DISPLAY").env_remove("WAYLAND_DISPLAY").args(arguments.split(' '));
        let output = command.output().unwrap();
        (output.status.code().unwrap(), String::from_utf8(output.stderr).unwrap())
    };
    let screenshot = |name| {
        let file = std::io::Cursor::new(fs::read(home.path().join(name)).unwrap());
        let mut reader = png::Decoder::new(file).read_info().unwrap();
        let mut pixels = vec![0; reader.output_buffer_size().unwrap()];
        reader.next_frame(&mut pixels).unwrap();
        pixels.as_chunks().0.iter().filter(|&&pixel| pixel == RED).count()
    };
    assert_eq!(run(". --view log --frames 2 --screenshot .a.png"), (0, String::new()));
    assert!((70 * 70..90 * 90).contains(&screenshot(".a.png")), "the thumbnail has loaded");
    assert_eq!(run("red.png --screenshot .b.png"), (0, String::new()));
    assert!(screenshot(".b.png") > 300 * 300, "the file is open");
    assert_eq!(run("--frames 2"), (0, String::new()));
    assert!(!home.path().join("settings.json").exists());

    for view in "assets editor inspector scene tree spawner console log profiler trace".split(' ') {
        assert_eq!(run(&format!("--view {view} --frames 1")), (0, String::new()), "{view}");
    }

    for (arguments, status, message) in [
        ("--view nothing --frames 1", 2, "name one of these views: assets"),
        ("missing --frames 1", 1, "cannot open missing"),
        ("\u{1b}[2J --frames 1", 1, r"cannot open \u{1b}[2J"),
        ("red.png --screenshot ./red.png", 2, "would overwrite the input"),
        (".", 2, "there is no display"),
    ] {
        let (code, text) = run(arguments);
        assert!(code == status && text.contains(message), "{arguments}: {code}, {text}");
    }
}

//! Saving and opening scenes, and what their files hold.

use std::{
    fs,
    path::{Path, PathBuf},
};

use egui::{Key, Modifiers};
use kelson_gfx::{
    glam::Vec3,
    model::Model,
    scene::{Emitter, Entity, Lens, ModelInstance, Name, Parent, Sun, Transform},
};
use kelson_sandbox::AssetPath;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::{
    driver::{Driver, drive, drive_with, stroke},
    scene::{cube, hide_scene, named, position},
    shell::program,
    tree::{enter, get},
};

/// Files like this one are on users' disks, so it must not be edited.
const STORED: &str = include_str!("scene-1.kscene");

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Health {
    pub(crate) points: u32,
    portrait: AssetPath,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    reach: Option<f64>,
}

pub(crate) fn register_health(driver: &mut Driver) {
    driver.engine().components.register_saved("Health", |ui, health: &mut Health| {
        health.points += u32::from(ui.button("Heal").clicked());
    });
}

/// The stored scene as `levels/one.kscene`, with its model.
fn project(folder: &Path) {
    ["levels", "art"].iter().for_each(|name| fs::create_dir_all(folder.join(name)).unwrap());
    fs::write(folder.join("levels/one.kscene"), STORED).unwrap();
    fs::write(folder.join("art/guard.glb"), Model::mannequin_glb()).unwrap();
}

pub(crate) fn open(driver: &mut Driver, path: impl AsRef<Path>) {
    driver.engine().open(path);
    driver.settle();
}

pub(crate) fn save(driver: &mut Driver) {
    driver.control(Key::S);
    driver.settle();
}

pub(crate) fn save_as(driver: &mut Driver, name: &str) {
    driver.send(stroke(Modifiers::CTRL | Modifiers::COMMAND | Modifiers::SHIFT, Key::S));
    driver.settle();
    driver.type_text(&format!("{name}\n"));
    driver.settle();
}

pub(crate) fn read(driver: &Driver, name: &str) -> Value {
    serde_json::from_slice(&fs::read(driver.folder.join(name)).unwrap()).unwrap()
}

fn model_path(driver: &mut Driver, name: &str) -> PathBuf {
    let entity = named(driver, name);
    get::<ModelInstance>(driver, entity).unwrap().model.try_get().unwrap().path().into()
}

#[test]
fn a_scene_of_version_1_opens_whole_and_is_saved_as_it_was() {
    drive_with(project, |driver| {
        register_health(driver);
        driver.control(Key::O);
        driver.settle();
        driver.type_text("levels/one.kscene\n");
        driver.settle();
        driver.find("one.kscene");
        let [evening, guard, torch] = ["evening", "Wächter", "torch"].map(|it| named(driver, it));
        assert_eq!(get::<Sun>(driver, evening).unwrap().shadow_distance, 25.0);
        assert_eq!(get::<Emitter>(driver, torch).unwrap().rate, 32.0);
        assert_eq!(get(driver, torch), Some(Parent(guard)));
        assert!(position(driver, torch).abs_diff_eq(Vec3::new(-1.5, 2.2, 0.1), 1e-5));
        let portrait = AssetPath(driver.folder.join("art/face.png"));
        assert_eq!(get(driver, guard), Some(Health { points: 7, portrait, reach: None }));
        assert_eq!(model_path(driver, "Wächter"), driver.folder.join("art/guard.glb"));
        let engine = driver.engine();
        assert_eq!(engine.scene.world.query_mut::<&Lens>().into_iter().len(), 1);
        assert_eq!((engine.scene.exposure, engine.physics.world.bodies.len()), (1.5, 16));

        driver.wait(0.1);
        save_as(driver, "two");
        assert_eq!(fs::read_to_string(driver.folder.join("levels/two.kscene")).unwrap(), STORED);
    });
}

#[test]
fn every_preset_and_an_applications_entities_come_back() {
    drive_with(project, |driver| {
        hide_scene(driver);
        register_health(driver);
        let presets = "Cube Sphere Mannequin Walker Ragdoll Sparks Fire Smoke Snow Clouds Daylight";
        presets.split(' ').for_each(|preset| driver.click(preset));
        cube(driver, "crate", Vec3::X * 0.1);
        let engine = driver.engine();
        let model =
            ModelInstance::new(engine.models.load(engine.settings.folder.join("art/guard.glb")));
        engine.scene.world.spawn((Name::new("guard"), model, Health::default()));
        driver.settle();
        save_as(driver, "all");
        driver.expect_no("without");
        let first = read(driver, "all.kscene");
        assert_eq!(first["entities"][11]["Model"]["source"], "cube");
        assert_eq!(first["entities"][12]["Model"]["source"], json!({"$file": "art/guard.glb"}));

        driver.control(Key::N);
        assert!(driver.engine().scene.world.is_empty());
        hide_scene(driver);
        driver.engine().open("all.kscene");
        driver.until(|driver| driver.engine().scene.world.len() == 13);
        hide_scene(driver);
        save_as(driver, "again");
        let mut again = read(driver, "again.kscene");
        // The scene was in front for a moment.
        again["entities"][2]["Animation"]["time"] =
            first["entities"][2]["Animation"]["time"].clone();
        assert_eq!(again, first);
        assert_eq!(driver.engine().physics.world.bodies.len(), 32);
    });
}

#[test]
fn paths_follow_a_moved_folder_and_a_save_elsewhere() {
    drive_with(
        |folder| project(&folder.join("old")),
        |driver| {
            fs::rename(driver.folder.join("old"), driver.folder.join("new")).unwrap();
            open(driver, "new/levels/one.kscene");
            assert_eq!(model_path(driver, "Wächter"), driver.folder.join("new/art/guard.glb"));
            save_as(driver, "../../top");
            let guard = &read(driver, "top.kscene")["entities"][1];
            assert_eq!(guard["Model"]["source"]["$file"], "new/art/guard.glb");
            assert_eq!(guard["Health"]["portrait"]["$file"], "new/art/face.png", "though unknown");
        },
    );
}

#[test]
#[cfg(unix)]
fn links_and_names_that_are_not_utf8() {
    use std::{ffi::OsStr, os::unix::ffi::OsStrExt};

    drive(|driver| {
        driver.screen().sandbox.context().set_missing_glyph_policy(egui::MissingGlyphPolicy::Tofu);
        let latin = driver.folder.join(OsStr::from_bytes(b"pr\xe9t"));
        project(&latin);
        std::os::unix::fs::symlink(&latin, driver.folder.join("link")).unwrap();
        open(driver, "link/levels/one.kscene");
        assert_eq!(model_path(driver, "Wächter"), latin.join("art/guard.glb"));
        open(driver, "link/art/guard.glb");
        save(driver);
        let saved = read(driver, "link/levels/one.kscene");
        for entity in [1, 5] {
            assert_eq!(saved["entities"][entity]["Model"]["source"]["$file"], "../art/guard.glb");
        }

        save_as(driver, driver.folder.join("outside").to_str().unwrap());
        driver.expect("is not UTF-8; rename it");
        assert!(!driver.folder.join("outside.kscene").exists());
    });
}

#[test]
fn a_model_that_was_missing_or_has_changed_is_read_again() {
    drive(|driver| {
        let triangles = |count| format!("v 0 0 0\nv 1 0 0\nv 0 1 0\n{}", "f 1 2 3\n".repeat(count));
        let entities = json!([{"Name": "shard", "Model": {"source": {"$file": "a.obj"}}}]);
        driver.open("a.kscene", json!({"version": 1, "entities": entities}).to_string());
        for count in [2, 3] {
            fs::write(driver.folder.join("a.obj"), triangles(count)).unwrap();
            open(driver, "a.kscene");
            driver.click("shard");
            driver.expect(&format!("a.obj · {count} triangles"));
        }
        driver.press(Key::Delete);
        fs::write(driver.folder.join("a.obj"), triangles(4)).unwrap();
        open(driver, "a.obj");
        driver.expect("a.obj · 4 triangles");
    });
}

#[test]
fn what_is_missing_or_unknown_survives_an_edit_and_a_save() {
    let mut scene = json!({
        "version": 1, "author": "me", "camera": {"roll": 3},
        "entities": [{
            "id": 7, "Name": "ghost", "layer": 3,
            "Transform": {"translation": [1, 2, 3], "pivot": [0, 1, 0]},
            "Model": {"source": {"$file": "gone.glb", "hash": "ab"}, "lod": {"bias": 2}},
            "Ragdoll": {"limp": true},
            "Loot": {"items": [{"kind": "key", "count": 18446744073709551615_u64}, null]},
        }],
    });
    drive(|driver| {
        driver.open("a.kscene", scene.to_string());
        driver.expect("Unknown components are kept as they are: Loot, layer");
        driver.double_click("Tree");
        driver.click("ghost");
        driver.expect("Loot: unknown");
        driver.expect("gone.glb");
        enter(driver, "Position", "5");
        save(driver);
        let saved = read(driver, "a.kscene");
        let transform = &mut scene["entities"][0]["Transform"];
        transform["translation"][0] = json!(5.0);
        transform["rotation"] = json!([0.0, 0.0, 0.0, 1.0]);
        transform["scale"] = json!([1.0, 1.0, 1.0]);
        assert_eq!(saved["entities"], scene["entities"]);
        assert_eq!((&saved["author"], &saved["camera"]["roll"]), (&json!("me"), &json!(3)));
    });
}

#[test]
fn files_as_people_save_them_give_the_same_scene() {
    let utf16 = |text: &str, bytes: fn(u16) -> [u8; 2]| {
        Vec::from_iter(format!("\u{feff}{text}").encode_utf16().flat_map(bytes))
    };
    let windows = STORED.replace('\n', "\r\n").replace("../art/", r"..\\art\\");
    let variants = [
        format!("\u{feff}{STORED}").into_bytes(),
        utf16(&windows, u16::to_le_bytes),
        utf16(STORED, u16::to_be_bytes),
        STORED.replace('\n', "\r").replace("  ", "\t").replace("../", "./../").into_bytes(),
        STORED.replace('ä', r"\u00e4").replace('/', r"\/").replace('\n', "").into_bytes(),
        STORED.replace("n\": 1,", "n\": 1.0,").replace(": 2,", ": 2e0,").into_bytes(),
        windows.into_bytes(),
    ];
    drive_with(project, |driver| {
        driver.double_click("Log");
        for (number, variant) in variants.iter().enumerate() {
            let path = driver.folder.join(format!("levels/{number}.KSCENE"));
            fs::write(&path, variant).unwrap();
            driver.engine().open(&path);
            driver.until(|driver| driver.sees(&format!("{number}.KSCENE")));
            hide_scene(driver);
            save(driver);
            assert_eq!(fs::read_to_string(path).unwrap(), STORED, "variant {number}");
        }
    });
}

#[test]
fn a_file_that_cannot_be_read_says_why_and_changes_nothing() {
    let with =
        |entities: &str| format!(r#"{{"version": 1, "entities": [{entities}]}}"#).into_bytes();
    let unmarked = STORED.encode_utf16().flat_map(u16::to_le_bytes).collect();
    let cases: [(Vec<u8>, &str); 14] = [
        (br#"{"version": 2, "things": 3}"#.into(), "version 2, from a newer sandbox"),
        (STORED[..300].into(), "it is not valid JSON: EOF while parsing"),
        (Vec::new(), "it is empty"),
        (br#"{"entities": []}"#.into(), "it has no version"),
        (unmarked, "not text in UTF-8, or in UTF-16 with a byte order mark"),
        (b"{\n\"W\xe4chter\": 1}".into(), "line 2 has bytes that are not UTF-8"),
        (with(r#"{"id": 1, "parent": 2}, {"id": 2, "parent": 1}"#), "entity 1 is its own ancestor"),
        (with(r#"{"id": 1, "Name": "a", "id": 2}"#), r#"has "id" a second time at line 1"#),
        (with(r#"{"id": 1, "parent": 8}"#), "no entity has the id of its parent, 8"),
        (with(r#"{"id": 3}, {"id": 3, "Name": "b"}"#), r#"and entity 3 ("b") have the same id"#),
        (with(r#"{"Sun": {"intensity": 1e39}}"#), "Sun: intensity: inf is not a finite number"),
        (with(r#"{"Sun": {"intensity": NaN}}"#), "at line 1 column 51, which has `NaN}"),
        (with(r#"{"Name": "a", "Lens": {"near": "1"}}"#), r#"("a"): Lens: near: invalid type"#),
        (with(r#"{"Model": {"source": "fox.glb"}}"#), r#"or {"$file": PATH}"#),
    ];
    drive(|driver| {
        hide_scene(driver);
        driver.click("Cube");
        for (bytes, message) in cases {
            let path = driver.folder.join("bad.kscene");
            fs::write(&path, &bytes).unwrap();
            open(driver, &path);
            driver.expect(message);
            driver.expect_no("Save the scene?");
            driver.find("Untitled scene •");
            assert_eq!((driver.engine().scene.world.len(), fs::read(path).unwrap()), (1, bytes));
        }
    });
}

#[test]
fn a_scene_that_could_not_be_read_back_is_not_written() {
    type Spoil = fn(&mut kelson_gfx::scene::World, Entity);
    let cases: [(Spoil, &str); 3] = [
        (
            |world, it| world.get::<&mut Transform>(it).unwrap().scale.y = f32::NAN,
            r#"("cube"): Transform: scale: NaN is not a finite number"#,
        ),
        (
            |world, it| world.get::<&mut Health>(it).unwrap().reach = Some(f64::INFINITY),
            "Health: reach: inf is not a finite number",
        ),
        (|world, it| world.insert_one(it, Parent(it)).unwrap(), "is its own ancestor"),
    ];
    drive(|driver| {
        hide_scene(driver);
        register_health(driver);
        driver.click("Cube");
        save_as(driver, "a");
        let before = read(driver, "a.kscene");
        let entity = named(driver, "cube");
        for (spoil, message) in cases {
            let world = &mut driver.engine().scene.world;
            world.insert(entity, (Transform::IDENTITY, Health::default())).unwrap();
            spoil(world, entity);
            save(driver);
            driver.expect(message);
            driver.find("a.kscene");
            assert_eq!(read(driver, "a.kscene"), before);
        }
    });
}

#[test]
fn a_save_names_what_no_file_can_hold() {
    struct Brain;

    drive(|driver| {
        hide_scene(driver);
        let engine = driver.engine();
        engine.components.register("Brain", |_, _: &mut Brain| {});
        let made = ModelInstance::from(std::sync::Arc::new(Model::mannequin()));
        engine.scene.world.spawn((Name::new("robot"), Brain, 3_u8, made));
        save_as(driver, "a");
        for part in ["without Brain", "components that are not registered", "the Model of entity 1"]
        {
            driver.expect(part);
        }
        assert_eq!(read(driver, "a.kscene")["entities"], json!([{"id": 1, "Name": "robot"}]));
    });
}

/// A walk up from each entity, or a search for each parent, would take many minutes.
#[test]
fn a_chain_of_twenty_thousand_is_opened_deleted_brought_back_and_saved() {
    const COUNT: u32 = 20_000;
    let link = |id| json!({"id": id, "parent": id + 1});
    let chain = (1..COUNT).map(link).chain([json!({"id": COUNT, "Name": "root"})]);
    let scene = json!({"version": 1, "entities": Vec::from_iter(chain)});
    drive(|driver| {
        driver.open("chain.kscene", scene.to_string());
        driver.click("root");
        driver.press(Key::Delete);
        assert!(driver.engine().scene.world.is_empty());
        driver.control(Key::Z);
        save(driver);
        assert!(read(driver, "chain.kscene")["entities"] == scene["entities"]);
    });
}

#[test]
fn the_command_line_opens_a_scene_or_fails() {
    let home = tempfile::tempdir().unwrap();
    let run = |text: &str| {
        fs::write(home.path().join("a.kscene"), text).unwrap();
        let mut command = program(home.path());
        command.env_remove("DISPLAY").env_remove("WAYLAND_DISPLAY");
        let output =
            command.args(["a.kscene", "--view", "preview", "--frames", "1"]).output().unwrap();
        (output.status.code().unwrap(), String::from_utf8(output.stderr).unwrap())
    };
    let (status, text) = run(r#"{"version": 9}"#);
    assert!(status == 1 && text.contains("a.kscene: it is of version 9"), "{status}: {text}");
    assert_eq!(run(r#"{"version": 1, "entities": [{"Name": "a"}]}"#), (0, String::new()));
}

#[test]
fn doubles_keep_their_last_digit() {
    let doubles = Vec::from_iter((1..200).map(|it| f64::from(it).sqrt() / 7.0));
    drive(|driver| {
        let scene = json!({"version": 1, "entities": [{"Survey": doubles}]});
        let path = driver.open("a.kscene", scene.to_string());
        save(driver);
        let text = fs::read_to_string(path).unwrap();
        let saved = text.split_once("\"Survey\": [").unwrap().1.split_once(']').unwrap().0;
        assert_eq!(Vec::from_iter(saved.split(", ").map(|it| it.parse::<f64>().unwrap())), doubles);
    });
}

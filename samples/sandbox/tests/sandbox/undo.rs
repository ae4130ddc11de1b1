//! Undo and redo of the scene's edits.

use egui::{Key, Modifiers, vec2};
use kelson_gfx::{
    glam::Vec3,
    model::Pose,
    scene::{Name, Parent, Transform},
};
use serde_json::Value;

use crate::{
    driver::{Driver, drive, stroke},
    scene::{cube, hide_scene, named, position},
    scene_files::{Health, read, register_health, save, save_as},
    tree::{enter, field, get},
};

/// The scene as it would be saved.
fn scene(driver: &mut Driver) -> Value {
    save(driver);
    read(driver, "a.kscene")
}

/// Clicks the cross beside a component's heading.
fn remove(driver: &mut Driver, component: &str) {
    let at = egui::pos2(driver.find("×").center().x.max(1262.0), driver.find(component).center().y);
    driver.click_at(at, 1);
}

#[test]
fn each_kind_of_edit_is_one_step_back_and_forth() {
    type Edit = fn(&mut Driver);
    let edits: [(&str, Edit); 12] = [
        ("add cube", |driver| driver.click("Cube")),
        ("change cube", |driver| enter(driver, "Position", "2.5")),
        ("change cube", |driver| {
            let scale = field(driver, "Scale");
            driver.drag(scale, scale + vec2(100.0, 0.0));
        }),
        ("rename cube of ice", |driver| {
            driver.click("cube");
            driver.press(Key::End);
            [" of", " ice", "\n"].iter().for_each(|text| driver.type_text(text));
        }),
        ("remove Model from cube of ice", |driver| remove(driver, "Model")),
        ("add Health to cube of ice", |driver| driver.menu("Add", "Health")),
        ("change cube of ice", |driver| driver.click("Heal")),
        ("spawn fire", |driver| {
            driver.click("Command");
            driver.type_text("spawn fire\nhelp\n");
        }),
        ("reparent fire", |driver| {
            driver.engine().selected = None;
            driver.send([]);
            let row = driver.find("cube of ice").center();
            driver.drag(row + vec2(0.0, 21.0), row);
        }),
        ("flatten", |driver| {
            driver.click("Command");
            driver.type_text("flatten\n");
        }),
        ("delete cube of ice", |driver| {
            driver.click("cube of ice");
            driver.press(Key::Delete);
        }),
        ("add walker", |driver| driver.click("Walker")),
    ];
    drive(|driver| {
        hide_scene(driver);
        register_health(driver);
        driver.engine().commands.register("flatten", "", |engine, _| {
            let places = engine.scene.world.query_mut::<&mut Transform>();
            places.into_iter().for_each(|place| place.scale.y = 0.1);
            engine.scene.exposure = 2.0;
            Ok(String::new())
        });
        save_as(driver, "a");
        let mut states = vec![scene(driver)];
        for (label, edit) in edits {
            edit(driver);
            driver.find("a.kscene •");
            states.push(scene(driver));
            assert!(states[states.len() - 2] != states[states.len() - 1], "{label}");
        }
        for ((label, _), before) in edits.iter().zip(&states).rev() {
            driver.menu("Edit", &format!("Undo {label}"));
            assert_eq!(&scene(driver), before, "{label}");
        }
        driver.control(Key::Z);
        driver.find("a.kscene");
        for (step, after) in states[1..].iter().enumerate() {
            match step % 2 {
                0 => driver.control(Key::Y),
                _ => driver.send(stroke(Modifiers::COMMAND | Modifiers::SHIFT, Key::Z)),
            }
            assert_eq!(&scene(driver), after, "step {step}");
        }
    });
}

#[test]
fn what_cannot_be_copied_comes_back_too() {
    struct Brain(u32);

    drive(|driver| {
        hide_scene(driver);
        let engine = driver.engine();
        engine.components.register("Brain", |_, _: &mut Brain| {});
        let body = engine.scene.world.spawn((Name::new("body"), Brain(5)));
        engine.scene.world.spawn((Name::new("head"), Parent(body), 7_u8));
        driver.send([]);
        driver.click("body");
        driver.expect("not saved");
        remove(driver, "Brain");
        assert!(!driver.engine().scene.world.satisfies::<&Brain>(body));
        driver.click("Delete");
        // It takes the place in the world that one of them had.
        let stranger = driver.engine().scene.world.spawn((Name::new("stranger"),));
        (0..2).for_each(|_| driver.control(Key::Z));

        let [body, head] = ["body", "head"].map(|name| named(driver, name));
        assert_eq!(driver.engine().scene.world.get::<&Brain>(body).unwrap().0, 5);
        assert_eq!((get(driver, head), get(driver, head)), (Some(Parent(body)), Some(7_u8)));
        assert_eq!((named(driver, "stranger"), driver.engine().selected), (stranger, Some(body)));
    });
}

#[test]
fn simulation_is_no_edit_and_a_ragdoll_lives_again() {
    drive(|driver| {
        let bodies = |driver: &mut Driver| driver.engine().physics.world.bodies.len();
        register_health(driver);
        driver.click("Ragdoll");
        driver.click("Mannequin");
        save_as(driver, "a");
        let mannequin = named(driver, "mannequin");
        driver.engine().scene.world.insert_one(mannequin, Health::default()).unwrap();
        driver.engine().scene.world.get::<&mut Transform>(mannequin).unwrap().scale.x = f32::NAN;
        (0..3).for_each(|_| driver.wait(0.1));
        driver.find("a.kscene");

        hide_scene(driver);
        driver.click("ragdoll");
        driver.press(Key::Delete);
        assert_eq!(bodies(driver), 0);
        driver.control(Key::Z);
        driver.settle();
        assert_eq!(bodies(driver), 16);
        driver.find("a.kscene");
        let ragdoll = named(driver, "ragdoll");
        // The spawner's button has the same text as the heading.
        driver.double_click("Tree");
        remove(driver, "Ragdoll");
        assert!(bodies(driver) == 0 && get::<Pose>(driver, ragdoll).is_none());
        driver.control(Key::Z);
        driver.settle();
        assert_eq!(bodies(driver), 16);
    });
}

#[test]
fn the_keys_go_to_the_text_or_to_the_scene() {
    drive(|driver| {
        let entity = cube(driver, "box", Vec3::ZERO);
        driver.click("box");
        enter(driver, "Position", "2");
        let notes = driver.open("notes.txt", "text");
        driver.type_text("new ");
        driver.control(Key::S);
        driver.settle();
        assert_eq!(std::fs::read_to_string(&notes).unwrap(), "new text");
        driver.control(Key::Z);
        driver.find("text");
        assert_eq!(position(driver, entity).x, 2.0);

        driver.control(Key::N);
        driver.click("Cancel");

        driver.click("Filter entities");
        driver.control(Key::Z);
        assert_eq!(position(driver, entity).x, 2.0, "a text field has the keyboard");
        driver.press(Key::Escape);
        driver.control(Key::Z);
        assert_eq!(position(driver, entity).x, 0.0);
        driver.click("Command");
        driver.type_text("redo\nredo\n");
        assert_eq!(position(driver, entity).x, 2.0);
        driver.expect("there is nothing to redo");

        driver.click("Cube");
        driver.control(Key::S);
        driver.settle();
        driver.expect("Save the scene as");
        assert_eq!(std::fs::read_to_string(&notes).unwrap(), "new text");
    });
}

#[test]
fn the_exposure_is_an_edit_and_only_the_oldest_steps_are_forgotten() {
    drive(|driver| {
        let exposure = driver.text_with(" EV").unwrap().1.center();
        driver.drag(exposure, exposure - vec2(50.0, 0.0));
        assert!((driver.engine().scene.exposure - 0.5).abs() < 0.1);
        driver.menu("Edit", "Undo change the exposure");
        assert_eq!(driver.engine().scene.exposure, 1.0);
        driver.find("Untitled scene");

        for step in 2..=1003 {
            driver.engine().edit("brighten", |engine| engine.scene.exposure = step as f32);
        }
        driver.send((0..1010).flat_map(|_| stroke(Modifiers::COMMAND, Key::Z)));
        assert_eq!(driver.engine().scene.exposure, 3.0);
        driver.find("Untitled scene •");
    });
}

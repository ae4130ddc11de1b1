//! Spawning from the buttons, the assets and the console.

use std::fs;

use egui::vec2;
use kelson_gfx::{
    glam::Vec3,
    model::{Model, Pose},
    rhi::inspect::Object,
    scene::{Animation, Clouds, Entity, ParticleRenderer, Transform},
};

use crate::{
    driver::{Driver, drive, drive_with},
    scene::{middle, named, on_screen, position, spot},
    tree::{enter, field},
};

/// A triangle 400 units tall, whose foot is at Y = 100.
const GIANT: &str = "v -100 100 0\nv 100 100 0\nv 0 500 0\nf 1 2 3\n";

fn models(folder: &std::path::Path) {
    fs::write(folder.join("guard.glb"), Model::mannequin_glb()).unwrap();
    fs::write(folder.join("giant.obj"), GIANT).unwrap();
    fs::write(folder.join("broken.glb"), b"glTF\x02\0\0\0").unwrap();
}

/// The height of the mannequin's highest joint.
fn height(driver: &mut Driver, entity: Entity) -> f32 {
    let pose = driver.engine().scene.world.get::<&Pose>(entity).unwrap();
    // The last node holds the mesh, and stays where the ragdoll was dropped from.
    (0..pose.locals().len() - 1).map(|node| pose.world(node).w_axis.y).fold(0.0, f32::max)
}

fn bodies(driver: &mut Driver) -> usize {
    driver.engine().physics.world.bodies.len()
}

#[test]
fn every_button_spawns_and_deleting_frees_what_it_made() {
    drive(|driver| {
        driver.click("Pause");
        let presets = "Cube Sphere Mannequin Walker Ragdoll Sparks Fire Smoke Snow Clouds Daylight";
        let buttons = Vec::from_iter(presets.split(' ').map(|name| driver.find(name).center()));
        driver.click("Editor");
        for &button in buttons.iter().chain(&buttons[9..]) {
            driver.click_at(button, 1);
        }
        assert_eq!(driver.engine().scene.world.len(), 12, "two layers of clouds, and one sun");
        let [low, high] = ["clouds", "clouds 2"].map(|name| {
            let entity = named(driver, name);
            *driver.engine().scene.world.get::<&Clouds>(entity).unwrap()
        });
        assert!(high.altitude > low.altitude + low.thickness);
        driver.settle();
        driver.click("Scene");
        driver.click("Step");
        for name in ["sparks", "fire", "snow"] {
            let entity = named(driver, name);
            let particles = driver.engine().scene.renderer::<ParticleRenderer>().unwrap();
            assert!(!particles.read(entity).unwrap().wait().unwrap().is_empty(), "{name}");
        }
        driver.expect("of 5 parts in view");
        assert_eq!(bodies(driver), 32);

        driver.click("Editor");
        for entity in Vec::from_iter(driver.engine().scene.world.iter().map(|it| it.entity())) {
            driver.engine().selected = Some(entity);
            driver.send([]);
            driver.click("Delete");
        }
        assert_eq!(bodies(driver), 0);
        driver.until(|driver| {
            !driver.engine().gpu.device().objects().iter().any(|object| match object {
                Object::Buffer(it) => {
                    ["particle", "mannequin"].iter().any(|n| it.name().contains(n))
                }
                Object::Image(it) => it.name() == "cloud light",
                _ => false,
            })
        });
    });
}

#[test]
fn what_is_dragged_into_the_scene_lands_under_the_pointer() {
    drive_with(models, |driver| {
        let spot_on_ground = middle(driver) + vec2(-150.0, 150.0);
        driver.drag(driver.find("guard.glb").center(), spot_on_ground);
        driver.settle();
        let guard = named(driver, "guard");
        assert!(driver.engine().scene.world.satisfies::<&Animation>(guard));
        let foot = position(driver, guard);
        let foot = on_screen(driver, foot);
        assert!(foot.distance(spot_on_ground) < 12.0, "{foot} is not at {spot_on_ground}");

        driver.drag(driver.find("Fire").center(), spot_on_ground);
        let fire = named(driver, "fire");
        assert!(position(driver, fire).distance(position(driver, guard)) < 0.3);
        driver.drag(driver.find("Smoke").center(), driver.find("guard").center());
        let smoke = named(driver, "smoke");
        assert!(position(driver, smoke).distance(position(driver, guard) + Vec3::Y * 0.3) < 0.01);
    });
}

#[test]
fn a_model_in_another_unit_is_fitted_and_a_broken_one_says_why() {
    drive_with(models, |driver| {
        driver.double_click("giant.obj");
        driver.settle();
        let giant = named(driver, "giant");
        let place = *driver.engine().scene.world.get::<&Transform>(giant).unwrap();
        assert!((place.scale.y - 0.005).abs() < 1e-6 && (place.translation.y + 0.5).abs() < 1e-4);

        driver.drag(driver.find("giant.obj").center(), driver.find("As a ragdoll").center());
        driver.settle();
        driver.expect("giant 2 cannot be a ragdoll");
        driver.wait(11.0);

        driver.drag(driver.find("broken.glb").center(), driver.find("As a ragdoll").center());
        driver.settle();
        assert!(driver.text_with("files/broken.glb").is_some(), "{:?}", driver.texts());
        assert!(spot(driver, |[r, g, b, _]| r.min(b) / 2 > g).0 > 500, "its placeholder shows");
        assert_eq!(bodies(driver), 0);
    });
}

#[test]
fn a_ragdoll_falls_and_gets_up_again() {
    drive_with(models, |driver| {
        driver.drag(driver.find("guard.glb").center(), driver.find("As a ragdoll").center());
        driver.settle();
        let guard = named(driver, "guard");
        assert!(height(driver, guard) > 2.0);
        driver.until(|driver| height(driver, guard) < 0.6);

        driver.click_at(field(driver, "Limp"), 1);
        assert!((1.3..1.9).contains(&height(driver, guard)));
        driver.click("Drop it");
        assert!(height(driver, guard) > 2.0 && bodies(driver) == 16);
        for (label, absurd) in [("Scale", "0"), ("Position", "1e30"), ("Scale", "-1e30")] {
            enter(driver, label, absurd);
            driver.wait(0.05);
            driver.click("Drop it");
            driver.wait(0.05);
        }
        assert_eq!(bodies(driver), 16);
    });
}

#[test]
fn the_console_spawns_too() {
    drive_with(models, |driver| {
        driver.click("Command");
        driver.type_text("spawn cube\nspawn ragdoll guard.glb\nspawn giant.obj\nspawn teapot\n");
        driver.settle();
        driver.expect("name a glTF or OBJ file, or one of: cube, sphere");
        assert_eq!((driver.engine().scene.world.len(), bodies(driver)), (3, 16));
    });
}

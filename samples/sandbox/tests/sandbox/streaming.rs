//! The scene's streamed textures, and their budget.

use std::{fs, path::Path};

use egui::Key;
use kelson_gfx::{
    decode::encode_png,
    glam::Vec3,
    scene::{ModelInstance, Transform},
};

use crate::{
    driver::{Driver, drive_with},
    scene::middle,
};

/// A square of two units a side, with a blue texture of 512 texels a side.
fn poster(folder: &Path) {
    let corners = "v -1 -1 0\nv 1 -1 0\nv 1 1 0\nv -1 1 0\nvt 0 0\nvt 1 0\nvt 1 1\nvt 0 1\n";
    let obj = format!("mtllib poster.mtl\nusemtl paper\n{corners}f 1/1 2/2 3/3 4/4\n");
    fs::write(folder.join("poster.obj"), obj).unwrap();
    fs::write(folder.join("poster.mtl"), "newmtl paper\nKd 1 1 1\nmap_Kd blue.png\n").unwrap();
    let blue = encode_png([512, 512], &[0, 0, 255, 255].repeat(512 * 512)).unwrap();
    fs::write(folder.join("blue.png"), blue).unwrap();
}

fn set_budget(driver: &mut Driver, mib: &str) {
    driver.click_at(driver.text_with(" MiB").unwrap().1.center(), 1);
    driver.control(Key::A);
    driver.type_text(&format!("{mib}\n"));
    driver.settle();
}

#[test]
fn a_small_budget_costs_mips_and_the_scene_shows_where() {
    drive_with(poster, |driver| {
        driver.menu("View", "Streaming");
        driver.expect("Nothing is streamed");
        let path = driver.folder.join("poster.obj");
        let model = ModelInstance::new(driver.engine().models.load(path));
        let place = Transform {
            translation: Vec3::Y * 1.3,
            scale: Vec3::splat(2.0),
            ..Transform::IDENTITY
        };
        driver.engine().scene.world.spawn((model, place));
        driver.until(|driver| driver.sees("sharp"));
        driver.settle();
        assert_eq!(driver.find_all("0: 512 × 512").len(), 2, "wanted and resident");
        let [red, green, blue, _] = driver.pixel(middle(driver));
        assert!(blue / 2 > red.max(green), "{red} {green} {blue}");

        driver.click("Missing detail");
        driver.settle();
        driver.find("No mip is missing");
        let [red, green, blue, _] = driver.pixel(middle(driver));
        assert!(green / 2 > red.max(blue), "{red} {green} {blue}");

        // The rail's left end is the least budget.
        driver.click_at(driver.find("Budget").right_center() + egui::vec2(8.0, 0.0), 1);
        driver.until(|driver| driver.sees("lacks "));
        // The larger image counts until the frames that used it have retired.
        driver.until(|driver| driver.engine().streamer.stats().used < 1 << 18);
        driver.settle();
        assert_eq!(driver.find_all("0: 512 × 512").len(), 1);
        let stats = driver.engine().streamer.stats();
        assert!(stats.used <= stats.budget && stats.budget < 1 << 18, "{stats:?}");
        let [red, green, _, _] = driver.pixel(middle(driver));
        assert!(red > green, "{red} {green}");

        driver.restart();
        assert_eq!(driver.engine().streamer.stats().budget, stats.budget);
        set_budget(driver, "64");
        assert_eq!(driver.engine().streamer.stats().budget, 64 << 20);
    });
}

//! Playing a recording of debug drawing.

use std::{path::Path, time::Duration};

use egui::{Key, Pos2, pos2, vec2};
use kelson_gfx::{Color, Orbit, debug::Drawer, glam::Vec3};

use crate::driver::{Driver, RED, SIZE, drive, drive_with};

/// Eleven frames a tenth of a second apart, in which a red dot goes from left to right.
fn record(folder: &Path) {
    let debug = Drawer::new();
    let mut recorder = debug.record(folder.join("dot.kdr")).unwrap();
    recorder.set_view(&Orbit::new(Vec3::ZERO, 5.0).with_angles(0.0, 0.0).camera(1.0), [400, 400]);
    for frame in 0..11 {
        let place = Vec3::X * (frame as f32 / 5.0 - 1.0);
        debug.channel("dots").point(place).color(Color::hex(0xff0000)).width(12.0);
        recorder.end_frame(Duration::from_millis(100));
    }
    recorder.finish().unwrap();
}

fn dot(driver: &mut Driver) -> Option<Pos2> {
    driver.settle();
    let at = driver.screenshot().iter().position(|&pixel| pixel == RED)? as u32;
    Some(pos2((at % SIZE[0]) as f32, (at / SIZE[0]) as f32))
}

#[track_caller]
fn expect_frame(driver: &mut Driver, frame: u32) {
    driver.settle();
    driver.expect(&format!("Frame {frame} of 0 to 10"));
}

#[test]
fn it_steps_scrubs_plays_and_pauses() {
    drive_with(record, |driver| {
        driver.double_click("dot.kdr");
        expect_frame(driver, 0);
        let first = dot(driver).unwrap();
        driver.press(Key::ArrowRight);
        driver.click("⏵");
        driver.press(Key::ArrowRight);
        expect_frame(driver, 3);
        assert!(dot(driver).unwrap().x > first.x + 20.0);

        let status = driver.text_with("Frame 3 of").unwrap().1;
        let rail = status.left_top() - vec2(-20.0, 18.0);
        driver.drag(rail, rail + vec2(900.0, 0.0));
        expect_frame(driver, 10);

        driver.press(Key::Space);
        expect_frame(driver, 0);
        driver.press(Key::ArrowUp);
        driver.settle();
        driver.find("2×");
        driver.wait(0.22);
        driver.click("Pause");
        driver.settle();
        driver.find("Play");
        driver.expect_no("Frame 0 of");
        driver.press(Key::Home);
        driver.click("Play");
        driver.until(|driver| driver.sees("Frame 10 of") && driver.sees("Play"));
    });
}

#[test]
fn the_camera_can_be_freed_and_channels_switched() {
    drive_with(record, |driver| {
        driver.menu("View", "Replay");
        driver.click("Open…");
        driver.settle();
        driver.type_text("dot\n");
        let recorded = dot(driver).unwrap();
        driver.drag(pos2(600.0, 400.0), pos2(750.0, 400.0));
        assert!(dot(driver).unwrap().distance(recorded) > 20.0);
        driver.click("Free camera");
        assert_eq!(dot(driver), Some(recorded));

        driver.click("dots");
        assert_eq!(dot(driver), None);
        driver.press(Key::Num1);
        assert_eq!(dot(driver), Some(recorded));
    });
}

#[test]
fn what_is_no_recording_says_so() {
    drive(|driver| {
        driver.open("text.kdr", "This is plain text, and long enough to have a header.");
        driver.expect("Cannot open text.kdr: ");
        driver.expect("No recording is open");
    });
}

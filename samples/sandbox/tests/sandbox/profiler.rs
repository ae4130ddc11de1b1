//! The profiler's figures come from the live engine.

use std::{fs, thread, time::Duration};

use kelson_gfx::glam::Vec3;

use crate::{
    driver::{Driver, RED, drive, drive_with, png},
    scene::cube,
};

/// The figure at the right of the row with this name.
fn figure(driver: &Driver, name: &str) -> String {
    driver.texts().into_iter().skip_while(|text| text != name).nth(1).unwrap_or_default()
}

/// The number that the text with `part` starts with, after `skipped` others.
fn number(driver: &Driver, part: &str, skipped: usize) -> u32 {
    let text =
        driver.text_with(part).map(|(galley, _)| galley.text().to_owned()).unwrap_or_default();
    text.split([' ', '%']).flat_map(str::parse).nth(skipped).unwrap_or(0)
}

#[test]
fn it_follows_the_workers_the_gpu_and_the_cache() {
    let set_up = |folder: &std::path::Path| fs::write(folder.join("a.png"), png(RED)).unwrap();
    drive_with(set_up, |driver| {
        driver.menu("View", "Profiler");
        driver.double_click("Profiler");
        assert_eq!(figure(driver, "Decodes"), "1");
        assert!(figure(driver, "tessellation").ends_with(" ms"));
        driver.screenshot();
        driver.until(|driver| figure(driver, "    egui").ends_with(" ms"));

        let held = driver.hold_workers();
        driver.until(|driver| number(driver, "kelson-0", 0) > 90);
        drop(held);
        let scheduler = driver.engine().gpu.scheduler();
        (0..500).for_each(|_| scheduler.spawn(|| ()).detach());
        driver.until(|driver| number(driver, "in the last ten", 1) >= 500);

        driver.click("Pause");
        let frozen = |driver: &Driver| {
            ["median", "in the last ten"].map(|part| driver.text_with(part).unwrap().0)
        };
        let before = frozen(driver);
        thread::sleep(Duration::from_millis(300));
        driver.wait(1.0);
        assert_eq!(
            frozen(driver).map(|g| g.text().to_owned()),
            before.map(|g| g.text().to_owned())
        );
    });
}

#[test]
fn it_times_the_scene_that_it_hides_and_the_status_bar_has_both_times() {
    drive(|driver| {
        driver.menu("View", "Profiler");
        cube(driver, "cube", Vec3::ZERO);
        driver.expect_no(" in view");
        driver.until(|driver| figure(driver, "    scene opaque").ends_with(" ms"));
        let millis = |driver: &Driver, start: &str| {
            let time = |text: &String| text.strip_prefix(start)?.strip_suffix(" ms")?.parse().ok();
            driver.texts().iter().find_map(time).unwrap_or(0.0)
        };
        driver.until(|driver| millis(driver, "CPU ") > 0.0 && millis(driver, "GPU ") > 0.0);

        // Nothing measures it now, so the hidden scene rests.
        driver.click("Pause");
        let time = driver.engine().scene.time();
        driver.wait(0.05);
        assert_eq!(driver.engine().scene.time(), time);
    });
}

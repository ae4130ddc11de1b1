//! The log view.

use kelson_gfx::rhi::{Device, vk};
use log::Level;

use crate::driver::drive;

#[test]
fn levels_and_text_filter_the_lines() {
    drive(|driver| {
        let book = driver.engine().log.clone();
        book.add(Level::Info, "loader", "found a Teapot");
        book.add(Level::Warn, "loader", "the teapot leaks\nat the spout");
        book.add(Level::Error, "audio", "no speakers");
        driver.send([]);
        driver.click("1 warning");
        driver.click("Info 1");
        driver.expect_no("found a Teapot");
        driver.click("Filter messages");
        driver.type_text("TEAPOT");
        driver.expect_no("no speakers");
        driver.click("Info 1");
        driver.expect("found a Teapot");

        driver.expect_no("spout");
        driver.click_at(driver.text_with("leaks").unwrap().1.center(), 1);
        driver.expect("at the spout");
        driver.click("Clear");
        driver.expect_no("leaks");
    });
}

#[test]
fn a_flood_keeps_the_newest_in_bounded_memory() {
    drive(|driver| {
        let book = driver.engine().log.clone();
        driver.menu("View", "Log");
        (0..50_000).for_each(|n| book.add(Level::Info, "flood", &format!("line {n}")));
        driver.until(|driver| driver.sees("line 49999"));
        driver.find("Info 10000");

        let megabyte = "é".repeat(1 << 19);
        (0..300).for_each(|_| book.add(Level::Warn, "flood", &megabyte));
        driver.send([]);
        driver.find("Info 0");
        driver.find("Warnings 255");
    });
}

#[test]
fn validation_messages_arrive() {
    drive(|driver| {
        driver.engine().log.install();
        // A device of its own, since any message from the sandbox's fails the test.
        let device = Device::builder().validation(true).build().unwrap();
        let backwards = vk::SamplerCreateInfo::default().min_lod(2.0).max_lod(1.0);
        // SAFETY: the limits are out of order on purpose, and nothing samples with them.
        if let Ok(sampler) = unsafe { device.raw().create_sampler(&backwards, None) } {
            // SAFETY: it was never used.
            unsafe { device.raw().destroy_sampler(sampler, None) };
        }
        driver.menu("View", "Log");
        driver.click("Filter messages");
        driver.type_text("maxLod");
        driver.expect("VUID-VkSamplerCreateInfo-maxLod-01973");
    });
}

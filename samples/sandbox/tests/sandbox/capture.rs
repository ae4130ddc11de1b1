//! The capture of a frame: its links, its graph and its file.

use std::fs;

use egui::vec2;
use kelson_gfx::{
    glam::Vec3,
    rhi::{Encoder, ImageDesc, Queue, Transients, vk},
};
use kelson_sandbox::{Engine, View};
use serde_json::Value;

use crate::{
    driver::{Driver, GREEN, drive},
    scene::cube,
};

/// In every frame: uploads an image, passes it through three transients, and reads it back.
struct Chain(Transients);

impl View for Chain {
    fn name(&self) -> &'static str {
        "chain"
    }

    fn ui(&mut self, _: &mut egui::Ui, _: &mut Engine) {}

    fn record(&mut self, cmd: &mut Encoder, _: &mut Engine) -> anyhow::Result<()> {
        let device = cmd.device().clone();
        let usage = vk::ImageUsageFlags::TRANSFER_SRC | vk::ImageUsageFlags::TRANSFER_DST;
        let desc = ImageDesc::d2(vk::Format::R8G8B8A8_SRGB, [1, 1]).usage(usage);
        let image = device.create_image("stream", &desc)?;
        let mut upload = device.encoder(Queue::Upload)?;
        upload.scope("streaming", |cmd| cmd.write_image(&image, &GREEN))?;
        upload.submit()?;
        let frame = self.0.frame();
        let lit = frame.image("lit", &desc)?;
        cmd.scope("light", |cmd| cmd.copy_image(&image, &lit))?;
        let blurred = frame.image("blurred", &desc)?;
        cmd.scope("blur", |cmd| cmd.copy_image(&lit, &blurred))?;
        drop(lit);
        let graded = frame.image("graded", &desc)?;
        cmd.scope("grade \"A\"", |cmd| cmd.copy_image(&blurred, &graded))?;
        Ok(cmd.read_image(&graded).map(drop)?)
    }
}

fn capture_chain(driver: &mut Driver) {
    let transients = driver.engine().gpu.device().create_transients();
    driver.screen().sandbox.add_view(Chain(transients));
    driver.menu("View", "Inspector");
    driver.double_click("Inspector");
    driver.click("Capture a frame");
    driver.settle();
}

/// The text at the right of the first `label` that comes after `heading`.
fn value_under(driver: &Driver, heading: &str, label: &str) -> String {
    let after = driver.texts().into_iter().skip_while(|text| text != heading);
    let value = after.skip_while(|text| text.trim_end() != label).nth(1);
    value.unwrap_or_else(|| panic!("no {label:?} under {heading:?} in {:?}", driver.texts()))
}

fn scroll_to(driver: &mut Driver, text: &str) {
    let list = driver.find("Barriers only").center() + vec2(0.0, 200.0);
    for _ in 0..20 {
        if driver.text_with(text).is_some_and(|(_, at)| at.top() < list.y + 250.0) {
            return;
        }
        driver.scroll(list, -300.0);
    }
    panic!("no {text:?} in the list");
}

#[test]
fn the_links_of_a_barrier_lead_to_its_commands_on_other_queues_and_back() {
    drive(|driver| {
        capture_chain(driver);
        driver.expect("1 ownership transfer");
        driver.expect("Waits for upload");
        let upload = value_under(driver, "Ownership acquire", "waits for");
        assert!(
            upload.starts_with("upload ") && upload.ends_with("to image \"stream\""),
            "{upload}"
        );
        let user = "copy image \"stream\" to image \"lit\"";
        assert_eq!(value_under(driver, "Ownership acquire", "needed by"), user);
        let release = value_under(driver, "Ownership acquire", "release");

        driver.click(&upload);
        driver.find("streaming");
        driver.expect_no("Ownership acquire");
        driver.click("⏴ Back");
        let link = driver.find_after("release  ", &release);
        driver.click_at(link.center(), 1);
        let link = value_under(driver, "Ownership release", "needed by");
        assert!(link.starts_with("graphics ") && link.ends_with(user), "{link}");
        driver.click(&link);
        driver.find("light");

        // Within the frame, "graded" takes the memory of "lit" after the blur has read that.
        scroll_to(driver, "grade \"A\"");
        assert!(value_under(driver, "Aliasing", "waits for").starts_with("copy image \"lit\" to"));
        assert_eq!(value_under(driver, "Aliasing", "memory of"), "lit");
        driver.click("graded");
        driver.expect("1 × 1 · R8G8B8A8_SRGB");
    });
}

#[test]
fn the_graph_has_the_passes_queues_and_lifetimes_and_leads_to_the_commands() {
    drive(|driver| {
        capture_chain(driver);
        driver.click("Graph");
        let rows =
            ["streaming", "light", "blur", "grade \"A\""].map(|name| driver.find(name).center());
        assert!(rows.is_sorted_by(|a, b| a.y < b.y));
        driver.find("upload");

        // The transients come first, and a leaning name starts at the top of its column.
        let lit = driver.find("lit").left() + 6.0;
        let background = driver.pixel(egui::pos2(lit + 5.0, rows[0].y + 7.0));
        let is_live = rows.map(|row| {
            let [red, _, blue, _] = driver.pixel(egui::pos2(lit + 5.5, row.y));
            red > blue && red > background[0] + 20
        });
        assert_eq!(is_live, [false, true, true, false]);
        driver.hover(egui::pos2(lit, rows[2].y));
        driver.wait(1.0);
        driver.expect("reads lit");
        driver.expect("lives from light to blur");

        driver.click_at(rows[3], 1);
        driver.find("copy image \"blurred\" to image \"graded\"");
    });
}

#[test]
fn a_capture_is_saved_as_json_whose_links_lead_to_the_right_steps() {
    drive(|driver| {
        capture_chain(driver);
        driver.click("Save as JSON…");
        driver.type_text("frame\n");
        driver.settle();
        driver.expect("Saved ");
        let bytes = fs::read(driver.folder.join("frame.json")).unwrap();
        let json: Value = serde_json::from_slice(&bytes).unwrap();
        assert_eq!((&json["format"], &json["version"]), (&"kelson-capture".into(), &1.into()));

        let list = |value: &Value| value.as_array().cloned().unwrap_or_default();
        let index = |value: &Value| value.as_u64().unwrap() as usize;
        let text = |place: &Value| {
            let step =
                &json["submissions"][index(&place["submission"])]["steps"][index(&place["step"])];
            step["text"].as_str().unwrap().to_owned()
        };
        let frame = &list(&json["submissions"])[index(&json["first_submission"])..];
        let barriers =
            frame.iter().flat_map(|it| list(&it["steps"])).flat_map(|it| list(&it["barriers"]));
        let barriers = Vec::from_iter(barriers);
        let acquire = barriers.iter().find(|it| it["reason"] == "Acquire").unwrap();
        assert!(text(&acquire["waits_for"][0]).ends_with("to image \"stream\""));
        assert_eq!(text(&acquire["needed_by"]), "copy image \"stream\" to image \"lit\"");
        // Its first barrier waits for what the previous frame last did with the memory.
        let lit = barriers.iter().find(|it| it["name"] == "lit").unwrap();
        assert!(index(&lit["waits_for"][0]["submission"]) < index(&json["first_submission"]));
        assert!(text(&lit["waits_for"][0]).starts_with("copy image \"graded\""));
        assert!(list(&json["passes"]).iter().any(|pass| pass["name"] == "grade \"A\""));
    });
}

#[test]
fn a_capture_has_the_scenes_frame_though_a_saved_layout_has_never_shown_the_scene() {
    drive(|driver| {
        driver.menu("View", "Inspector");
        driver.restart();
        cube(driver, "cube", Vec3::ZERO);
        driver.expect_no(" in view");
        driver.click("Capture a frame");
        driver.settle();
        driver.click("Graph");
        driver.find("scene opaque");
        driver.click("Frame");
        driver.click("Save as JSON…");
        driver.type_text("\n");
        driver.settle();
        let text = fs::read_to_string(driver.folder.join("capture.json")).unwrap();
        assert!(text.contains("draw 36 indices") || text.contains("indirect draws"), "{text}");
    });
}

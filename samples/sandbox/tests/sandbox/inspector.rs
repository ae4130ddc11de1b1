//! The live objects.

use egui::vec2;
use kelson_gfx::{
    rhi::{
        BlasDesc, BufferDesc, Geometry, Image, ImageDesc, Instance, Instances, Queue, Targets,
        TlasDesc, vk,
    },
    shaders,
};

use crate::driver::{Driver, GREEN, drive};

fn upload(driver: &mut Driver, name: &str, mips: u32) -> Image {
    let device = driver.engine().gpu.device();
    let desc = ImageDesc::d2(vk::Format::R8G8B8A8_SRGB, [2, 2]).mips(mips);
    let image = device.create_image(name, &desc).unwrap();
    let mut cmd = device.encoder(Queue::Upload).unwrap();
    cmd.write_image(image.mip(0), &[GREEN; 4]).unwrap();
    cmd.submit().unwrap();
    image
}

pub(crate) fn open_inspector(driver: &mut Driver) {
    driver.menu("View", "Inspector");
    driver.double_click("Inspector");
}

#[test]
fn a_texture_shows_its_states_and_its_picture() {
    drive(|driver| {
        let images = [upload(driver, "half done", 2), upload(driver, "lawn", 1)];
        open_inspector(driver);
        driver.click("Filter objects");
        driver.type_text("half");
        driver.click("half done");
        for text in
            ["2 × 2 · R8G8B8A8_SRGB · 2 mips", "TRANSFER_DST_OPTIMAL", "UNDEFINED", "upload"]
        {
            driver.expect(text);
        }
        driver.expect("Not all of it has been written yet.");

        driver.click("half");
        driver.control(egui::Key::A);
        driver.type_text("law");
        driver.click("lawn");
        assert_eq!(driver.pixel(driver.find("Picture").center() + vec2(300.0, 300.0)), GREEN);
        driver.send([]);
        driver.expect("SHADER_READ_ONLY_OPTIMAL");
        driver.expect("graphics");

        // Only its picture keeps it alive.
        driver.click("Picture");
        drop(images);
        driver.until(|driver| driver.sees("0 textures"));
    });
}

#[test]
fn a_placed_texture_is_shown_only_while_it_has_its_memory() {
    drive(|driver| {
        let device = driver.engine().gpu.device().clone();
        let desc = ImageDesc::d2(vk::Format::R8G8B8A8_SRGB, [2, 2]);
        let heap = device.create_heap("heap", device.image_footprint(&desc).unwrap().size).unwrap();
        let [lawn, rival] =
            ["lawn", "rival"].map(|name| heap.create_image(name, &desc, 0).unwrap());
        let fill = |image: &Image| {
            let mut cmd = device.encoder(Queue::Graphics).unwrap();
            cmd.clear_image(image, [0.0, 1.0, 0.0, 1.0]).unwrap();
            cmd.submit().unwrap();
        };
        fill(&lawn);
        open_inspector(driver);
        driver.click("Filter objects");
        driver.type_text("law");
        driver.click("lawn");
        assert_eq!(driver.pixel(driver.find("Picture").center() + vec2(300.0, 300.0)), GREEN);
        fill(&rival);
        driver.until(|driver| driver.sees("No picture"));
    });
}

#[test]
fn acceleration_structures_are_listed_with_their_contents() {
    drive(|driver| {
        let device = driver.engine().gpu.device().clone();
        open_inspector(driver);
        driver.click("Structures");
        if !device.features().acceleration_structures {
            kelson_tests::skip("this device has no ray tracing");
            driver.expect("This device has no ray tracing.");
            return;
        }
        let corners = [[0.0_f32, 0.0, 0.0], [1.0, 0.0, 0.0], [0.0, 1.0, 0.0]];
        let mut cmd = device.encoder(Queue::Compute).unwrap();
        let sail = cmd.build_blas(&BlasDesc::new("sail", &[Geometry::triangles(&corners, 12)]));
        let mut instances = Instances::new();
        instances.push(Instance::new(&sail.unwrap())).unwrap();
        let harbour = device.create_tlas("harbour", &TlasDesc::new(8)).unwrap();
        cmd.build_tlas(&harbour, &instances).unwrap();
        cmd.submit().unwrap();
        drop(instances);
        driver.send([]);
        for text in ["sail", "1 primitive", "harbour", "1 bottom level, room for 8 instances"] {
            driver.expect(text);
        }
        drop(harbour);
        driver.until(|driver| driver.sees("0 acceleration structures"));
    });
}

#[test]
fn a_buffer_shows_the_owner_of_each_range() {
    drive(|driver| {
        let device = driver.engine().gpu.device().clone();
        let desc = BufferDesc::new(4096, vk::BufferUsageFlags::STORAGE_BUFFER);
        let buffer = device.create_buffer("ledger", &desc).unwrap();
        let mut cmd = device.encoder(Queue::Compute).unwrap();
        cmd.fill_buffer(buffer.slice(..1024), 7).unwrap();
        cmd.submit().unwrap();
        open_inspector(driver);
        driver.click("Buffers");
        driver.click("Filter objects");
        driver.type_text("ledg");
        driver.click("ledger");
        driver.expect("4096 bytes");
        assert_eq!(driver.find("compute").top(), driver.text_with("0..1024").unwrap().1.top());
    });
}

#[test]
fn a_pending_pipeline_is_shown_as_pending() {
    drive(|driver| {
        open_inspector(driver);
        let held = driver.hold_workers();
        let stages = (shaders::FULLSCREEN_VERT, shaders::FULLSCREEN_VERT);
        let targets = Targets::new(&[vk::Format::R8_UNORM]);
        let _pipeline =
            driver.engine().gpu.graphics_pipeline("two heads", stages, targets, |desc| desc);
        driver.click("Pipelines");
        driver.click("Filter objects");
        driver.type_text("two");
        driver.find("pending");
        drop(held);
        driver.until(|driver| driver.sees("failed"));

        let _sound = driver.engine().gpu.graphics_pipeline_with(
            "two heads less one",
            [shaders::FULLSCREEN_VERT],
            move |[vertex]| kelson_gfx::rhi::GraphicsDesc::new(vertex, None, targets),
        );
        driver.until(|driver| driver.sees("vertex"));
    });
}

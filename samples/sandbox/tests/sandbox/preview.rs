//! Looking closely at one picture.

use egui::{Pos2, pos2, vec2};
use kelson_gfx::decode::encode_png;

use crate::driver::{Driver, GREEN, RED, drive};

const BLUE: [u8; 4] = [0, 0, 255, 255];

/// A little to the left of the picture's middle.
fn left_of_middle(driver: &Driver) -> Pos2 {
    pos2(driver.find("R").left() + 300.0, driver.find("R").bottom() + 200.0)
}

/// Two layers of 2×2 RGBA8 with two mips each.
fn array_dds(texels: [[u8; 4]; 10]) -> Vec<u8> {
    let mut header = [0_u32; 37];
    header[..8].copy_from_slice(&[u32::from_le_bytes(*b"DDS "), 124, 0x2100f, 2, 2, 8, 0, 2]);
    header[19..22].copy_from_slice(&[32, 4, u32::from_le_bytes(*b"DX10")]);
    header[27] = 0x40_1008;
    header[32..36].copy_from_slice(&[29, 3, 0, 2]);
    header.map(u32::to_le_bytes).into_iter().chain(texels).flatten().collect()
}

#[test]
fn zoom_and_channels() {
    drive(|driver| {
        let orange = [200, 100, 30, 255];
        driver.open("a.png", encode_png([32, 16], &orange.repeat(512)).unwrap());
        driver.expect("32 × 16 · R8G8B8A8_SRGB · 6 mips");
        let place = left_of_middle(driver);
        assert_eq!(driver.pixel(place), orange);

        driver.click("R");
        assert_eq!(driver.pixel(place), [0, 100, 30, 255]);
        driver.click("B");
        driver.click("A");
        assert_eq!(driver.pixel(place), [100, 100, 100, 255]);

        driver.click("1:1");
        driver.find("100%");
        assert_ne!(driver.pixel(place), [100, 100, 100, 255]);
        driver.scroll(place, 200.0 * 2_f32.ln());
        driver.find("200%");
        driver.click("Fit");
        assert_eq!(driver.pixel(place), [100, 100, 100, 255]);
    });
}

#[test]
fn mips_and_layers() {
    drive(|driver| {
        let white = [255; 4];
        let texels = [RED, RED, RED, RED, GREEN, BLUE, BLUE, BLUE, BLUE, white];
        driver.open("array.dds", array_dds(texels));
        driver.double_click("Preview");
        let place = pos2(640.0, 400.0);
        assert_eq!(driver.pixel(place), RED);
        for (slider, along, color) in
            [("Mip", 70.0, GREEN), ("Layer", 70.0, white), ("Mip", 12.0, BLUE)]
        {
            driver.click_at(driver.find(slider).right_center() + vec2(along, 0.0), 1);
            assert_eq!(driver.pixel(place), color);
        }
    });
}

#[test]
fn a_damaged_picture_says_why() {
    drive(|driver| {
        driver.open("text.png", "not a picture");
        driver.expect("This picture cannot be shown");
    });
}

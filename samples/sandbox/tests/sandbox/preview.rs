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
        driver.expect("32 × 16 · R8G8B8A8_SRGB · no mips");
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
            driver.hover(place);
            driver.settle();
            let [r, g, b, a] = color;
            driver.expect(&format!(": R {r}  G {g}  B {b}  A {a}"));
            driver.expect(if color == BLUE { "Mip 0: 2 × 2" } else { "Mip 1: 1 × 1" });
        }
    });
}

#[test]
fn the_controls_stay_inside_a_narrow_inspector() {
    drive(|driver| {
        driver.open("array.dds", array_dds([RED; 10]));
        driver.menu("View", "Inspector");
        driver.click("Filter objects");
        driver.type_text("array");
        // The last, after its thumbnail.
        driver.click("2 × 2");
        let edge = driver.find("Capture a frame").right() + 8.0;
        for slider in ["Mip", "Layer"] {
            assert!(driver.find(slider).right() + 124.0 < edge, "{slider}");
        }
        assert!(["Reset", "Histogram"].iter().all(|button| driver.find(button).right() < edge));
    });
}

#[test]
fn raw_gives_the_numbers_of_a_deep_png_and_the_picture_outlasts_the_run() {
    drive(|driver| {
        let mut file = Vec::new();
        let mut encoder = png::Encoder::new(&mut file, 1, 1);
        encoder.set_depth(png::BitDepth::Sixteen);
        encoder.write_header().unwrap().write_image_data(&40_000_u16.to_be_bytes()).unwrap();
        driver.open("heights.png", file);
        driver.restart();
        driver.click("Raw");
        driver.settle();
        driver.hover(left_of_middle(driver));
        driver.settle();
        driver.expect("0, 0: R 40000");
    });
}

/// Uncompressed, of 1×1 RGBA floats, whose colour EXR takes to be premultiplied.
fn exr([r, g, b, a]: [f32; 4]) -> Vec<u8> {
    let words = |words: &[u32]| Vec::from_iter(words.iter().flat_map(|word| word.to_le_bytes()));
    let channel = |name| [vec![name, 0], words(&[2, 0, 1, 1])].concat();
    let one = 1_f32.to_bits();
    let mut file = words(&[20_000_630, 2]);
    for (name, value) in [
        ("channels\0chlist\0", [b"ABGR".map(channel).concat(), vec![0]].concat()),
        ("compression\0compression\0", vec![0]),
        ("dataWindow\0box2i\0", vec![0; 16]),
        ("displayWindow\0box2i\0", vec![0; 16]),
        ("lineOrder\0lineOrder\0", vec![0]),
        ("pixelAspectRatio\0float\0", words(&[one])),
        ("screenWindowCenter\0v2f\0", vec![0; 8]),
        ("screenWindowWidth\0float\0", words(&[one])),
    ] {
        file.extend([name.as_bytes(), &words(&[value.len() as u32]), &value].concat());
    }
    file.push(0);
    file.extend(words(&[file.len() as u32 + 8, 0, 0, 16]));
    file.extend(words(&[a, b, g, r].map(f32::to_bits)));
    file
}

#[test]
fn a_file_keeps_its_nans_and_raw_leaves_its_alpha_alone() {
    drive(|driver| {
        driver.open("a.exr", exr([f32::NAN, f32::NEG_INFINITY, 0.25, 0.5]));
        driver.find("1 NaN");
        for blue in ["0.5", "0.25"] {
            driver.hover(left_of_middle(driver));
            driver.settle();
            driver.expect(&format!("0, 0: R NaN  G -inf  B {blue}  A 0.5"));
            driver.click("Raw");
            driver.settle();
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

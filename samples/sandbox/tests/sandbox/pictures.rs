//! Reading the values in a picture.

use egui::{Key, Pos2, pos2, vec2};
use kelson_gfx::rhi::{
    Attachment, Image, ImageDesc, PassDesc, Queue,
    vk::{Format, ImageUsageFlags as Usage},
};

use crate::{
    driver::{Driver, SIZE, drive},
    inspector::open_inspector,
};

/// In the maximised inspector, near the middle of a picture that fits.
const MIDDLE: Pos2 = pos2(905.0, 500.0);

/// Shows a new image in the inspector, whose filter lets only that pass.
fn inspect(driver: &mut Driver, desc: ImageDesc, bytes: &[u8]) -> Image {
    let device = driver.engine().gpu.device();
    let image = device.create_image("subject", &desc).unwrap();
    let mut cmd = device.encoder(Queue::Graphics).unwrap();
    if bytes.is_empty() {
        let pass = PassDesc::new("fill").color(Attachment::clear(&image, [0.25, 0.5, 2.0, 1.0]));
        cmd.render(&pass, |_| Ok(())).unwrap();
    } else {
        cmd.write_image(&image, bytes).unwrap();
    }
    cmd.submit().unwrap();
    driver.send([]);
    // The newest is the last row, and the heading has the same text.
    let rows = driver.find_all("subject");
    let row = rows.iter().rfind(|row| row.left() < 100.0).unwrap();
    driver.click_at(row.center(), 1);
    driver.settle();
    image
}

fn open(driver: &mut Driver) {
    open_inspector(driver);
    driver.click("Filter objects");
    driver.type_text("subj");
}

fn point(driver: &mut Driver, at: Pos2) -> String {
    driver.hover(at);
    driver.settle();
    let is_readout = |text: &String| text.starts_with(char::is_numeric) && text.contains(": ");
    driver.texts().into_iter().find(is_readout).unwrap_or_default()
}

fn floats(values: &[f32]) -> Vec<u8> {
    values.iter().flat_map(|value| value.to_le_bytes()).collect()
}

#[test]
fn the_stored_value_is_read_in_every_kind_of_format() {
    let pack = |word: u32| word.to_le_bytes().to_vec();
    let cases = [
        (Format::R8_UNORM, vec![7], "R 7  read as 0.027"),
        (Format::B8G8R8A8_UNORM, vec![1, 2, 3, 4], "R 3  G 2  B 1  A 4"),
        (Format::R8G8_SNORM, vec![0xfb, 0x80], "R -5  G <=-127"),
        (Format::R16G16_UNORM, pack(0xfffe_0001), "R 1  G 65534"),
        (Format::R5G6B5_UNORM_PACK16, vec![0xc1, 0xf7], "R 30  G 62  B 1"),
        (Format::A2B10G10R10_UNORM_PACK32, pack(0x8000_07fe), "R 1022  G 1  B 0  A 2"),
        (Format::R32_UINT, pack(u32::MAX - 1), "R 4294967294"),
        (Format::R16G16_SINT, pack(0x8000_0003), "R 3  G -32768"),
        (Format::R16_SFLOAT, vec![0x00, 0xc1], "R -2.5"),
        (Format::R32G32_SFLOAT, floats(&[0.1, 1e30]), "R 0.1  G 1e30"),
        (Format::E5B9G9R9_UFLOAT_PACK32, pack(25 << 27 | 3), "R 6.0  G 0.0  B 0.0"),
        (Format::D16_UNORM, vec![0x39, 0x30], "Depth 12345"),
        (Format::D32_SFLOAT, floats(&[0.999_123_4]), "Depth 0.9991234"),
        (Format::BC1_RGB_SRGB_BLOCK, vec![0x1f, 0xf8, 0, 0, 0, 0, 0, 0], "R 255  G 0  B 255"),
    ];
    drive(|driver| {
        open(driver);
        for (format, bytes, value) in cases {
            let _image = inspect(driver, ImageDesc::d2(format, [1, 1]), &bytes);
            if format == Format::BC1_RGB_SRGB_BLOCK {
                // SwiftShader decodes blocks only for a draw, and these tests paint only on request.
                assert_eq!(driver.pixel(MIDDLE), [255, 0, 255, 255]);
            }
            let readout = point(driver, MIDDLE);
            assert!(
                readout.starts_with(&format!("0, 0: {value}  "))
                    || readout == format!("0, 0: {value}"),
                "{format:?}: {readout}"
            );
        }
        let samples = ImageDesc::d2(Format::R16G16B16A16_SFLOAT, [1, 1]).samples(4);
        let _image = inspect(driver, samples.usage(Usage::COLOR_ATTACHMENT | Usage::SAMPLED), &[]);
        assert_eq!(point(driver, MIDDLE).trim(), "0, 0: R 0.25  G 0.5  B 2.0  A 1.0");
        let _image = inspect(driver, ImageDesc::d1(Format::R8_UNORM, 1), &[9]);
        assert!(point(driver, MIDDLE).starts_with("0, 0: R 9 "));
        let _image = inspect(driver, ImageDesc::d3(Format::R8_UNORM, [1, 1, 2]), &[5, 6]);
        driver.click_at(driver.find("Slice").right_center() + vec2(70.0, 0.0), 1);
        assert!(point(driver, MIDDLE).starts_with("0, 0: R 6 "));
    });
}

#[test]
fn every_srgb_byte_is_read_back_at_its_place() {
    let texel = |x: usize| [0, 1, 2, 0].map(|channel| (3 * x + channel).min(255) as u8);
    let bytes = Vec::from_iter((0..86).flat_map(texel)).repeat(8);
    drive(|driver| {
        open(driver);
        let _image = inspect(driver, ImageDesc::d2(Format::R8G8B8A8_SRGB, [86, 8]), &bytes);
        let left = driver.find("Picture").left() - 18.0;
        let mut seen = std::collections::BTreeSet::new();
        for step in (left as u32..SIZE[0]).step_by(8) {
            let readout = point(driver, pos2(step as f32, MIDDLE.y));
            let Some((x, rest)) = readout.split_once(", ") else { continue };
            let [r, g, b, a] = texel(x.parse().unwrap());
            assert!(rest.contains(&format!(": R {r}  G {g}  B {b}  A {a}  ")), "{readout}");
            seen.insert(x.to_owned());
        }
        assert_eq!(seen.len(), 86);
    });
}

#[test]
fn fitting_the_range_makes_depth_readable() {
    drive(|driver| {
        open(driver);
        let depth = floats(&[0.998, 0.9985, 0.999]);
        let _image = inspect(driver, ImageDesc::d2(Format::D32_SFLOAT, [3, 1]), &depth);
        let greys = |driver: &mut Driver| {
            [-240.0, 0.0, 240.0].map(|aside| driver.pixel(MIDDLE + vec2(aside, 0.0)))
        };
        assert!(greys(driver).as_flattened().iter().all(|&value| value > 250));
        driver.click("Fit range");
        driver.settle();
        driver.expect("values from 0.998 to 0.999");
        let [black, grey, white] = greys(driver);
        assert_eq!([black, white], [[0, 0, 0, 255], [255; 4]]);
        assert!(grey[..3].iter().all(|value| value.abs_diff(128) <= 1), "{grey:?}");

        driver.click("0.999");
        driver.control(Key::A);
        driver.type_text("0.9985\n");
        assert_eq!(greys(driver)[1], [255; 4]);
        driver.click("Reset");
        assert!(greys(driver)[0][0] > 250);

        let ids = [-70_000_i32, 70_000].map(i32::to_le_bytes);
        let image = inspect(driver, ImageDesc::d2(Format::R32_SINT, [2, 1]), ids.as_flattened());
        driver.click("Fit range");
        driver.settle();
        driver.find("-70000");
        driver.find("70000");
        let mut cmd = driver.engine().gpu.device().encoder(Queue::Graphics).unwrap();
        cmd.write_image(&image, &[11_i32, 22]).unwrap();
        cmd.submit().unwrap();
        driver.click("Fit range");
        driver.settle();
        driver.find("22");
    });
}

#[test]
fn nan_and_infinity_are_counted_marked_and_found() {
    drive(|driver| {
        open(driver);
        let mut values = vec![0.0; 1024 * 256];
        values[200 * 1024 + 777] = f32::NAN;
        values[3..5].copy_from_slice(&[f32::INFINITY, f32::NEG_INFINITY]);
        values[9] = -4.5;
        let image =
            inspect(driver, ImageDesc::d2(Format::R32_SFLOAT, [1024, 256]), &floats(&values));
        driver.find("2 infinite");
        driver.expect("values from -4.5 to 0");
        let magenta = |driver: &mut Driver| {
            let pixels = (0..).zip(driver.screenshot()).filter(|(_, it)| *it == [255, 0, 255, 255]);
            Vec::from_iter(pixels.map(|(at, _)| pos2((at % SIZE[0]) as f32, (at / SIZE[0]) as f32)))
        };
        assert!(!magenta(driver).is_empty(), "it is smaller than a pixel, and has a ring");

        driver.click("1 NaN");
        let marked = magenta(driver);
        assert_eq!(marked.len(), 16 * 16);
        assert_eq!(point(driver, marked[0]).trim(), "777, 200: R NaN");
        assert_eq!(point(driver, marked[255]).trim(), "777, 200: R NaN");
        assert_eq!(point(driver, marked[255] + vec2(1.0, 1.0)).trim(), "778, 201: R 0.0");
        driver.click("Marks");
        assert_eq!(magenta(driver), []);

        driver.click("Marks");
        let mut cmd = driver.engine().gpu.device().encoder(Queue::Graphics).unwrap();
        cmd.clear_image(&image, [1.0; 4]).unwrap();
        cmd.submit().unwrap();
        driver.until(|driver| driver.sees("values from 1 to 1"));
        driver.expect_no("NaN");
    });
}

#[test]
fn the_histogram_counts_each_value() {
    drive(|driver| {
        open(driver);
        let bytes = [[0_u8; 300].as_slice(), &[255; 100]].concat();
        let _image = inspect(driver, ImageDesc::d2(Format::R8_UNORM, [100, 4]), &bytes);
        driver.click("Histogram");
        driver.settle();
        let below = driver.text_with("Mip 0: 100 × 4").unwrap().1;
        for (x, counts) in [(below.left() + 2.0, "Bin 1 of 128: 300"), (900.0, " of 128: 0")] {
            driver.hover(pos2(x, below.top() - 40.0));
            driver.until(|driver| driver.sees(counts));
        }
    });
}

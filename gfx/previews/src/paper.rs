//! The drawing that every icon starts from, and where its parts are.

use std::sync::LazyLock;

use bytemuck::{Pod, Zeroable};
use kelson_decode::{ColorSpace, ImageFile};
use kelson_rhi::{self as rhi, Encoder, Image, ImageDesc, vk};

/// Of the drawing, and of every icon.
pub(super) const SIDE: u32 = 512;

/// Each is left, top, right and bottom, in the drawing's pixels.
#[derive(Clone, Copy, Debug, Pod, Zeroable)]
#[repr(C)]
pub(super) struct Parts {
    pub(super) label: [f32; 4],
    backing: [f32; 4],
    dog_ear: [f32; 4],
    emblem: [f32; 4],
}

pub(super) static PARTS: LazyLock<Parts> = LazyLock::new(|| {
    let [label, backing, dog_ear, emblem] = ["label", "backing", "dog-ear", "emblem"].map(|name| {
        locate(include_str!("paper.txt"), name).expect("paper.txt has four numbers for each part")
    });
    Parts { label, backing, dog_ear, emblem }
});

fn locate(text: &str, name: &str) -> Option<[f32; 4]> {
    let line = text.lines().find_map(|line| line.strip_prefix(name))?;
    let numbers = line.split_whitespace().map(|word| word.parse().ok());
    numbers.collect::<Option<Vec<_>>>()?.try_into().ok()
}

/// As `UNORM`, so that the shader reads the values that were drawn.
pub(super) fn upload(encoder: &mut Encoder) -> rhi::Result<Image> {
    let drawing = ImageFile::from_bytes(include_bytes!("paper.png").as_slice())
        .and_then(|file| file.thumbnail(SIDE, ColorSpace::Linear))
        .expect("paper.png is a sound picture");
    let desc = ImageDesc::d2(vk::Format::R8G8B8A8_UNORM, [SIDE; 2]);
    let image = encoder.device().create_image("icon paper", &desc)?;
    encoder.write_image(&image, drawing.pixels())?;
    Ok(image)
}

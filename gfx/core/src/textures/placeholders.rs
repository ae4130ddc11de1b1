//! What stands in for a texture that is not there.

use kelson_rhi::{self as rhi, Device, Image, ImageDesc, Queue, vk};

const SIDE: u32 = 64;
const GREY: [u8; 4] = [128, 128, 128, 255];

#[derive(Debug)]
pub(super) struct Placeholders {
    pub(super) pending: Image,
    pub(super) failed: Image,
}

impl Placeholders {
    /// Later work is ordered behind their upload, so nothing waits for it here.
    pub(super) fn new(device: &Device) -> rhi::Result<Self> {
        let create = |name, side| {
            device.create_image(
                name,
                &ImageDesc::d2(vk::Format::R8G8B8A8_SRGB, [side; 2]).concurrent(),
            )
        };
        let pending = create("pending texture", 1)?;
        let failed = create("failed texture", SIDE)?;
        let cross: Vec<_> = (0..SIDE * SIDE).map(|i| cross(i % SIDE, i / SIDE)).collect();
        let mut encoder = device.encoder(Queue::Graphics)?;
        encoder.write_image(&pending, &GREY)?;
        encoder.write_image(&failed, &cross)?;
        encoder.submit()?;
        Ok(Self { pending, failed })
    }
}

/// A red cross with round ends, on a darker red.
fn cross(x: u32, y: u32) -> [u8; 4] {
    let from_middle = |n: u32| (n as f32 + 0.5 - SIDE as f32 / 2.0).abs();
    let (x, y) = (from_middle(x), from_middle(y));
    let along = ((x + y) / 2.0).min(11.0);
    let cover = (3.5 - (x - along).hypot(y - along)).clamp(0.0, 1.0);
    [(58.0, 232.0), (30.0, 88.0), (34.0, 88.0), (255.0, 255.0)]
        .map(|(back, front): (f32, f32)| (back + (front - back) * cover) as u8)
}

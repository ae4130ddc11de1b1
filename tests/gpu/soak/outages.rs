//! Spells in which allocations fail.

use std::thread;
use std::time::{Duration, Instant};

use fastrand::Rng;
use kelson_gfx::rhi::{Device, Image, ImageDesc, vk};
use kelson_tests::Outcome;
use kelson_tests::strict::{Fault, Layer, When};

use super::unless_out_of_memory;

pub(super) fn cause(layer: &Layer, device: &Device, mut rng: Rng, end: Instant) -> Outcome {
    let pause = |rng: &mut Rng, most| thread::sleep(Duration::from_millis(rng.u64(most / 4..most)));
    while Instant::now() < end {
        let ballast = if rng.bool() {
            layer.inject(Fault::Allocation, When::Every(1));
            fill(device)
        } else {
            layer.inject(Fault::Creation, When::Every(rng.u64(1..6)));
            Ok(Vec::new())
        };
        pause(&mut rng, 100);
        layer.clear_faults();
        drop(ballast?);
        pause(&mut rng, 400);
    }
    Ok(())
}

/// Uses up the allocator's blocks. Otherwise no load would ask the driver for memory, and fail.
fn fill(device: &Device) -> Outcome<Vec<Image>> {
    let mut ballast = Vec::new();
    for side in [1024, 256, 64, 16] {
        let desc = ImageDesc::d2(vk::Format::R8G8B8A8_SRGB, [side; 2]);
        while let Some(image) = unless_out_of_memory(device.create_image("ballast", &desc))? {
            ballast.push(image);
        }
    }
    Ok(ballast)
}

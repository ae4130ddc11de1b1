//! Memory and semaphores that are shared through file descriptors.

mod misuse;
mod processes;

use kelson_rhi::{
    Access, BufferDesc, Device, ExternalWait, Fence, ImageDesc, Part, Queue, Result, vk,
};
use kelson_tests::{Outcome, Rig};

use super::kit::*;

const SIDE: u32 = 16;
const WORDS: usize = (SIDE * SIDE) as usize;

fn buffer_desc() -> BufferDesc {
    BufferDesc::new(4 * WORDS as u64, vk::BufferUsageFlags::STORAGE_BUFFER)
}

fn image_desc() -> ImageDesc {
    let usage = COPIED | vk::ImageUsageFlags::SAMPLED | vk::ImageUsageFlags::COLOR_ATTACHMENT;
    ImageDesc::d2(RGBA, [SIDE; 2]).mips(2).usage(usage)
}

/// Runs `test`, or reports it as skipped.
fn with_device(rig: &Rig, test: impl FnOnce(&Device) -> Outcome) -> Outcome {
    let device = rig.device()?;
    if device.features().external_memory {
        return test(&device);
    }
    refused(device.create_external_buffer("buffer", &buffer_desc()), "shares no memory");
    kelson_tests::skip("this device lacks external_memory, so only its refusal is checked");
    Ok(())
}

/// For a test in which the other side does nothing.
fn release<'a>(device: &Device, queue: Queue, part: impl Into<Part<'a>>) -> Result<Fence> {
    // SAFETY: there is no semaphore, and no other user.
    unsafe { device.release_external(queue, &[(part.into(), Access::ANY)], None) }
}

fn acquire<'a>(device: &Device, queue: Queue, part: impl Into<Part<'a>>) -> Result<Fence> {
    device.drain()?;
    // SAFETY: any release has finished, and was in the same layout.
    unsafe { device.acquire_external(queue, &[(part.into(), Access::ANY)], ExternalWait::Finished) }
}

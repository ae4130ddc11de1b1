//! The queue that presents.
//!
//! A present may block, for a second on a hidden Wayland window, and keeps its `VkQueue` meanwhile.
//! So it gets a queue that no role uses, if the device has one that can present to the window.
//! Otherwise it borrows the graphics queue, and submits to that queue are deferred until it returns.

use ash::vk;
use kelson_exit::guarded;

use super::surface::Surface;
use crate::{Device, Queue, QueueInfo, Result};

#[derive(Clone, Copy)]
pub(super) enum PresentQueue {
    Own(QueueInfo),
    Graphics,
}

impl PresentQueue {
    pub(super) fn choose(surface: &Surface) -> Result<Self> {
        Ok(match surface.context.adapter.present_queue {
            Some(queue) if surface.supports(queue.family)? => Self::Own(queue),
            Some(_) | None => Self::Graphics,
        })
    }

    /// The families that share the images, or none if the graphics family presents. Sharing saves a
    /// submission in each frame, which would only acquire the image for the present.
    pub(super) fn sharing_families(self, device: &Device) -> Vec<u32> {
        match self {
            Self::Own(own) if own.family != device.queue_info(Queue::Graphics).family => {
                let roles = Queue::ALL.map(|role| device.queue_info(role).family);
                let mut families = [&roles[..], &[own.family]].concat();
                families.sort_unstable();
                families.dedup();
                families
            }
            Self::Own(_) | Self::Graphics => Vec::new(),
        }
    }

    /// Runs `work` while no other thread uses the raw queue.
    pub(super) fn with<T>(self, device: &Device, work: impl FnOnce(vk::Queue) -> T) -> T {
        match self {
            Self::Own(own) => {
                let _presenting = device.0.present_lock.lock();
                // SAFETY: the device was created with this queue.
                let queue = unsafe { device.context().raw.get_device_queue(own.family, own.index) };
                guarded(|| work(queue))
            }
            Self::Graphics => device.with_queue(Queue::Graphics, work),
        }
    }

    /// Waits until the presents so far have let go of their semaphores.
    pub(super) fn wait_idle(self, device: &Device) -> Result<()> {
        // SAFETY: no other thread uses the queue.
        let result =
            self.with(device, |queue| unsafe { device.context().raw.queue_wait_idle(queue) });
        device.context().watch(result, "wait for a queue")
    }
}

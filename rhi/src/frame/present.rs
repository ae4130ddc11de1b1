//! The queue that presents.
//!
//! A present may block, for a second on a hidden Wayland window, and keeps its `VkQueue` meanwhile.
//! So it gets a queue that no role uses, if the device has one that can present to the window.
//! Otherwise it borrows the graphics queue, and submits to that queue are deferred until it returns.

use std::sync::Arc;

use ash::vk;
use kelson_exit::guarded;

use super::surface::Surface;
use crate::{
    Device, Queue, QueueInfo, Result,
    context::{Context, Owned},
    error::During,
};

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

/// Validation 1.4.341 checks an image's layout for a present only when it next hears of that queue.
/// If the queue does nothing else, that is frames later, and it may report the layout of then
/// (`VUID-VkPresentInfoKHR-pImageIndices-01430`). A wait for the fence of the image's next acquire
/// makes it check in time. This can go once a wait for that acquire's semaphore does the same.
pub(super) struct AcquireFence(Owned<vk::Fence>);

impl AcquireFence {
    /// `None` unless such a layer is active.
    pub(super) fn if_needed(context: &Arc<Context>, queue: PresentQueue) -> Result<Option<Self>> {
        if context.polling.is_none() || matches!(queue, PresentQueue::Graphics) {
            return Ok(None);
        }
        // SAFETY: the default is an unsignalled fence.
        let raw = unsafe { context.raw.create_fence(&<_>::default(), None) };
        Ok(Some(Self(context.own(raw.during("create a fence")?))))
    }

    pub(super) fn raw(&self) -> vk::Fence {
        self.0.raw
    }

    /// To be called after each acquire that succeeds.
    pub(super) fn wait(&self) -> Result<()> {
        let context = &self.0.context;
        // SAFETY: the acquire will signal it.
        let waited = unsafe { context.raw.wait_for_fences(&[self.0.raw], true, u64::MAX) };
        context.watch(waited, "wait for a swapchain image")?;
        // SAFETY: it has signalled.
        unsafe { context.raw.reset_fences(&[self.0.raw]) }.during("reset a fence")
    }
}

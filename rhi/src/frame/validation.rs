//! Keeping the validation layer up to date with a queue that only presents.
//!
//! The layer follows each queue on a thread of its own, and nothing makes it catch up with this
//! one. Two versions go wrong when it is behind by a whole round of images. So under them, an
//! acquire ends with a wait for a fence, by which the layer has dealt with the image's last present.

use std::sync::Arc;

use ash::vk;

use super::present::PresentQueue;
use crate::{
    Device, Result,
    context::{Context, Owned},
    error::During,
};

/// The last version that is known to need [`LayerFences::Presents`].
const CRASHES: u32 = vk::make_api_version(0, 1, 3, 239);

pub(super) enum LayerFences {
    /// There is no such layer, or no such queue.
    None,
    /// Validation 1.4.341 checks a present against the layout that its image has by then
    /// (`VUID-VkPresentInfoKHR-pImageIndices-01430`). This fence is that of each acquire. It can go
    /// once a wait for the acquire's semaphore makes the layer check in time.
    Acquire(Owned<vk::Fence>),
    /// Validation 1.3.239 crashes if it comes to a present whose semaphore has been signalled and
    /// waited for again. It does not tie an acquire to a present, so each image has a fence that
    /// follows its presents, and may be pending. This can go with the support for that version.
    Presents(Vec<(Owned<vk::Fence>, bool)>),
}

impl LayerFences {
    pub(super) fn new(context: &Arc<Context>, queue: PresentQueue, images: usize) -> Result<Self> {
        let fence = || {
            // SAFETY: the default is an unsignalled fence.
            let raw = unsafe { context.raw.create_fence(&<_>::default(), None) };
            Ok(context.own(raw.during("create a fence")?))
        };
        match context.validation.filter(|_| !matches!(queue, PresentQueue::Graphics)) {
            None => Ok(Self::None),
            Some(..=CRASHES) => (0..images)
                .map(|_| Ok((fence()?, false)))
                .collect::<Result<_>>()
                .map(Self::Presents),
            Some(_) => fence().map(Self::Acquire),
        }
    }

    /// It may be null.
    pub(super) fn for_acquire(&self) -> vk::Fence {
        match self {
            Self::Acquire(fence) => fence.raw,
            Self::None | Self::Presents(_) => vk::Fence::null(),
        }
    }

    /// To be called after each acquire that succeeds.
    pub(super) fn acquired(&mut self, image: usize) -> Result<()> {
        match self {
            Self::None => Ok(()),
            Self::Acquire(fence) => wait_and_reset(fence),
            Self::Presents(fences) => {
                let (fence, is_pending) = &mut fences[image];
                if *is_pending {
                    wait_and_reset(fence)?;
                    *is_pending = false;
                }
                Ok(())
            }
        }
    }

    /// To be called after each present. The queue must be idle before this is dropped.
    pub(super) fn presented(&mut self, device: &Device, queue: PresentQueue, image: usize) {
        if let Self::Presents(fences) = self
            && let (fence, is_pending @ false) = &mut fences[image]
        {
            // SAFETY: the fence is unsignalled and idle, and the queue is ours.
            let submit = |queue| unsafe { fence.context.raw.queue_submit2(queue, &[], fence.raw) };
            // The frame itself does not depend on it.
            *is_pending = queue.with(device, submit).is_ok();
        }
    }
}

fn wait_and_reset(fence: &Owned<vk::Fence>) -> Result<()> {
    let context = &fence.context;
    // SAFETY: an acquire or a submit will signal it.
    let waited = unsafe { context.raw.wait_for_fences(&[fence.raw], true, u64::MAX) };
    context.watch(waited, "wait for a swapchain image")?;
    // SAFETY: it has signalled.
    unsafe { context.raw.reset_fences(&[fence.raw]) }.during("reset a fence")
}

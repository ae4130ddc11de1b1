//! One `VkSwapchainKHR`, with its images and semaphores.

use std::{collections::VecDeque, sync::Arc};

use ash::{khr, vk};
use kelson_exit::guarded;

use super::{
    present::PresentQueue, staleness::Staleness, surface::Surface, validation::LayerFences,
};
use crate::{
    Device, Error, Fence, Image, ImageDesc, Queue, Recording, Result,
    context::{Context, Owned},
    error::During,
    track::State,
};

/// What a swapchain is made with. A change of any part calls for a new one.
#[derive(Clone, Copy, PartialEq)]
pub(super) struct Settings {
    pub size: [u32; 2],
    pub format: vk::SurfaceFormatKHR,
    pub mode: vk::PresentModeKHR,
    pub usage: vk::ImageUsageFlags,
    pub images: u32,
    /// How the display is turned.
    pub transform: vk::SurfaceTransformFlagsKHR,
}

/// Its images hold it, so it lasts as long as any work or user has one.
struct RawSwapchain {
    raw: vk::SwapchainKHR,
    functions: khr::swapchain::Device,
    surface: Arc<Surface>,
}

pub(super) struct Chain {
    pub settings: Settings,
    pub staleness: Staleness,
    queue: PresentQueue,
    layer_fences: LayerFences,
    /// Each with the semaphore that its presents wait for. That is known to be free again only
    /// when the same image is acquired, so it goes by image and not by frame.
    images: Vec<(Image, Owned<vk::Semaphore>)>,
    /// Semaphores for acquiring, each free once its fence is done, oldest first.
    spent: VecDeque<(Owned<vk::Semaphore>, Fence)>,
    /// The image that is acquired and not yet presented, and the semaphore of that acquire.
    held: Option<(u32, Owned<vk::Semaphore>)>,
    swapchain: Arc<RawSwapchain>,
}

fn semaphore(context: &Arc<Context>) -> Result<Owned<vk::Semaphore>> {
    // SAFETY: the default is a binary semaphore.
    let raw = unsafe { context.raw.create_semaphore(&<_>::default(), None) };
    Ok(context.own(raw.during("create a semaphore")?))
}

fn all_commands(semaphore: vk::Semaphore) -> vk::SemaphoreSubmitInfo<'static> {
    vk::SemaphoreSubmitInfo::default()
        .semaphore(semaphore)
        .stage_mask(vk::PipelineStageFlags2::ALL_COMMANDS)
}

impl Chain {
    /// `settings` must suit `surface`, and `old` must have been closed.
    pub(super) fn new(
        device: &Device,
        surface: &Arc<Surface>,
        offer: &vk::SurfaceCapabilitiesKHR,
        settings: Settings,
        old: Option<Self>,
    ) -> Result<Self> {
        let context = &surface.context;
        let Settings { size: [width, height], format, mode, usage, images, transform } = settings;
        let queue = PresentQueue::choose(surface)?;
        let families = queue.sharing_families(device);
        let mut desc = ImageDesc::d2(format.format, settings.size).usage(usage);
        let mut sharing = vk::SharingMode::EXCLUSIVE;
        if !families.is_empty() {
            desc = desc.concurrent();
            sharing = vk::SharingMode::CONCURRENT;
        }
        let alpha = offer.supported_composite_alpha.as_raw();
        let upright = vk::SurfaceTransformFlagsKHR::IDENTITY;
        let info = vk::SwapchainCreateInfoKHR::default()
            .surface(surface.raw)
            .min_image_count(images)
            .image_format(format.format)
            .image_color_space(format.color_space)
            .image_extent(vk::Extent2D { width, height })
            .image_array_layers(1)
            .image_usage(usage)
            .image_sharing_mode(sharing)
            .queue_family_indices(&families)
            .pre_transform(if offer.supported_transforms.contains(upright) {
                upright
            } else {
                transform
            })
            // The lowest bit, which is `OPAQUE` where that is offered.
            .composite_alpha(vk::CompositeAlphaFlagsKHR::from_raw(alpha & alpha.wrapping_neg()))
            .present_mode(mode)
            .clipped(true)
            .old_swapchain(old.as_ref().map(|old| old.swapchain.raw).unwrap_or_default());
        let functions =
            guarded(|| khr::swapchain::Device::new(&context.instance.raw, context.raw.unguarded()));
        // SAFETY: the settings are what the surface offers.
        let raw = context.watch(
            guarded(|| unsafe { functions.create_swapchain(&info, None) }),
            "create a swapchain",
        )?;
        let swapchain = Arc::new(RawSwapchain { raw, functions, surface: surface.clone() });

        // SAFETY: a query, about a live swapchain.
        let raws = guarded(|| unsafe { swapchain.functions.get_swapchain_images(raw) })
            .during("list swapchain images")?;
        let image = |(index, raw)| {
            let image = Image::of_swapchain(
                context,
                &format!("swapchain {index}"),
                &desc,
                raw,
                swapchain.clone(),
            );
            Ok((image?, semaphore(context)?))
        };
        let images: Vec<_> = raws.into_iter().enumerate().map(image).collect::<Result<_>>()?;
        let staleness = old.map(|old| old.staleness.successor()).unwrap_or_default();
        Ok(Self {
            settings,
            staleness,
            queue,
            layer_fences: LayerFences::new(context, queue, images.len())?,
            images,
            spent: VecDeque::new(),
            held: None,
            swapchain,
        })
    }

    pub(super) fn image_count(&self) -> usize {
        self.images.len()
    }

    fn held_image(&self) -> Option<&Image> {
        self.held.as_ref().map(|(index, _)| &self.images[*index as usize].0)
    }

    /// An image to draw into, or `None` if there is none just now. An image cannot be given
    /// back, so one whose frame was dropped serves the next.
    pub(super) fn acquire(&mut self) -> Result<Option<Image>> {
        // Long enough for any display, and yet a hidden window cannot stop the loop for good.
        const TIMEOUT_NS: u64 = 250_000_000;
        if self.held.is_none() {
            let RawSwapchain { raw, functions, surface } = &*self.swapchain;
            let free = self.spent.pop_front_if(|(_, fence)| fence.is_done().unwrap_or(false));
            let gate =
                free.map_or_else(|| semaphore(&surface.context), |(semaphore, _)| Ok(semaphore))?;
            let fence = self.layer_fences.for_acquire();
            // SAFETY: the semaphore and the fence are unsignalled and idle, and no other image is held.
            let index = match guarded(|| unsafe {
                functions.acquire_next_image(*raw, TIMEOUT_NS, gate.raw, fence)
            }) {
                Err(vk::Result::TIMEOUT | vk::Result::NOT_READY) => return Ok(None),
                Err(vk::Result::ERROR_OUT_OF_DATE_KHR) => {
                    self.staleness.note_out_of_date();
                    return Ok(None);
                }
                result => {
                    let (index, suboptimal) =
                        surface.context.watch(result, "acquire a swapchain image")?;
                    if suboptimal {
                        self.staleness.note_suboptimal();
                    }
                    index
                }
            };
            let mut status = self.images[index as usize].0.0.tracked.status.lock();
            status.states.reset(1, State::behind_foreign_semaphore());
            (status.unavailable, status.gate) = (false, Some(gate.raw));
            self.held = Some((index, gate));
            drop(status);
            self.layer_fences.acquired(index as usize)?;
        }
        Ok(self.held_image().cloned())
    }

    /// Submits a recording that leaves the held image ready for the screen, and presents that.
    pub(super) fn present(&mut self, device: &Device, recording: Recording) -> Result<Fence> {
        let index = self.held.as_ref().expect("a frame holds an image").0;
        let (image, ready) = &self.images[index as usize];
        // No other thread's work may come between this submission and the present.
        let withdraw = |withdrawn| image.0.tracked.status.lock().unavailable = withdrawn;
        withdraw(true);
        // SAFETY: the image's last present has let go of the semaphore, which `close` outlasts.
        let fence = unsafe {
            device.submit_with(Queue::Graphics, [recording], &[], &[all_commands(ready.raw)])
        };
        let fence = fence.inspect_err(|_| withdraw(false))?;
        self.spent.extend(self.held.take().map(|(_, gate)| (gate, fence.clone())));

        let waits = [ready.raw];
        let swapchains = [self.swapchain.raw];
        let indices = [index];
        let info = vk::PresentInfoKHR::default()
            .wait_semaphores(&waits)
            .swapchains(&swapchains)
            .image_indices(&indices);
        // SAFETY: the image is acquired and will be in the present layout, and the queue is ours.
        let present = |queue| unsafe { self.swapchain.functions.queue_present(queue, &info) };
        let result = self.queue.with(device, present);
        self.layer_fences.presented(device, self.queue, index as usize);
        match result {
            Ok(false) => self.staleness.note_optimal_present(),
            Ok(true) => self.staleness.note_suboptimal(),
            Err(_) => self.staleness.note_out_of_date(),
        }
        if result != Err(vk::Result::ERROR_OUT_OF_DATE_KHR) {
            device.context().watch(result, "present")?;
        }
        Ok(fence)
    }

    /// Waits until nothing uses the semaphores. Presents have no fence, so only an idle queue
    /// says that. On failure the chain must not be dropped, unless the device is lost.
    pub(super) fn close(&mut self, device: &Device) -> Result<()> {
        if let Some(image) = self.held_image() {
            // Its acquire must be waited for, and any work on it from other queues too.
            let mut encoder = device.encoder(Queue::Graphics)?;
            encoder.transition(image, crate::Access::ANY)?;
            match encoder.submit() {
                Ok(_) | Err(Error::DeviceLost(_)) => {
                    image.0.tracked.status.lock().unavailable = true
                }
                Err(error) => return Err(error),
            }
            let last = Fence::last(device.context(), device.context().queue(Queue::Graphics));
            self.spent.extend(self.held.take().map(|(_, gate)| (gate, last)));
        }
        let rendered = PresentQueue::Graphics.wait_idle(device);
        match self.queue {
            PresentQueue::Own(_) => self.queue.wait_idle(device).and(rendered),
            PresentQueue::Graphics => rendered,
        }
    }
}

impl Drop for RawSwapchain {
    fn drop(&mut self) {
        // SAFETY: its chain was closed, and no image of it is left.
        guarded(|| unsafe { self.functions.destroy_swapchain(self.raw, None) });
    }
}

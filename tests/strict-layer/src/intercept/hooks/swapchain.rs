//! Swapchains, their images and their faults.

use std::sync::Arc;

use ash::vk::{self, Handle};

use super::submits::operations;
use crate::intercept::device::Device;
use crate::intercept::ffi::{Allocator, array, array_mut, hooks};
use crate::intercept::queues::Batch;
use crate::model::{Recorded, Shape, Step, Swapchain, Use};
use crate::{Command, Fault, Finding, FindingKind};

impl Device {
    /// Whether a swapchain is out of date, after making it so if `expire`.
    fn is_expired(&self, swapchain: vk::SwapchainKHR, expire: bool) -> bool {
        self.objects.write().swapchains.get_mut(&swapchain).is_some_and(|swapchain| {
            swapchain.expired |= expire;
            swapchain.expired
        })
    }

    fn acquire(
        &self,
        swapchain: vk::SwapchainKHR,
        acquire: impl FnOnce() -> vk::Result,
    ) -> vk::Result {
        if self.schedule.lock().lost {
            return vk::Result::ERROR_DEVICE_LOST;
        }
        if self.is_expired(swapchain, self.session.strikes(Fault::AcquireOutOfDate)) {
            return vk::Result::ERROR_OUT_OF_DATE_KHR;
        }
        match acquire() {
            vk::Result::SUCCESS if self.session.strikes(Fault::Suboptimal) => {
                vk::Result::SUBOPTIMAL_KHR
            }
            result => result,
        }
    }

    /// A present as the ownership check sees it: a read of each image on the presenting queue.
    fn presentation(&self, info: &vk::PresentInfoKHR) -> Batch {
        let objects = self.objects.read();
        let read = |(swapchain, &index): (&vk::SwapchainKHR, &u32)| {
            let image = *objects.swapchains.get(swapchain)?.images.get(index as usize)?;
            let range = vk::ImageSubresourceRange::default()
                .aspect_mask(vk::ImageAspectFlags::COLOR)
                .level_count(1)
                .layer_count(vk::REMAINING_ARRAY_LAYERS);
            Some(Step::Use(objects.subresources(image, range)?, Use::Read))
        };
        let indices = array!(info.p_image_indices, info.swapchain_count);
        let steps = array!(info.p_swapchains, info.swapchain_count)
            .iter()
            .zip(indices)
            .filter_map(read)
            .collect();
        let command = Command { name: "vkQueuePresentKHR", barriers: Vec::new() };
        Batch {
            waits: operations(array!(info.p_wait_semaphores, info.wait_semaphore_count), &[], &[]),
            commands: vec![Arc::new(vec![Recorded { command, steps }])],
            ..Batch::default()
        }
    }
}

hooks! {
    HOOKS, |device: Device, next|

    fn vkCreateSwapchainKHR(
        handle: vk::Device, info: &vk::SwapchainCreateInfoKHR, allocator: Allocator,
        out: &mut vk::SwapchainKHR,
    ) -> vk::Result {
        let vk::Extent2D { width, height } = info.image_extent;
        if width == 0 || height == 0 {
            device.session.report(Finding {
                kind: FindingKind::EmptySwapchain,
                object: device.objects.read().describe(info.surface),
                message: format!("a swapchain of {width}x{height} was asked for; skip the frame"),
            });
            return vk::Result::ERROR_INITIALIZATION_FAILED;
        }
        let mut real = *info;
        let format = vk::SurfaceFormatKHR::default().format(info.image_format);
        if device.session.surface_formats.lock().contains(&format.color_space(info.image_color_space)) {
            real.image_color_space = vk::ColorSpaceKHR::SRGB_NONLINEAR;
        }
        (real.image_sharing_mode, real.queue_family_index_count) =
            device.real_sharing(info.image_sharing_mode, info.queue_family_index_count);
        device.create(out, |out| next(handle, &real, allocator, out), |objects, made| {
            let format = info.image_format;
            let extent = info.image_extent.into();
            let (layers, sharing) = (info.image_array_layers, info.image_sharing_mode);
            let shape = Shape { bytes: 0, format, extent, mips: 1, layers };
            let swapchain = Swapchain { shape, sharing, images: Vec::new(), expired: false };
            objects.swapchains.insert(made, swapchain);
        })
    }

    fn vkDestroySwapchainKHR(
        handle: vk::Device, swapchain: vk::SwapchainKHR, allocator: Allocator,
    ) {
        device.destroy(swapchain, |objects| {
            let images = objects.swapchains.remove(&swapchain).map(|old| old.images);
            for image in images.unwrap_or_default() {
                objects.forget_image(image);
                objects.names.remove(&(vk::ObjectType::IMAGE, image.as_raw()));
            }
        });
        next(handle, swapchain, allocator);
    }

    fn vkGetSwapchainImagesKHR(
        handle: vk::Device, swapchain: vk::SwapchainKHR, count: &mut u32, out: *mut vk::Image,
    ) -> vk::Result {
        let result = next(handle, swapchain, count, out);
        let mut objects = device.objects.write();
        if result.as_raw() >= 0 && let Some(known) = objects.swapchains.get_mut(&swapchain) {
            let new = array!(out, *count).get(known.images.len()..).unwrap_or_default();
            known.images.extend(new);
            let (shape, sharing) = (known.shape, known.sharing);
            new.iter().for_each(|&image| objects.add_image(image, shape, sharing));
        }
        result
    }

    fn vkAcquireNextImageKHR(
        handle: vk::Device, swapchain: vk::SwapchainKHR, timeout: u64,
        semaphore: vk::Semaphore, fence: vk::Fence, out: *mut u32,
    ) -> vk::Result {
        device.acquire(swapchain, || next(handle, swapchain, timeout, semaphore, fence, out))
    }

    fn vkAcquireNextImage2KHR(
        handle: vk::Device, info: &vk::AcquireNextImageInfoKHR, out: *mut u32,
    ) -> vk::Result {
        device.acquire(info.swapchain, || next(handle, info, out))
    }

    fn vkQueuePresentKHR(queue: vk::Queue, info: &vk::PresentInfoKHR) -> vk::Result {
        device.session.presents.pass(device.queues[device.queue_index(queue)].id);
        // A present that is out of date still waits for its semaphores and gives its images back.
        let mut result = device.in_turn(queue, device.presentation(info), |real| next(real, info));
        if result == vk::Result::SUCCESS && device.session.strikes(Fault::PresentSuboptimal) {
            result = vk::Result::SUBOPTIMAL_KHR;
            if !info.p_results.is_null() {
                array_mut!(info.p_results, info.swapchain_count).fill(result);
            }
        }
        let expire = device.session.strikes(Fault::PresentOutOfDate);
        let swapchains = array!(info.p_swapchains, info.swapchain_count);
        for (index, &swapchain) in swapchains.iter().enumerate() {
            if result != vk::Result::ERROR_DEVICE_LOST && device.is_expired(swapchain, expire) {
                result = vk::Result::ERROR_OUT_OF_DATE_KHR;
                if !info.p_results.is_null() {
                    array_mut!(info.p_results, info.swapchain_count)[index] = result;
                }
            }
        }
        result
    }
}

//! Buffers, images and their views.

use ash::vk;

use crate::intercept::device::Device;
use crate::intercept::ffi::{Allocator, hooks};
use crate::model::{Resource, Shape, View};

impl Device {
    /// The sharing mode and number of families for the driver, which knows no emulated family.
    pub(super) fn real_sharing(
        &self,
        mode: vk::SharingMode,
        families: u32,
    ) -> (vk::SharingMode, u32) {
        if self.host_family.is_some() { (vk::SharingMode::EXCLUSIVE, 0) } else { (mode, families) }
    }
}

hooks! {
    HOOKS, |device: Device, next|

    fn vkCreateBuffer(
        handle: vk::Device, info: &vk::BufferCreateInfo, allocator: Allocator, out: &mut vk::Buffer,
    ) -> vk::Result {
        let mut real = *info;
        (real.sharing_mode, real.queue_family_index_count) =
            device.real_sharing(info.sharing_mode, info.queue_family_index_count);
        device.create(out, |out| next(handle, &real, allocator, out), |objects, buffer| {
            let shape = Shape { bytes: info.size, ..Shape::default() };
            objects.buffers.insert(buffer, Resource::new(buffer, shape, info.sharing_mode));
        })
    }

    fn vkDestroyBuffer(handle: vk::Device, buffer: vk::Buffer, allocator: Allocator) {
        device.destroy(buffer, |objects| objects.forget_buffer(buffer));
        next(handle, buffer, allocator);
    }

    fn vkCreateImage(
        handle: vk::Device, info: &vk::ImageCreateInfo, allocator: Allocator, out: &mut vk::Image,
    ) -> vk::Result {
        let mut real = *info;
        (real.sharing_mode, real.queue_family_index_count) =
            device.real_sharing(info.sharing_mode, info.queue_family_index_count);
        device.create(out, |out| next(handle, &real, allocator, out), |objects, image| {
            let vk::ImageCreateInfo { format, extent, mip_levels, array_layers, .. } = *info;
            let shape = Shape { bytes: 0, format, extent, mips: mip_levels, layers: array_layers };
            objects.add_image(image, shape, info.sharing_mode);
            // Such images may share their contents, or lie in several places.
            if info.flags.intersects(vk::ImageCreateFlags::ALIAS | vk::ImageCreateFlags::DISJOINT) {
                objects.free_to_alias.insert(image);
            }
        })
    }

    fn vkDestroyImage(handle: vk::Device, image: vk::Image, allocator: Allocator) {
        device.destroy(image, |objects| objects.forget_image(image));
        next(handle, image, allocator);
    }

    fn vkCreateBufferView(
        handle: vk::Device, info: &vk::BufferViewCreateInfo, allocator: Allocator,
        out: &mut vk::BufferView,
    ) -> vk::Result {
        device.create(out, |out| next(handle, info, allocator, out), |objects, view| {
            let part = objects.bytes(info.buffer, info.offset, info.range);
            objects.buffer_views.extend(part.map(|part| (view, part)));
        })
    }

    fn vkDestroyBufferView(handle: vk::Device, view: vk::BufferView, allocator: Allocator) {
        device.destroy(view, |objects| objects.buffer_views.remove(&view));
        next(handle, view, allocator);
    }

    fn vkCreateImageView(
        handle: vk::Device, info: &vk::ImageViewCreateInfo, allocator: Allocator,
        out: &mut vk::ImageView,
    ) -> vk::Result {
        device.create(out, |out| next(handle, info, allocator, out), |objects, view| {
            if let Some(image) = objects.images.get(&info.image).cloned() {
                objects.image_views.insert(view, View { image, range: info.subresource_range });
            }
        })
    }

    fn vkDestroyImageView(handle: vk::Device, view: vk::ImageView, allocator: Allocator) {
        device.destroy(view, |objects| objects.image_views.remove(&view));
        next(handle, view, allocator);
    }
}

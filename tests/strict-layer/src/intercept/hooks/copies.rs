//! Copies, blits, resolves, clears and fills.

use std::ffi::c_void;

use ash::vk;

use crate::Fault;
use crate::intercept::device::Device;
use crate::intercept::ffi::{array, commands, hooks};
use crate::model::{Block, Recorder, Use};

/// Notes the regions of either form, whose fields have the same names.
macro_rules! each_region {
    ($recorder:ident, $regions:expr, buffers $src:expr, $dst:expr) => {
        for one in $regions {
            $recorder.touch_bytes($src, one.src_offset, one.size, Use::Read);
            $recorder.touch_bytes($dst, one.dst_offset, one.size, Use::Overwrite);
        }
    };
    ($recorder:ident, $regions:expr, images $src:expr, $dst:expr) => {
        for one in $regions {
            $recorder.read_image($src, one.src_subresource);
            let size = $recorder.copied_size($src, $dst, &one.src_subresource, one.extent);
            $recorder.write_image($dst, one.dst_subresource, size);
        }
    };
    ($recorder:ident, $regions:expr, blit $src:expr, $dst:expr) => {
        for one in $regions {
            $recorder.read_image($src, one.src_subresource);
            $recorder.write_image($dst, one.dst_subresource, size_between(one.dst_offsets));
        }
    };
    ($recorder:ident, $regions:expr, upload $buffer:expr, $image:expr) => {
        for one in $regions {
            $recorder.touch_texels($buffer, $image, &each_region!(@ one), Use::Read);
            $recorder.write_image($image, one.image_subresource, one.image_extent);
        }
    };
    ($recorder:ident, $regions:expr, download $image:expr, $buffer:expr) => {
        for one in $regions {
            $recorder.read_image($image, one.image_subresource);
            $recorder.touch_texels($buffer, $image, &each_region!(@ one), Use::Overwrite);
        }
    };
    (@ $one:ident) => {
        Texels {
            offset: $one.buffer_offset,
            row_length: $one.buffer_row_length,
            image_height: $one.buffer_image_height,
            layers: $one.image_subresource,
            size: $one.image_extent,
        }
    };
}

/// How a region of an image lies in a buffer.
struct Texels {
    offset: u64,
    row_length: u32,
    image_height: u32,
    layers: vk::ImageSubresourceLayers,
    size: vk::Extent3D,
}

fn size_between([a, b]: [vk::Offset3D; 2]) -> vk::Extent3D {
    vk::Extent3D { width: a.x.abs_diff(b.x), height: a.y.abs_diff(b.y), depth: a.z.abs_diff(b.z) }
}

fn one_mip(layers: vk::ImageSubresourceLayers) -> vk::ImageSubresourceRange {
    vk::ImageSubresourceRange {
        aspect_mask: layers.aspect_mask,
        base_mip_level: layers.mip_level,
        level_count: 1,
        base_array_layer: layers.base_array_layer,
        layer_count: layers.layer_count,
    }
}

impl Recorder<'_> {
    fn read_image(&mut self, image: vk::Image, layers: vk::ImageSubresourceLayers) {
        self.touch(self.objects.subresources(image, one_mip(layers)), Use::Read);
    }

    fn write_image(
        &mut self,
        image: vk::Image,
        layers: vk::ImageSubresourceLayers,
        size: vk::Extent3D,
    ) {
        let Some(image) = self.objects.images.get(&image) else { return };
        let whole = image.is_filled_by(layers.mip_level, size);
        let usage = if whole { Use::Overwrite } else { Use::Modify };
        self.touch(Some(image.subresources(one_mip(layers))), usage);
    }

    fn clear(&mut self, image: vk::Image, ranges: &[vk::ImageSubresourceRange]) {
        for &range in ranges {
            self.touch(self.objects.subresources(image, range), Use::Overwrite);
        }
    }

    fn block(&self, image: vk::Image, aspect: vk::ImageAspectFlags) -> Option<Block> {
        Block::of(self.objects.images.get(&image)?.shape.format, aspect)
    }

    /// The size of a copy in the destination's texels. It is given in the source's.
    fn copied_size(
        &self,
        src: vk::Image,
        dst: vk::Image,
        layers: &vk::ImageSubresourceLayers,
        size: vk::Extent3D,
    ) -> vk::Extent3D {
        match [src, dst].map(|image| self.block(image, layers.aspect_mask)) {
            [Some(from), Some(to)] => size
                .width(size.width.div_ceil(from.width) * to.width)
                .height(size.height.div_ceil(from.height) * to.height),
            _ => size,
        }
    }

    /// Touches the rows of a region in a buffer, and not the padding between them.
    fn touch_texels(&mut self, buffer: vk::Buffer, image: vk::Image, texels: &Texels, usage: Use) {
        let Texels { offset, row_length, image_height, layers, size } = *texels;
        let (Some(buffer), Some(shape), Some(block)) = (
            self.objects.buffers.get(&buffer),
            self.objects.images.get(&image).map(|image| image.shape),
            self.block(image, layers.aspect_mask),
        ) else {
            return;
        };
        let bytes = |width: u32| u64::from(width.div_ceil(block.width)) * u64::from(block.bytes);
        let rows = |height: u32| u64::from(height.div_ceil(block.height));
        let row_pitch = bytes(row_length.max(size.width));
        let slice_pitch = row_pitch * rows(image_height.max(size.height));
        let layer_count =
            layers.layer_count.min(shape.layers.saturating_sub(layers.base_array_layer));
        let slices = (0..u64::from(size.depth.max(layer_count))).map(|z| offset + z * slice_pitch);
        let starts =
            slices.flat_map(|slice| (0..rows(size.height)).map(move |y| slice + y * row_pitch));
        self.touch(Some(buffer.spans(starts.map(|start| (start, bytes(size.width))))), usage);
    }
}

commands! {
    COMMANDS, |recorder|

    fn vkCmdCopyBuffer(
        src: vk::Buffer, dst: vk::Buffer, count: u32, regions: *const vk::BufferCopy,
    ) {
        each_region!(recorder, array!(regions, count), buffers src, dst)
    }

    fn vkCmdCopyBuffer2(info: &vk::CopyBufferInfo2) {
        let regions = array!(info.p_regions, info.region_count);
        each_region!(recorder, regions, buffers info.src_buffer, info.dst_buffer)
    }

    fn vkCmdCopyImage(
        src: vk::Image, src_layout: vk::ImageLayout, dst: vk::Image, dst_layout: vk::ImageLayout,
        count: u32, regions: *const vk::ImageCopy,
    ) {
        each_region!(recorder, array!(regions, count), images src, dst)
    }

    fn vkCmdCopyImage2(info: &vk::CopyImageInfo2) {
        let regions = array!(info.p_regions, info.region_count);
        each_region!(recorder, regions, images info.src_image, info.dst_image)
    }

    fn vkCmdResolveImage(
        src: vk::Image, src_layout: vk::ImageLayout, dst: vk::Image, dst_layout: vk::ImageLayout,
        count: u32, regions: *const vk::ImageResolve,
    ) {
        each_region!(recorder, array!(regions, count), images src, dst)
    }

    fn vkCmdResolveImage2(info: &vk::ResolveImageInfo2) {
        let regions = array!(info.p_regions, info.region_count);
        each_region!(recorder, regions, images info.src_image, info.dst_image)
    }

    fn vkCmdBlitImage(
        src: vk::Image, src_layout: vk::ImageLayout, dst: vk::Image, dst_layout: vk::ImageLayout,
        count: u32, regions: *const vk::ImageBlit, filter: vk::Filter,
    ) {
        each_region!(recorder, array!(regions, count), blit src, dst)
    }

    fn vkCmdBlitImage2(info: &vk::BlitImageInfo2) {
        let regions = array!(info.p_regions, info.region_count);
        each_region!(recorder, regions, blit info.src_image, info.dst_image)
    }

    fn vkCmdCopyBufferToImage(
        src: vk::Buffer, dst: vk::Image, layout: vk::ImageLayout,
        count: u32, regions: *const vk::BufferImageCopy,
    ) {
        each_region!(recorder, array!(regions, count), upload src, dst)
    }

    fn vkCmdCopyBufferToImage2(info: &vk::CopyBufferToImageInfo2) {
        let regions = array!(info.p_regions, info.region_count);
        each_region!(recorder, regions, upload info.src_buffer, info.dst_image)
    }

    fn vkCmdCopyImageToBuffer(
        src: vk::Image, layout: vk::ImageLayout, dst: vk::Buffer,
        count: u32, regions: *const vk::BufferImageCopy,
    ) {
        each_region!(recorder, array!(regions, count), download src, dst)
    }

    fn vkCmdCopyImageToBuffer2(info: &vk::CopyImageToBufferInfo2) {
        let regions = array!(info.p_regions, info.region_count);
        each_region!(recorder, regions, download info.src_image, info.dst_buffer)
    }

    fn vkCmdClearColorImage(
        image: vk::Image, layout: vk::ImageLayout, color: *const c_void,
        count: u32, ranges: *const vk::ImageSubresourceRange,
    ) {
        recorder.clear(image, array!(ranges, count))
    }

    fn vkCmdClearDepthStencilImage(
        image: vk::Image, layout: vk::ImageLayout, value: *const c_void,
        count: u32, ranges: *const vk::ImageSubresourceRange,
    ) {
        recorder.clear(image, array!(ranges, count))
    }

    fn vkCmdUpdateBuffer(dst: vk::Buffer, offset: u64, size: u64, data: *const c_void) {
        recorder.touch_bytes(dst, offset, size, Use::Overwrite)
    }
}

hooks! {
    FILLS, |device: Device, next|

    fn vkCmdFillBuffer(buffer: vk::CommandBuffer, dst: vk::Buffer, offset: u64, size: u64, value: u32) {
        if !device.session.strikes(Fault::Fill) {
            device.record(buffer, "vkCmdFillBuffer", |recorder| {
                recorder.touch_bytes(dst, offset, size, Use::Overwrite)
            });
            next(buffer, dst, offset, size, value);
        }
    }
}

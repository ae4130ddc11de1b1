//! Attachments, of dynamic rendering and of classic render passes.

use std::ffi::c_void;

use ash::vk::{self, AttachmentLoadOp as Load, ImageAspectFlags as Aspect};

use crate::intercept::device::Device;
use crate::intercept::ffi::{Allocator, array, chained, commands, hooks, optional};
use crate::model::{Attachment, Recorder, Use, View, aspects_of};

fn ignores_contents(load: Load) -> bool {
    load == Load::CLEAR || load == Load::DONT_CARE
}

/// Whether rendering to an area of a view with some layers covers its subresources.
fn covers(view: &View, area: vk::Rect2D, layers: u32) -> bool {
    view.image
        .is_filled_by(view.range.base_mip_level, vk::Extent3D::from(area.extent).depth(layers))
}

impl Recorder<'_> {
    fn attach(
        &mut self,
        info: &vk::RenderingInfo,
        view: vk::ImageView,
        aspect: Aspect,
        replaces: bool,
    ) {
        let Some(view) = self.objects.image_views.get(&view) else { return };
        let layers: Vec<u32> = match info.view_mask {
            0 => (0..info.layer_count).collect(),
            mask => (0..u32::BITS).filter(|bit| mask >> bit & 1 == 1).collect(),
        };
        let whole = replaces && covers(view, info.render_area, layers.len() as u32);
        for layer in layers {
            let range = view.range.aspect_mask(aspect).level_count(1).layer_count(1);
            let part =
                view.image.subresources(range.base_array_layer(range.base_array_layer + layer));
            self.touch(Some(part), if whole { Use::Overwrite } else { Use::Modify });
        }
    }

    fn begin_rendering(&mut self, info: &vk::RenderingInfo) {
        let colors = array!(info.p_color_attachments, info.color_attachment_count);
        let attachments = (colors.iter().map(|color| (color, Aspect::COLOR)))
            .chain(optional!(info.p_depth_attachment).map(|depth| (depth, Aspect::DEPTH)))
            .chain(optional!(info.p_stencil_attachment).map(|stencil| (stencil, Aspect::STENCIL)));
        for (one, aspect) in attachments.filter(|(one, _)| one.image_view != vk::ImageView::null())
        {
            self.attach(info, one.image_view, aspect, ignores_contents(one.load_op));
            if one.resolve_mode != vk::ResolveModeFlags::NONE {
                self.attach(info, one.resolve_image_view, aspect, true);
            }
        }
    }

    fn begin_render_pass(&mut self, info: &vk::RenderPassBeginInfo) {
        let objects = self.objects;
        let imageless = chained!(info, vk::RenderPassAttachmentBeginInfo)
            .map(|given| array!(given.p_attachments, given.attachment_count))
            .filter(|views| !views.is_empty());
        let views =
            imageless.or_else(|| objects.framebuffers.get(&info.framebuffer).map(Vec::as_slice));
        let attachments = objects.render_passes.get(&info.render_pass).into_iter().flatten();
        for (attachment, view) in attachments.zip(views.unwrap_or_default()) {
            let Some(view) = objects.image_views.get(view) else { continue };
            let covered = covers(view, info.render_area, view.range.layer_count);
            for (mask, (load, layout)) in
                [!Aspect::STENCIL, Aspect::STENCIL].into_iter().zip(attachment.starts)
            {
                let range = view.range.aspect_mask(aspects_of(attachment.format) & mask);
                let whole =
                    layout == vk::ImageLayout::UNDEFINED || covered && ignores_contents(load);
                self.touch(
                    Some(view.image.subresources(range)),
                    if whole { Use::Overwrite } else { Use::Modify },
                );
            }
        }
    }
}

hooks! {
    HOOKS, |device: Device, next|

    fn vkCreateRenderPass(
        handle: vk::Device, info: &vk::RenderPassCreateInfo, allocator: Allocator,
        out: &mut vk::RenderPass,
    ) -> vk::Result {
        let attachments = array!(info.p_attachments, info.attachment_count).iter().map(|one| {
            let starts = [one.load_op, one.stencil_load_op].map(|load| (load, one.initial_layout));
            Attachment { format: one.format, starts }
        });
        device.create(out, |out| next(handle, info, allocator, out), |objects, pass| {
            objects.render_passes.insert(pass, attachments.collect());
        })
    }

    fn vkCreateRenderPass2(
        handle: vk::Device, info: &vk::RenderPassCreateInfo2, allocator: Allocator,
        out: &mut vk::RenderPass,
    ) -> vk::Result {
        let attachments = array!(info.p_attachments, info.attachment_count).iter().map(|one| {
            let stencil = chained!(one, vk::AttachmentDescriptionStencilLayout)
                .map_or(one.initial_layout, |stencil| stencil.stencil_initial_layout);
            let starts = [(one.load_op, one.initial_layout), (one.stencil_load_op, stencil)];
            Attachment { format: one.format, starts }
        });
        device.create(out, |out| next(handle, info, allocator, out), |objects, pass| {
            objects.render_passes.insert(pass, attachments.collect());
        })
    }

    fn vkDestroyRenderPass(handle: vk::Device, pass: vk::RenderPass, allocator: Allocator) {
        device.destroy(pass, |objects| objects.render_passes.remove(&pass));
        next(handle, pass, allocator);
    }

    fn vkCreateFramebuffer(
        handle: vk::Device, info: &vk::FramebufferCreateInfo, allocator: Allocator,
        out: &mut vk::Framebuffer,
    ) -> vk::Result {
        device.create(out, |out| next(handle, info, allocator, out), |objects, framebuffer| {
            if !info.flags.contains(vk::FramebufferCreateFlags::IMAGELESS) {
                let views = array!(info.p_attachments, info.attachment_count);
                objects.framebuffers.insert(framebuffer, views.to_vec());
            }
        })
    }

    fn vkDestroyFramebuffer(
        handle: vk::Device, framebuffer: vk::Framebuffer, allocator: Allocator,
    ) {
        device.destroy(framebuffer, |objects| objects.framebuffers.remove(&framebuffer));
        next(handle, framebuffer, allocator);
    }
}

commands! {
    COMMANDS, |recorder|

    fn vkCmdBeginRendering(info: &vk::RenderingInfo) {
        recorder.begin_rendering(info)
    }

    fn vkCmdBeginRenderPass(info: &vk::RenderPassBeginInfo, contents: vk::SubpassContents) {
        recorder.begin_render_pass(info)
    }

    fn vkCmdBeginRenderPass2(info: &vk::RenderPassBeginInfo, subpass: *const c_void) {
        recorder.begin_render_pass(info)
    }
}

//! Ownership through attachments.

use ash::vk::{self, AttachmentLoadOp as Load, ImageAspectFlags as Aspect};
use kelson_strict_layer::FindingKind::UseWithoutOwnership;

use crate::rig::*;

fn area(side: u32) -> vk::Rect2D {
    vk::Extent2D { width: side, height: side }.into()
}

fn attachment(view: vk::ImageView, load: Load) -> vk::RenderingAttachmentInfo<'static> {
    vk::RenderingAttachmentInfo::default().image_view(view).image_layout(GENERAL).load_op(load)
}

fn render(rig: &Rig, cmd: vk::CommandBuffer, info: vk::RenderingInfo) {
    unsafe {
        rig.cmd_begin_rendering(cmd, &info);
        rig.cmd_end_rendering(cmd);
    }
}

fn over(side: u32) -> vk::RenderingInfo<'static> {
    vk::RenderingInfo::default().render_area(area(side)).layer_count(1)
}

#[test]
fn ownership_follows_colour_attachments() {
    let rig = Rig::new(three_families());
    let aliases = ash::khr::dynamic_rendering::Device::new(&rig.instance, &rig);
    let info = image_info(RGBA);
    let part = at(1, 1).layer_count(2);
    let draw = |cmd, image, load, side| unsafe {
        let colors = [attachment(rig.view(image, RGBA, part), load)];
        aliases.cmd_begin_rendering(cmd, &over(side).layer_count(2).color_attachments(&colors));
        aliases.cmd_end_rendering(cmd);
    };
    rig.needs_image(&info, part, |cmd, image| draw(cmd, image, Load::LOAD, 8));
    rig.needs_image(&info, part, |cmd, image| draw(cmd, image, Load::CLEAR, 7));
    rig.takes_image(&info, part, |cmd, image| draw(cmd, image, Load::CLEAR, 8));
    rig.takes_image(&info, part, |cmd, image| draw(cmd, image, Load::DONT_CARE, 8));
    rig.finish();
}

#[test]
fn ownership_follows_the_layers_of_a_view_mask() {
    let rig = Rig::new(three_families());
    rig.needs_image(&image_info(RGBA), at(0, 2), |cmd, image| {
        let colors = [attachment(rig.view(image, RGBA, at(0, 0).layer_count(3)), Load::LOAD)];
        render(&rig, cmd, over(SIDE).view_mask(0b100).color_attachments(&colors));
    });
    rig.finish();
}

#[test]
fn a_clear_of_one_slice_needs_the_whole_volume() {
    let rig = Rig::new(three_families());
    let info = image_info(RGBA)
        .flags(vk::ImageCreateFlags::TYPE_2D_ARRAY_COMPATIBLE)
        .image_type(vk::ImageType::TYPE_3D)
        .extent(square(SIDE).depth(4))
        .array_layers(1);
    let clear = |cmd, image, first, count| {
        let colors =
            [attachment(rig.view(image, RGBA, at(0, first).layer_count(count)), Load::CLEAR)];
        render(&rig, cmd, over(SIDE).layer_count(count).color_attachments(&colors));
    };
    let mip = at(0, 0).layer_count(vk::REMAINING_ARRAY_LAYERS);
    for (handed, first, count, findings) in
        [(None, 2, 1, &[UseWithoutOwnership][..]), (Some(mip), 2, 1, &[]), (None, 0, 4, &[])]
    {
        let image = rig.foreign_image(&info, handed);
        rig.run(rig.graphics(), |cmd| clear(cmd, image, first, count));
        rig.expect(findings);
    }
    rig.finish();
}

#[test]
fn ownership_follows_depth_and_stencil_apart() {
    let rig = Rig::new(three_families());
    let both = at(0, 1).aspect_mask(Aspect::DEPTH | Aspect::STENCIL);
    for (aspect, loads) in
        [(Aspect::DEPTH, [Load::LOAD, Load::CLEAR]), (Aspect::STENCIL, [Load::CLEAR, Load::LOAD])]
    {
        rig.needs_image(&image_info(DEPTH_STENCIL), both.aspect_mask(aspect), |cmd, image| {
            let view = rig.view(image, DEPTH_STENCIL, both);
            let [depth, stencil] = loads.map(|load| attachment(view, load));
            render(&rig, cmd, over(SIDE).depth_attachment(&depth).stencil_attachment(&stencil));
        });
    }
    rig.finish();
}

#[test]
fn ownership_follows_resolve_attachments() {
    let rig = Rig::new(three_families());
    let samples = rig.view(rig.ready_image(&multisampled()), RGBA, at(0, 0));
    let resolve = |cmd, image, side| {
        let colors = [attachment(samples, Load::CLEAR)
            .resolve_mode(vk::ResolveModeFlags::AVERAGE)
            .resolve_image_view(rig.view(image, RGBA, at(0, 1)))
            .resolve_image_layout(GENERAL)];
        render(&rig, cmd, over(side).color_attachments(&colors));
    };
    rig.needs_image(&image_info(RGBA), at(0, 1), |cmd, image| resolve(cmd, image, 8));
    rig.takes_image(&image_info(RGBA), at(0, 1), |cmd, image| resolve(cmd, image, SIDE));
    rig.finish();
}

/// Describes a pass with one colour attachment in either form, whose fields have the same names.
macro_rules! render_pass {
    (
        $rig:ident.$create:ident, $load:ident, $layout:ident,
        $Info:ident $Attachment:ident $Subpass:ident $Reference:ident
    ) => {{
        let attachments = [vk::$Attachment::default()
            .format(RGBA)
            .samples(vk::SampleCountFlags::TYPE_1)
            .load_op($load)
            .initial_layout($layout)
            .final_layout(GENERAL)];
        let colors = [vk::$Reference::default().layout(GENERAL)];
        let subpasses = [vk::$Subpass::default().color_attachments(&colors)];
        let info = vk::$Info::default().attachments(&attachments).subpasses(&subpasses);
        $rig.own(unsafe { $rig.$create(&info, None) }, ash::Device::destroy_render_pass)
    }};
}

/// The second form also has an imageless framebuffer.
fn classic(
    rig: &Rig,
    cmd: vk::CommandBuffer,
    image: vk::Image,
    second: bool,
    (load, layout, side): (Load, vk::ImageLayout, u32),
) {
    let views = [rig.view(image, RGBA, at(0, 1))];
    let pass = if second {
        render_pass!(rig.create_render_pass2, load, layout,
            RenderPassCreateInfo2 AttachmentDescription2 SubpassDescription2 AttachmentReference2)
    } else {
        render_pass!(rig.create_render_pass, load, layout,
            RenderPassCreateInfo AttachmentDescription SubpassDescription AttachmentReference)
    };
    let images = [vk::FramebufferAttachmentImageInfo::default()
        .usage(image_info(RGBA).usage)
        .width(SIDE)
        .height(SIDE)
        .layer_count(1)
        .view_formats(&[RGBA])];
    let mut imageless =
        vk::FramebufferAttachmentsCreateInfo::default().attachment_image_infos(&images);
    let mut info = vk::FramebufferCreateInfo::default()
        .render_pass(pass)
        .attachments(&views)
        .width(SIDE)
        .height(SIDE)
        .layers(1);
    if second {
        info = info.flags(vk::FramebufferCreateFlags::IMAGELESS).push_next(&mut imageless);
    }
    let clears = [vk::ClearValue::default()];
    let mut given = vk::RenderPassAttachmentBeginInfo::default().attachments(&views);
    unsafe {
        let begin = vk::RenderPassBeginInfo::default()
            .render_pass(pass)
            .framebuffer(
                rig.own(rig.create_framebuffer(&info, None), ash::Device::destroy_framebuffer),
            )
            .render_area(area(side))
            .clear_values(&clears);
        if second {
            rig.cmd_begin_render_pass2(cmd, &begin.push_next(&mut given), &Default::default());
            rig.cmd_end_render_pass2(cmd, &Default::default());
        } else {
            rig.cmd_begin_render_pass(cmd, &begin, vk::SubpassContents::INLINE);
            rig.cmd_end_render_pass(cmd);
        }
    }
}

#[test]
fn ownership_follows_classic_render_passes() {
    let rig = Rig::new(three_families());
    let info = image_info(RGBA);
    for second in [false, true] {
        for start in [(Load::LOAD, GENERAL, SIDE), (Load::CLEAR, GENERAL, 8)] {
            rig.needs_image(&info, at(0, 1), |cmd, image| classic(&rig, cmd, image, second, start));
        }
        for start in [(Load::CLEAR, GENERAL, SIDE), (Load::CLEAR, vk::ImageLayout::UNDEFINED, 8)] {
            rig.takes_image(&info, at(0, 1), |cmd, image| classic(&rig, cmd, image, second, start));
        }
    }
    rig.finish();
}

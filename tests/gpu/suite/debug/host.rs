//! Drawing into a host engine's own command buffer.

use std::time::Duration;

use kelson_gfx::debug::{Depth, Drawer, RawTarget};
use kelson_gfx::glam::{Vec3, vec2, vec3};
use kelson_rhi::{Access, Image, ImageDesc, Queue, Targets, vk};
use kelson_tests::{Outcome, Rig, on_each_topology};

use super::{Canvas, Pixels, SIZE, from_shaders, tiles};

const DEPTH: vk::Format = vk::Format::D32_SFLOAT;

fn shapes(debug: &Drawer) {
    debug.line(vec3(-1.0, 0.0, -1.0), vec3(1.0, 0.5, -2.0)).width(3.0).depth(Depth::Dimmed);
    debug.sphere(Vec3::Z * -2.0, 0.7).solid(0.3).depth(Depth::Tested);
    debug.screen().text(vec2(5.0, 5.0), "host");
    debug.polyline(&[vec3(-1.0, -0.5, -1.0), vec3(0.0, -0.9, -1.0), vec3(1.0, -0.5, -1.0)]);
    tiles::ballast(debug, 400);
}

/// The host is plain ash: its own pool, views, pass, submit and fence.
#[expect(clippy::multiple_unsafe_ops_per_block, reason = "a whole frame of raw Vulkan")]
fn host_draws_what_a_pass_does(rig: &Rig, classic: bool) -> Outcome {
    let mut canvas = Canvas::new(rig)?;
    let retained = canvas.debug.retain(|debug| drop(debug.arrow(Vec3::NEG_Z, Vec3::NEG_ONE)));
    let device = canvas.device.clone();
    let shader_drawer = canvas.debug.for_shaders(&device, 64)?;
    let kernel = from_shaders::kernel(&device, from_shaders::GLSL)?;
    let draw_in_shader =
        || from_shaders::dispatch(&device, Queue::Compute, &kernel, &shader_drawer, 1);
    draw_in_shader()?.submit()?;
    canvas.wall = Some(0.0);
    let expected = canvas.frame(shapes)?;
    let color = canvas.image.clone();
    let view = canvas.view;
    let usage = vk::ImageUsageFlags::DEPTH_STENCIL_ATTACHMENT;
    let depth = device.create_image("depth", &ImageDesc::d2(DEPTH, SIZE).usage(usage))?;
    let lent = [
        device.export(&color, Queue::Graphics, Access::COLOR_ATTACHMENT)?,
        device.export(&depth, Queue::Graphics, Access::DEPTH_ATTACHMENT)?,
    ];
    let layouts = lent.each_ref().map(|export| export.layout());
    let mut target = RawTarget::new(Targets::new(&[color.format()]).depth(DEPTH), SIZE);
    let raw = device.raw();
    let [width, height] = SIZE;
    let area = vk::Extent2D { width, height }.into();
    let clears = [vk::ClearValue::default(); 2];

    let mut frame = device.host_frame();
    shapes(&canvas.debug);
    draw_in_shader()?.submit()?;
    canvas.renderer.prepare(Duration::ZERO)?;
    // SAFETY: validation and the strict layer check all of this.
    unsafe {
        let image_view = |image: &Image, aspect_mask| {
            let range = vk::ImageSubresourceRange::default().aspect_mask(aspect_mask);
            let info = vk::ImageViewCreateInfo::default()
                .image(image.raw())
                .view_type(vk::ImageViewType::TYPE_2D)
                .format(image.format())
                .subresource_range(range.level_count(1).layer_count(1));
            raw.create_image_view(&info, None)
        };
        let views = [
            image_view(&color, vk::ImageAspectFlags::COLOR)?,
            image_view(&depth, vk::ImageAspectFlags::DEPTH)?,
        ];
        let family = device.queue_info(Queue::Graphics).family;
        let info = vk::CommandPoolCreateInfo::default().queue_family_index(family);
        let pool = raw.create_command_pool(&info, None)?;
        let info =
            vk::CommandBufferAllocateInfo::default().command_pool(pool).command_buffer_count(1);
        let commands = raw.allocate_command_buffers(&info)?;
        raw.begin_command_buffer(commands[0], &Default::default())?;

        let (mut render_pass, mut framebuffer) = Default::default();
        if classic {
            let attachments =
                [(color.format(), layouts[0]), (DEPTH, layouts[1])].map(|(format, layout)| {
                    vk::AttachmentDescription::default()
                        .format(format)
                        .samples(vk::SampleCountFlags::TYPE_1)
                        .load_op(vk::AttachmentLoadOp::CLEAR)
                        .stencil_load_op(vk::AttachmentLoadOp::DONT_CARE)
                        .stencil_store_op(vk::AttachmentStoreOp::DONT_CARE)
                        .initial_layout(layout)
                        .final_layout(layout)
                });
            let used = [0, 1]
                .map(|i| vk::AttachmentReference { attachment: i, layout: layouts[i as usize] });
            let subpasses = [vk::SubpassDescription::default()
                .color_attachments(&used[..1])
                .depth_stencil_attachment(&used[1])];
            let info = vk::RenderPassCreateInfo::default().attachments(&attachments);
            render_pass = raw.create_render_pass(&info.subpasses(&subpasses), None)?;
            let info =
                vk::FramebufferCreateInfo::default().render_pass(render_pass).attachments(&views);
            framebuffer =
                raw.create_framebuffer(&info.width(width).height(height).layers(1), None)?;
            let info = vk::RenderPassBeginInfo::default()
                .render_pass(render_pass)
                .framebuffer(framebuffer);
            let info = info.render_area(area).clear_values(&clears);
            raw.cmd_begin_render_pass(commands[0], &info, vk::SubpassContents::INLINE);
            target = target.render_pass(render_pass, 0);
            canvas.renderer.draw_raw(&mut frame, commands[0], target, view)?;
            raw.cmd_end_render_pass(commands[0]);
        } else {
            let attachments = [0, 1].map(|i| {
                let info = vk::RenderingAttachmentInfo::default().image_view(views[i]);
                info.image_layout(layouts[i]).load_op(vk::AttachmentLoadOp::CLEAR)
            });
            let info = vk::RenderingInfo::default().render_area(area).layer_count(1);
            let info = info.color_attachments(&attachments[..1]).depth_attachment(&attachments[1]);
            raw.cmd_begin_rendering(commands[0], &info);
            canvas.renderer.draw_raw(&mut frame, commands[0], target, view)?;
            raw.cmd_end_rendering(commands[0]);
        }
        raw.end_command_buffer(commands[0])?;

        // Until the host retires its frame, nothing that it uses may be overwritten or destroyed.
        drop(retained);
        for _ in 0..3 {
            canvas.debug.lines(&[[Vec3::NEG_Z, Vec3::NEG_ONE]; 50]);
            canvas.renderer.prepare(Duration::ZERO)?;
        }
        drop(canvas);

        let fence = raw.create_fence(&Default::default(), None)?;
        let submit = vk::SubmitInfo::default().command_buffers(&commands);
        device.with_queue(Queue::Graphics, |queue| raw.queue_submit(queue, &[submit], fence))?;
        raw.wait_for_fences(&[fence], true, u64::MAX)?;
        frame.retire();
        raw.destroy_fence(fence, None);
        raw.destroy_command_pool(pool, None);
        raw.destroy_framebuffer(framebuffer, None);
        raw.destroy_render_pass(render_pass, None);
        views.into_iter().for_each(|view| raw.destroy_image_view(view, None));
    }
    drop(lent);
    let mut encoder = device.encoder(Queue::Graphics)?;
    let pixels = encoder.read_image(&color)?;
    assert!(expected.area() > 500.0 && Pixels::of((encoder, pixels))? == expected);
    Ok(())
}

#[test]
fn into_dynamic_rendering() {
    on_each_topology(|rig| host_draws_what_a_pass_does(rig, false));
}

#[test]
fn into_a_classic_render_pass() {
    on_each_topology(|rig| host_draws_what_a_pass_does(rig, true));
}

//! A renderer in plain ash that adopts only the texture cache and the debug lines, written against
//! Kelson 0.1. Do not edit it.
//!
//! `ash-renderer TEXTURE PICTURE.png` fills a frame with the texture and draws shapes over it.

use std::time::{Duration, Instant};
use std::{env, fs, slice};

use ash::vk::{self, AccessFlags as Mask, ImageLayout as Layout, PipelineStageFlags as Stage};
use kelson_gfx::debug::{DebugRenderer, Drawer, RawTarget};
use kelson_gfx::glam::{Mat4, Vec3};
use kelson_gfx::rhi::{Access, Device, Host, Queue, RequiredFeatures, Targets};
use kelson_gfx::runtime::{BoxError, Scheduler};
use kelson_gfx::{Camera, Color, DepthOrder, Gpu, TextureCache, debug_draw, decode};

const SIDE: u32 = 256;
const FORMAT: vk::Format = vk::Format::R8G8B8A8_SRGB;
const EXTENT: vk::Extent2D = vk::Extent2D { width: SIDE, height: SIDE };
const COLOR: vk::ImageAspectFlags = vk::ImageAspectFlags::COLOR;

/// The renderer as it was before Kelson, but for the features and the transfer queue.
struct Renderer {
    entry: ash::Entry,
    instance: ash::Instance,
    physical: vk::PhysicalDevice,
    device: ash::Device,
    graphics: u32,
    transfer: Option<u32>,
    pool: vk::CommandPool,
    commands: vk::CommandBuffer,
    fence: vk::Fence,
    target: vk::Image,
    view: vk::ImageView,
    pass: vk::RenderPass,
    framebuffer: vk::Framebuffer,
    readback: vk::Buffer,
    memory: [vk::DeviceMemory; 2],
}

impl Renderer {
    unsafe fn new() -> Result<Self, BoxError> {
        unsafe {
            let entry = ash::Entry::load()?;
            let application = vk::ApplicationInfo::default().api_version(vk::API_VERSION_1_3);
            let info = vk::InstanceCreateInfo::default().application_info(&application);
            let instance = entry.create_instance(&info, None)?;
            let physical = *instance.enumerate_physical_devices()?.first().ok_or("no device")?;
            let families = instance.get_physical_device_queue_family_properties(physical);
            let family = |wanted: fn(vk::QueueFlags) -> bool| {
                families.iter().position(|family| wanted(family.queue_flags)).map(|at| at as u32)
            };
            let graphics =
                family(|can| can.contains(vk::QueueFlags::GRAPHICS)).ok_or("no queue")?;
            let transfer =
                family(|can| can & !vk::QueueFlags::SPARSE_BINDING == vk::QueueFlags::TRANSFER);
            let queues = Vec::from_iter([graphics].into_iter().chain(transfer).map(|family| {
                let info = vk::DeviceQueueCreateInfo::default().queue_family_index(family);
                info.queue_priorities(&[1.0])
            }));
            let mut features = RequiredFeatures::default();
            let info = vk::DeviceCreateInfo::default()
                .queue_create_infos(&queues)
                .enabled_features(&features.core)
                .push_next(&mut features.vulkan_12)
                .push_next(&mut features.vulkan_13);
            let device = instance.create_device(physical, &info, None)?;

            let types = instance.get_physical_device_memory_properties(physical).memory_types;
            let allocate = |needs: vk::MemoryRequirements, flags| -> Result<_, BoxError> {
                let suits = |at: &u32| {
                    needs.memory_type_bits >> at & 1 == 1
                        && types[*at as usize].property_flags.contains(flags)
                };
                let info = vk::MemoryAllocateInfo::default()
                    .allocation_size(needs.size)
                    .memory_type_index((0..32).find(suits).ok_or("no memory type")?);
                Ok(device.allocate_memory(&info, None)?)
            };
            let info = vk::ImageCreateInfo::default()
                .image_type(vk::ImageType::TYPE_2D)
                .format(FORMAT)
                .extent(EXTENT.into())
                .mip_levels(1)
                .array_layers(1)
                .samples(vk::SampleCountFlags::TYPE_1)
                .usage(
                    vk::ImageUsageFlags::COLOR_ATTACHMENT
                        | vk::ImageUsageFlags::TRANSFER_SRC
                        | vk::ImageUsageFlags::TRANSFER_DST,
                );
            let target = device.create_image(&info, None)?;
            let info = vk::BufferCreateInfo::default()
                .size(u64::from(SIDE * SIDE * 4))
                .usage(vk::BufferUsageFlags::TRANSFER_DST);
            let readback = device.create_buffer(&info, None)?;
            let mapped =
                vk::MemoryPropertyFlags::HOST_VISIBLE | vk::MemoryPropertyFlags::HOST_COHERENT;
            let memory = [
                allocate(device.get_image_memory_requirements(target), <_>::default())?,
                allocate(device.get_buffer_memory_requirements(readback), mapped)?,
            ];
            device.bind_image_memory(target, memory[0], 0)?;
            device.bind_buffer_memory(readback, memory[1], 0)?;
            let info = vk::ImageViewCreateInfo::default()
                .image(target)
                .view_type(vk::ImageViewType::TYPE_2D)
                .format(FORMAT)
                .subresource_range(whole());
            let view = device.create_image_view(&info, None)?;

            let pass = render_pass(&device)?;
            let info = vk::FramebufferCreateInfo::default()
                .render_pass(pass)
                .attachments(slice::from_ref(&view))
                .width(SIDE)
                .height(SIDE)
                .layers(1);
            let framebuffer = device.create_framebuffer(&info, None)?;
            let info = vk::CommandPoolCreateInfo::default().queue_family_index(graphics);
            let pool = device.create_command_pool(&info, None)?;
            let info = vk::CommandBufferAllocateInfo::default().command_pool(pool);
            let commands = device.allocate_command_buffers(&info.command_buffer_count(1))?[0];
            let fence = device.create_fence(&<_>::default(), None)?;
            Ok(Self {
                entry,
                instance,
                physical,
                device,
                graphics,
                transfer,
                pool,
                commands,
                fence,
                target,
                view,
                pass,
                framebuffer,
                readback,
                memory,
            })
        }
    }

    /// Stretches `background` over the target, lets `draw` add to it, and copies the result out.
    unsafe fn record(
        &self,
        (background, layout, size): (vk::Image, Layout, [u32; 2]),
        draw: impl FnOnce(vk::CommandBuffer) -> Result<(), BoxError>,
    ) -> Result<(), BoxError> {
        let (device, commands) = (&self.device, self.commands);
        let level = vk::ImageSubresourceLayers::default().aspect_mask(COLOR).layer_count(1);
        let corners = |[x, y]: [u32; 2]| {
            [vk::Offset3D::default(), vk::Offset3D { x: x as i32, y: y as i32, z: 1 }]
        };
        let to_blit = vk::ImageMemoryBarrier::default()
            .image(self.target)
            .subresource_range(whole())
            .src_queue_family_index(vk::QUEUE_FAMILY_IGNORED)
            .dst_queue_family_index(vk::QUEUE_FAMILY_IGNORED)
            .new_layout(Layout::TRANSFER_DST_OPTIMAL)
            .dst_access_mask(Mask::TRANSFER_WRITE);
        let blit = vk::ImageBlit {
            src_subresource: level,
            src_offsets: corners(size),
            dst_subresource: level,
            dst_offsets: corners([SIDE; 2]),
        };
        let begin = vk::RenderPassBeginInfo::default()
            .render_pass(self.pass)
            .framebuffer(self.framebuffer)
            .render_area(EXTENT.into());
        let copy =
            vk::BufferImageCopy::default().image_subresource(level).image_extent(EXTENT.into());
        let to_host = vk::MemoryBarrier::default()
            .src_access_mask(Mask::TRANSFER_WRITE)
            .dst_access_mask(Mask::HOST_READ);
        let (none, transfer) = (vk::DependencyFlags::empty(), Stage::TRANSFER);
        unsafe {
            device.reset_command_pool(self.pool, <_>::default())?;
            device.begin_command_buffer(commands, &<_>::default())?;
            device.cmd_pipeline_barrier(commands, transfer, transfer, none, &[], &[], &[to_blit]);
            let (to, filter) = (Layout::TRANSFER_DST_OPTIMAL, vk::Filter::NEAREST);
            device.cmd_blit_image(commands, background, layout, self.target, to, &[blit], filter);
            device.cmd_begin_render_pass(commands, &begin, vk::SubpassContents::INLINE);
            draw(commands)?;
            device.cmd_end_render_pass(commands);
            let from = Layout::TRANSFER_SRC_OPTIMAL;
            device.cmd_copy_image_to_buffer(commands, self.target, from, self.readback, &[copy]);
            device.cmd_pipeline_barrier(
                commands,
                transfer,
                Stage::HOST,
                none,
                &[to_host],
                &[],
                &[],
            );
            Ok(device.end_command_buffer(commands)?)
        }
    }

    unsafe fn submit(&self, queue: vk::Queue) -> ash::prelude::VkResult<()> {
        let info = vk::SubmitInfo::default().command_buffers(slice::from_ref(&self.commands));
        unsafe { self.device.queue_submit(queue, &[info], self.fence) }
    }

    unsafe fn wait(&self) -> ash::prelude::VkResult<()> {
        unsafe {
            self.device.wait_for_fences(&[self.fence], true, u64::MAX)?;
            self.device.reset_fences(&[self.fence])
        }
    }

    unsafe fn finish(self) -> Result<Vec<u8>, BoxError> {
        let device = &self.device;
        unsafe {
            let start = device.map_memory(self.memory[1], 0, vk::WHOLE_SIZE, <_>::default())?;
            let pixels = slice::from_raw_parts(start.cast(), (SIDE * SIDE * 4) as usize).to_vec();
            device.destroy_fence(self.fence, None);
            device.destroy_command_pool(self.pool, None);
            device.destroy_framebuffer(self.framebuffer, None);
            device.destroy_render_pass(self.pass, None);
            device.destroy_image_view(self.view, None);
            device.destroy_image(self.target, None);
            device.destroy_buffer(self.readback, None);
            self.memory.iter().for_each(|&memory| device.free_memory(memory, None));
            device.destroy_device(None);
            self.instance.destroy_instance(None);
            Ok(pixels)
        }
    }
}

fn whole() -> vk::ImageSubresourceRange {
    vk::ImageSubresourceRange::default().aspect_mask(COLOR).level_count(1).layer_count(1)
}

/// Draws over a blit, and is followed by a copy.
unsafe fn render_pass(device: &ash::Device) -> ash::prelude::VkResult<vk::RenderPass> {
    let attachments = [vk::AttachmentDescription::default()
        .format(FORMAT)
        .samples(vk::SampleCountFlags::TYPE_1)
        .initial_layout(Layout::TRANSFER_DST_OPTIMAL)
        .final_layout(Layout::TRANSFER_SRC_OPTIMAL)];
    let colors = [vk::AttachmentReference::default().layout(Layout::COLOR_ATTACHMENT_OPTIMAL)];
    let subpasses = [vk::SubpassDescription::default().color_attachments(&colors)];
    let dependencies = [
        vk::SubpassDependency::default()
            .src_subpass(vk::SUBPASS_EXTERNAL)
            .src_stage_mask(Stage::TRANSFER)
            .src_access_mask(Mask::TRANSFER_WRITE)
            .dst_stage_mask(Stage::COLOR_ATTACHMENT_OUTPUT)
            .dst_access_mask(Mask::COLOR_ATTACHMENT_READ | Mask::COLOR_ATTACHMENT_WRITE),
        vk::SubpassDependency::default()
            .dst_subpass(vk::SUBPASS_EXTERNAL)
            .src_stage_mask(Stage::COLOR_ATTACHMENT_OUTPUT)
            .src_access_mask(Mask::COLOR_ATTACHMENT_WRITE)
            .dst_stage_mask(Stage::TRANSFER)
            .dst_access_mask(Mask::TRANSFER_READ),
    ];
    let info = vk::RenderPassCreateInfo::default()
        .attachments(&attachments)
        .subpasses(&subpasses)
        .dependencies(&dependencies);
    unsafe { device.create_render_pass(&info, None) }
}

/// All that Kelson adds to the frame loop. It ends with the first frame that shows the texture.
fn run(renderer: &Renderer, device: Device, file: &str) -> Result<(), BoxError> {
    let textures = TextureCache::new(&Gpu::new(device.clone(), Scheduler::new()))?;
    let debug = Drawer::new();
    let mut overlay = DebugRenderer::new(&device, &debug);
    let camera = Camera::new(Mat4::IDENTITY, Mat4::IDENTITY, DepthOrder::Normal);
    let target = RawTarget::new(Targets::new(&[FORMAT]), [SIDE; 2]).render_pass(renderer.pass, 0);

    let (background, mut last) = (textures.texture(file), Instant::now());
    loop {
        let mut frame = device.host_frame();
        let finished = background.is_finished();
        let image = textures.image_or_placeholder(&background);
        let lent = device.export(&image, Queue::Graphics, Access::TRANSFER_READ)?;

        debug
            .line(Vec3::new(-1.0, 0.0, 0.5), Vec3::new(1.0, 0.0, 0.5))
            .color(Color::WHITE)
            .width(4.0);
        debug_draw!(
            debug.sphere(Vec3::new(0.5, 0.5, 0.5), 0.25).color(Color::hex(0xffff00)).width(4.0)
        );
        debug.text(Vec3::new(-0.5, -0.5, 0.5), format_args!("{:?}", image.size()));
        overlay.prepare(last.elapsed())?;
        last = Instant::now();

        // SAFETY: the image is lent for the blit, the pass is the target's, and the frame is kept
        // until the fence has signalled.
        unsafe {
            renderer.record((image.raw(), lent.layout(), image.size()), |commands| {
                Ok(overlay.draw_raw(&mut frame, commands, target, &camera)?)
            })?;
            device.with_queue(Queue::Graphics, |queue| renderer.submit(queue))?;
            drop(lent);
            renderer.wait()?;
        }
        frame.retire();
        if finished {
            println!("{file}: {:?}", background.wait()?.size());
            return Ok(());
        }
    }
}

fn main() -> Result<(), BoxError> {
    let [_, file, picture] = &Vec::from_iter(env::args())[..] else {
        return Err("usage: ash-renderer TEXTURE PICTURE.png".into());
    };
    // SAFETY: plain Vulkan.
    let renderer = unsafe { Renderer::new() }?;
    let Renderer { entry, instance, physical, device, graphics, .. } = &renderer;
    let mut host = Host::new(entry, instance, *physical, device, *graphics);
    if let Some(family) = renderer.transfer {
        host = host.queue(Queue::Upload, family, 0);
    }
    // SAFETY: the device has the required features and these queues, and outlives the teardown.
    let guest = unsafe { Device::builder().adopt(host) }?;

    let teardown = guest.teardown();
    let outcome = run(&renderer, guest, file);
    assert!(teardown.wait(Duration::from_secs(60)), "Kelson still holds the device");
    // SAFETY: all work has finished, and the guest has gone.
    let pixels = unsafe { renderer.finish() }?;
    outcome?;
    Ok(fs::write(picture, decode::encode_png([SIDE; 2], &pixels)?)?)
}

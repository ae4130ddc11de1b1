//! A plain-ash renderer that adopts only Kelson's texture cache and debug lines,
//! written against Kelson 0.1. Do not edit it.
//!
//! Usage: `ash-renderer TEXTURE PICTURE.png`
//!
//! Blits the texture over a 256×256 target, draws a line and a circle on top, saves the frame, and
//! prints the texture's size. The instance, device, command buffer and target are its own.

use std::path::{Path, PathBuf};
use std::process::{self, ExitCode};
use std::time::Duration;
use std::{env, fs, slice};

use ash::vk;
use kelson_gfx::debug::{DebugRenderer, DebugView, Drawer, RawTarget};
use kelson_gfx::decode::encode_png;
use kelson_gfx::glam::vec2;
use kelson_gfx::rhi::{self, Access, Host, Queue, RequiredFeatures, Targets};
use kelson_gfx::runtime::{BoxError, Scheduler};
use kelson_gfx::{Color, Gpu, TextureCache};

type Result<T> = std::result::Result<T, BoxError>;

const SIDE: u32 = 256;
const EXTENT: vk::Extent2D = vk::Extent2D { width: SIDE, height: SIDE };
const FORMAT: vk::Format = vk::Format::R8G8B8A8_SRGB;
const FRAME_BYTES: usize = (SIDE * SIDE * 4) as usize;
const COLOR_LAYER: vk::ImageSubresourceLayers = vk::ImageSubresourceLayers {
    aspect_mask: vk::ImageAspectFlags::COLOR,
    mip_level: 0,
    base_array_layer: 0,
    layer_count: 1,
};
const COLOR_RANGE: vk::ImageSubresourceRange = vk::ImageSubresourceRange {
    aspect_mask: vk::ImageAspectFlags::COLOR,
    base_mip_level: 0,
    level_count: 1,
    base_array_layer: 0,
    layer_count: 1,
};

/// A way of using the target, as one side of a barrier.
type Use = (vk::PipelineStageFlags2, vk::AccessFlags2, vk::ImageLayout);
const UNUSED: Use =
    (vk::PipelineStageFlags2::NONE, vk::AccessFlags2::NONE, vk::ImageLayout::UNDEFINED);
const BLIT_TO: Use = (
    vk::PipelineStageFlags2::BLIT,
    vk::AccessFlags2::TRANSFER_WRITE,
    vk::ImageLayout::TRANSFER_DST_OPTIMAL,
);
const DRAW_TO: Use = (
    vk::PipelineStageFlags2::COLOR_ATTACHMENT_OUTPUT,
    vk::AccessFlags2::from_raw(
        vk::AccessFlags2::COLOR_ATTACHMENT_READ.as_raw()
            | vk::AccessFlags2::COLOR_ATTACHMENT_WRITE.as_raw(),
    ),
    vk::ImageLayout::COLOR_ATTACHMENT_OPTIMAL,
);
const COPY_FROM: Use = (
    vk::PipelineStageFlags2::COPY,
    vk::AccessFlags2::TRANSFER_READ,
    vk::ImageLayout::TRANSFER_SRC_OPTIMAL,
);

/// The Vulkan instance, and the loader that it came from.
struct Instance {
    entry: ash::Entry,
    raw: ash::Instance,
}

impl Instance {
    fn new() -> Result<Self> {
        // SAFETY: the system's Vulkan loader is trusted, and stays loaded as long as `Self`.
        let entry = unsafe { ash::Entry::load() }?;
        let application = vk::ApplicationInfo::default().api_version(vk::API_VERSION_1_3);
        let info = vk::InstanceCreateInfo::default().application_info(&application);
        // SAFETY: `info` is complete, and asks for no layer or extension.
        let raw = unsafe { entry.create_instance(&info, None) }?;
        Ok(Self { entry, raw })
    }

    /// The first Vulkan 1.3 device that draws, its graphics family, and any transfer-only family.
    fn pick_device(&self) -> Result<(vk::PhysicalDevice, u32, Option<u32>)> {
        use vk::QueueFlags as Flags;
        // SAFETY: the instance is alive.
        for physical in unsafe { self.raw.enumerate_physical_devices() }? {
            // SAFETY: `physical` belongs to this instance.
            let (properties, families) = unsafe {
                (
                    self.raw.get_physical_device_properties(physical),
                    self.raw.get_physical_device_queue_family_properties(physical),
                )
            };
            let find = |with, without| {
                let fits = |flags: Flags| flags.contains(with) && !flags.intersects(without);
                let index = families.iter().position(|family| fits(family.queue_flags));
                index.map(|index| index as u32)
            };
            if properties.api_version >= vk::API_VERSION_1_3
                && let Some(graphics) = find(Flags::GRAPHICS | Flags::COMPUTE, Flags::empty())
            {
                let transfer = find(Flags::TRANSFER, Flags::GRAPHICS | Flags::COMPUTE);
                return Ok((physical, graphics, transfer));
            }
        }
        Err("no Vulkan 1.3 device has a graphics queue".into())
    }
}

impl Drop for Instance {
    fn drop(&mut self) {
        // SAFETY: the renderer borrows the instance, so its device is gone.
        unsafe { self.raw.destroy_instance(None) };
    }
}

/// The device and the objects of one frame. A handle is null until its object is made.
struct Renderer<'a> {
    instance: &'a Instance,
    physical: vk::PhysicalDevice,
    device: ash::Device,
    graphics_family: u32,
    transfer_family: Option<u32>,
    pool: vk::CommandPool,
    commands: vk::CommandBuffer,
    fence: vk::Fence,
    target: vk::Image,
    target_memory: vk::DeviceMemory,
    view: vk::ImageView,
    readback: vk::Buffer,
    readback_memory: vk::DeviceMemory,
}

impl<'a> Renderer<'a> {
    fn new(instance: &'a Instance) -> Result<Self> {
        let (physical, graphics_family, transfer_family) = instance.pick_device()?;
        let queues: Vec<_> = [Some(graphics_family), transfer_family]
            .into_iter()
            .flatten()
            .map(|family| {
                vk::DeviceQueueCreateInfo::default()
                    .queue_family_index(family)
                    .queue_priorities(&[1.0])
            })
            .collect();
        let mut features = RequiredFeatures::default();
        let info = vk::DeviceCreateInfo::default()
            .queue_create_infos(&queues)
            .enabled_features(&features.core)
            .push_next(&mut features.vulkan_12)
            .push_next(&mut features.vulkan_13);
        // SAFETY: the families are distinct and exist, and any 1.3 device has these features.
        let device = unsafe { instance.raw.create_device(physical, &info, None) }?;
        let mut renderer = Self {
            instance,
            physical,
            device,
            graphics_family,
            transfer_family,
            pool: vk::CommandPool::null(),
            commands: vk::CommandBuffer::null(),
            fence: vk::Fence::null(),
            target: vk::Image::null(),
            target_memory: vk::DeviceMemory::null(),
            view: vk::ImageView::null(),
            readback: vk::Buffer::null(),
            readback_memory: vk::DeviceMemory::null(),
        };
        renderer.create_commands()?;
        renderer.create_target()?;
        renderer.create_readback()?;
        Ok(renderer)
    }

    fn create_commands(&mut self) -> Result<()> {
        let info = vk::CommandPoolCreateInfo::default().queue_family_index(self.graphics_family);
        // SAFETY: the device has a queue of this family, and only this thread uses the pool.
        unsafe {
            self.pool = self.device.create_command_pool(&info, None)?;
            let info = vk::CommandBufferAllocateInfo::default()
                .command_pool(self.pool)
                .command_buffer_count(1);
            self.commands = self.device.allocate_command_buffers(&info)?[0];
            self.fence = self.device.create_fence(&vk::FenceCreateInfo::default(), None)?;
        }
        Ok(())
    }

    fn create_target(&mut self) -> Result<()> {
        use vk::ImageUsageFlags as Usage;
        let info = vk::ImageCreateInfo::default()
            .image_type(vk::ImageType::TYPE_2D)
            .format(FORMAT)
            .extent(EXTENT.into())
            .mip_levels(1)
            .array_layers(1)
            .samples(vk::SampleCountFlags::TYPE_1)
            .usage(Usage::COLOR_ATTACHMENT | Usage::TRANSFER_SRC | Usage::TRANSFER_DST);
        // SAFETY: every device supports this image. It is bound once, to memory that meets its
        // requirements, before its view is made.
        unsafe {
            self.target = self.device.create_image(&info, None)?;
            let needs = self.device.get_image_memory_requirements(self.target);
            self.target_memory = self.allocate(needs, vk::MemoryPropertyFlags::DEVICE_LOCAL)?;
            self.device.bind_image_memory(self.target, self.target_memory, 0)?;
            let info = vk::ImageViewCreateInfo::default()
                .image(self.target)
                .view_type(vk::ImageViewType::TYPE_2D)
                .format(FORMAT)
                .subresource_range(COLOR_RANGE);
            self.view = self.device.create_image_view(&info, None)?;
        }
        Ok(())
    }

    fn create_readback(&mut self) -> Result<()> {
        let info = vk::BufferCreateInfo::default()
            .size(FRAME_BYTES as u64)
            .usage(vk::BufferUsageFlags::TRANSFER_DST);
        let flags = vk::MemoryPropertyFlags::HOST_VISIBLE | vk::MemoryPropertyFlags::HOST_COHERENT;
        // SAFETY: the buffer is bound once, to memory that meets its requirements.
        unsafe {
            self.readback = self.device.create_buffer(&info, None)?;
            let needs = self.device.get_buffer_memory_requirements(self.readback);
            self.readback_memory = self.allocate(needs, flags)?;
            self.device.bind_buffer_memory(self.readback, self.readback_memory, 0)?;
        }
        Ok(())
    }

    fn allocate(
        &self,
        needs: vk::MemoryRequirements,
        flags: vk::MemoryPropertyFlags,
    ) -> Result<vk::DeviceMemory> {
        // SAFETY: the physical device belongs to the instance.
        let memory =
            unsafe { self.instance.raw.get_physical_device_memory_properties(self.physical) };
        let (index, _) = (0..)
            .zip(memory.memory_types_as_slice())
            .find(|(index, kind)| {
                needs.memory_type_bits & (1 << index) != 0 && kind.property_flags.contains(flags)
            })
            .ok_or("no suitable memory type")?;
        let info =
            vk::MemoryAllocateInfo::default().allocation_size(needs.size).memory_type_index(index);
        // SAFETY: the memory type is one of this device's.
        Ok(unsafe { self.device.allocate_memory(&info, None) }?)
    }

    /// Lends the device to Kelson for `work`, and returns when Kelson has let go of it.
    fn with_kelson<T>(&self, work: impl FnOnce(&Gpu) -> Result<T>) -> Result<T> {
        let Instance { entry, raw } = self.instance;
        let mut host = Host::new(entry, raw, self.physical, &self.device, self.graphics_family);
        if let Some(family) = self.transfer_family {
            host = host.queue(Queue::Upload, family, 0);
        }
        // SAFETY: the instance is for Vulkan 1.3, and the device has the required features and
        // these queues. They are used only in `with_queue`, and outlive the teardown below.
        let kelson = unsafe { rhi::Device::builder().adopt(host) }?;
        let teardown = kelson.teardown();
        let gpu = Gpu::new(kelson, Scheduler::new());
        let result = work(&gpu);
        drop(gpu);
        if !teardown.wait(Duration::from_secs(30)) {
            eprintln!("ash-renderer: the device is still in use, and cannot be destroyed");
            process::abort();
        }
        result
    }

    /// The best filter with which an image of this format can be blitted.
    fn blit_filter(&self, format: vk::Format) -> Result<vk::Filter> {
        // SAFETY: the physical device belongs to the instance.
        let properties = unsafe {
            self.instance.raw.get_physical_device_format_properties(self.physical, format)
        };
        let features = properties.optimal_tiling_features;
        if !features.contains(vk::FormatFeatureFlags::BLIT_SRC) {
            return Err(format!("the device cannot blit from {format:?}").into());
        }
        let linear = features.contains(vk::FormatFeatureFlags::SAMPLED_IMAGE_FILTER_LINEAR);
        Ok(if linear { vk::Filter::LINEAR } else { vk::Filter::NEAREST })
    }

    /// Records a barrier between two uses of the target.
    ///
    /// # Safety
    ///
    /// The command buffer is recording outside a pass, and `from` is the target's last use.
    unsafe fn transition(&self, from: Use, to: Use) {
        let barriers = [vk::ImageMemoryBarrier2::default()
            .src_stage_mask(from.0)
            .src_access_mask(from.1)
            .old_layout(from.2)
            .dst_stage_mask(to.0)
            .dst_access_mask(to.1)
            .new_layout(to.2)
            .image(self.target)
            .subresource_range(COLOR_RANGE)];
        let info = vk::DependencyInfo::default().image_memory_barriers(&barriers);
        // SAFETY: the caller vouches for the state of the command buffer and of the target.
        unsafe { self.device.cmd_pipeline_barrier2(self.commands, &info) };
    }

    /// Draws the renderer's only frame, `image` under the prepared `overlay`, and gives its pixels.
    fn draw(
        &self,
        kelson: &rhi::Device,
        image: &rhi::Image,
        overlay: &DebugRenderer,
    ) -> Result<Vec<u8>> {
        let (device, commands) = (&self.device, self.commands);
        let filter = self.blit_filter(image.format())?;
        let mut frame = kelson.host_frame();
        let lent = kelson.export(image, Queue::Graphics, Access::TRANSFER_READ)?;

        let whole = |[x, y]: [u32; 2]| {
            [vk::Offset3D::default(), vk::Offset3D { x: x as i32, y: y as i32, z: 1 }]
        };
        let blit = vk::ImageBlit::default()
            .src_subresource(COLOR_LAYER)
            .src_offsets(whole(image.size()))
            .dst_subresource(COLOR_LAYER)
            .dst_offsets(whole([SIDE; 2]));
        // SAFETY: the command buffer and the target are unused so far. The export holds the
        // texture ready for transfer reads, and each region lies within its image.
        unsafe {
            device.begin_command_buffer(commands, &vk::CommandBufferBeginInfo::default())?;
            self.transition(UNUSED, BLIT_TO);
            device.cmd_blit_image(
                commands,
                image.raw(),
                lent.layout(),
                self.target,
                BLIT_TO.2,
                &[blit],
                filter,
            );
        }

        let attachments = [vk::RenderingAttachmentInfo::default()
            .image_view(self.view)
            .image_layout(DRAW_TO.2)
            .load_op(vk::AttachmentLoadOp::LOAD)
            .store_op(vk::AttachmentStoreOp::STORE)];
        let pass = vk::RenderingInfo::default()
            .render_area(EXTENT.into())
            .layer_count(1)
            .color_attachments(&attachments);
        let target = RawTarget::new(Targets::new(&[FORMAT]), [SIDE; 2]);
        // SAFETY: the blit was the target's last use, and the pass matches `target`. The commands
        // go to the graphics queue below, and `frame` is kept until they have finished.
        unsafe {
            self.transition(BLIT_TO, DRAW_TO);
            device.cmd_begin_rendering(commands, &pass);
            overlay.draw_raw(&mut frame, commands, target, DebugView::default())?;
            device.cmd_end_rendering(commands);
        }

        let copy = vk::BufferImageCopy::default()
            .image_subresource(COLOR_LAYER)
            .image_extent(EXTENT.into());
        let barriers = [vk::MemoryBarrier2::default()
            .src_stage_mask(vk::PipelineStageFlags2::COPY)
            .src_access_mask(vk::AccessFlags2::TRANSFER_WRITE)
            .dst_stage_mask(vk::PipelineStageFlags2::HOST)
            .dst_access_mask(vk::AccessFlags2::HOST_READ)];
        let to_host = vk::DependencyInfo::default().memory_barriers(&barriers);
        // SAFETY: the pass has ended and was the target's last use. The buffer holds a whole frame.
        unsafe {
            self.transition(DRAW_TO, COPY_FROM);
            device.cmd_copy_image_to_buffer(
                commands,
                self.target,
                COPY_FROM.2,
                self.readback,
                &[copy],
            );
            device.cmd_pipeline_barrier2(commands, &to_host);
            device.end_command_buffer(commands)?;
        }

        let submit = vk::SubmitInfo::default().command_buffers(slice::from_ref(&commands));
        kelson.with_queue(Queue::Graphics, |queue| {
            // SAFETY: the queue is locked, the recording has ended, and the fence is unsignalled.
            unsafe { device.queue_submit(queue, &[submit], self.fence) }
        })?;
        drop(lent);
        // SAFETY: the fence belongs to this device, and has been submitted.
        unsafe { device.wait_for_fences(&[self.fence], true, u64::MAX) }?;
        frame.retire();

        // SAFETY: the memory is coherent and unmapped, the finished copy has filled `FRAME_BYTES`
        // of it, and they are copied out before it is unmapped again.
        unsafe {
            let flags = vk::MemoryMapFlags::empty();
            let mapped = device.map_memory(self.readback_memory, 0, vk::WHOLE_SIZE, flags)?;
            let pixels = slice::from_raw_parts(mapped.cast::<u8>(), FRAME_BYTES).to_vec();
            device.unmap_memory(self.readback_memory);
            Ok(pixels)
        }
    }
}

impl Drop for Renderer<'_> {
    fn drop(&mut self) {
        // SAFETY: `draw` waits for what it submits, and `with_kelson` for Kelson's teardown, so
        // nothing is in use. Null handles are ignored, and the device goes last.
        unsafe {
            self.device.destroy_command_pool(self.pool, None);
            self.device.destroy_fence(self.fence, None);
            self.device.destroy_image_view(self.view, None);
            self.device.destroy_image(self.target, None);
            self.device.free_memory(self.target_memory, None);
            self.device.destroy_buffer(self.readback, None);
            self.device.free_memory(self.readback_memory, None);
            self.device.destroy_device(None);
        }
    }
}

fn run(texture: &Path, picture: &Path) -> Result<()> {
    let instance = Instance::new()?;
    let renderer = Renderer::new(&instance)?;
    let (size, pixels) = renderer.with_kelson(|gpu| {
        let textures = TextureCache::new(gpu)?;
        let image = textures.texture(texture).wait()?.image();

        let debug = Drawer::new();
        let mut overlay = DebugRenderer::new(gpu.device(), &debug);
        let screen = debug.screen();
        screen.line(vec2(0.0, 128.0), vec2(SIDE as f32, 128.0)).color(Color::WHITE).width(4.0);
        screen.circle(vec2(192.0, 192.0), 32.0).color(Color::YELLOW).width(4.0);
        overlay.prepare(Duration::ZERO)?;

        Ok((image.size(), renderer.draw(gpu.device(), &image, &overlay)?))
    })?;
    fs::write(picture, encode_png([SIDE; 2], &pixels)?)
        .map_err(|error| format!("{}: {error}", picture.display()))?;
    println!("{}: {size:?}", texture.display());
    Ok(())
}

fn main() -> ExitCode {
    let args: Vec<PathBuf> = env::args_os().skip(1).map(PathBuf::from).collect();
    let [texture, picture] = args.as_slice() else {
        eprintln!("usage: ash-renderer TEXTURE PICTURE.png");
        return ExitCode::from(2);
    };
    if let Err(error) = run(texture, picture) {
        eprintln!("ash-renderer: {error}");
        return ExitCode::FAILURE;
    }
    ExitCode::SUCCESS
}

//! Hand-written Vulkan with ideal barriers, on Kelson's device and with exported resources.
//!
//! Its command pool is reset outside the timed part, as Kelson's is.

#![allow(
    clippy::multiple_unsafe_ops_per_block,
    reason = "each block is one hand-written command buffer, valid for one reason"
)]

use std::time::Duration;

use anyhow::Result;
use kelson_gfx::rhi::{
    Access, Device, Export, Image, Part, Queue, ash,
    vk::{self, AccessFlags2 as Mask, ImageLayout as Layout, PipelineStageFlags2 as Stages},
};
use rayon::prelude::*;

use super::{
    Run,
    fixtures::{Chains, Dispatches, Draws, Uploads},
    work::{
        self, DISPATCHES, DRAWS, LEVELS, REPLAYS, ROUND_TRIPS, TARGET, UPLOAD_BYTES, UPLOAD_SIDE,
        timed,
    },
};

const COLOR: vk::ImageAspectFlags = vk::ImageAspectFlags::COLOR;
const FROM: Layout = Layout::TRANSFER_SRC_OPTIMAL;
const INTO: Layout = Layout::TRANSFER_DST_OPTIMAL;

/// A command buffer with its own pool and fence.
pub(super) struct Commands<'a> {
    device: &'a Device,
    queue: Queue,
    pool: vk::CommandPool,
    raw: vk::CommandBuffer,
    fence: vk::Fence,
}

impl<'a> Commands<'a> {
    pub(super) fn new(device: &'a Device, queue: Queue) -> Result<Self> {
        let raw = device.raw();
        let family = device.queue_info(queue).family;
        let info =
            vk::CommandPoolCreateInfo::default().flags(vk::CommandPoolCreateFlags::TRANSIENT);
        // SAFETY: plain creation, on a family that the device has.
        unsafe {
            let pool = raw.create_command_pool(&info.queue_family_index(family), None)?;
            let info =
                vk::CommandBufferAllocateInfo::default().command_pool(pool).command_buffer_count(1);
            let fence = raw.create_fence(&<_>::default(), None)?;
            Ok(Self { device, queue, pool, raw: raw.allocate_command_buffers(&info)?[0], fence })
        }
    }

    /// Each call must be followed by one of [`wait`](Self::wait).
    pub(super) fn submit(
        &mut self,
        record: impl FnOnce(&ash::Device, vk::CommandBuffer),
    ) -> Result<()> {
        self.record(vk::CommandBufferUsageFlags::ONE_TIME_SUBMIT, record)?;
        self.submit_again()
    }

    /// The buffer must be new or reset.
    pub(super) fn record(
        &mut self,
        flags: vk::CommandBufferUsageFlags,
        record: impl FnOnce(&ash::Device, vk::CommandBuffer),
    ) -> Result<()> {
        let device = self.device.raw();
        // SAFETY: the buffer is new or was reset.
        unsafe {
            device.begin_command_buffer(
                self.raw,
                &vk::CommandBufferBeginInfo::default().flags(flags),
            )?;
            record(device, self.raw);
            Ok(device.end_command_buffer(self.raw)?)
        }
    }

    /// Each call must be followed by a wait.
    pub(super) fn submit_again(&mut self) -> Result<()> {
        let buffers = [vk::CommandBufferSubmitInfo::default().command_buffer(self.raw)];
        let info = [vk::SubmitInfo2::default().command_buffer_infos(&buffers)];
        // SAFETY: the fence is new or was reset, and the queue is locked.
        let submit = |queue| unsafe { self.device.raw().queue_submit2(queue, &info, self.fence) };
        Ok(self.device.with_queue(self.queue, submit)?)
    }

    /// Waits, and leaves the commands as they are.
    pub(super) fn wait_and_keep(&mut self) -> Result<()> {
        let device = self.device.raw();
        // SAFETY: the fence is not reset before it has signalled.
        unsafe {
            device.wait_for_fences(&[self.fence], true, u64::MAX)?;
            Ok(device.reset_fences(&[self.fence])?)
        }
    }

    pub(super) fn wait(&mut self) -> Result<()> {
        self.wait_and_keep()?;
        // SAFETY: its work has finished.
        Ok(unsafe { self.device.raw().reset_command_pool(self.pool, <_>::default()) }?)
    }
}

impl Drop for Commands<'_> {
    fn drop(&mut self) {
        // SAFETY: each submission was waited for.
        unsafe {
            self.device.raw().destroy_fence(self.fence, None);
            self.device.raw().destroy_command_pool(self.pool, None);
        }
    }
}

pub(super) fn export<'a>(
    device: &Device,
    parts: impl IntoIterator<Item = impl Into<Part<'a>>>,
    (queue, access): (Queue, Access),
) -> Result<Vec<Export>> {
    let exports = parts
        .into_iter()
        .map(|part| device.export(part, queue, access))
        .collect::<Result<_, _>>()?;
    device.drain()?;
    Ok(exports)
}

fn barrier(
    image: &Image,
    mips: std::ops::Range<u32>,
    from: Access,
    to: Access,
) -> vk::ImageMemoryBarrier2<'static> {
    let range = vk::ImageSubresourceRange::default().aspect_mask(COLOR).layer_count(1);
    vk::ImageMemoryBarrier2::default()
        .src_stage_mask(from.stages())
        .src_access_mask(from.mask())
        .old_layout(from.layout())
        .dst_stage_mask(to.stages())
        .dst_access_mask(to.mask())
        .new_layout(to.layout())
        .image(image.raw())
        .subresource_range(range.base_mip_level(mips.start).level_count(mips.len() as u32))
}

fn level(mip: u32) -> vk::ImageSubresourceLayers {
    vk::ImageSubresourceLayers::default().aspect_mask(COLOR).mip_level(mip).layer_count(1)
}

/// How the draws reach the queue in one run.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Submits {
    Recorded,
    /// They are recorded beforehand, and the time is the mean of [`REPLAYS`] submits.
    Kept,
}

pub(super) fn draw(device: &Device, submits: Submits) -> Result<Run<'_>> {
    // SAFETY: it is called inside the pass, with the pipeline and its set bound.
    pass(device, Draws::new(device)?, submits, |device, commands, index| unsafe {
        device.cmd_draw(commands, 3, 1, 0, index);
    })
}

/// A pass that binds each set in turn, and then calls `draw` with the draw's number.
pub(super) fn pass<'a>(
    device: &'a Device,
    draws: Draws,
    submits: Submits,
    draw: impl Fn(&ash::Device, vk::CommandBuffer, u32) + 'a,
) -> Result<Run<'a>> {
    let mut commands = Commands::new(device, Queue::Graphics)?;
    let textures = export(device, &draws.textures, (Queue::Graphics, Access::SAMPLED))?;
    let view = draws
        .target
        .slice()
        .raw_view(vk::ImageViewType::TYPE_2D, vk::ImageUsageFlags::COLOR_ATTACHMENT)?;
    let sets: Vec<_> = draws.sets.iter().map(|set| set.raw()).collect();
    let pipeline = draws.pipeline.raw();
    let layout = draws.pipeline.raw_layout();
    let point = vk::PipelineBindPoint::GRAPHICS;
    let area = vk::Rect2D::from(vk::Extent2D { width: TARGET[0], height: TARGET[1] });
    let viewport =
        vk::Viewport::default().width(TARGET[0] as f32).height(TARGET[1] as f32).max_depth(1.0);
    Ok(Box::new(move || {
        let target = export(device, [&draws.target], (Queue::Graphics, Access::COLOR_ATTACHMENT))?;
        let color = [vk::RenderingAttachmentInfo::default()
            .image_view(view)
            .image_layout(Layout::COLOR_ATTACHMENT_OPTIMAL)
            .load_op(vk::AttachmentLoadOp::CLEAR)];
        let rendering =
            vk::RenderingInfo::default().render_area(area).layer_count(1).color_attachments(&color);
        // SAFETY: the target and the textures are exported for these uses.
        let record = |device: &ash::Device, commands| unsafe {
            device.cmd_begin_rendering(commands, &rendering);
            device.cmd_set_viewport(commands, 0, &[viewport]);
            device.cmd_set_scissor(commands, 0, &[area]);
            device.cmd_bind_pipeline(commands, point, pipeline);
            for (index, set) in (0..DRAWS).zip(sets.iter().cycle()) {
                device.cmd_bind_descriptor_sets(commands, point, layout, 0, &[*set], &[]);
                draw(device, commands, index);
            }
            device.cmd_end_rendering(commands);
        };
        let mut time = Duration::ZERO;
        if submits == Submits::Kept {
            commands.record(
                vk::CommandBufferUsageFlags::SIMULTANEOUS_USE,
                |device, commands| {
                    let drawing = Access::COLOR_ATTACHMENT;
                    let before = [barrier(&draws.target, 0..1, drawing, drawing)];
                    // SAFETY: the target is in that layout.
                    unsafe {
                        device.cmd_pipeline_barrier2(
                            commands,
                            &vk::DependencyInfo::default().image_memory_barriers(&before),
                        )
                    };
                    record(device, commands);
                },
            )?;
            commands.submit_again()?;
            for _ in 0..REPLAYS {
                commands.wait_and_keep()?;
                time += timed(|| commands.submit_again())?.0 / REPLAYS;
            }
        } else {
            time = timed(|| commands.submit(record))?.0;
        }
        commands.wait()?;
        drop((target, &textures));
        draws.check(device).map(|()| time)
    }))
}

pub(super) fn dispatch(device: &Device) -> Result<Run<'_>> {
    let mut work = Dispatches::new(device)?;
    let mut commands = Commands::new(device, Queue::Graphics)?;
    let sets: Vec<_> = work.sets.iter().map(|set| set.raw()).collect();
    let pipeline = work.pipeline.raw();
    let layout = work.pipeline.raw_layout();
    let point = vk::PipelineBindPoint::COMPUTE;
    let between = [vk::MemoryBarrier2::default()
        .src_stage_mask(Stages::COMPUTE_SHADER)
        .src_access_mask(Mask::SHADER_STORAGE_WRITE)
        .dst_stage_mask(Stages::COMPUTE_SHADER)
        .dst_access_mask(Mask::SHADER_STORAGE_READ | Mask::SHADER_STORAGE_WRITE)];
    Ok(Box::new(move || {
        let buffers = export(device, &work.buffers, (Queue::Graphics, Access::STORAGE_WRITE))?;
        let between = vk::DependencyInfo::default().memory_barriers(&between);
        // SAFETY: the buffers are exported for this use.
        let record = |device: &ash::Device, commands| unsafe {
            device.cmd_bind_pipeline(commands, point, pipeline);
            for (index, set) in (0..DISPATCHES).zip(sets.iter().cycle()) {
                if index > 0 {
                    device.cmd_pipeline_barrier2(commands, &between);
                }
                device.cmd_bind_descriptor_sets(commands, point, layout, 0, &[*set], &[]);
                device.cmd_dispatch(commands, 1, 1, 1);
            }
        };
        let (time, ()) = timed(|| commands.submit(record))?;
        commands.wait()?;
        drop(buffers);
        work.check(device, DISPATCHES).map(|()| time)
    }))
}

pub(super) fn mips(device: &Device) -> Result<Run<'_>> {
    let mut chains = Chains::new(device)?;
    let mut commands = Commands::new(device, Queue::Graphics)?;
    let read = Access::TRANSFER_READ;
    let write = Access::TRANSFER_WRITE;
    let mut barriers = Vec::new();
    Ok(Box::new(move || {
        chains.seed(device)?;
        let images = &chains.images;
        let exports = export(device, &chains.images, (Queue::Graphics, write))?;
        let mut transition =
            |device: &ash::Device, commands, mips: std::ops::Range<u32>, from, to| {
                barriers.clear();
                barriers.extend(images.iter().map(|image| barrier(image, mips.clone(), from, to)));
                // SAFETY: those levels are in the layout of `from`.
                unsafe {
                    device.cmd_pipeline_barrier2(
                        commands,
                        &vk::DependencyInfo::default().image_memory_barriers(&barriers),
                    )
                };
            };
        let record = |device: &ash::Device, commands| {
            for mip in 1..LEVELS {
                transition(device, commands, mip - 1..mip, write, read);
                let [width, height, depth] = images[0].extent(mip);
                let region = vk::ImageCopy::default()
                    .src_subresource(level(mip - 1))
                    .dst_subresource(level(mip));
                let region = [region.extent(vk::Extent3D { width, height, depth })];
                for image in images.iter().map(Image::raw) {
                    // SAFETY: the images are exported, and the two levels are in these layouts.
                    unsafe { device.cmd_copy_image(commands, image, FROM, image, INTO, &region) };
                }
            }
        };
        let (time, ()) = timed(|| commands.submit(record))?;
        commands.wait()?;
        commands
            .submit(|device, commands| transition(device, commands, 0..LEVELS - 1, read, write))?;
        commands.wait()?;
        drop(exports);
        chains.check(device).map(|()| time)
    }))
}

pub(super) fn round_trip(device: &Device) -> Result<Run<'_>> {
    let mut commands = Commands::new(device, Queue::Graphics)?;
    let mut once = move || commands.submit(|_, _| ()).and_then(|()| commands.wait());
    Ok(Box::new(move || Ok(timed(|| (0..ROUND_TRIPS).try_for_each(|_| once()))?.0)))
}

pub(super) fn upload(device: &Device) -> Result<Run<'_>> {
    use kelson_gfx::rhi::{BufferDesc, Memory};
    let mut uploads = Uploads::new(device)?;
    let desc =
        BufferDesc::new(UPLOAD_BYTES as u64, vk::BufferUsageFlags::empty()).memory(Memory::Upload);
    let lane =
        |_| Ok((Commands::new(device, Queue::Upload)?, device.create_buffer("staging", &desc)?));
    let mut lanes = uploads.images.iter().map(lane).collect::<Result<Vec<_>>>()?;
    let extent = vk::Extent3D { width: UPLOAD_SIDE, height: UPLOAD_SIDE, depth: 1 };
    let region = [vk::BufferImageCopy::default().image_subresource(level(0)).image_extent(extent)];
    Ok(Box::new(move || {
        let exports = export(device, &uploads.images, (Queue::Upload, Access::TRANSFER_WRITE))?;
        let (time, ()) = timed(|| {
            lanes.par_iter_mut().zip(&uploads.images).enumerate().try_for_each(
                |(index, ((commands, staging), image))| {
                    staging
                        .slice(..)
                        .write()?
                        .copy_from_slice(work::picture(index as u32, uploads.round));
                    // SAFETY: the image is exported for this, and the buffer is used for nothing else.
                    commands.submit(|device, commands| unsafe {
                        device.cmd_copy_buffer_to_image(
                            commands,
                            staging.raw(),
                            image.raw(),
                            INTO,
                            &region,
                        );
                    })
                },
            )?;
            lanes.iter_mut().try_for_each(|(commands, _)| commands.wait())
        })?;
        drop(exports);
        uploads.check(device).map(|()| time)
    }))
}

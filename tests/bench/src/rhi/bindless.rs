//! Frames of eight passes that each bind a table, of which one entry is replaced in every frame.
//! Two frames are in flight, and waiting for the older one is not timed.
//!
//! With one target, Kelson lets the passes share a render pass, which the hand-written side does not.
//! So `bindless_apart` has them draw into two targets in turns, where both sides begin all eight.

#![allow(
    clippy::multiple_unsafe_ops_per_block,
    reason = "each block is one hand-written step, valid for one reason"
)]

use std::{collections::VecDeque, time::Duration};

use anyhow::{Result, ensure};
use kelson_gfx::{rhi::*, shaders::include_spirv};

use super::{
    Run,
    fixtures::{self, FORMAT},
    raw::{Commands, export},
    work::{self, TARGET, timed},
};
use crate::harness::Bench;

const PASSES: u32 = 8;
/// In one run.
const FRAMES: u32 = 50;
const MANY: u32 = 100_000;

pub(super) fn run(bench: &mut Bench, device: &Device) -> Result<()> {
    if !["bindless", "bindless_100000", "bindless_apart"].iter().any(|name| bench.wants(name)) {
        return Ok(());
    }
    if !device.create_texture_table().is_ok_and(|table| table.capacity() >= MANY) {
        bench.note("bindless: skipped, since this device has no table of that size");
        return Ok(());
    }
    let textures = &textures(device)?;
    let mut many = kelson(device, textures, 1)?;
    let case = bench.case("bindless", "ash").per(FRAMES.into()).runs(41).at_most(1.5);
    case.run(&mut many, by_hand(device, textures, 1)?)?;
    let case = bench.case("bindless_100000", "100 entries").per(FRAMES.into()).runs(41);
    case.at_most(1.5).run(&mut many, kelson(device, &textures[..=100], 1)?)?;
    let case = bench.case("bindless_apart", "ash").per(FRAMES.into()).runs(41);
    case.run(kelson(device, textures, 2)?, by_hand(device, textures, 2)?)
}

/// One more than the largest table has entries, all ready to be sampled.
fn textures(device: &Device) -> Result<Vec<Image>> {
    let textures = fixtures::images(device, MANY + 1, ImageDesc::d2(FORMAT, [1, 1]))?;
    for (first, some) in (0..).step_by(1000).zip(textures.chunks(1000)) {
        fixtures::finish(device, Queue::Graphics, |encoder| {
            for (index, texture) in (first..).zip(some) {
                encoder.write_image(texture, &[work::texel(index, 0)])?;
            }
            Ok(some.iter().try_for_each(|it| encoder.transition(it, Access::SAMPLED))?)
        })?;
    }
    Ok(textures)
}

/// Some textures, and which of them each entry has. One is spare.
struct Gallery<'a> {
    pipeline: Pipeline,
    /// The passes take them in turns.
    targets: Vec<Image>,
    textures: &'a [Image],
    entries: Vec<u32>,
    spare: u32,
    /// The entry that was last replaced.
    index: u32,
}

impl<'a> Gallery<'a> {
    fn new(device: &Device, textures: &'a [Image], targets: usize) -> Result<Self> {
        let count = textures.len() as u32 - 1;
        let vertex = fixtures::shader(include_spirv!("../../shaders/pixel.vert.spv"))?;
        let fragment = fixtures::shader(include_spirv!("../../shaders/table.frag.spv"))?;
        let desc = GraphicsDesc::new(&vertex, &fragment, Targets::new(&[FORMAT]));
        Ok(Self {
            pipeline: device.create_graphics_pipeline("table", &desc)?,
            targets: (0..targets).map(|_| fixtures::target(device)).collect::<Result<_>>()?,
            textures,
            entries: (0..count).collect(),
            spare: count,
            index: 0,
        })
    }

    /// Gives the spare texture to another entry, far from the last.
    fn advance(&mut self) {
        self.index = (self.index + 7919) % self.entries.len() as u32;
        std::mem::swap(&mut self.entries[self.index as usize], &mut self.spare);
    }

    fn texture(&self, index: u32) -> &Image {
        &self.textures[self.entries[index as usize] as usize]
    }

    /// Each pass has drawn the entry that was last replaced into a pixel of its own.
    fn check(&self, device: &Device) -> Result<()> {
        let texel = work::texel(self.entries[self.index as usize], 0);
        for (first, target) in self.targets.iter().enumerate() {
            let pixels = fixtures::read(device, Queue::Graphics, [target.slice()].into_iter())?;
            let mut own = pixels[first..PASSES as usize].iter().step_by(self.targets.len());
            ensure!(own.all(|pixel| *pixel == texel), "wrong texels");
        }
        Ok(())
    }
}

fn kelson<'a>(device: &'a Device, textures: &'a [Image], targets: usize) -> Result<Run<'a>> {
    let mut gallery = Gallery::new(device, textures, targets)?;
    let table = device.create_texture_table()?;
    let slots =
        (0..gallery.spare).map(|index| table.add(TableEntry::image(gallery.texture(index))));
    let slots = slots.collect::<Result<Vec<_>, _>>()?;
    Ok(Box::new(move || {
        let targets = gallery.targets.clone();
        let describe = |target| PassDesc::new("table").color(Attachment::load(target));
        let descs = Vec::from_iter(targets.iter().map(describe));
        let mut in_flight = VecDeque::<Fence>::new();
        let mut total = Duration::ZERO;
        for frame in 0..FRAMES {
            in_flight.pop_front_if(|_| frame >= 2).map_or(Ok(()), |fence| fence.wait())?;
            gallery.advance();
            let index = gallery.index;
            let (time, fence) = timed(|| {
                slots[index as usize].replace(TableEntry::image(gallery.texture(index)))?;
                let mut encoder = device.encoder(Queue::Graphics)?;
                for (pixel, desc) in (0..PASSES).zip(descs.iter().cycle()) {
                    encoder.render(desc, |pass| {
                        pass.pipeline(&gallery.pipeline)?;
                        pass.bind_table(0, &table)?;
                        pass.constants(&index)?;
                        pass.draw(0..3, pixel..pixel + 1)
                    })?;
                }
                Ok(encoder.submit()?)
            })?;
            in_flight.push_back(fence);
            total += time;
        }
        gallery.check(device).map(|()| total)
    }))
}

/// A descriptor set and a command buffer for one of the frames in flight.
struct FrameSet<'a> {
    device: &'a Device,
    pool: vk::DescriptorPool,
    raw: vk::DescriptorSet,
    /// The entries that have changed since it was last written.
    stale: Vec<u32>,
    commands: Commands<'a>,
}

impl<'a> FrameSet<'a> {
    fn new(device: &'a Device, gallery: &Gallery<'_>) -> Result<Self> {
        let descriptor_count = device.create_texture_table()?.capacity();
        let sizes =
            [vk::DescriptorPoolSize { ty: vk::DescriptorType::SAMPLED_IMAGE, descriptor_count }];
        let info = vk::DescriptorPoolCreateInfo::default().max_sets(1).pool_sizes(&sizes);
        let info = info.flags(vk::DescriptorPoolCreateFlags::UPDATE_AFTER_BIND);
        let layouts = Vec::from_iter(gallery.pipeline.raw_set_layout(0));
        // SAFETY: plain creation, from a pool that is made for this one set.
        let (pool, raw) = unsafe {
            let pool = device.raw().create_descriptor_pool(&info, None)?;
            let info = vk::DescriptorSetAllocateInfo::default().descriptor_pool(pool);
            (pool, device.raw().allocate_descriptor_sets(&info.set_layouts(&layouts))?[0])
        };
        let stale = (0..gallery.entries.len() as u32).collect();
        Ok(Self { device, pool, raw, stale, commands: Commands::new(device, Queue::Graphics)? })
    }

    /// Its last frame must have finished.
    fn update(&mut self, gallery: &Gallery<'_>, views: &[vk::ImageView]) {
        for index in self.stale.drain(..) {
            let image = [vk::DescriptorImageInfo::default()
                .image_view(views[gallery.entries[index as usize] as usize])
                .image_layout(Access::SAMPLED.layout())];
            let write = vk::WriteDescriptorSet::default()
                .dst_set(self.raw)
                .dst_array_element(index)
                .descriptor_type(vk::DescriptorType::SAMPLED_IMAGE)
                .image_info(&image);
            // SAFETY: no pending work uses the set, and the gallery keeps the view.
            unsafe { self.device.raw().update_descriptor_sets(&[write], &[]) };
        }
    }
}

impl Drop for FrameSet<'_> {
    fn drop(&mut self) {
        // SAFETY: each submission was waited for.
        unsafe { self.device.raw().destroy_descriptor_pool(self.pool, None) };
    }
}

fn by_hand<'a>(device: &'a Device, textures: &'a [Image], targets: usize) -> Result<Run<'a>> {
    let mut gallery = Gallery::new(device, textures, targets)?;
    let view = |image: &Image, usage| image.slice().raw_view(vk::ImageViewType::TYPE_2D, usage);
    let views = gallery.textures.iter().map(|it| view(it, vk::ImageUsageFlags::SAMPLED));
    let views = views.collect::<Result<Vec<_>, _>>()?;
    let targets = gallery.targets.iter().map(|it| view(it, vk::ImageUsageFlags::COLOR_ATTACHMENT));
    let targets = targets.collect::<Result<Vec<_>, _>>()?;
    let mut sets = [FrameSet::new(device, &gallery)?, FrameSet::new(device, &gallery)?];
    let pipeline = gallery.pipeline.raw();
    let layout = gallery.pipeline.raw_layout();
    let point = vk::PipelineBindPoint::GRAPHICS;
    let area = vk::Rect2D::from(vk::Extent2D { width: TARGET[0], height: TARGET[1] });
    let viewport =
        vk::Viewport::default().width(TARGET[0] as f32).height(TARGET[1] as f32).max_depth(1.0);
    let drawing = Access::COLOR_ATTACHMENT;
    let colors = Vec::from_iter(targets.into_iter().map(|target| {
        [vk::RenderingAttachmentInfo::default().image_view(target).image_layout(drawing.layout())]
    }));
    let between = [vk::MemoryBarrier2::default()
        .src_stage_mask(drawing.stages())
        .src_access_mask(vk::AccessFlags2::COLOR_ATTACHMENT_WRITE)
        .dst_stage_mask(drawing.stages())
        .dst_access_mask(drawing.mask())];
    Ok(Box::new(move || {
        let exported = export(device, &gallery.targets, (Queue::Graphics, drawing))?;
        let rendering = vk::RenderingInfo::default().render_area(area).layer_count(1);
        let between = vk::DependencyInfo::default().memory_barriers(&between);
        let mut total = Duration::ZERO;
        for frame in 0..FRAMES as usize {
            if frame >= 2 {
                sets[frame % 2].commands.wait()?;
            }
            gallery.advance();
            let index = gallery.index;
            let (time, ()) = timed(|| {
                sets.iter_mut().for_each(|set| set.stale.push(index));
                let set = &mut sets[frame % 2];
                set.update(&gallery, &views);
                let raw = set.raw;
                // SAFETY: the target is exported, and nothing changes the textures from sampled.
                set.commands.submit(|device, commands| unsafe {
                    device.cmd_set_viewport(commands, 0, &[viewport]);
                    device.cmd_set_scissor(commands, 0, &[area]);
                    for (pixel, color) in (0..PASSES).zip(colors.iter().cycle()) {
                        device.cmd_pipeline_barrier2(commands, &between);
                        device.cmd_begin_rendering(commands, &rendering.color_attachments(color));
                        device.cmd_bind_pipeline(commands, point, pipeline);
                        device.cmd_bind_descriptor_sets(commands, point, layout, 0, &[raw], &[]);
                        device.cmd_push_constants(
                            commands,
                            layout,
                            vk::ShaderStageFlags::ALL,
                            0,
                            &index.to_ne_bytes(),
                        );
                        device.cmd_draw(commands, 3, 1, 0, pixel);
                        device.cmd_end_rendering(commands);
                    }
                })
            })?;
            total += time;
        }
        sets.iter_mut().try_for_each(|set| set.commands.wait())?;
        drop(exported);
        gallery.check(device).map(|()| total)
    }))
}

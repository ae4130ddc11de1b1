//! The frame by hand, with ideal barriers that are worked out beforehand. Its targets share no
//! memory, so all leave their old layouts in one call at the start, and passes wait only for what they read.

#![allow(
    clippy::multiple_unsafe_ops_per_block,
    reason = "each block is one hand-written command buffer, valid for one reason"
)]

use anyhow::Result;
use kelson_gfx::rhi::{
    Access, Device, Image, Queue, ash,
    vk::{self, AccessFlags2 as Mask, ImageLayout as Layout, PipelineStageFlags2 as Stages},
};

use super::{
    Clock, Fixture, Frame, groups, own_images,
    shape::{Kind, MATERIALS, Pass, ROUND, Shape},
};
use crate::rhi::{
    raw::{Commands, export},
    work::timed,
};

type Barriers = Vec<vk::ImageMemoryBarrier2<'static>>;
type Use = (Stages, Mask, Layout);

fn written(kind: Kind) -> Use {
    let of = |access: Access| (access.stages(), access.mask(), access.layout());
    match kind {
        Kind::Color => of(Access::COLOR_ATTACHMENT),
        Kind::Depth => of(Access::DEPTH_ATTACHMENT),
        Kind::Storage => (Stages::COMPUTE_SHADER, Mask::SHADER_STORAGE_WRITE, Layout::GENERAL),
    }
}

/// The stages that sample a target.
fn readers(shape: &Shape, target: usize) -> Stages {
    let stage = |pass: &Pass| match pass {
        Pass::Compute { .. } => Stages::COMPUTE_SHADER,
        Pass::Draws { .. } | Pass::Screen { .. } => Stages::FRAGMENT_SHADER,
    };
    shape
        .passes
        .iter()
        .filter(|pass| pass.inputs().contains(&target))
        .fold(Stages::NONE, |all, pass| all | stage(pass))
}

/// Those before each pass.
fn barriers(shape: &Shape, images: &[Image]) -> Vec<Barriers> {
    let barrier = |target: usize, from: Use, to: Use| {
        let is_depth = shape.targets[target].kind == Kind::Depth;
        let aspect =
            if is_depth { vk::ImageAspectFlags::DEPTH } else { vk::ImageAspectFlags::COLOR };
        let range =
            vk::ImageSubresourceRange::default().aspect_mask(aspect).level_count(1).layer_count(1);
        vk::ImageMemoryBarrier2::default()
            .src_stage_mask(from.0)
            .src_access_mask(from.1)
            .old_layout(from.2)
            .dst_stage_mask(to.0)
            .dst_access_mask(to.1)
            .new_layout(to.2)
            .image(images[target].raw())
            .subresource_range(range)
    };
    let mut all = vec![Barriers::new(); shape.passes.len()];
    for (target, kind) in shape.targets.iter().map(|it| it.kind).enumerate() {
        let write = written(kind);
        let read =
            (readers(shape, target), Mask::SHADER_SAMPLED_READ, Layout::SHADER_READ_ONLY_OPTIMAL);
        let (stages, mask, _) =
            if read.0.is_empty() { write } else { (read.0, Mask::NONE, read.2) };
        all[0].push(barrier(target, (stages, mask, Layout::UNDEFINED), write));
        if let Some(first) = shape.passes.iter().position(|pass| pass.inputs().contains(&target)) {
            all[first].push(barrier(target, write, read));
        }
    }
    for (pass, barriers) in shape.passes.iter().zip(&mut all) {
        if let Pass::Draws { color, adds: true, .. } = *pass {
            barriers.push(barrier(color, written(Kind::Color), written(Kind::Color)));
        }
    }
    all
}

pub(super) fn frames<'a>(device: &'a Device, fixture: &'a Fixture) -> Result<Frame<'a>> {
    let shape = &fixture.shape;
    let images = own_images(device, shape)?;
    let barriers = barriers(shape, &images);
    let sets = shape.passes.iter().map(|pass| fixture.set(pass, |target| &images[target]));
    let sets = sets.collect::<Result<Vec<_>>>()?;
    let materials = Vec::from_iter(fixture.materials.iter().map(|set| set.raw()));
    let view = |image: &Image| {
        let attachment =
            vk::ImageUsageFlags::COLOR_ATTACHMENT | vk::ImageUsageFlags::DEPTH_STENCIL_ATTACHMENT;
        let usage = image.usage() & attachment;
        let view =
            (!usage.is_empty()).then(|| image.slice().raw_view(vk::ImageViewType::TYPE_2D, usage));
        Ok(view.transpose()?.unwrap_or_default())
    };
    let views = images.iter().map(view).collect::<Result<Vec<_>>>()?;
    let textures = export(device, &fixture.textures, (Queue::Graphics, Access::SAMPLED))?;
    let mut commands = Commands::new(device, Queue::Graphics)?;
    Ok(Box::new(move |round, clock| {
        let last =
            export(device, [&images[shape.last()]], (Queue::Graphics, Access::COLOR_ATTACHMENT))?;
        let attachment = |target: usize, load| {
            let (.., layout) = written(shape.targets[target].kind);
            vk::RenderingAttachmentInfo::default()
                .image_view(views[target])
                .image_layout(layout)
                .load_op(load)
        };
        // SAFETY: the textures and the last target are exported, and nothing else uses the others.
        let record = |raw: &ash::Device, commands| unsafe {
            let begin = |target: usize,
                         color: vk::RenderingAttachmentInfo<'_>,
                         depth: Option<vk::RenderingAttachmentInfo<'_>>| {
                let [width, height] = shape.targets[target].size;
                let area = vk::Rect2D::from(vk::Extent2D { width, height });
                let color = [color];
                let mut info = vk::RenderingInfo::default()
                    .render_area(area)
                    .layer_count(1)
                    .color_attachments(&color);
                if let Some(depth) = &depth {
                    info = info.depth_attachment(depth);
                }
                raw.cmd_begin_rendering(commands, &info);
                raw.cmd_set_viewport(
                    commands,
                    0,
                    &[vk::Viewport::default()
                        .width(width as f32)
                        .height(height as f32)
                        .max_depth(1.0)],
                );
                raw.cmd_set_scissor(commands, 0, &[area]);
            };
            let graphics = vk::PipelineBindPoint::GRAPHICS;
            let compute = vk::PipelineBindPoint::COMPUTE;
            if clock == Clock::Gpu {
                fixture.stamp(commands, 0);
            }
            raw.cmd_bind_pipeline(commands, compute, fixture.filter.raw());
            for ((pass, barriers), set) in shape.passes.iter().zip(&barriers).zip(&sets) {
                if !barriers.is_empty() {
                    raw.cmd_pipeline_barrier2(
                        commands,
                        &vk::DependencyInfo::default().image_memory_barriers(barriers),
                    );
                }
                let set = [set.as_ref().map_or(vk::DescriptorSet::null(), |set| set.raw())];
                match *pass {
                    Pass::Draws { color, depth, ref draws, adds } => {
                        let load = if adds {
                            vk::AttachmentLoadOp::LOAD
                        } else {
                            vk::AttachmentLoadOp::CLEAR
                        };
                        let far = vk::ClearDepthStencilValue { depth: 1.0, stencil: 0 };
                        let depth = attachment(depth, vk::AttachmentLoadOp::CLEAR)
                            .clear_value(vk::ClearValue { depth_stencil: far })
                            .store_op(vk::AttachmentStoreOp::DONT_CARE);
                        begin(color, attachment(color, load), Some(depth));
                        raw.cmd_bind_pipeline(commands, graphics, fixture.draw.raw());
                        let layout = fixture.draw.raw_layout();
                        for draw in draws.clone() {
                            let material = [materials[(draw % MATERIALS) as usize]];
                            raw.cmd_bind_descriptor_sets(
                                commands,
                                graphics,
                                layout,
                                0,
                                &material,
                                &[],
                            );
                            raw.cmd_draw(commands, 3, 1, 0, draw + round * ROUND);
                        }
                        raw.cmd_end_rendering(commands);
                    }
                    Pass::Screen { output, .. } => {
                        begin(output, attachment(output, vk::AttachmentLoadOp::DONT_CARE), None);
                        raw.cmd_bind_pipeline(commands, graphics, fixture.screen.raw());
                        raw.cmd_bind_descriptor_sets(
                            commands,
                            graphics,
                            fixture.screen.raw_layout(),
                            0,
                            &set,
                            &[],
                        );
                        raw.cmd_draw(commands, 3, 1, 0, 0);
                        raw.cmd_end_rendering(commands);
                    }
                    Pass::Compute { output, .. } => {
                        let [x, y, z] = groups(shape.targets[output]);
                        raw.cmd_bind_descriptor_sets(
                            commands,
                            compute,
                            fixture.filter.raw_layout(),
                            0,
                            &set,
                            &[],
                        );
                        raw.cmd_dispatch(commands, x, y, z);
                    }
                }
            }
            if clock == Clock::Gpu {
                fixture.stamp(commands, 1);
            }
        };
        let (time, ()) = timed(|| commands.submit(record))?;
        commands.wait()?;
        drop((last, &textures));
        fixture.finish(&images[shape.last()], round, clock, time)
    }))
}

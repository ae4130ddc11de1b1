//! Draws a staged model several times too large, and shrinks the picture.

use std::sync::Arc;

use kelson_gfx_core::Gpu;
use kelson_gfx_core::pipelines::LivePipeline;
use kelson_gfx_models::pass::{Materials, Overrides, RenderModel};
use kelson_gfx_models::{GpuModel, Model, Studio};
use kelson_rhi::vk::{self, ImageUsageFlags as Usage};
use kelson_rhi::{
    Attachment, Binding, Device, Encoder, Image, ImageDesc, PassDesc, Pipeline, Result, Targets,
};
use kelson_runtime::Handle;
use kelson_shaders::FULLSCREEN_VERT;

use super::stage::Stage;
use crate::shaders::PREVIEWS_SHRINK_FRAG;

const COLOR: vk::Format = vk::Format::R8G8B8A8_SRGB;

/// Drawn pixels along each side of a final one. Unlike multisampling, this also smooths cut-out
/// textures and highlights.
fn supersampling(side: u32) -> u32 {
    (2048 / side).clamp(2, 4)
}

/// The bytes of the attachments for a thumbnail of this side.
pub(super) fn memory(side: u32) -> u64 {
    u64::from(side * supersampling(side)).pow(2) * 8
}

/// Every device has one of the two.
fn depth_format(device: &Device) -> vk::Format {
    let attachment = vk::FormatFeatureFlags::DEPTH_STENCIL_ATTACHMENT;
    match device.format_features(vk::Format::D32_SFLOAT).contains(attachment) {
        true => vk::Format::D32_SFLOAT,
        false => vk::Format::X8_D24_UNORM_PACK32,
    }
}

/// Those of the large picture.
pub(super) fn targets(device: &Device) -> Targets {
    Targets::new(&[COLOR]).depth(depth_format(device))
}

pub(super) fn shrink_pipeline(gpu: &Gpu) -> LivePipeline {
    let shaders = (FULLSCREEN_VERT, PREVIEWS_SHRINK_FRAG);
    gpu.graphics_pipeline("mesh thumbnails, shrinking", shaders, Targets::new(&[COLOR]), |desc| {
        desc.cull(vk::CullModeFlags::NONE).push_set(0)
    })
}

/// All that one thumbnail is made from.
pub(super) struct Shot {
    pub(super) model: Arc<Model>,
    pub(super) materials: Materials,
    pub(super) stage: Stage,
    pub(super) studio: Studio,
    pub(super) shrink: Pipeline,
    pub(super) side: u32,
}

impl Shot {
    pub(super) fn record(self, cmd: &mut Encoder) -> Result<Image> {
        let device = cmd.device().clone();
        let name = self.model.path().to_string_lossy();
        let image = |format, side, usage| {
            device.create_image(&name, &ImageDesc::d2(format, [side; 2]).usage(usage))
        };
        let factor = supersampling(self.side);
        let drawn_on = Usage::COLOR_ATTACHMENT | Usage::SAMPLED;
        let large = image(COLOR, self.side * factor, drawn_on)?;
        let depth =
            image(depth_format(&device), self.side * factor, Usage::DEPTH_STENCIL_ATTACHMENT)?;
        let small = image(COLOR, self.side, drawn_on | Usage::TRANSFER_SRC | Usage::TRANSFER_DST)?;

        let geometry = Handle::ready(GpuModel::upload(cmd, self.model.clone())?);
        let model = RenderModel::new(geometry, self.materials);
        let mut list = self.studio.list();
        list.add(&model, &self.stage.pose, self.stage.place, Overrides::NONE);
        list.prepare(cmd)?;
        let desc = PassDesc::new("mesh thumbnail")
            .color(Attachment::clear(&large, [0.0; 4]))
            .depth(Attachment::clear(&depth, 1.0).transient());
        cmd.render(&desc, |pass| Studio::draw(&list, pass, &self.stage.camera, factor))?;
        cmd.render(&PassDesc::new("shrink").color(Attachment::overwrite(&small)), |pass| {
            pass.pipeline(&self.shrink)?;
            pass.push(0, &[Binding::image(&large)])?;
            pass.constants(&factor)?;
            pass.draw(0..3, 0..1)
        })?;
        Ok(small)
    }
}

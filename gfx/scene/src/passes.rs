//! The passes of one picture, and the images between them.

use kelson_gfx_core::pipelines::PipelineVariants;
use kelson_gfx_core::{Camera, Gpu};
use kelson_rhi::vk::{self, ImageUsageFlags as Usage};
use kelson_rhi::{
    Attachment, Binding, Device, Encoder, Image, ImageDesc, Pass, PassDesc, Pipeline, Queue,
    Result, Sampler, SamplerDesc, Targets, TransientFrame,
};
use kelson_shaders::FULLSCREEN_VERT;

use super::phase::{DEPTH_FORMAT, HDR_FORMAT};
use super::view::{Images, SHADOW_SIDE};
use super::{Phase, Renderer, View};
use crate::shaders::SCENE_TONE_MAP_FRAG;

const BACKGROUND: [f32; 4] = [0.05, 0.05, 0.055, 1.0];

pub(super) struct Passes {
    device: Device,
    tone_map: PipelineVariants,
    /// At the size of the last target. It outlasts the picture, as the other images do not.
    depth: Option<Image>,
    /// It is bound in place of the shadow map when there are no shadows.
    no_shadow: Image,
    linear: Sampler,
    nearest: Sampler,
    compare: Sampler,
}

impl Passes {
    pub(super) fn new(gpu: &Gpu) -> Result<Self> {
        let device = gpu.device();
        let no_shadow = device.create_image("scene without shadows", &depth_desc([1; 2]))?;
        let mut encoder = device.encoder(Queue::Graphics)?;
        let clear = PassDesc::new("scene shadows").depth(Attachment::clear(&no_shadow, 0.0));
        encoder.render(&clear, |_| Ok(()))?;
        encoder.submit()?;
        let shaders = (FULLSCREEN_VERT, SCENE_TONE_MAP_FRAG);
        let compare = SamplerDesc::LINEAR.compare(vk::CompareOp::GREATER_OR_EQUAL);
        Ok(Self {
            device: device.clone(),
            tone_map: PipelineVariants::new(gpu, "tone map", shaders, |desc| desc.push_set(0)),
            depth: None,
            no_shadow: no_shadow.clone(),
            linear: device.create_sampler(&SamplerDesc::LINEAR)?,
            nearest: device.create_sampler(&SamplerDesc::NEAREST)?,
            compare: device.create_sampler(&compare)?,
        })
    }

    /// The tone mapper for a target of this format, once it is built.
    pub(super) fn request(&self, format: vk::Format) -> Option<Pipeline> {
        self.tone_map.get(Targets::new(&[format]).depth(DEPTH_FORMAT)).try_get()
    }

    pub(super) fn depth(&self) -> Option<&Image> {
        self.depth.as_ref()
    }

    pub(super) fn images(&mut self, size: [u32; 2]) -> Result<Images> {
        let depth = match self.depth.take().filter(|depth| depth.size() == size) {
            Some(depth) => depth,
            None => self.device.create_image("scene depth", &depth_desc(size))?,
        };
        Ok(Images {
            depth: self.depth.insert(depth).clone(),
            shadow: self.no_shadow.clone(),
            nearest: self.nearest.clone(),
            compare: self.compare.clone(),
        })
    }

    pub(super) fn record(
        &self,
        encoder: &mut Encoder,
        frame: &TransientFrame,
        target: &Image,
        mut view: View<'_>,
        renderers: &mut [Box<dyn Renderer>],
        overlay: impl FnOnce(&mut Pass<'_>, &Camera) -> Result<()>,
    ) -> Result<()> {
        let shadow_desc = depth_desc([SHADOW_SIDE; 2]);
        let shadow =
            view.has_shadows().then(|| frame.image("scene shadows", &shadow_desc)).transpose()?;
        if let Some(shadow) = &shadow {
            view.images.shadow = Image::clone(shadow);
        }
        let view = &view;
        renderers.iter_mut().try_for_each(|renderer| renderer.prepare(encoder, view))?;
        let mut draw = |phase, pass: &mut Pass<'_>| {
            renderers.iter_mut().try_for_each(|renderer| renderer.draw(phase, pass, view))
        };
        let depth = &view.images.depth;
        if let Some(shadow) = &shadow {
            let desc = PassDesc::new("scene shadows").depth(Attachment::clear(shadow, 0.0));
            encoder.render(&desc, |pass| draw(Phase::Shadow, pass))?;
        }
        let usage = Usage::COLOR_ATTACHMENT | Usage::SAMPLED | Usage::TRANSFER_SRC;
        let hdr =
            &frame.image("scene HDR", &ImageDesc::d2(HDR_FORMAT, view.size()).usage(usage))?;
        let desc = PassDesc::new("scene opaque")
            .color(Attachment::clear(hdr, BACKGROUND))
            .depth(Attachment::clear(depth, 0.0));
        encoder.render(&desc, |pass| draw(Phase::Opaque, pass))?;
        let desc = PassDesc::new("scene transparent")
            .color(Attachment::load(hdr))
            .depth(Attachment::read_only(depth));
        encoder.render(&desc, |pass| draw(Phase::Transparent, pass))?;

        let desc = PassDesc::new("scene overlay")
            .color(Attachment::clear(target, BACKGROUND))
            .depth(Attachment::read_only(depth));
        encoder.render(&desc, |pass| {
            if let Some(tone_map) = self.request(target.format()) {
                let linear = u32::from(kelson_gfx_core::painting::is_linear(target.format()));
                pass.pipeline(&tone_map)?;
                pass.push(0, &[Binding::texture(hdr, &self.linear)])?;
                pass.constants(&[view.exposure().to_bits(), linear])?;
                pass.draw(0..3, 0..1)?;
            }
            draw(Phase::Overlay, pass)?;
            overlay(pass, &view.camera)
        })
    }
}

fn depth_desc(size: [u32; 2]) -> ImageDesc {
    let usage = Usage::DEPTH_STENCIL_ATTACHMENT | Usage::SAMPLED | Usage::TRANSFER_SRC;
    ImageDesc::d2(DEPTH_FORMAT, size).usage(usage)
}

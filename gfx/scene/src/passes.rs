//! The passes of one picture, and the images between them.

use kelson_gfx_core::pipelines::PipelineVariants;
use kelson_gfx_core::{Camera, Gpu};
use kelson_rhi::vk::{self, ImageUsageFlags as Usage};
use kelson_rhi::{
    Attachment, Binding, Device, Encoder, Image, ImageDesc, Pass, PassDesc, Pipeline, Queue,
    Result, Sampler, SamplerDesc, Targets,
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
    /// The HDR image and the depth, at the size of the last target.
    sized: Option<[Image; 2]>,
    shadow: Image,
    linear: Sampler,
    nearest: Sampler,
    compare: Sampler,
}

impl Passes {
    pub(super) fn new(gpu: &Gpu) -> Result<Self> {
        let device = gpu.device();
        let shadow = device.create_image("scene shadows", &depth_desc([SHADOW_SIDE; 2]))?;
        // It is bound even when no shadow phase has filled it.
        let mut encoder = device.encoder(Queue::Graphics)?;
        let clear = PassDesc::new("scene shadows").depth(Attachment::clear(&shadow, 0.0));
        encoder.render(&clear, |_| Ok(()))?;
        encoder.submit()?;
        let shaders = (FULLSCREEN_VERT, SCENE_TONE_MAP_FRAG);
        let compare = SamplerDesc::LINEAR.compare(vk::CompareOp::GREATER_OR_EQUAL);
        Ok(Self {
            device: device.clone(),
            tone_map: PipelineVariants::new(gpu, "tone map", shaders, |desc| desc.push_set(0)),
            sized: None,
            shadow: shadow.clone(),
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
        self.sized.as_ref().map(|[_, depth]| depth)
    }

    pub(super) fn images(&mut self, size: [u32; 2]) -> Result<Images> {
        let [hdr, depth] = match self.sized.take().filter(|[hdr, _]| hdr.size() == size) {
            Some(images) => images,
            None => {
                let usage = Usage::COLOR_ATTACHMENT | Usage::SAMPLED | Usage::TRANSFER_SRC;
                let hdr = ImageDesc::d2(HDR_FORMAT, size).usage(usage);
                let hdr = self.device.create_image("scene HDR", &hdr)?;
                [hdr, self.device.create_image("scene depth", &depth_desc(size))?]
            }
        };
        self.sized = Some([hdr.clone(), depth.clone()]);
        let (nearest, compare) = (self.nearest.clone(), self.compare.clone());
        Ok(Images { hdr, depth, shadow: self.shadow.clone(), nearest, compare })
    }

    pub(super) fn record(
        &self,
        encoder: &mut Encoder,
        target: &Image,
        view: &View<'_>,
        renderers: &mut [Box<dyn Renderer>],
        overlay: impl FnOnce(&mut Pass<'_>, &Camera) -> Result<()>,
    ) -> Result<()> {
        renderers.iter_mut().try_for_each(|renderer| renderer.prepare(encoder, view))?;
        let mut draw = |phase, pass: &mut Pass<'_>| {
            renderers.iter_mut().try_for_each(|renderer| renderer.draw(phase, pass, view))
        };
        let Images { hdr, depth, shadow, .. } = &view.images;
        if view.has_shadows() {
            let desc = PassDesc::new("scene shadows").depth(Attachment::clear(shadow, 0.0));
            encoder.render(&desc, |pass| draw(Phase::Shadow, pass))?;
        }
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

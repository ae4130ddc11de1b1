//! The pipelines of the mesh pass under one kind of light.

use std::collections::hash_map::{Entry, HashMap};

use kelson_gfx_core::pipelines::{LivePipeline, PipelineVariants, ShaderSource};
use kelson_gfx_core::{DepthOrder, Gpu};
use kelson_rhi::{Result, Sampler, Targets, vk};
use parking_lot::Mutex;

use super::materials::Materials;
use super::variant::Variant;
use crate::{TextureRef, Wrap};

/// Which surfaces a pass draws, and how.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum MeshPhase {
    /// Both sides of all that casts shadows, into depth alone.
    Shadow,
    /// What hides all behind it, cut-outs included. It writes depth.
    Opaque,
    /// The rest, glass included, from far to near. It only tests depth.
    Blended,
}

/// What a pipeline must know of the pass that it draws in.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Output {
    /// What is drawn.
    pub phase: MeshPhase,
    /// The formats of the attachments.
    pub targets: Targets,
    /// Which end of the depth attachment's range is near.
    pub depth_order: DepthOrder,
}

/// The wrapping, whether it is nearest, and the least level of detail in steps.
type SamplerKey = ([Wrap; 2], bool, u32);

/// A fade goes by so many samplers for each mip.
const FADE_STEPS: f32 = 6.0;

/// What all models under one kind of light share.
#[derive(Debug)]
pub struct Shading {
    pub(super) gpu: Gpu,
    pub(super) pipelines: PipelineVariants<Variant>,
    /// A device allows only a few thousand.
    samplers: Mutex<HashMap<SamplerKey, Sampler>>,
}

impl Shading {
    /// `lighting` is a fragment shader that includes `model/surface.glsl`. Nothing is built yet.
    pub fn new(gpu: &Gpu, lighting: impl Into<ShaderSource>) -> Self {
        let lighting = lighting.into();
        let pipelines =
            PipelineVariants::keyed(gpu, move |gpu, it: Variant| it.build(gpu, &lighting));
        Self { gpu: gpu.clone(), pipelines, samplers: Mutex::default() }
    }

    /// Starts to build every pipeline that a model needs for `output`, mirrored or not.
    pub fn request(&self, model: &Materials, output: Output, faded: bool) -> Vec<LivePipeline> {
        let drawn = model.features.iter().filter(|it| it.is_in(output.phase, faded));
        let variants = drawn.flat_map(|&it| [false, true].map(|way| it.variants(output, way)));
        variants.flatten().map(|variant| self.pipelines.get(variant)).collect()
    }

    pub(super) fn sampler(&self, texture: TextureRef, min_lod: f32) -> Result<Sampler> {
        let steps = (min_lod * FADE_STEPS).round();
        let desc = texture.sampler().anisotropy(if texture.nearest { 1.0 } else { 8.0 });
        let desc = desc.lod(steps / FADE_STEPS, vk::LOD_CLAMP_NONE);
        Ok(match self.samplers.lock().entry((texture.wrap, texture.nearest, steps as u32)) {
            Entry::Occupied(known) => known.get().clone(),
            Entry::Vacant(new) => new.insert(self.gpu.device().create_sampler(&desc)?).clone(),
        })
    }
}

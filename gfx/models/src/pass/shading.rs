//! The pipelines of the mesh pass under one kind of light.

use std::collections::hash_map::{Entry, HashMap};

use kelson_gfx_core::pipelines::{LivePipeline, PipelineVariants, ShaderSource};
use kelson_gfx_core::{DepthOrder, Gpu};
use kelson_rhi::vk::{CompareOp, CullModeFlags};
use kelson_rhi::{Blend, Result, Sampler, Targets};
use parking_lot::Mutex;

use super::list::Instance;
use super::materials::Materials;
use crate::gpu::Influence;
use crate::shaders::{MODEL_DEPTH_FRAG, MODEL_RIGID_VERT, MODEL_SKINNED_VERT};
use crate::{AlphaMode, Material, TextureRef, Vertex, Wrap};

/// Which surfaces a pass draws, and how.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum MeshPhase {
    /// Both sides of all that casts shadows, into depth alone.
    Shadow,
    /// What hides all behind it, cut-outs included. It writes depth.
    Opaque,
    /// The rest, from far to near, with premultiplied alpha. It only tests depth.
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

/// What a pipeline must know of a primitive.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) struct Features {
    skinned: bool,
    textured: bool,
    masked: bool,
    blended: bool,
    double_sided: bool,
}

impl Features {
    pub(super) fn new(material: &Material, skinned: bool) -> Self {
        Self {
            skinned,
            textured: material.maps().iter().any(|(texture, _)| texture.is_some()),
            masked: matches!(material.alpha_mode, AlphaMode::Mask(_)),
            blended: material.alpha_mode == AlphaMode::Blend,
            double_sided: material.double_sided,
        }
    }

    /// `faded` is for an instance that is see-through as a whole.
    pub(super) fn is_in(self, phase: MeshPhase, faded: bool) -> bool {
        match phase {
            MeshPhase::Shadow => true,
            MeshPhase::Opaque => !(self.blended || faded),
            MeshPhase::Blended => self.blended || faded,
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) struct Variant {
    output: Output,
    skinned: bool,
    textured: bool,
    masked: bool,
    cull: CullModeFlags,
}

impl Variant {
    pub(super) fn new(output: Output, features: Features, mirrored: bool) -> Self {
        let Features { skinned, textured, masked, blended, double_sided } = features;
        let cull = match (double_sided, mirrored) {
            (true, _) => CullModeFlags::NONE,
            (false, false) => CullModeFlags::BACK,
            (false, true) => CullModeFlags::FRONT,
        };
        match output.phase {
            MeshPhase::Opaque | MeshPhase::Blended => {
                Self { output, skinned, textured, masked, cull }
            }
            MeshPhase::Shadow => {
                let masked = masked || blended;
                let textured = textured && masked;
                Self { output, skinned, textured, masked, cull: CullModeFlags::NONE }
            }
        }
    }

    fn build(self, gpu: &Gpu, lighting: &ShaderSource) -> LivePipeline {
        let Output { phase, targets, depth_order } = self.output;
        let vertex = if self.skinned { MODEL_SKINNED_VERT } else { MODEL_RIGID_VERT };
        let (name, fragment) = match phase {
            MeshPhase::Shadow => ("model shadow", MODEL_DEPTH_FRAG.into()),
            MeshPhase::Opaque => ("opaque model", lighting.clone()),
            MeshPhase::Blended => ("blended model", lighting.clone()),
        };
        let nearer = match depth_order {
            DepthOrder::Normal => CompareOp::LESS_OR_EQUAL,
            DepthOrder::Reversed => CompareOp::GREATER_OR_EQUAL,
        };
        gpu.graphics_pipeline(name, (vertex, fragment), targets, move |desc| {
            let desc = desc
                .vertices(Vertex::layout())
                .vertices(Instance::layout(self.skinned))
                .constant(0, u32::from(self.textured))
                .constant(1, u32::from(self.masked))
                .cull(self.cull);
            let desc = if self.skinned { desc.vertices(Influence::layout()) } else { desc };
            match phase {
                MeshPhase::Shadow | MeshPhase::Opaque => desc.depth(nearer),
                MeshPhase::Blended => desc.depth_test(nearer).blend(Blend::PREMULTIPLIED),
            }
        })
    }
}

/// What all models under one kind of light share.
#[derive(Debug)]
pub struct Shading {
    pub(super) gpu: Gpu,
    pub(super) pipelines: PipelineVariants<Variant>,
    /// A device allows only a few thousand.
    samplers: Mutex<HashMap<([Wrap; 2], bool), Sampler>>,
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
        let variants = drawn.flat_map(|&it| [false, true].map(|way| Variant::new(output, it, way)));
        variants.map(|variant| self.pipelines.get(variant)).collect()
    }

    pub(super) fn sampler(&self, texture: TextureRef) -> Result<Sampler> {
        let desc = texture.sampler().anisotropy(if texture.nearest { 1.0 } else { 8.0 });
        Ok(match self.samplers.lock().entry((texture.wrap, texture.nearest)) {
            Entry::Occupied(known) => known.get().clone(),
            Entry::Vacant(new) => new.insert(self.gpu.device().create_sampler(&desc)?).clone(),
        })
    }
}

//! The pipelines of models, each built when a material first needs it.

use std::collections::HashMap;

use kelson_gfx_core::Gpu;
use kelson_gfx_core::pipelines::LivePipeline;
use kelson_gfx_models::{AlphaMode, Material, Vertex};
use kelson_rhi::vk::{CompareOp, CullModeFlags, FrontFace};
use kelson_rhi::{Blend, Pipeline};

use super::item::Instance;
use super::material::is_textured;
use crate::Phase;
use crate::shaders::{SCENE_MODEL_FRAG, SCENE_MODEL_SHADOW_FRAG, SCENE_MODEL_VERT};

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) struct Variant {
    phase: Phase,
    textured: bool,
    masked: bool,
    double_sided: bool,
    mirrored: bool,
}

impl Variant {
    pub(super) fn new(phase: Phase, material: &Material, mirrored: bool) -> Self {
        let textured = is_textured(material);
        let double_sided = material.double_sided;
        if phase == Phase::Shadow {
            let masked = material.alpha_mode != AlphaMode::Opaque;
            return Self {
                phase,
                textured: textured && masked,
                masked,
                double_sided: true,
                mirrored: false,
            };
        }
        let masked = matches!(material.alpha_mode, AlphaMode::Mask(_));
        Self { phase, textured, masked, double_sided, mirrored }
    }

    fn build(self, gpu: &Gpu) -> LivePipeline {
        let (name, fragment) = match self.phase {
            Phase::Shadow => ("model shadow", SCENE_MODEL_SHADOW_FRAG),
            Phase::Opaque => ("opaque model", SCENE_MODEL_FRAG),
            _ => ("blended model", SCENE_MODEL_FRAG),
        };
        let targets = self.phase.targets().expect("models are not drawn in the overlay");
        gpu.graphics_pipeline(name, (SCENE_MODEL_VERT, fragment), targets, move |desc| {
            let desc = desc
                .vertices(Vertex::layout())
                .vertices(Instance::layout())
                .push_set(1)
                .constant(0, u32::from(self.phase == Phase::Shadow))
                .constant(1, u32::from(self.textured))
                .constant(2, u32::from(self.masked))
                .cull(if self.double_sided { CullModeFlags::NONE } else { CullModeFlags::BACK })
                .front_face(if self.mirrored {
                    FrontFace::CLOCKWISE
                } else {
                    FrontFace::COUNTER_CLOCKWISE
                });
            match self.phase {
                Phase::Transparent => {
                    desc.depth_test(CompareOp::GREATER_OR_EQUAL).blend(Blend::PREMULTIPLIED)
                }
                _ => desc.depth(CompareOp::GREATER_OR_EQUAL),
            }
        })
    }
}

pub(super) struct Pipelines {
    gpu: Gpu,
    variants: HashMap<Variant, LivePipeline>,
}

impl Pipelines {
    pub(super) fn new(gpu: &Gpu) -> Self {
        Self { gpu: gpu.clone(), variants: HashMap::new() }
    }

    /// The variant, once it is built.
    pub(super) fn request(&mut self, variant: Variant) -> Option<Pipeline> {
        self.variants.entry(variant).or_insert_with(|| variant.build(&self.gpu)).try_get()
    }
}

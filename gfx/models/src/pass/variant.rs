//! Which pipelines draw a primitive, and their states.
//!
//! Glass is blended, so it needs no copy of the picture and works in a pass of the application's.
//! It takes two draws: one multiplies what is behind by the colour that gets through, and one adds
//! what the surface reflects. Nothing is bent or blurred.

use kelson_gfx_core::pipelines::{LivePipeline, ShaderSource};
use kelson_gfx_core::{DepthOrder, Gpu};
use kelson_rhi::Blend;
use kelson_rhi::vk::{self, BlendFactor, CompareOp, CullModeFlags, PrimitiveTopology};
use smallvec::SmallVec;

use super::list::Instance;
use super::shading::{MeshPhase, Output};
use crate::gpu::Influence;
use crate::shaders::{
    MODEL_DEPTH_FRAG, MODEL_RIGID_EXTRAS_VERT, MODEL_RIGID_VERT, MODEL_SKINNED_EXTRAS_VERT,
    MODEL_SKINNED_VERT,
};
use crate::{AlphaMode, Geometry, Material, Topology, Vertex};

/// What the shaders must know of a primitive.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
struct Program {
    topology: Topology,
    skinned: bool,
    extras: bool,
    textured: bool,
    masked: bool,
    /// Whether it has anything that few have. Leaving all that out makes the rest quicker to build.
    rare: bool,
}

/// How much of a surface lets light through.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
enum Glass {
    Nowhere,
    /// Maps say where. The rest must write depth, like any opaque surface.
    InPlaces,
    Everywhere,
}

/// What decides a primitive's pipelines.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) struct Features {
    program: Program,
    glass: Glass,
    blended: bool,
    double_sided: bool,
}

/// What a draw writes. `model/surface.glsl` has the same numbers.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
enum Layer {
    Whole = 0,
    /// Of glass, the places that let nothing through.
    Solid = 1,
    Filter = 2,
    Reflection = 3,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) struct Variant {
    output: Output,
    program: Program,
    layer: Layer,
    cull: CullModeFlags,
}

impl Features {
    pub(super) fn new(material: &Material, geometry: &Geometry, skinned: bool) -> Self {
        let has_metal_map =
            material.metallic > 0.0 && material.metallic_roughness_texture.is_some();
        let glass = if material.transmission == 0.0
            || material.unlit
            || geometry.topology != Topology::Triangles
        {
            Glass::Nowhere
        } else if has_metal_map || material.transmission_texture.is_some() {
            Glass::InPlaces
        } else if material.metallic < 1.0 {
            Glass::Everywhere
        } else {
            Glass::Nowhere
        };
        let extras = geometry.has_extras();
        let program = Program {
            topology: geometry.topology,
            skinned,
            extras,
            textured: material.maps().iter().any(|(texture, _)| texture.is_some()),
            masked: matches!(material.alpha_mode, AlphaMode::Mask(_)),
            rare: extras
                || glass != Glass::Nowhere
                || material.alpha_texture.is_some()
                || material.normal_may_be_height,
        };
        let blended = material.alpha_mode == AlphaMode::Blend;
        Self { program, glass, blended, double_sided: material.double_sided }
    }

    /// `faded` is for an instance that is see-through as a whole.
    pub(super) fn is_in(self, phase: MeshPhase, faded: bool) -> bool {
        let blended = self.blended || faded;
        match phase {
            MeshPhase::Shadow => self.program.topology == Topology::Triangles,
            MeshPhase::Opaque => !blended && self.glass != Glass::Everywhere,
            MeshPhase::Blended => blended || self.glass != Glass::Nowhere,
        }
    }

    /// The draws that it takes in a phase that it is in, in their order.
    pub(super) fn variants(self, output: Output, mirrored: bool) -> SmallVec<[Variant; 4]> {
        let Self { program, glass, blended, double_sided } = self;
        let [back, front] = match mirrored {
            false => [CullModeFlags::BACK, CullModeFlags::FRONT],
            true => [CullModeFlags::FRONT, CullModeFlags::BACK],
        };
        let has_back = program.topology == Topology::Triangles && !double_sided;
        let cull = if has_back { back } else { CullModeFlags::NONE };
        let whole = Variant { output, program, layer: Layer::Whole, cull };
        let only = |variant| SmallVec::from_iter([variant]);
        match (output.phase, glass) {
            (MeshPhase::Shadow, _) => {
                let masked = program.masked || blended || glass != Glass::Nowhere;
                let textured = program.textured && masked;
                let program = Program { masked, textured, rare: program.rare && masked, ..program };
                only(Variant { program, cull: CullModeFlags::NONE, ..whole })
            }
            (MeshPhase::Opaque | MeshPhase::Blended, Glass::Nowhere) => only(whole),
            (MeshPhase::Opaque, _) => only(Variant { layer: Layer::Solid, ..whole }),
            // The far side of a body comes first, since it is seen through the near one.
            (MeshPhase::Blended, _) => (double_sided.then_some(front).into_iter().chain([back]))
                .flat_map(|cull| {
                    [Layer::Filter, Layer::Reflection].map(|layer| Variant { layer, cull, ..whole })
                })
                .collect(),
        }
    }
}

/// Multiplies the colour behind by the source's. Where nothing is behind, as in a thumbnail, it also
/// adds that colour times the source's alpha, so that tinted glass shows its tint.
const FILTER: Blend = blend(
    [BlendFactor::SRC_ALPHA_SATURATE, BlendFactor::SRC_COLOR],
    [BlendFactor::ZERO, BlendFactor::ONE],
);
const REFLECTION: Blend =
    blend([BlendFactor::ONE; 2], [BlendFactor::ONE, BlendFactor::ONE_MINUS_SRC_ALPHA]);

/// Each pair is the factor of the source and that of the target.
const fn blend(color: [BlendFactor; 2], alpha: [BlendFactor; 2]) -> Blend {
    Blend::custom(vk::PipelineColorBlendAttachmentState {
        blend_enable: vk::TRUE,
        src_color_blend_factor: color[0],
        dst_color_blend_factor: color[1],
        color_blend_op: vk::BlendOp::ADD,
        src_alpha_blend_factor: alpha[0],
        dst_alpha_blend_factor: alpha[1],
        alpha_blend_op: vk::BlendOp::ADD,
        color_write_mask: vk::ColorComponentFlags::RGBA,
    })
}

impl Variant {
    pub(super) fn build(self, gpu: &Gpu, lighting: &ShaderSource) -> LivePipeline {
        let Self { output: Output { phase, targets, depth_order }, program, layer, cull } = self;
        let vertex = match (program.skinned, program.extras) {
            (false, false) => MODEL_RIGID_VERT,
            (false, true) => MODEL_RIGID_EXTRAS_VERT,
            (true, false) => MODEL_SKINNED_VERT,
            (true, true) => MODEL_SKINNED_EXTRAS_VERT,
        };
        let (name, fragment) = match phase {
            MeshPhase::Shadow => ("model shadow", MODEL_DEPTH_FRAG.into()),
            MeshPhase::Opaque => ("opaque model", lighting.clone()),
            MeshPhase::Blended => ("blended model", lighting.clone()),
        };
        let nearer = match depth_order {
            DepthOrder::Normal => CompareOp::LESS_OR_EQUAL,
            DepthOrder::Reversed => CompareOp::GREATER_OR_EQUAL,
        };
        let topology = match program.topology {
            Topology::Triangles => PrimitiveTopology::TRIANGLE_LIST,
            Topology::Lines => PrimitiveTopology::LINE_LIST,
            Topology::Points => PrimitiveTopology::POINT_LIST,
        };
        gpu.graphics_pipeline(name, (vertex, fragment), targets, move |desc| {
            let desc = desc
                .vertices(Vertex::layout())
                .vertices(Instance::layout())
                .topology(topology)
                .constant(0, u32::from(program.textured))
                .constant(1, u32::from(program.masked))
                .constant(2, u32::from(program.rare))
                .cull(cull);
            let desc = if program.skinned { desc.vertices(Influence::layout()) } else { desc };
            match phase {
                MeshPhase::Shadow => desc.depth(nearer),
                MeshPhase::Opaque => desc.constant(3, layer as u32).depth(nearer),
                MeshPhase::Blended => {
                    desc.constant(3, layer as u32).depth_test(nearer).blend(match layer {
                        Layer::Whole | Layer::Solid => Blend::PREMULTIPLIED,
                        Layer::Filter => FILTER,
                        Layer::Reflection => REFLECTION,
                    })
                }
            }
        })
    }
}

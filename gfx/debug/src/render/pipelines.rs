//! The pipelines of debug shapes.

use std::mem::offset_of;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use glam::Vec4;
use kelson_gfx_core::pipelines::{LivePipeline, PipelineVariants, ShaderSource};
use kelson_gfx_core::{Gpu, text};
use kelson_rhi::vk::{self, Format, PrimitiveTopology as Topology};
use kelson_rhi::{Blend, Device, Error, GraphicsDesc, Pipeline, Result, Targets, VertexLayout};
use kelson_runtime::NonBlocking;
use kelson_shaders::Builtin;

use super::geometry::EdgeVertex;
use crate::record::{Instance, Line};
use crate::shaders::{
    DEBUG_LINE_VERT, DEBUG_SOLID_FRAG, DEBUG_SOLID_VERT, DEBUG_STROKE_FRAG, DEBUG_WIRE_VERT,
};

const VEC3: Format = Format::R32G32B32_SFLOAT;
const VEC4: Format = Format::R32G32B32A32_SFLOAT;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Shaders {
    Line { native: bool },
    Wire { native: bool },
    Solid,
    Glyph,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) struct Key {
    pub(super) shaders: Shaders,
    pub(super) depth_test: Option<vk::CompareOp>,
    pub(super) targets: Targets,
    /// Only ever from a `RawTarget`.
    pub(super) render_pass: Option<(vk::RenderPass, u32)>,
}

pub(super) struct Pipelines {
    variants: PipelineVariants<Key>,
    /// Whether a draw waits for its pipeline.
    wait: bool,
    /// Set when a pipeline was not there for a draw.
    pub(super) missed: AtomicBool,
}

impl Pipelines {
    /// Built by the workers of `gpu`, and waited for by nobody.
    pub(super) fn on(gpu: &Gpu) -> Self {
        let variants = PipelineVariants::keyed(gpu, |gpu, key: Key| key.request(gpu));
        Self { variants, wait: false, missed: AtomicBool::new(false) }
    }

    /// Built by a worker of their own, and waited for.
    pub(super) fn waited_for(device: &Device) -> Self {
        Self { wait: true, ..Self::on(&kelson_gfx_core::with_one_worker(device)) }
    }

    /// `None` while it is being built.
    pub(super) fn get(&self, key: Key) -> Result<Option<Pipeline>> {
        let handle = self.variants.get(key).handle();
        // A render pass is only known to exist until `draw_raw` returns.
        if (self.wait || key.render_pass.is_some()) && !handle.is_finished() {
            // The caller has asked for this wait, so it is not reported as a mistake.
            let _allowed = NonBlocking::with(|_| ());
            _ = handle.wait();
        }
        match handle.try_result() {
            Some(Ok(pipeline)) => Ok(Some(pipeline.clone())),
            // Any other failure has been logged, and hot reload may mend it.
            Some(Err(error)) => error.downcast_ref::<Error>().cloned().map_or(Ok(None), Err),
            None => {
                self.missed.store(true, Relaxed);
                Ok(None)
            }
        }
    }
}

impl Key {
    fn request(self, gpu: &Gpu) -> LivePipeline {
        let (name, (vertex, fragment)) = match self.shaders {
            Shaders::Line { .. } => ("debug lines", (DEBUG_LINE_VERT, DEBUG_STROKE_FRAG)),
            Shaders::Wire { .. } => ("debug outlines", (DEBUG_WIRE_VERT, DEBUG_STROKE_FRAG)),
            Shaders::Solid => ("debug solids", (DEBUG_SOLID_VERT, DEBUG_SOLID_FRAG)),
            Shaders::Glyph => ("debug text", text::GLYPH_SHADERS),
        };
        let source = |shader: Builtin| match self.render_pass {
            // Bare SPIR-V is never reloaded, which would need the render pass again.
            // SAFETY: it is a built-in shader.
            Some(_) => unsafe { ShaderSource::from_spirv(shader.path(), shader.spirv()) },
            None => shader.into(),
        };
        let sources = (source(vertex), source(fragment));
        gpu.graphics_pipeline(name, sources, self.targets, move |desc| self.configure(desc))
    }

    fn configure(self, desc: GraphicsDesc) -> GraphicsDesc {
        let mut desc = match self.shaders {
            Shaders::Line { native } => {
                let topology = if native { Topology::LINE_LIST } else { Topology::TRIANGLE_STRIP };
                desc.vertices(lines()).topology(topology)
            }
            Shaders::Wire { native } => {
                let topology = if native { Topology::LINE_LIST } else { Topology::TRIANGLE_LIST };
                desc.vertices(instances()).vertices(edges()).topology(topology)
            }
            Shaders::Solid => {
                let faces = VertexLayout::per_vertex::<Vec4>().attribute(6, VEC4, 0);
                desc.vertices(instances()).vertices(faces)
            }
            Shaders::Glyph => text::with_glyphs(desc),
        };
        // Colour attachments after the first are left alone.
        let mut blends = vec![Blend::PREMULTIPLIED];
        let untouched = Blend::custom(vk::PipelineColorBlendAttachmentState::default());
        blends.resize(self.targets.color_formats().len(), untouched);
        desc = desc.blends(&blends);
        if let Some(compare) = self.depth_test {
            desc = desc.depth_test(compare);
        }
        if let Some((render_pass, subpass)) = self.render_pass {
            // SAFETY: the caller of `draw_raw` vouches for it, and that call waits for this build.
            desc = unsafe { desc.render_pass(render_pass, subpass) };
        }
        desc
    }
}

fn lines() -> VertexLayout {
    VertexLayout::per_instance::<Line>()
        .attribute(0, VEC3, offset_of!(Line, from))
        .attribute(1, Format::R8G8B8A8_UNORM, offset_of!(Line, color))
        .attribute(2, VEC3, offset_of!(Line, to))
        .attribute(3, Format::R32_UINT, offset_of!(Line, stroke))
}

fn instances() -> VertexLayout {
    // The first two attributes each take an axis and the number after it.
    const _: () = assert!(
        offset_of!(Instance, radius) == offset_of!(Instance, x_axis) + 12
            && offset_of!(Instance, extent) == offset_of!(Instance, y_axis) + 12
    );
    VertexLayout::per_instance::<Instance>()
        .attribute(0, VEC4, offset_of!(Instance, x_axis))
        .attribute(1, VEC4, offset_of!(Instance, y_axis))
        .attribute(2, VEC3, offset_of!(Instance, z_axis))
        .attribute(3, Format::R8G8B8A8_UNORM, offset_of!(Instance, color))
        .attribute(4, VEC3, offset_of!(Instance, origin))
        .attribute(5, Format::R32_UINT, offset_of!(Instance, stroke))
}

fn edges() -> VertexLayout {
    VertexLayout::per_vertex::<EdgeVertex>()
        .attribute(6, VEC4, offset_of!(EdgeVertex, before))
        .attribute(7, VEC4, offset_of!(EdgeVertex, from))
        .attribute(8, VEC4, offset_of!(EdgeVertex, to))
        .attribute(9, VEC4, offset_of!(EdgeVertex, after))
        .attribute(10, Format::R32_SINT, offset_of!(EdgeVertex, corner))
}

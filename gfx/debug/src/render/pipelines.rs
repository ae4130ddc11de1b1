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

use crate::record::{Instance, JoinedLine, Line};
use crate::shaders::*;

const VEC3: Format = Format::R32G32B32_SFLOAT;
const VEC4: Format = Format::R32G32B32A32_SFLOAT;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Shaders {
    Line {
        native: bool,
    },
    JoinedLine {
        native: bool,
    },
    Wire {
        native: bool,
    },
    Solid,
    Glyph,
    /// What the compute rasteriser has made.
    Layer,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Kernel {
    Bin,
    Tile,
    Collect,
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
    kernels: PipelineVariants<Kernel>,
    /// Whether a draw waits for its pipeline.
    wait: bool,
    /// Set when a pipeline was not there for a draw.
    pub(super) missed: AtomicBool,
}

impl Pipelines {
    /// Built by the workers of `gpu`, and waited for by nobody.
    pub(super) fn on(gpu: &Gpu) -> Self {
        let variants = PipelineVariants::keyed(gpu, |gpu, key: Key| key.request(gpu));
        let kernels = PipelineVariants::keyed(gpu, |gpu, kernel: Kernel| kernel.request(gpu));
        Self { variants, kernels, wait: false, missed: AtomicBool::new(false) }
    }

    /// Built by a worker of their own, and waited for.
    pub(super) fn waited_for(device: &Device) -> Self {
        Self { wait: true, ..Self::on(&kelson_gfx_core::with_one_worker(device)) }
    }

    /// `None` while it is being built.
    pub(super) fn get(&self, key: Key) -> Result<Option<Pipeline>> {
        // A render pass is only known to exist until `draw_raw` returns.
        Self::resolve(&self.variants.get(key), self.wait || key.render_pass.is_some())
    }

    /// `None` while it is being built.
    pub(super) fn kernel(&self, kernel: Kernel) -> Result<Option<Pipeline>> {
        Self::resolve(&self.kernels.get(kernel), self.wait)
    }

    /// Notes that shapes are left out for want of a pipeline.
    pub(super) fn miss(&self) {
        self.missed.store(true, Relaxed);
    }

    fn resolve(pipeline: &LivePipeline, wait: bool) -> Result<Option<Pipeline>> {
        let handle = pipeline.handle();
        if wait && !handle.is_finished() {
            // The caller has asked for this wait, so it is not reported as a mistake.
            let _allowed = NonBlocking::with(|_| ());
            _ = handle.wait();
        }
        match handle.try_result() {
            Some(Ok(pipeline)) => Ok(Some(pipeline.clone())),
            // Any other failure has been logged, and hot reload may mend it.
            Some(Err(error)) => error.downcast_ref::<Error>().cloned().map_or(Ok(None), Err),
            None => Ok(None),
        }
    }
}

impl Kernel {
    fn request(self, gpu: &Gpu) -> LivePipeline {
        let (name, shader) = match self {
            Self::Bin => ("debug binning", DEBUG_BIN_COMP),
            Self::Tile => ("debug tiles", DEBUG_TILE_COMP),
            Self::Collect => ("debug shapes of shaders", DEBUG_COLLECT_COMP),
        };
        gpu.compute_pipeline(name, shader, |desc| desc.push_set(0))
    }
}

impl Key {
    fn request(self, gpu: &Gpu) -> LivePipeline {
        let (name, (vertex, fragment)) = match self.shaders {
            Shaders::Line { .. } => ("debug lines", (DEBUG_LINE_VERT, DEBUG_STROKE_FRAG)),
            Shaders::JoinedLine { .. } => {
                ("debug polylines", (DEBUG_JOINED_VERT, DEBUG_STROKE_FRAG))
            }
            Shaders::Layer => ("debug layer", (DEBUG_LAYER_VERT, DEBUG_LAYER_FRAG)),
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
                let desc = desc.vertices(lines::<Line>()).topology(Topology::TRIANGLE_STRIP);
                self.stroked(desc, native, false)
            }
            Shaders::JoinedLine { native } => {
                let before = offset_of!(JoinedLine, neighbours);
                let layout = lines::<JoinedLine>().attribute(4, VEC3, before);
                let desc = desc.vertices(layout.attribute(5, VEC3, before + size_of::<Vec4>()));
                self.stroked(desc.topology(Topology::TRIANGLE_STRIP), native, true)
            }
            Shaders::Wire { native } => self.stroked(desc.vertices(instances()), native, true),
            Shaders::Solid => {
                let faces = VertexLayout::per_vertex::<Vec4>().attribute(6, VEC4, 0);
                desc.vertices(instances()).vertices(faces)
            }
            Shaders::Glyph => text::with_glyphs(desc),
            Shaders::Layer => desc.topology(Topology::TRIANGLE_STRIP),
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

    /// Sets the constants of `debug/stroke.glsl`.
    fn stroked(self, desc: GraphicsDesc, native: bool, joined: bool) -> GraphicsDesc {
        // A quad must cover each pixel centre despite rounding, and with several samples, all of them.
        let margin: f32 = if self.targets.sample_count() > 1 { 0.75 } else { 1.0 / 16.0 };
        let desc = desc.constant(0, native).constant(1, joined).constant(2, margin);
        if native { desc.topology(Topology::LINE_LIST) } else { desc }
    }
}

/// For records of type `T`, which start with a [`Line`].
fn lines<T>() -> VertexLayout {
    VertexLayout::per_instance::<T>()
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

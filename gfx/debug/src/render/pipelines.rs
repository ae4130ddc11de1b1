//! The pipelines of debug shapes.

use std::mem::offset_of;

use glam::Vec4;
use kelson_gfx_core::painting::{Program, describe};
use kelson_gfx_core::text;
use kelson_rhi::vk::{self, Format, PrimitiveTopology as Topology};
use kelson_rhi::{Buffer, Device, Result, Targets, VertexLayout};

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

impl Key {
    /// `font` is needed for glyphs.
    pub(super) fn build(self, device: &Device, font: Option<&Buffer>) -> Result<Program> {
        let Self { shaders, depth_test, targets, render_pass } = self;
        let (name, mut desc) = match shaders {
            Shaders::Line { native } => {
                let desc = describe([DEBUG_LINE_VERT, DEBUG_STROKE_FRAG], targets)?;
                let topology = if native { Topology::LINE_LIST } else { Topology::TRIANGLE_STRIP };
                ("debug lines", desc.vertices(lines()).topology(topology))
            }
            Shaders::Wire { native } => {
                let desc = describe([DEBUG_WIRE_VERT, DEBUG_STROKE_FRAG], targets)?;
                let topology = if native { Topology::LINE_LIST } else { Topology::TRIANGLE_LIST };
                ("debug outlines", desc.vertices(instances()).vertices(edges()).topology(topology))
            }
            Shaders::Solid => {
                let desc = describe([DEBUG_SOLID_VERT, DEBUG_SOLID_FRAG], targets)?;
                let faces = VertexLayout::per_vertex::<Vec4>().attribute(6, VEC4, 0);
                ("debug solids", desc.vertices(instances()).vertices(faces))
            }
            Shaders::Glyph => ("text", text::describe_glyphs(targets)?),
        };
        if let Some(compare) = depth_test {
            desc = desc.depth_test(compare);
        }
        if let Some((render_pass, subpass)) = render_pass {
            // SAFETY: the caller of `draw_raw` vouches for it, and that call is under way.
            desc = unsafe { desc.render_pass(render_pass, subpass) };
        }
        match font.filter(|_| shaders == Shaders::Glyph) {
            Some(font) => text::glyph_program(device, &desc, font),
            None => {
                Ok(Program { pipeline: device.create_graphics_pipeline(name, &desc)?, set: None })
            }
        }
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

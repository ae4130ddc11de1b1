//! The parts of a pass that go beyond one size, one view and plain draws. Where a device may lack a
//! feature, its test checks the refusal in place of the result, and prints that.

mod areas;
mod aspects;
mod layers;
mod long;
mod meshes;
mod queries;
mod ranges;
mod stages;
mod states;
mod texels;

use kelson_rhi::{
    Buffer, BufferDesc, Device, Encoder, Error, GraphicsDesc, Image, ImageDesc, Pass, PassDesc,
    Pipeline, Result, Shader, Targets, VertexLayout,
    vk::{self, Format, ImageUsageFlags as Usage},
};

use super::{kit::*, passes::paint};

fn own_shader(name: &str) -> Result<Shader> {
    // SAFETY: shaderc made it from the GLSL beside it, and validation checks each use.
    own_spirv(name).map_or_else(|| shader(name), |spirv| unsafe { Shader::new(name, spirv) })
}

fn own_spirv(name: &str) -> Option<&'static [u32]> {
    macro_rules! among {
        ($($file:literal)*) => {
            match name {
                $($file => {
                    kelson_shaders::include_spirv!(concat!("../../../shaders/drawing/", $file, ".spv"))
                })*
                _ => return None,
            }
        };
    }
    Some(among!(
        "count.frag" "halve.frag" "two.frag" "view.frag" "origin.vert" "plain.vert" "pull.vert"
        "columns.tesc" "columns.tese" "layer.geom" "texels.comp"
        "pick.task" "cells.mesh" "picked.mesh" "cell.frag" "primitive.frag"
    ))
}

fn graphics(vertex: &str, fragment: &str, targets: Targets) -> Result<GraphicsDesc> {
    Ok(GraphicsDesc::new(&own_shader(vertex)?, &own_shader(fragment)?, targets))
}

/// A pipeline for [`paint`].
fn flat(device: &Device, desc: &PassDesc<'_>) -> Result<Pipeline> {
    device.create_graphics_pipeline("flat", &cover("flat.frag", desc.targets())?)
}

fn positions() -> VertexLayout {
    VertexLayout::per_vertex::<[f32; 2]>().attribute(0, Format::R32G32_SFLOAT, 0)
}

/// One colour over triangles from a vertex buffer.
fn plain(device: &Device, desc: &PassDesc<'_>) -> Result<Pipeline> {
    let desc = graphics("plain.vert", "flat.frag", desc.targets())?.vertices(positions());
    device.create_graphics_pipeline("plain", &desc)
}

/// One of four columns, as two triangles.
fn column(index: u32) -> [[f32; 2]; 6] {
    let [left, right] = [index, index + 1].map(|edge| edge as f32 / 2.0 - 1.0);
    [[left, -1.0], [right, -1.0], [left, 1.0], [right, 1.0], [left, 1.0], [right, -1.0]]
}

fn buffer_for(device: &Device, usage: vk::BufferUsageFlags, bytes: u64) -> Result<Buffer> {
    device.create_buffer(&format!("{usage:?}"), &BufferDesc::new(bytes, usage))
}

const DEPTH_STENCIL: Format = Format::D32_SFLOAT_S8_UINT;

fn depth_image(device: &Device, format: Format, size: [u32; 2]) -> Result<Image> {
    let usage = COPIED | Usage::SAMPLED | Usage::DEPTH_STENCIL_ATTACHMENT;
    device.create_image("depth", &ImageDesc::d2(format, size).usage(usage))
}

/// How a pass gets its draws.
#[derive(Clone, Copy, Debug)]
enum Route {
    Direct,
    Bundle,
}

const ROUTES: [Route; 2] = [Route::Direct, Route::Bundle];

impl Route {
    fn render(
        self,
        cmd: &mut Encoder,
        desc: &PassDesc<'_>,
        draw: impl FnOnce(&mut Pass<'_>) -> Result<()>,
    ) -> Result<()> {
        match self {
            Self::Direct => cmd.render(desc, draw),
            Self::Bundle => {
                let bundle = cmd.device().bundle_for(desc, draw)?;
                cmd.render_bundles(desc, [bundle])
            }
        }
    }
}

/// Whether the device lacks a feature, after checking that `attempt` is then refused for it.
#[track_caller]
fn lacks<T>(device: &Device, feature: &str, attempt: impl FnOnce() -> Result<T>) -> bool {
    let (_, has) = device.features().list().find(|(name, _)| *name == feature).expect("a feature");
    if !has {
        let result = attempt().map(drop);
        assert!(matches!(result, Err(Error::Unsupported(_))), "{feature}: {result:?}");
        refused(result, feature);
        kelson_tests::skip(format_args!(
            "this device lacks {feature}, so only its refusal is checked"
        ));
    }
    !has
}

/// For a device with no optional feature.
pub(super) fn assert_all_unsupported(device: &Device) -> Result<()> {
    assert!(layers::lacks_multiview(device)?);
    assert!(meshes::lacks_meshes(device) && meshes::lacks_tasks(device));
    assert!(queries::lacks_precise_occlusion(device) && queries::lacks_statistics(device));
    assert!(ranges::lacks_counts(device));
    assert!(stages::lacks_tessellation(device) && stages::lacks_geometry(device));
    assert!(states::lacks_min_max(device) && states::lacks_bias_clamp(device));
    Ok(())
}

/// Records a pass of one pixel with no attachments, and drops it.
fn in_empty_pass(device: &Device, draw: impl FnOnce(&mut Pass<'_>) -> Result<()>) -> Result<()> {
    let desc = PassDesc::new("empty").area([0; 2], [1; 2]);
    device.encoder(kelson_rhi::Queue::Graphics)?.render(&desc, draw)
}

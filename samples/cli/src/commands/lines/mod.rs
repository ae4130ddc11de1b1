//! `kelson lines`: a gallery of every debug shape and style.

mod gallery;

use std::path::PathBuf;

use anyhow::Result;
use kelson_gfx::debug::{DebugRenderer, DebugView, Drawer};
use kelson_gfx::glam::UVec2;
use kelson_gfx::rhi::{self, Device, GraphicsDesc, Pipeline, Shader, Targets, vk};
use kelson_gfx::shaders::include_spirv;
use kelson_gfx::viewer::{Viewer, ViewerFrame};

use crate::record::Recording;
use crate::status::{OrCannotRun, Outcome};
use crate::view;

#[derive(clap::Args)]
pub(crate) struct Args {
    /// Write a PNG instead of opening a window
    #[arg(long, value_name = "FILE")]
    out: Option<PathBuf>,
    /// Draw the device's own one-pixel lines. In the window, N switches
    #[arg(long)]
    native: bool,
    /// Also record the debug drawing, for `kelson replay`
    #[arg(long, value_name = "FILE")]
    record: Option<PathBuf>,
}

pub(crate) fn run(Args { out, mut native, record }: Args) -> Result<Outcome> {
    let device = Device::builder().build().or_cannot_run()?;
    let debug = Drawer::new();
    let mut overlay = DebugRenderer::new(&device, &debug);
    let recording = Recording::start(&debug, record.as_deref(), out.as_deref())?;
    let _shapes = debug.channel("3D").retain(gallery::shapes);
    let mut pillars = None;

    let draw = |frame: &mut ViewerFrame<'_>| {
        native ^= frame.typed.contains(['n', 'N']);
        gallery::flat_shapes(&debug.channel("2D"), UVec2::from(frame.color.size()).as_vec2());
        overlay.prepare(frame.elapsed)?;
        Ok(frame.render(view::BACKGROUND, |pass, camera| {
            pass.pipeline(match &mut pillars {
                Some(pipeline) => pipeline,
                none => none.insert(pillar_pipeline(&device, pass.targets())?),
            })?;
            for pillar in gallery::pillars() {
                pass.constants(&(camera.view_projection() * pillar))?;
                pass.draw(0..36, 0..1)?;
            }
            overlay.draw(pass, DebugView::new(camera).native_lines(native))
        })?)
    };
    view::run(&Viewer::new(&device, "kelson lines").orbit(gallery::orbit()), out.as_deref(), draw)?;
    Ok(recording.finish())
}

/// Debug shapes write no depth, so the depth modes need something else to hide behind.
fn pillar_pipeline(device: &Device, targets: Targets) -> rhi::Result<Pipeline> {
    // SAFETY: both are valid, and have no bindings.
    let shader = |spirv| unsafe { Shader::new("pillar", spirv) };
    let vertex = shader(include_spirv!("../../../shaders/pillar.vert.spv"))?;
    let fragment = shader(include_spirv!("../../../shaders/pillar.frag.spv"))?;
    let desc = GraphicsDesc::new(&vertex, &fragment, targets).depth(vk::CompareOp::GREATER);
    device.create_graphics_pipeline("pillar", &desc)
}

//! `kelson forces`: the force debugger on a ship, a spring, a buoy and an explosion.

mod harbour;

use std::path::PathBuf;

use anyhow::Result;
use kelson_gfx::debug::{DebugRenderer, DebugView, Drawer};
use kelson_gfx::glam::Vec3;
use kelson_gfx::overlay::{ForceOverlay, ForceView, PhysicsOverlay};
use kelson_gfx::rhi::Device;
use kelson_gfx::viewer::{Viewer, ViewerFrame};
use kelson_gfx::{Color, Orbit};

use crate::status::{OrCannotRun, Outcome};
use crate::{output, view};

#[derive(clap::Args)]
#[command(after_help = "Keys: space pause, V next view, T torques, P print the report")]
pub(crate) struct Args {
    /// The moment to show, in seconds. The explosion is at 3
    #[arg(long, value_name = "T", default_value = "2", value_parser = super::skeleton::seconds)]
    time: f32,
    /// Which arrows to draw
    #[arg(long, value_enum, default_value = "all")]
    view: View,
    /// Draw no torques
    #[arg(long)]
    no_torques: bool,
    /// Write a PNG and print the report, instead of opening a window
    #[arg(long, value_name = "FILE")]
    out: Option<PathBuf>,
    /// Print the report as JSON, instead of opening a window
    #[arg(long)]
    json: bool,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum View {
    All,
    Net,
    ByType,
}

const VIEWS: [ForceView; 3] = [ForceView::All, ForceView::Net, ForceView::ByType];

pub(crate) fn run(Args { time, view, mut no_torques, out, json }: Args) -> Result<Outcome> {
    let mut simulation = harbour::build();
    simulation.forces.set_enabled(true);
    let steps = (time / simulation.world.integration_parameters.dt).round() as u32;
    (0..steps.max(1)).for_each(|_| simulation.step());
    match (json, &out) {
        (true, _) => output::line(simulation.forces.report().to_json())?,
        (false, Some(_)) => output::line(simulation.forces.report())?,
        (false, None) => {}
    }
    if json && out.is_none() {
        return Ok(Outcome::Success);
    }

    let device = Device::builder().build().or_cannot_run()?;
    let debug = Drawer::new();
    let mut lines = DebugRenderer::new(&device, &debug);
    let mut view = view as usize;
    let mut paused = out.is_some();
    let draw = |frame: &mut ViewerFrame<'_>| {
        let pressed = |key| frame.typed.to_lowercase().contains(key);
        paused ^= pressed(' ');
        no_torques ^= pressed('t');
        view = (view + usize::from(pressed('v'))) % VIEWS.len();
        if !paused {
            simulation.advance(frame.elapsed);
        }
        let report = simulation.forces.report();
        if pressed('p') {
            output::line(&report)?;
        }
        harbour::draw(&debug, &simulation);
        PhysicsOverlay::new().marker_size(0.2).world(&debug, &simulation.world);
        let arrows = ForceOverlay::new().view(VIEWS[view]).torques(!no_torques);
        arrows.full_scale(100.0, 15.0).threshold(2.0).draw(&debug, &report);
        lines.prepare(frame.elapsed)?;
        Ok(frame.render(Color::hex(0x14171f), |pass, camera| {
            lines.draw(pass, DebugView::new(camera))
        })?)
    };
    let orbit = Orbit::new(Vec3::new(0.3, 1.0, 0.0), 11.0).with_angles(0.15, 0.3);
    view::run(&Viewer::new(&device, "kelson forces").orbit(orbit), out.as_deref(), draw)?;
    Ok(Outcome::Success)
}

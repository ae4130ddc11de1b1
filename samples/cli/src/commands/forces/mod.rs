//! `kelson forces`: the force debugger on a ship, a spring, a buoy and an explosion.

mod harbour;

use std::path::PathBuf;
use std::time::Duration;

use anyhow::Result;
use kelson_gfx::Orbit;
use kelson_gfx::debug::{DebugRenderer, DebugView, Drawer};
use kelson_gfx::glam::Vec3;
use kelson_gfx::overlay::{ForceOverlay, ForceView, PhysicsOverlay};
use kelson_gfx::physics::Simulation;
use kelson_gfx::rhi::Device;
use kelson_gfx::viewer::{Viewer, ViewerFrame};

use crate::record::Recording;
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
    /// Also record the debug drawing, for `kelson replay`. Without a window, each step is a frame
    #[arg(long, value_name = "FILE")]
    record: Option<PathBuf>,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum View {
    All,
    Net,
    ByType,
}

const VIEWS: [ForceView; 3] = [ForceView::All, ForceView::Net, ForceView::ByType];

pub(crate) fn run(Args { time, view, mut no_torques, out, json, record }: Args) -> Result<Outcome> {
    let mut simulation = harbour::build();
    simulation.forces.set_enabled(true);
    let steps = (time / simulation.world.integration_parameters.dt).round() as u32;
    let debug = Drawer::new();
    let orbit = Orbit::new(Vec3::new(0.3, 1.0, 0.0), 11.0).with_angles(0.15, 0.3);
    let mut view = view as usize;
    let mut recording = Recording::start(&debug, record.as_deref(), out.as_deref())?;
    let is_still = json || out.is_some();
    let step_time = Duration::from_secs_f32(simulation.world.integration_parameters.dt);
    for step in 0..=steps.max(1) {
        if step > 0 {
            simulation.step();
        }
        if is_still {
            recording
                .step(&orbit, step_time, || draw(&debug, &simulation, VIEWS[view], !no_torques));
        }
    }
    if is_still {
        recording.stop();
    }
    match (json, &out) {
        (true, _) => output::line(simulation.forces.report().to_json())?,
        (false, Some(_)) => output::line(simulation.forces.report())?,
        (false, None) => {}
    }
    if json && out.is_none() {
        return Ok(recording.finish());
    }

    let device = Device::builder().build().or_cannot_run()?;
    let mut lines = DebugRenderer::new(&device, &debug);
    let mut paused = out.is_some();
    let show = |frame: &mut ViewerFrame<'_>| {
        let pressed = |key| frame.typed.to_lowercase().contains(key);
        paused ^= pressed(' ');
        no_torques ^= pressed('t');
        view = (view + usize::from(pressed('v'))) % VIEWS.len();
        if !paused {
            simulation.advance(frame.elapsed);
        }
        if pressed('p') {
            output::line(simulation.forces.report())?;
        }
        draw(&debug, &simulation, VIEWS[view], !no_torques);
        lines.prepare(frame.elapsed)?;
        Ok(frame
            .render(view::BACKGROUND, |pass, camera| lines.draw(pass, DebugView::new(camera)))?)
    };
    view::run(&Viewer::new(&device, "kelson forces").orbit(orbit), out.as_deref(), show)?;
    Ok(recording.finish())
}

fn draw(debug: &Drawer, simulation: &Simulation, view: ForceView, torques: bool) {
    harbour::draw(&debug.channel("harbour"), simulation);
    PhysicsOverlay::new().marker_size(0.2).world(&debug.channel("physics"), &simulation.world);
    let arrows = ForceOverlay::new().view(view).torques(torques);
    arrows
        .full_scale(100.0, 15.0)
        .threshold(2.0)
        .draw(&debug.channel("forces"), &simulation.forces.report());
}

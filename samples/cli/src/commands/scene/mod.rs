//! `kelson scene`: an animated model under clouds, with particles and debug overlays.

mod camp;
mod hero;
mod land;

use std::path::PathBuf;
use std::time::Duration;

use anyhow::Result;
use kelson_gfx::debug::{DebugRenderer, Drawer};
use kelson_gfx::glam::Vec3;
use kelson_gfx::scene::{Clouds, Name, Scene, Sky, Sun};
use kelson_gfx::viewer::{Viewer, ViewerFrame};
use kelson_gfx::{Gpu, Orbit, TextureCache};

use self::hero::Hero;
use crate::identity::protect_model;
use crate::model_args::ModelArgs;
use crate::status::{OrCannotRun, Outcome};
use crate::view;

#[derive(clap::Args)]
pub(crate) struct Args {
    /// A glTF or OBJ file, in place of the built-in figure
    model: Option<PathBuf>,
    /// Stop after this many frames, each a sixtieth of a second
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u64).range(1..))]
    frames: Option<u64>,
    /// Write the last frame as a PNG instead of opening a window
    #[arg(long, value_name = "FILE")]
    out: Option<PathBuf>,
    /// The width of the picture, whose sides are as 16 to 9
    #[arg(long, default_value_t = 1280, value_parser = clap::value_parser!(u32).range(16..=8192))]
    width: u32,
    /// Leave out the debug overlays. In the window, O switches
    #[arg(long)]
    no_overlays: bool,
    #[command(flatten)]
    models: ModelArgs,
}

pub(crate) fn run(args: Args) -> Result<Outcome> {
    let Args { model, frames, out, width, mut no_overlays, models } = args;
    if let (Some(out), Some(model)) = (&out, &model) {
        protect_model("--out", out, model)?;
    }
    let gpu = Gpu::builder().build().or_cannot_run()?;
    let mut scene = Scene::new(&TextureCache::new(&gpu)?)?;
    let sun = Sun::default().with_direction(Vec3::new(-0.85, 0.4, 0.22)).with_shadow_distance(36.0);
    scene.world.spawn((
        Name::new("sky"),
        sun,
        Sky::default(),
        Clouds::default().with_coverage(0.38),
    ));
    land::spawn(&mut scene.world)?;
    camp::spawn(&mut scene.world);
    let hero = Hero::spawn(&gpu, &mut scene.world, model.as_deref(), models.options());

    let debug = Drawer::new();
    let mut overlay = DebugRenderer::new(gpu.device(), &debug);
    let is_still = out.is_some();
    let draw = |frame: &mut ViewerFrame<'_>| {
        if frame.index == 0 && is_still {
            hero.finish_loading();
            scene.finish_loading(frame.color.format())?;
            // The fire has been burning for a while.
            (0..80).try_for_each(|_| scene.update(Duration::from_millis(100)))?;
        }
        no_overlays ^= frame.typed.contains(['o', 'O']);
        let fixed = Viewer::TIME_STEP * frame.index.min(u32::MAX.into()) as u32;
        let (elapsed, time) = match frames {
            Some(_) => (Viewer::TIME_STEP, fixed),
            None => (frame.elapsed, frame.time),
        };
        hero.place(&mut scene.world, time);
        scene.update(elapsed)?;
        if !no_overlays {
            hero.annotate(&scene.world, &debug);
        }
        overlay.prepare(elapsed)?;
        Ok(scene.render_with(frame.encoder, frame.color, &frame.camera, |pass, camera| {
            overlay.draw(pass, camera)
        })?)
    };
    let mut orbit = Orbit::new(Vec3::new(0.0, 2.1, 0.0), 7.5).with_angles(0.0, -0.085);
    orbit.field_of_view = 0.8;
    let viewer =
        Viewer::new(gpu.device(), "kelson scene").size([width, width * 9 / 16]).orbit(orbit);
    view::run(&frames.into_iter().fold(viewer, Viewer::frames), out.as_deref(), draw)?;
    Ok(if hero.has_failed() { Outcome::InputFailed } else { Outcome::Success })
}

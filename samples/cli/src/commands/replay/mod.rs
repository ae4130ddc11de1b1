//! `kelson replay`: a recording of debug drawing, as a picture or in a player.

mod controls;

use std::path::PathBuf;
use std::time::Duration;

use anyhow::{Context, Result, bail};
use kelson_gfx::debug::{DebugRenderer, DebugView, Drawer, Player, Replay, ReplayCamera};
use kelson_gfx::rhi::Device;
use kelson_gfx::viewer::{Viewer, ViewerFrame};

use self::controls::Controls;
use crate::identity::{FileId, overwrite_error};
use crate::output::{printable, spell};
use crate::status::{CannotRun, OrCannotRun, Outcome};
use crate::view;

#[derive(clap::Args)]
#[command(after_help = controls::HELP)]
pub(crate) struct Args {
    /// A recording, as --record makes
    file: PathBuf,
    /// The frame to show, counted from 0 [default: the last with --out; a window plays from the first]
    #[arg(long, value_name = "N")]
    frame: Option<u64>,
    /// Write a PNG, through the recorded camera, instead of opening a window
    #[arg(long, value_name = "FILE")]
    out: Option<PathBuf>,
}

pub(crate) fn run(Args { file, frame, out }: Args) -> Result<Outcome> {
    if out.as_deref().and_then(FileId::of).is_some_and(|out| Some(out) == FileId::of(&file)) {
        bail!(overwrite_error("--out", &file));
    }
    let name = spell(&file);
    let mut replay = Replay::open(&file).with_context(|| name.clone())?;
    let last = replay.frame_count() - 1;
    let number = frame.unwrap_or(if out.is_some() { last } else { 0 });
    if number > last {
        let name = printable(&name);
        bail!(CannotRun::new(format!("{name} has no frame {number}; it has 0 to {last}")));
    }
    replay.seek(number).with_context(|| name.clone())?;

    let device = Device::builder().build().or_cannot_run()?;
    let mut shapes = DebugRenderer::new(&device, replay.drawer());
    let panel = Drawer::new();
    let mut panel_shapes = DebugRenderer::new(&device, &panel);
    let mut controls = out.is_none().then(Controls::default);
    let mut camera = ReplayCamera::new(&replay);
    let size = replay.view().map_or(Viewer::SIZE, |view| view.size);
    let viewer =
        Viewer::new(&device, format!("kelson replay {name}")).size(size).orbit(camera.orbit());
    let mut player = Player::new(replay);
    if out.is_none() && frame.is_none() {
        player.toggle().with_context(|| name.clone())?;
    }

    let draw = |frame: &mut ViewerFrame<'_>| {
        if let Some(controls) = &mut controls {
            controls.update(&mut player, frame);
            if frame.typed.contains(['c', 'C']) {
                camera.switch();
            }
            controls.draw(&panel, &player, frame, camera.is_free());
        }
        let view = camera.view(player.replay().view(), frame.orbit, frame.color.size());
        shapes.prepare(Duration::ZERO)?;
        panel_shapes.prepare(Duration::ZERO)?;
        Ok(frame.render(view::BACKGROUND, |pass, _| {
            shapes.draw(pass, view)?;
            panel_shapes.draw(pass, DebugView::default())
        })?)
    };
    view::run(&viewer, out.as_deref(), draw)?;
    Ok(if controls.is_some_and(|it| it.has_failed()) {
        Outcome::InputFailed
    } else {
        Outcome::Success
    })
}

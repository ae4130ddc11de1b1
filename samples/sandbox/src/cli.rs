//! The command line.

use std::{
    fmt,
    path::{Path, PathBuf},
    process::ExitCode,
    thread,
    time::{Duration, Instant},
};

use anyhow::{Context, Result, anyhow};
use clap::Parser;
use kelson_gfx::{
    Gpu, GpuBuilder,
    decode::encode_png,
    rhi::Device,
    runtime::{NonBlocking, write_atomically},
};
use winit::event_loop::EventLoop;

use crate::{Headless, Options, Sandbox, engine::format::is_scene, logbook::echo, window};

const SCREEN: [u32; 2] = [1440, 900];
const FRAME: Duration = Duration::from_micros(16_667);
/// How long a screenshot waits for what is loading.
const PATIENCE: Duration = Duration::from_secs(60);

/// A live window into a running Kelson engine.
#[derive(Parser)]
#[command(name = "kelson-sandbox", version)]
#[command(after_help = "Exit status: 0 on success, 1 if an input failed, 2 for wrong usage or no \
    usable device.")]
struct Arguments {
    /// The folder to show in the assets, or a scene or other file to open [default: that of the last run]
    #[arg(value_name = "PATH")]
    path: Option<PathBuf>,
    /// Bring a view to the front: assets, editor, inspector, scene, tree, spawner, console, log,
    /// profiler, trace, preview, streaming or replay
    #[arg(long, value_name = "NAME")]
    view: Option<String>,
    /// Stop after this many frames
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u64).range(1..))]
    frames: Option<u64>,
    /// Open no window, and write a PNG once everything on the screen has loaded
    #[arg(long, value_name = "FILE")]
    screenshot: Option<PathBuf>,
    /// Keep the settings here [default: kelson/sandbox.json in your configuration folder]
    #[arg(long, value_name = "FILE")]
    settings: Option<PathBuf>,
    /// Reload the built-in shaders from this copy of their sources
    #[arg(long, value_name = "DIR")]
    shaders: Option<PathBuf>,
    /// Turn on the Vulkan validation layer; its messages go to the log
    #[arg(long)]
    validation: bool,
}

/// Marks an error as wrong usage or the lack of a device.
#[derive(Debug)]
struct CannotRun;

impl fmt::Display for CannotRun {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("cannot start")
    }
}

/// Runs the sandbox as the process's arguments say. `set_up` may add views and commands.
///
/// Call it once, on the main thread. It installs a logger unless there is one already.
pub fn main(set_up: impl FnOnce(&mut Sandbox)) -> ExitCode {
    let Err(error) = run(&Arguments::parse(), set_up) else { return ExitCode::SUCCESS };
    echo("error", &format!("{error:#}"));
    ExitCode::from(if error.is::<CannotRun>() { 2 } else { 1 })
}

fn run(arguments: &Arguments, set_up: impl FnOnce(&mut Sandbox)) -> Result<()> {
    let mut options = Options::default();
    options.log.install();
    let default_settings = dirs::config_dir().map(|dir| dir.join("kelson").join("sandbox.json"));
    options.settings = arguments.settings.clone().or(default_settings);
    options.shaders = arguments.shaders.as_deref().map_or(Ok(options.shaders), existing)?;
    options.folder = arguments.path.as_deref().map(existing).transpose()?;
    let file = options.folder.clone().filter(|path| !path.is_dir());
    if let Some(file) = &file {
        let screenshot = arguments.screenshot.as_ref().and_then(|path| path.canonicalize().ok());
        if screenshot.is_some() && screenshot == file.canonicalize().ok() {
            let problem = anyhow!("--screenshot would overwrite the input {}", file.display());
            return Err(problem.context(CannotRun));
        }
        options.folder = file.parent().map(Into::into);
    }

    let events = match (&arguments.screenshot, arguments.frames) {
        (Some(_), _) => None,
        (None, Some(_)) => EventLoop::new().ok(),
        (None, None) => {
            let advice =
                |_| anyhow!("there is no display to open a window on; try --screenshot FILE");
            Some(EventLoop::new().map_err(advice).context(CannotRun)?)
        }
    };
    options.save_settings = events.is_some();

    let gpu = Gpu::builder().device(Device::builder().validation(arguments.validation));
    let start = |gpu: GpuBuilder| {
        let mut sandbox = Sandbox::new(gpu.build().context(CannotRun)?, &options)?;
        set_up(&mut sandbox);
        match &file {
            // Before the window, so that a damaged one gives an exit status.
            Some(scene) if is_scene(scene) => sandbox.open_scene(scene)?,
            Some(file) => sandbox.engine_mut().open(file),
            None => {}
        }
        let engine = sandbox.engine_mut();
        if file.as_deref().is_some_and(is_scene) {
            engine.show("scene");
        }
        if let Some(view) = &arguments.view {
            engine
                .run(&format!("view {view}"))
                .context(format!("--view {view}"))
                .context(CannotRun)?;
        }
        Ok(sandbox)
    };
    match events {
        Some(events) => window::run(events, arguments.frames, Box::new(|w| start(gpu.window(w)))),
        None => run_headless(Headless::new(start(gpu)?, SCREEN)?, arguments),
    }
}

fn existing(path: &Path) -> Result<PathBuf> {
    let found = path.metadata().and_then(|_| std::path::absolute(path));
    found.with_context(|| format!("cannot open {}", path.display()))
}

fn run_headless(mut screen: Headless, arguments: &Arguments) -> Result<()> {
    let render_thread = NonBlocking::logged();
    for _ in 0..arguments.frames.unwrap_or(0) {
        screen.step(FRAME.as_secs_f64(), Vec::new())?;
    }
    let Some(path) = &arguments.screenshot else { return Ok(()) };

    // egui takes a few frames to find the sizes of things.
    let deadline = Instant::now() + PATIENCE;
    let mut calm_frames = 0;
    while calm_frames < 4 {
        screen.step(FRAME.as_secs_f64(), Vec::new())?;
        calm_frames += 1;
        if Instant::now() > deadline {
            log::warn!("some things were still loading after {} s", PATIENCE.as_secs());
            break;
        } else if screen.sandbox.is_busy() {
            calm_frames = 0;
            thread::sleep(FRAME);
        }
    }
    drop(render_thread);
    let png = encode_png(SCREEN, screen.screenshot()?.as_flattened())?;
    Ok(write_atomically(path, |file| file.write_all(&png))?)
}

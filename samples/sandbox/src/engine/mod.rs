//! What all views share.

pub(crate) mod commands;
pub(crate) mod components;
pub(crate) mod format;
pub(crate) mod history;
pub(crate) mod stage;

use std::{
    fmt,
    path::{Path, PathBuf},
    time::Duration,
};

use anyhow::Context as _;
use kelson_gfx::{
    Gpu, TextureCache,
    debug::Drawer,
    model::ModelCache,
    physics::Simulation,
    pipelines::HotReload,
    previews::{IconCache, Previews},
    runtime::Handle,
    scene::{Entity, Scene},
    streaming::Streamer,
};
use log::Level;

use crate::{
    Commands, Components, LogBook, Options, Settings,
    engine::{history::History, stage::Stage},
    frame_times::FrameTimes,
    notices::Notices,
};

/// How often work in flight is looked at.
const POLL: Duration = Duration::from_millis(15);

/// In bytes, until the user chooses another.
pub(crate) const STREAMING_BUDGET: u64 = 1 << 30;

/// The running engine, and the sandbox's services.
///
/// ```no_run
/// use kelson_sandbox::gfx::scene::{Animation, ModelInstance, Name};
///
/// kelson_sandbox::main(|sandbox| {
///     let engine = sandbox.engine_mut();
///     let fox = ModelInstance::new(engine.models.load("Fox.glb"));
///     let fox = engine.scene.world.spawn((Name::new("fox"), fox, Animation::default()));
///     engine.selected = Some(fox);
///     engine.show("scene");
/// });
/// ```
#[non_exhaustive]
pub struct Engine {
    /// The device and the scheduler.
    pub gpu: Gpu,
    /// Every thumbnail, and every texture that is not streamed.
    pub textures: TextureCache,
    /// Streams the textures of the scene's models. The sandbox updates it in each frame.
    pub streamer: Streamer,
    /// How each type of file is shown in the assets.
    pub previews: Previews,
    /// The pictures of the types' icons.
    pub icons: IconCache,
    /// Every model that comes from a file.
    pub models: ModelCache,
    /// What the scene view draws and the tree lists. The sandbox updates it in each frame.
    pub scene: Scene,
    /// The entity whose components the tree shows.
    pub selected: Option<Entity>,
    /// The types of component that the tree can edit and a scene file can hold.
    pub components: Components,
    /// The ragdolls' world, which keeps the scene's time. The overlays show all that is in it.
    pub physics: Simulation,
    /// Draws over the scene, from any thread. Each of its channels gets a switch.
    pub debug: Drawer,
    /// The console's commands.
    pub commands: Commands,
    /// What is kept from run to run.
    pub settings: Settings,
    /// What the log view shows.
    pub log: LogBook,
    pub(crate) stage: Stage,
    pub(crate) history: History,
    pub(crate) hot_reload: HotReload,
    /// The sources of the built-in shaders.
    pub(crate) shaders: PathBuf,
    /// Where views keep copies of unsaved work.
    pub(crate) drafts: Option<PathBuf>,
    pub(crate) frame_times: FrameTimes,
    pub(crate) notices: Notices,
    pub(crate) requests: Vec<Request>,
    pub(crate) view_names: Vec<&'static str>,
    /// Something on the screen is still on its way. Cleared before each frame.
    pub(crate) busy: bool,
    pub(crate) ctx: egui::Context,
}

impl fmt::Debug for Engine {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Engine").field("scene", &self.scene).finish_non_exhaustive()
    }
}

/// What the sandbox does once the frame is laid out.
pub(crate) enum Request {
    Show(String),
    /// Brings a view to the front, and leaves the keyboard where it is.
    Reveal(&'static str),
    Open(PathBuf),
    ResetLayout,
    Undo,
    Redo,
    Quit,
}

impl Engine {
    pub(crate) fn new(gpu: Gpu, options: &Options, settings: Settings) -> anyhow::Result<Self> {
        // SAFETY: running the shaders that its user edits is what this tool is for.
        let hot_reload = unsafe { gpu.hot_reload(&options.shaders) };
        let textures = TextureCache::builder(&gpu).watch(true).build()?;
        let streamer = Streamer::new(&textures, STREAMING_BUDGET);
        let mut physics = Simulation::new();
        physics.add_ground(0.0);
        let kept = options.settings.as_ref().filter(|_| options.save_settings);
        Ok(Self {
            models: ModelCache::new(gpu.scheduler()),
            scene: Scene::streamed(&streamer, false)?,
            streamer,
            selected: None,
            components: Components::standard(),
            physics,
            debug: Drawer::new(),
            stage: Stage::new(gpu.scheduler()),
            history: History::default(),
            previews: Previews::new(&textures),
            icons: IconCache::new(&gpu),
            textures,
            commands: Commands::standard(),
            settings,
            log: options.log.clone(),
            hot_reload: hot_reload.context("cannot watch the shaders")?,
            shaders: options.shaders.clone(),
            drafts: kept.map(|settings| settings.with_extension("drafts")),
            frame_times: FrameTimes::new(&gpu),
            notices: Notices::default(),
            requests: Vec::new(),
            view_names: Vec::new(),
            busy: false,
            ctx: egui::Context::default(),
            gpu,
        })
    }

    /// Brings a view to the front. If none has that name, a message says so.
    pub fn show(&mut self, view: &str) {
        self.requests.push(Request::Show(view.into()));
    }

    /// Opens a file in the view that takes its type. A relative path starts at the assets' folder.
    pub fn open(&mut self, path: impl AsRef<Path>) {
        self.requests.push(Request::Open(self.settings.folder.join(path)));
    }

    /// Shows a folder in the assets. A relative one starts at the folder shown now.
    pub fn browse(&mut self, folder: impl AsRef<Path>) {
        for part in folder.as_ref().components() {
            match part {
                std::path::Component::ParentDir => _ = self.settings.folder.pop(),
                std::path::Component::CurDir => {}
                part => self.settings.folder.push(part),
            }
        }
        self.ctx.request_repaint();
    }

    /// Ends the sandbox, unless a view holds unsaved work.
    pub fn quit(&mut self) {
        self.requests.push(Request::Quit);
    }

    /// Shows a message for a few seconds, and logs it.
    pub fn notify(&mut self, level: Level, text: impl Into<String>) {
        let text = text.into();
        if self.notices.add(level, &text) {
            self.log.add(level, "sandbox", &text);
        }
        self.ctx.request_repaint();
    }

    /// Says that a view is showing work in progress. Another frame follows soon, and a screenshot
    /// waits.
    pub fn mark_busy(&mut self) {
        self.busy = true;
        self.ctx.request_repaint_after(POLL);
    }

    /// Has this frame draw and play the scene even if it is hidden, for a view that measures the frame.
    pub(crate) fn measure_scene(&mut self) {
        self.frame_times.needs_scene = true;
        if self.settings.scene.playing && !self.scene.world.is_empty() {
            self.ctx.request_repaint();
        }
    }

    /// Takes a handle out of its slot if it has finished, and else [marks busy](Self::mark_busy).
    pub fn take_finished<T>(&mut self, slot: &mut Option<Handle<T>>) -> Option<Handle<T>> {
        let finished = slot.take_if(|handle| handle.is_finished());
        if slot.is_some() {
            self.mark_busy();
        }
        finished
    }

    /// egui's clock, in seconds.
    pub fn now(&self) -> f64 {
        self.ctx.input(|input| input.time)
    }
}

//! The views, the dock and the engine, run one frame at a time.

use std::{fmt, mem, path::Path, time::Duration};

use anyhow::{Context as _, Result};
use egui::{PlatformOutput, RawInput, Ui};
use kelson_gfx::{
    Gpu,
    egui::{Painting, UiRenderer},
    rhi::{Attachment, Encoder, Image, PassDesc, Targets},
    runtime::Handle,
};
use log::Level;

use crate::{
    Engine, Options, Theme, View, chrome,
    dock::Dock,
    engine::{Request, format::is_scene},
    input::InputQueue,
    layout::Layout,
    scene_file::SceneFile,
    settings_file::SettingsFile,
    views,
};

/// With no input, frames are this far apart. They notice new log lines and changes on disk.
const IDLE: Duration = Duration::from_millis(400);

/// The largest side of the font atlas. Every device has images of this size.
const ATLAS_SIDE: usize = 4096;

/// The whole tool, apart from its window. [`main`](crate::main) gives it one, and
/// [`Headless`](crate::Headless) runs it without.
pub struct Sandbox {
    views: Vec<Box<dyn View>>,
    dock: Dock,
    input: InputQueue,
    renderer: UiRenderer,
    painting: Option<Painting>,
    settings_file: SettingsFile,
    scene_file: SceneFile,
    /// The theme that egui has been given.
    theme: Option<Theme>,
    repaint_after: Duration,
    has_quit: bool,
    engine: Engine,
}

impl Sandbox {
    /// Reads the settings and makes the built-in views.
    ///
    /// # Errors
    /// If a thread cannot be started, or the device fails.
    pub fn new(gpu: Gpu, options: &Options) -> Result<Self> {
        let (mut settings_file, settings, problem) =
            options.settings.as_deref().map(SettingsFile::open).unwrap_or_default();
        settings_file.path.take_if(|_| !options.save_settings);
        let mut engine = Engine::new(gpu, options, settings)?;
        engine.ctx.set_zoom_factor(engine.settings.zoom);
        if let Some(folder) = &options.folder {
            engine.browse(std::path::absolute(folder)?);
        }
        problem.into_iter().for_each(|problem| engine.notify(Level::Warn, problem));
        if options.sample_scene {
            engine.spawn_first_scene();
        }
        let views = views::all(&mut engine)?;
        engine.view_names = views.iter().map(|view| view.name()).collect();
        Ok(Self {
            views,
            dock: Dock::new(&engine.settings.layout, &engine.view_names),
            input: InputQueue::default(),
            renderer: UiRenderer::new(&engine.gpu),
            painting: None,
            settings_file,
            scene_file: SceneFile::new(&engine),
            theme: None,
            repaint_after: Duration::ZERO,
            has_quit: false,
            engine,
        })
    }

    /// Adds a view of your own, or replaces the one of that name. It appears in the View menu, and
    /// where the saved layout has it.
    pub fn add_view(&mut self, view: impl View + 'static) {
        if let Some(old) = self.views.iter_mut().find(|old| old.name() == view.name()) {
            *old = Box::new(view);
            return;
        }
        self.engine.view_names.push(view.name());
        self.views.push(Box::new(view));
        self.dock = Dock::new(&self.engine.settings.layout, &self.engine.view_names);
    }

    /// The running engine.
    pub fn engine(&self) -> &Engine {
        &self.engine
    }

    /// The running engine, to change.
    pub fn engine_mut(&mut self) -> &mut Engine {
        &mut self.engine
    }

    /// egui's context.
    pub fn context(&self) -> &egui::Context {
        &self.engine.ctx
    }

    /// Whether the last frame showed work in progress.
    pub fn is_busy(&self) -> bool {
        self.engine.busy || self.engine.gpu.pipelines().iter().any(|p| !p.handle().is_finished())
    }

    /// Whether the user has asked to quit, and every view has agreed.
    pub fn has_quit(&self) -> bool {
        self.has_quit
    }

    /// Saves the settings and ends. Unlike all else, it blocks.
    ///
    /// # Errors
    /// If the settings cannot be written.
    pub fn finish(mut self) -> Result<()> {
        self.settings_file.finish(&self.engine.settings).context("the settings were not saved")
    }

    /// Opens a scene before the first frame. It blocks.
    pub(crate) fn open_scene(&mut self, path: &Path) -> Result<()> {
        self.scene_file.open_now(path, &mut self.engine)
    }

    /// For the window.
    pub(crate) fn title(&self) -> String {
        format!("{} - Kelson sandbox", self.scene_file.title(&self.engine))
    }

    pub(crate) fn warm_up(&self, targets: Targets) -> Handle<()> {
        self.renderer.warm_up(targets)
    }

    /// How long the next frame can wait if there is no input.
    pub(crate) fn repaint_after(&self) -> Duration {
        self.repaint_after.min(IDLE)
    }

    /// Begins a frame: takes the input and lays out the views.
    pub(crate) fn update(&mut self, mut input: RawInput) -> Result<PlatformOutput> {
        let ctx = self.engine.ctx.clone();
        self.engine.frame_times.end_frame();
        let scope = self.engine.frame_times.begin("egui");
        self.engine.busy = false;
        input.max_texture_side = Some(ATLAS_SIDE);
        input.events = self.input.next_frame(mem::take(&mut input.events));
        let theme = self.engine.settings.theme;
        if self.theme.replace(theme) != Some(theme) {
            theme.apply(&ctx);
        }
        let mut output = ctx.run_ui(input, |ui| self.ui(ui));
        self.engine.frame_times.end(scope);

        let scope = self.engine.frame_times.begin("tessellation");
        self.painting = Some(self.renderer.prepare(&ctx, &mut output)?);
        self.engine.frame_times.end(scope);
        let delays = output.viewport_output.values().map(|viewport| viewport.repaint_delay);
        self.repaint_after = delays.min().unwrap_or(IDLE);
        Ok(output.platform_output)
    }

    /// Records the views' own GPU work.
    pub(crate) fn record(&mut self, cmd: &mut Encoder) {
        for view in &mut self.views {
            let scope = self.engine.frame_times.begin(view.name());
            if let Err(error) = view.record(cmd, &mut self.engine) {
                self.engine.notify(Level::Error, format!("The {} view: {error:#}", view.name()));
            }
            self.engine.frame_times.end(scope);
        }
    }

    /// Paints the frame that was laid out last.
    pub(crate) fn paint(&mut self, cmd: &mut Encoder, target: &Image) -> Result<()> {
        let scope = self.engine.frame_times.begin("painting");
        let behind = self.engine.settings.theme.palette().chrome.to_normalized_gamma_f32();
        let desc = PassDesc::new("egui").color(Attachment::clear(target, behind));
        cmd.render(&desc, |pass| self.painting.iter().try_for_each(|ui| ui.draw(pass)))?;
        self.engine.frame_times.end(scope);
        Ok(())
    }

    fn ui(&mut self, ui: &mut Ui) {
        for file in ui.input(|input| input.raw.dropped_files.clone()) {
            self.engine.open(file.path());
        }
        for view in &mut self.views {
            let scope = self.engine.frame_times.begin(view.name());
            view.update(ui.ctx(), &mut self.engine);
            self.engine.frame_times.end(scope);
        }
        self.scene_file.take_keys(ui.ctx(), &mut self.engine, self.dock.editor_has_keys());
        chrome::show(ui, &mut self.engine, &mut self.dock, &mut self.scene_file);
        self.serve_requests();
        self.dock.ui(ui, &mut self.views, &mut self.engine);
        self.scene_file.update(ui.ctx(), &mut self.engine);
        self.engine.notices.show(ui.ctx());

        let settings = &mut self.engine.settings;
        (settings.layout, settings.zoom) = (self.dock.layout(), ui.ctx().zoom_factor());
        self.settings_file.update(&mut self.engine);
        let waiting = !self.engine.requests.is_empty() || !self.input.is_empty();
        if waiting || self.theme != Some(self.engine.settings.theme) {
            self.engine.mark_busy();
        }
    }

    fn serve_requests(&mut self) {
        let Self { views, engine, dock, scene_file, .. } = self;
        for request in mem::take(&mut engine.requests) {
            match request {
                Request::Show(name) => {
                    if let Some(view) = views.iter_mut().find(|view| view.name() == name) {
                        view.focus();
                        dock.show(&name);
                    } else {
                        engine.notify(Level::Warn, format!("There is no view {name:?}."));
                    }
                }
                Request::Reveal(name) => dock.show(name),
                Request::Open(path) if is_scene(&path) => scene_file.open(&path, engine),
                Request::Open(path) => {
                    // The editor takes any file, so it is asked last.
                    let (editor, others): (Vec<_>, Vec<_>) =
                        views.iter_mut().partition(|view| view.name() == "editor");
                    let offer =
                        |view: &mut Box<dyn View>| view.open(&path, engine).then(|| view.name());
                    others
                        .into_iter()
                        .chain(editor)
                        .find_map(offer)
                        .inspect(|name| dock.show(name));
                }
                Request::ResetLayout => *dock = Dock::new(&Layout::default(), &engine.view_names),
                Request::Undo => engine.undo(),
                Request::Redo => engine.redo(),
                Request::Quit if views.iter_mut().all(|view| view.may_quit(engine)) => {
                    self.has_quit = scene_file.may_quit(engine);
                }
                Request::Quit => scene_file.stay(),
            }
        }
    }
}

impl Drop for Sandbox {
    fn drop(&mut self) {
        self.scene_file.close(&mut self.engine);
    }
}

impl fmt::Debug for Sandbox {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Sandbox").field("views", &self.engine.view_names).finish_non_exhaustive()
    }
}

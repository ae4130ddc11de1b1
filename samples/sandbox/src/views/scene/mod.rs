//! The viewport: the engine's scene through an orbit camera.

mod handles;
mod legend;
mod overlays;

use std::{mem, path::Path, time::Duration};

use egui::{
    Button, DragValue, Id, Key, Label, PointerButton, Pos2, Rect, Response, RichText, Sense,
    StrokeKind, Ui,
};
use kelson_gfx::{
    Camera,
    debug::DebugRenderer,
    egui::Picture,
    glam::{Vec2, Vec3},
    rhi::{self, Encoder, Image},
    scene::InstanceRenderer,
};
use log::Level;
use serde::{Deserialize, Serialize};

use crate::{
    DraggedFile, Engine, View,
    engine::{
        format::Viewpoint,
        stage::{self, Preset, Thing, is_model, places::Ray},
    },
    viewport,
    widgets::{Side, counted, empty, footer, from_right, toolbar},
};
use handles::{HandleOptions, SelectionHandles};

/// What the Step button adds.
const STEP: Duration = Duration::from_micros(16_667);
/// After a slower frame than this, the scene falls behind the clock.
const LONGEST_STEP: f64 = 0.1;
/// Of the window's sides, for a scene that is measured before it has been in sight.
const HIDDEN_SHARE: f32 = 0.6;

#[derive(Default)]
pub(super) struct Viewport {
    image: Option<Image>,
    /// In points, when it was last in sight.
    size: Option<egui::Vec2>,
    /// Set by a frame that shows the picture, for that frame's recording.
    camera: Option<Camera>,
    /// The time that this frame adds. None passes while the view is hidden.
    elapsed: Duration,
    /// The clock in the last frame, and the seconds since the one before.
    clock: (f64, f64),
    /// Made for the first recording.
    lines: Option<DebugRenderer>,
    handles: SelectionHandles,
    kept: Kept,
    wants_focus: bool,
}

/// What it keeps in the settings.
#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
struct Kept {
    camera: Viewpoint,
    handles: HandleOptions,
    hides_legend: bool,
}

fn glam(vector: egui::Vec2) -> Vec2 {
    Vec2::new(vector.x, vector.y)
}

/// A camera and the part of the screen that it fills.
#[derive(Clone, Copy)]
struct Window {
    camera: Camera,
    rect: Rect,
}

impl Window {
    fn ray(&self, at: Pos2) -> Ray {
        Ray::through(&self.camera, glam((at - self.rect.min) / self.rect.size()))
    }

    fn project(&self, point: Vec3) -> Option<Pos2> {
        let at = self.camera.project(point, glam(self.rect.size())).filter(|at| at.is_finite())?;
        Some(self.rect.min + egui::vec2(at.x, at.y))
    }
}

impl Viewport {
    pub(super) fn new(engine: &mut Engine) -> Self {
        let kept: Kept = engine.settings.state("scene").unwrap_or_default();
        engine.stage.orbit = kept.camera.orbit();
        Self { kept, ..Self::default() }
    }

    fn toolbar(&mut self, ui: &mut Ui, engine: &mut Engine) {
        toolbar(ui, 1100.0, |ui, side| match side {
            Side::Left => {
                let playing = &mut engine.settings.scene.playing;
                let button = Button::new(if *playing { "Pause" } else { "Play" });
                *playing ^= ui.add(button.min_size([54.0, 0.0].into())).clicked();
                if ui.add_enabled(!*playing, Button::new("Step")).clicked() {
                    self.elapsed = STEP;
                }
                ui.separator();
                overlays::switches(ui, engine);
            }
            Side::Right => {
                let wrapped = ui.layout().with_main_wrap(true);
                ui.with_layout(wrapped, |ui| {
                    ui.menu_button("Camera", |ui| camera_menu(ui, engine));
                    let mut shows_legend = !self.kept.hides_legend;
                    ui.toggle_value(&mut shows_legend, "Legend")
                        .on_hover_text("Explains the overlays");
                    self.kept.hides_legend = !shows_legend;
                    ui.separator();
                    self.kept.handles.ui(ui);
                });
            }
        });
    }

    fn picture(&mut self, ui: &mut Ui, engine: &mut Engine, rect: Rect) -> rhi::Result<()> {
        self.size = Some(rect.size());
        Picture::new(self.fit_image(engine, rect.size())?).paint_at(ui, rect);
        Ok(())
    }

    /// Goes on as if it were in sight, for a view that measures the frame.
    fn run_hidden(&mut self, engine: &Engine) -> rhi::Result<()> {
        let size = self.size.unwrap_or(engine.ctx.content_rect().size() * HIDDEN_SHARE);
        self.fit_image(engine, size)?;
        self.camera = Some(engine.stage.orbit.camera(size.x / size.y));
        if engine.settings.scene.playing {
            self.elapsed = Duration::from_secs_f64(self.clock.1);
        }
        Ok(())
    }

    /// `size` is in points.
    fn fit_image(&mut self, engine: &Engine, size: egui::Vec2) -> rhi::Result<&Image> {
        viewport::fit(&mut self.image, "viewport", picture_size(engine, size), engine)
    }
}

/// In pixels.
fn picture_size(engine: &Engine, points: egui::Vec2) -> [u32; 2] {
    let share = if engine.settings.scene.half_size { 0.5 } else { 1.0 };
    viewport::pixels(points * share, engine)
}

fn camera_menu(ui: &mut Ui, engine: &mut Engine) {
    let selected = engine.selection();
    let frame = Button::new("Look at the selection").shortcut_text("F");
    if ui.add_enabled(selected.is_some(), frame).clicked() {
        selected.inspect(|&entity| engine.look_at(entity));
    }
    if ui.add(Button::new("Back to the start").shortcut_text("Home")).clicked() {
        engine.stage.orbit = stage::home();
    }
    ui.separator();
    ui.checkbox(&mut engine.settings.scene.half_size, "Half resolution");
}

fn status(ui: &mut Ui, engine: &mut Engine) {
    from_right(ui, |ui| {
        let mut stops = engine.scene.exposure.log2();
        let exposure = DragValue::new(&mut stops).speed(0.02).fixed_decimals(1).suffix(" EV");
        let exposure = exposure.range(-8.0..=8.0).clamp_existing_to_range(false);
        if ui.add(exposure).on_hover_text("Exposure").changed() {
            engine.set_exposure(stops.exp2());
        }
        let stats = engine.scene.renderer().map(InstanceRenderer::stats).unwrap_or_default();
        let time = engine.scene.time().as_secs_f32();
        let draws = counted(stats.draws, "draw");
        let parts = format!("{} of {} in view", stats.visible, counted(stats.parts, "part"));
        let text = RichText::new(format!("{time:.2} s · {parts} · {draws}")).weak();
        let layout = egui::Layout::left_to_right(egui::Align::Center);
        ui.with_layout(layout, |ui| ui.add(Label::new(text).truncate()));
    });
}

/// Moves the camera by the mouse, and acts on the keys.
fn steer(ui: &Ui, engine: &mut Engine, area: &Response, drag: egui::Vec2) {
    viewport::steer(ui, &mut engine.stage.orbit, area, drag);
    let pressed = |key| area.has_focus() && ui.input(|input| input.key_pressed(key));
    engine.settings.scene.playing ^= pressed(Key::Space);
    if pressed(Key::Home) {
        engine.stage.orbit = stage::home();
    }
    match engine.selection() {
        Some(entity) if pressed(Key::F) => engine.look_at(entity),
        Some(entity) if pressed(Key::Delete) => engine.delete(entity),
        _ => {}
    }
}

/// Spawns what is dropped, on the ground under the pointer.
fn take_drops(ui: &Ui, engine: &mut Engine, area: &Response, window: Window) {
    let preset = area.dnd_hover_payload::<Preset>().map(|preset| Thing::Preset(*preset));
    let file = area.dnd_hover_payload::<DraggedFile>();
    let model = file.as_ref().filter(|file| is_model(&file.0)).map(|it| Thing::Model(it.0.clone()));
    let (pointer, released) = ui.input(|it| (it.pointer.latest_pos(), it.pointer.any_released()));
    let Some((thing, pointer)) = preset.or(model).zip(pointer) else {
        return file.filter(|_| released).into_iter().for_each(|file| engine.open(&file.0));
    };
    let at = window.ray(pointer).on_ground(engine.stage.orbit.distance * 4.0);
    if released {
        let is_shifted = ui.input(|input| input.modifiers.shift);
        match thing {
            Thing::Model(path) if is_shifted => engine.spawn(Thing::Ragdoll(path), Some(at)),
            thing => engine.spawn(thing, Some(at)),
        };
        area.request_focus();
    } else {
        let accent = ui.visuals().hyperlink_color;
        ui.painter().rect_stroke(area.rect, 0, (2.0, accent), StrokeKind::Inside);
        let ring = (0..32).map(|step| Vec2::from_angle(step as f32 * std::f32::consts::TAU / 32.0));
        let ring = ring.filter_map(|it| window.project(at + Vec3::new(it.x, 0.0, it.y) * 0.5));
        ui.painter().add(egui::Shape::closed_line(ring.collect(), (2.0, accent)));
    }
}

impl View for Viewport {
    fn name(&self) -> &'static str {
        "scene"
    }

    fn focus(&mut self) {
        self.wants_focus = true;
    }

    fn open(&mut self, path: &Path, engine: &mut Engine) -> bool {
        is_model(path).then(|| engine.spawn(Thing::Model(path.into()), None)).is_some()
    }

    fn update(&mut self, _: &egui::Context, engine: &mut Engine) {
        let now = engine.now();
        self.clock = (now, (now - self.clock.0).clamp(0.0, LONGEST_STEP));
        self.camera = None;
        self.kept.camera.set(engine.stage.orbit);
        engine.settings.set_state("scene", &self.kept);
        if engine.world_is_loading() {
            engine.mark_busy();
        }
    }

    fn ui(&mut self, ui: &mut Ui, engine: &mut Engine) {
        self.toolbar(ui, engine);
        footer(ui, "scene status", |ui| ui.horizontal(|ui| status(ui, engine)));
        let Some(rect) = viewport::area(ui) else { return };
        let area = ui.interact(rect, Id::unique("viewport"), Sense::click_and_drag());
        if mem::take(&mut self.wants_focus) || area.is_pointer_button_down_on() || area.clicked() {
            area.request_focus();
        }
        let size = picture_size(engine, rect.size());
        self.handles.update(ui, engine, &area, size, &mut self.kept.handles);
        let drag = if self.handles.has_pointer() { egui::Vec2::ZERO } else { area.drag_delta() };
        steer(ui, engine, &area, drag);
        let window = Window { camera: engine.stage.orbit.camera(rect.aspect_ratio()), rect };
        // Not `clicked`, which Enter and Space are too.
        let is_clicked = area.clicked_by(PointerButton::Primary) && !self.handles.has_pointer();
        if let Some(at) = area.hover_pos().filter(|_| is_clicked) {
            engine.selected = window.ray(at).pick(&engine.scene.world);
        }

        if engine.scene.world.is_empty() {
            self.image = None;
            ui.painter().rect_filled(rect, 5, ui.visuals().extreme_bg_color);
            empty(ui, "The scene is empty", "Use the spawner, or drag a model here.");
        } else if let Err(error) = self.picture(ui, engine, rect) {
            engine.notify(Level::Error, format!("The scene cannot be shown: {error}"));
        } else {
            self.camera = Some(window.camera);
            if engine.settings.scene.playing {
                self.elapsed = Duration::from_secs_f64(self.clock.1);
                ui.ctx().request_repaint();
            }
            if !self.kept.hides_legend {
                legend::show(ui, engine, rect);
            }
        }
        take_drops(ui, engine, &area, window);
    }

    fn record(&mut self, cmd: &mut Encoder, engine: &mut Engine) -> anyhow::Result<()> {
        if self.camera.is_none() && engine.frame_times.needs_scene && !engine.scene.world.is_empty()
        {
            self.run_hidden(engine)?;
        }
        let elapsed = mem::take(&mut self.elapsed);
        engine.physics.forces.set_enabled(engine.settings.scene.forces);
        engine.step_world(elapsed)?;
        let shown = self.camera.take().zip(self.image.as_ref());
        if shown.is_some() {
            overlays::draw(engine);
        }
        let lines =
            self.lines.get_or_insert_with(|| DebugRenderer::with_gpu(&engine.gpu, &engine.debug));
        lines.prepare(elapsed)?;
        if let Some((camera, image)) = shown {
            engine.scene.render_with(cmd, image, &camera, |pass, it| lines.draw(pass, it))?;
        }
        if engine.world_is_loading() || !lines.is_complete() {
            engine.mark_busy();
        }
        Ok(())
    }
}

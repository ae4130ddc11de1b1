//! A recording of debug drawing, in a player.

mod controls;
mod recording;

use std::{
    mem,
    path::{Path, PathBuf},
    time::Duration,
};

use egui::{Context, EventFilter, Frame, Id, Margin, Panel, ScrollArea, Sense, Ui};
use kelson_gfx::{
    Color, DepthOrder,
    debug::DebugView,
    egui::Picture,
    rhi::{self, Attachment, Encoder, Image, ImageDesc, PassDesc, vk},
    runtime::{Handle, Priority},
};
use log::Level;

use crate::{
    Engine, View,
    file_dialog::{Answer, FileDialog},
    viewport,
    widgets::{dropped_file, empty, file_name, footer, unbroken},
};
use recording::{Opened, Recording};

const SUFFIX: &str = ".kdr";
/// That of `kelson replay`. Recordings are drawn for a dark ground, whatever the theme.
const BACKGROUND: Color = Color::hex(0x14171f);
/// After a slower frame than this, playback falls behind the clock.
const LONGEST_STEP: f32 = 0.25;

#[derive(Default)]
pub(super) struct ReplayView {
    path: PathBuf,
    opening: Option<(PathBuf, Handle<Opened>)>,
    recording: Option<Recording>,
    dialog: Option<FileDialog>,
    color: Option<Image>,
    depth: Option<Image>,
    /// Set by a frame that shows the picture, for that frame's commands.
    view: Option<(DebugView, DepthOrder)>,
    wants_focus: bool,
}

impl ReplayView {
    fn open_button(&mut self, ui: &mut Ui, engine: &mut Engine) {
        if ui.button("Open…").clicked() {
            let dialog = FileDialog::open("Open a recording", &engine.settings.folder);
            self.dialog = Some(dialog.suffix(SUFFIX));
            engine.mark_busy();
        }
    }

    fn start_opening(&mut self, path: PathBuf, engine: &mut Engine) {
        let file = path.clone();
        let task = engine.gpu.scheduler().task().name("open recording").priority(Priority::High);
        self.opening = Some((path, task.try_spawn(move || Opened::read(&file))));
        engine.mark_busy();
    }

    fn finish_opening(&mut self, engine: &mut Engine) {
        let Some((path, opened)) = self.opening.take_if(|(_, it)| it.is_finished()) else {
            return self.opening.iter().for_each(|_| engine.mark_busy());
        };
        if let Some(error) = opened.error() {
            engine.notify(Level::Warn, format!("Cannot open {}: {error}.", file_name(&path)));
        } else if let Some(file) = opened.try_get() {
            self.recording = Some(Recording::new(file.clone(), &engine.gpu));
            self.path = path;
            self.wants_focus = true;
        }
    }

    fn picture(&mut self, ui: &mut Ui, engine: &mut Engine) -> rhi::Result<()> {
        let Some(recording) = &mut self.recording else { return Ok(()) };
        let Some(rect) = viewport::area(ui) else { return Ok(()) };
        let area = ui.interact(rect, Id::unique("replay"), Sense::click_and_drag());
        if mem::take(&mut self.wants_focus) {
            area.request_focus();
        }
        if area.has_focus() {
            let keys = EventFilter {
                horizontal_arrows: true,
                vertical_arrows: true,
                ..Default::default()
            };
            ui.memory_mut(|memory| memory.set_focus_lock_filter(area.id, keys));
            controls::keys(ui, recording);
        }
        viewport::steer(ui, &mut recording.orbit, &area, area.drag_delta());
        let elapsed = ui.input(|input| input.unstable_dt.clamp(0.0, LONGEST_STEP));
        recording.update(Duration::from_secs_f32(elapsed), engine)?;

        let size = viewport::pixels(rect.size(), engine);
        Picture::new(viewport::fit(&mut self.color, "replay", size, engine)?).paint_at(ui, rect);
        let recorded = recording.file.position.view;
        let view = recording.file.camera.view(recorded, &mut recording.orbit, size);
        self.view = Some((view.into(), view.camera.depth_order));
        Ok(())
    }
}

impl View for ReplayView {
    fn name(&self) -> &'static str {
        "replay"
    }

    fn focus(&mut self) {
        self.wants_focus = true;
    }

    fn open(&mut self, path: &Path, engine: &mut Engine) -> bool {
        let takes = file_name(path).to_lowercase().ends_with(SUFFIX);
        if takes {
            self.start_opening(path.into(), engine);
        }
        takes
    }

    fn update(&mut self, ctx: &Context, engine: &mut Engine) {
        self.view = None;
        if let Some(answer) = self.dialog.as_mut().and_then(|dialog| dialog.show(ctx, engine)) {
            self.dialog = None;
            if let Answer::Chosen(path) = answer {
                self.start_opening(path, engine);
            }
        }
        self.finish_opening(engine);
    }

    fn ui(&mut self, ui: &mut Ui, engine: &mut Engine) {
        dropped_file(ui).into_iter().for_each(|file| engine.open(file));
        let Some(recording) = &mut self.recording else {
            let advice = "Double-click a .kdr file in the assets, or drag it here.";
            empty(ui, "No recording is open", advice);
            ui.vertical_centered(|ui| self.open_button(ui, engine));
            return;
        };
        // After a click on a button, Space and the arrows are still the player's.
        self.wants_focus |= ui.ui_contains_pointer() && ui.input(|it| it.pointer.any_released());
        footer(ui, "timeline", |ui| controls::timeline(ui, recording, &file_name(&self.path)));
        ui.horizontal_wrapped(|ui| {
            self.recording.iter_mut().for_each(|recording| controls::toolbar(ui, recording));
            unbroken(ui, 64.0, |ui| self.open_button(ui, engine));
        });
        if let Some(recording) =
            self.recording.as_ref().filter(|it| !it.file.drawer.channels().is_empty())
        {
            let frame = Frame::new().inner_margin(Margin { left: 8, ..Margin::ZERO });
            let panel = Panel::right("channels").frame(frame).show_separator_line(false);
            panel.default_size(130.0).show(ui, |ui| {
                ui.weak("Channels");
                ui.style_mut().wrap_mode = Some(egui::TextWrapMode::Truncate);
                ScrollArea::vertical()
                    .auto_shrink(false)
                    .show(ui, |ui| controls::channels(ui, recording));
            });
        }
        if let Err(error) = self.picture(ui, engine) {
            engine.notify(Level::Error, format!("The recording cannot be shown: {error}"));
        }
    }

    fn record(&mut self, cmd: &mut Encoder, engine: &mut Engine) -> anyhow::Result<()> {
        let (Some((view, order)), Some(color), Some(recording)) =
            (self.view, &self.color, &self.recording)
        else {
            return Ok(());
        };
        let depth = match self.depth.take().filter(|depth| depth.size() == color.size()) {
            Some(depth) => depth,
            None => {
                let desc = ImageDesc::d2(vk::Format::D32_SFLOAT, color.size());
                let usage =
                    vk::ImageUsageFlags::DEPTH_STENCIL_ATTACHMENT | vk::ImageUsageFlags::SAMPLED;
                engine.gpu.device().create_image("replay depth", &desc.usage(usage))?
            }
        };
        let far = match order {
            DepthOrder::Normal => 1.0,
            DepthOrder::Reversed => 0.0,
        };
        let desc = PassDesc::new("replay")
            .color(Attachment::clear(color, BACKGROUND.to_linear()))
            .depth(Attachment::clear(&*self.depth.insert(depth), far));
        cmd.render(&desc, |pass| recording.renderer.draw(pass, view))?;
        if !recording.renderer.is_complete() {
            engine.mark_busy();
        }
        Ok(())
    }
}

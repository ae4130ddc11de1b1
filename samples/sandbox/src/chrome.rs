//! The menu bar and the status bar.

use egui::{Button, Frame, Key, KeyboardShortcut, Margin, Modifiers, Panel, RichText, Ui};

use crate::{
    Engine, Theme,
    dock::Dock,
    engine::Request,
    scene_file::SceneFile,
    view::title,
    widgets::{counted, from_right, millis},
};

const QUIT: KeyboardShortcut = KeyboardShortcut::new(Modifiers::COMMAND, Key::Q);
/// With the command key, these show the views in the order of the menu.
const DIGITS: [Key; 9] = {
    use Key::*;
    [Num1, Num2, Num3, Num4, Num5, Num6, Num7, Num8, Num9]
};

pub(crate) fn show(ui: &mut Ui, engine: &mut Engine, dock: &mut Dock, scene: &mut SceneFile) {
    let views = engine.view_names.clone();
    for (index, name) in views.iter().enumerate() {
        if shortcut(index).is_some_and(|keys| ui.input_mut(|i| i.consume_shortcut(&keys))) {
            engine.show(name);
        }
    }
    if ui.input_mut(|input| input.consume_shortcut(&QUIT)) {
        engine.quit();
    }

    let fill = engine.settings.theme.palette().chrome;
    let frame = Frame::new().fill(fill).inner_margin(Margin::symmetric(10, 3));
    Panel::top("menus").frame(frame).show_separator_line(false).show(ui, |ui| {
        egui::MenuBar::new().ui(ui, |ui| {
            ui.spacing_mut().button_padding.x = 7.0;
            ui.spacing_mut().item_spacing.x = 2.0;
            menus(ui, engine, scene, &views);
            ui.add_space(16.0);
            scene.label(ui, engine);
            if dock.maximised.is_some()
                && from_right(ui, |ui| ui.button("Show all views")).clicked()
            {
                dock.maximised = None;
            }
        });
    });
    scene.banner(ui, engine);
    Panel::bottom("status").frame(frame).show_separator_line(false).show(ui, |ui| {
        ui.spacing_mut().interact_size.y = 18.0;
        ui.horizontal(|ui| status(ui, engine));
    });
}

fn shortcut(view: usize) -> Option<KeyboardShortcut> {
    DIGITS.get(view).map(|&key| KeyboardShortcut::new(Modifiers::COMMAND, key))
}

fn menus(ui: &mut Ui, engine: &mut Engine, scene: &mut SceneFile, views: &[&str]) {
    ui.menu_button("File", |ui| {
        scene.file_menu(ui, engine);
        ui.separator();
        if ui.button("Browse the built-in shaders").clicked() {
            engine.browse(engine.shaders.clone());
            engine.show("assets");
        }
        ui.separator();
        if ui.add(Button::new("Quit").shortcut_text(ui.ctx().format_shortcut(&QUIT))).clicked() {
            engine.quit();
        }
    });
    ui.menu_button("Edit", |ui| scene.edit_menu(ui, engine));
    ui.menu_button("View", |ui| {
        for (index, name) in views.iter().enumerate() {
            let keys = shortcut(index).map(|keys| ui.ctx().format_shortcut(&keys));
            if ui.add(Button::new(title(name)).shortcut_text(keys.unwrap_or_default())).clicked() {
                engine.show(name);
            }
        }
        ui.separator();
        egui::gui_zoom::zoom_menu_buttons(ui);
        if ui.button("Reset the layout").clicked() {
            engine.requests.push(Request::ResetLayout);
        }
    });
    ui.menu_button("Theme", |ui| {
        for theme in Theme::ALL {
            ui.radio_value(&mut engine.settings.theme, theme, theme.name());
        }
    });
}

fn status(ui: &mut Ui, engine: &mut Engine) {
    let small = |text: String| RichText::new(text).small().weak();
    ui.spacing_mut().item_spacing.x = 16.0;
    ui.label(small(engine.gpu.device().adapter().name.clone()));
    ui.label(small(counted(engine.gpu.scheduler().workers(), "worker")));
    let [errors, warnings, ..] = engine.log.pages().counts;
    let colors = engine.settings.theme.palette();
    for (count, noun, color) in
        [(errors, "error", colors.red), (warnings, "warning", colors.yellow)]
    {
        let text = RichText::new(counted(count, noun)).small().color(color);
        if count > 0 && ui.add(Button::new(text).frame(false)).clicked() {
            engine.show("log");
        }
    }
    from_right(ui, |ui| {
        let gpu = engine.frame_times.recent_gpu().map_or("not timed".into(), millis);
        ui.label(small(format!("GPU {gpu}")))
            .on_hover_text("The graphics queue's work in a frame, the sandbox's own included");
        ui.label(small(format!("CPU {}", millis(engine.frame_times.recent_cpu()))))
            .on_hover_text("The render thread's work in a frame, without waiting for the display");
    });
}

//! The scene's menu entries, keys, banner and question.

use egui::{
    Button, Context, Frame, Id, Key, KeyboardShortcut, Label, Margin, Modal, Modifiers, Panel, Ui,
};

use super::{Destination, Next, OnDisk, Purpose, SceneFile};
use crate::{Engine, widgets::from_right};

#[derive(Clone, Copy, PartialEq)]
enum Action {
    New,
    Open,
    Save,
    SaveAs,
    Undo,
    Redo,
}

const SHIFTED: Modifiers = Modifiers::COMMAND.plus(Modifiers::SHIFT);
/// Those with Shift come first, since the others match with it too. A menu shows the last one.
const KEYS: [(Modifiers, Key, Action); 7] = [
    (SHIFTED, Key::S, Action::SaveAs),
    (SHIFTED, Key::Z, Action::Redo),
    (Modifiers::COMMAND, Key::N, Action::New),
    (Modifiers::COMMAND, Key::O, Action::Open),
    (Modifiers::COMMAND, Key::S, Action::Save),
    (Modifiers::COMMAND, Key::Z, Action::Undo),
    (Modifiers::COMMAND, Key::Y, Action::Redo),
];

impl SceneFile {
    fn act(&mut self, action: Action, engine: &mut Engine) {
        match action {
            Action::New => self.next = Some(Next::Empty),
            Action::Open => self.choose_file(Purpose::Open, engine),
            Action::Save => self.save(engine),
            Action::SaveAs => self.choose_file(Purpose::Save, engine),
            Action::Undo => engine.undo(),
            Action::Redo => engine.redo(),
        }
    }

    /// Call it before the views. `in_editor` leaves those that the text editor has too.
    pub(crate) fn take_keys(&mut self, ctx: &Context, engine: &mut Engine, in_editor: bool) {
        if ctx.memory(|memory| memory.top_modal_layer().is_some()) {
            return;
        }
        // A text field has an undo of its own, and a drag would go on over what was undone.
        let is_editing = ctx.text_edit_focused() || ctx.input(|input| input.pointer.any_down());
        for (modifiers, key, action) in KEYS {
            let is_ours = match action {
                Action::New | Action::Open => true,
                Action::Save | Action::SaveAs => !in_editor,
                Action::Undo | Action::Redo => !in_editor && !is_editing,
            };
            if is_ours {
                let presses = ctx.input_mut(|input| input.count_and_consume_key(modifiers, key));
                (0..presses).for_each(|_| self.act(action, engine));
            }
        }
    }

    fn entry(&mut self, ui: &mut Ui, engine: &mut Engine, text: &str, action: Action) {
        let keys = KEYS.iter().rfind(|keys| keys.2 == action);
        let keys =
            keys.map(|&(with, key, _)| ui.format_shortcut(&KeyboardShortcut::new(with, key)));
        if ui.add(Button::new(text).shortcut_text(keys.unwrap_or_default())).clicked() {
            self.act(action, engine);
        }
    }

    pub(crate) fn file_menu(&mut self, ui: &mut Ui, engine: &mut Engine) {
        self.entry(ui, engine, "New scene", Action::New);
        self.entry(ui, engine, "Open a scene…", Action::Open);
        self.entry(ui, engine, "Save the scene", Action::Save);
        self.entry(ui, engine, "Save the scene as…", Action::SaveAs);
    }

    pub(crate) fn edit_menu(&mut self, ui: &mut Ui, engine: &mut Engine) {
        const LONGEST: usize = 48;
        let history = &engine.history;
        let steps = [("Undo", history.next_undo()), ("Redo", history.next_redo())];
        let texts = steps.map(|(verb, step)| match step {
            Some(step) => (true, format!("{verb} {step:.LONGEST$}")),
            None => (false, verb.into()),
        });
        for ((is_possible, text), action) in texts.into_iter().zip([Action::Undo, Action::Redo]) {
            ui.add_enabled_ui(is_possible, |ui| self.entry(ui, engine, &text, action));
        }
    }

    /// Its name, for the menu bar.
    pub(crate) fn label(&self, ui: &mut Ui, engine: &Engine) {
        let text = egui::RichText::new(self.title(engine));
        let text = if self.is_unsaved(engine) { text } else { text.weak() };
        let label = ui.add(Label::new(text).truncate().selectable(false));
        if let Some(file) = &self.file {
            label.on_hover_text(file.path.display().to_string());
        }
    }

    /// A strip across the window, while the scene and its file have come apart.
    pub(crate) fn banner(&mut self, ui: &mut Ui, engine: &mut Engine) {
        let text = match (&self.problem, self.on_disk) {
            _ if self.reading.is_some() || self.is_saving() => return,
            (Some(problem), _) => problem.clone(),
            (None, OnDisk::Changed) => format!("{} has changed on disk.", self.name()),
            (None, OnDisk::Deleted) => format!("{} has been deleted or moved.", self.name()),
            (None, OnDisk::Same) => return,
        };
        let colors = engine.settings.theme.palette();
        let fill = colors.chrome.lerp_to_gamma(colors.yellow, 0.22);
        let frame = Frame::new().fill(fill).inner_margin(Margin::symmetric(10, 5));
        Panel::top("scene banner").frame(frame).show_separator_line(false).show(ui, |ui| {
            ui.horizontal(|ui| from_right(ui, |ui| self.remedies(ui, engine, &text)));
        });
    }

    fn remedies(&mut self, ui: &mut Ui, engine: &mut Engine, text: &str) {
        if ui.button("Save as…").clicked() {
            self.act(Action::SaveAs, engine);
        }
        match self.on_disk {
            OnDisk::Changed => {
                if ui.button("Overwrite").clicked() {
                    self.to_save =
                        self.file.as_ref().map(|it| Destination::Chosen(it.path.clone()));
                }
                if ui.button("Reload").on_hover_text("This can be undone.").clicked() {
                    self.reload(true, engine);
                }
            }
            OnDisk::Deleted | OnDisk::Same => {
                if ui.button("Save again").clicked() {
                    self.save(engine);
                }
            }
        }
        let layout = egui::Layout::left_to_right(egui::Align::Center);
        ui.with_layout(layout, |ui| ui.add(Label::new(text).wrap()));
    }

    /// Asks what is to become of the unsaved edits. True once the user has given them up.
    pub(super) fn ask_to_discard(&mut self, ctx: &Context, engine: &mut Engine) -> bool {
        let question = Modal::new(Id::unique("unsaved scene")).show(ctx, |ui| {
            ui.set_width(320.0);
            let frame = Frame::new().inner_margin(10).show(ui, |ui| {
                ui.heading("Save the scene?");
                ui.add_space(4.0);
                ui.weak(format!("{} has unsaved changes.", self.name()));
                ui.add_space(10.0);
                ui.horizontal(|ui| self.answers(ui, engine)).inner
            });
            frame.inner
        });
        if question.should_close() {
            self.next = None;
        }
        question.inner
    }

    fn answers(&mut self, ui: &mut Ui, engine: &mut Engine) -> bool {
        let discard = ui.button("Discard").clicked();
        from_right(ui, |ui| {
            let has_focus = ui.memory(|memory| memory.focused().is_some());
            let is_entered = !has_focus && ui.input(|input| input.key_pressed(Key::Enter));
            if ui.add(Button::new("Save").selected(true)).clicked() || is_entered {
                self.save(engine);
                engine.mark_busy();
            }
            if ui.button("Cancel").clicked() {
                self.next = None;
            }
        });
        discard
    }
}

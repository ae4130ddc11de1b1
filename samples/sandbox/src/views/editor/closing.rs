//! Closing tabs, and the question about their unsaved text.

use egui::{Button, Context, Id, Key, Modal};

use super::{Editor, tab::Tab};
use crate::{Engine, View, widgets::from_right};

/// A wish to close that waits for an answer, or for saves.
#[derive(Clone, Copy)]
pub(super) enum Closing {
    /// By the id of its page.
    Tab(Id),
    Sandbox,
}

impl Closing {
    fn covers(self, tab: &Tab) -> bool {
        match self {
            Self::Tab(id) => tab.page.id() == id,
            Self::Sandbox => true,
        }
    }
}

impl Editor {
    /// Closes what is safe to close, and else asks.
    pub(super) fn follow_closing(&mut self, ctx: &Context, engine: &mut Engine) {
        let Some(closing) = self.closing.filter(|_| self.naming.is_none()) else { return };
        let is_at_risk = |tab: &Tab| closing.covers(tab) && tab.is_at_risk();
        let at_risk = Vec::from_iter((0..self.tabs.len()).filter(|&at| is_at_risk(&self.tabs[at])));
        if at_risk.is_empty() {
            return self.close(engine, closing);
        }
        let saving = at_risk.iter().any(|&place| self.tabs[place].document.is_saving());
        let mut save = false;
        let mut discard = false;
        let mut cancel = false;
        let dialog = Modal::new(Id::unique("unsaved")).show(ctx, |ui| {
            ui.set_width(320.0);
            egui::Frame::new().inner_margin(10).show(ui, |ui| {
                ui.heading("Save your changes?");
                ui.add_space(4.0);
                at_risk.iter().for_each(|&place| _ = ui.weak(self.tabs[place].name()));
                ui.add_space(10.0);
                ui.horizontal(|ui| {
                    discard = ui.add_enabled(!saving, Button::new("Discard")).clicked();
                    from_right(ui, |ui| {
                        let button = ui.add_enabled(!saving, Button::new("Save").selected(true));
                        save = button.clicked()
                            || ui.input(|input| input.key_pressed(Key::Enter))
                                && ui.memory(|memory| memory.focused().is_none());
                        cancel = ui.button("Cancel").clicked();
                    });
                });
            });
        });
        if save {
            at_risk.into_iter().for_each(|place| self.save(place, engine));
        } else if discard {
            self.close(engine, closing);
        } else if cancel || dialog.should_close() {
            self.closing = None;
            self.focus();
        }
    }

    fn close(&mut self, engine: &mut Engine, closing: Closing) {
        for place in (0..self.tabs.len()).rev() {
            let tab = &mut self.tabs[place];
            let stays = match closing {
                Closing::Tab(_) => !closing.covers(tab),
                // The next run opens them again, and another view may yet refuse to quit.
                Closing::Sandbox => tab.discard_edits(engine),
            };
            if !stays {
                self.remove(place, engine);
            }
        }
        self.closing = None;
        self.focus();
        if matches!(closing, Closing::Sandbox) {
            engine.quit();
        }
    }
}

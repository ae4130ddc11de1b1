//! Messages that float over the views for a few seconds.

use egui::{Align2, Area, Context, Frame, Id, Order, Sense, Stroke};
use log::Level;

use crate::widgets::level_color;

const MOST: usize = 4;

#[derive(Default)]
pub(crate) struct Notices(Vec<Notice>);

struct Notice {
    level: Level,
    text: String,
    /// Set when it is first shown.
    until: Option<f64>,
}

impl Notices {
    /// False if the same text is showing already.
    pub(crate) fn add(&mut self, level: Level, text: &str) -> bool {
        if self.0.iter().any(|notice| notice.text == text) {
            return false;
        }
        self.0.drain(..(self.0.len() + 1).saturating_sub(MOST));
        self.0.push(Notice { level, text: text.into(), until: None });
        true
    }

    pub(crate) fn show(&mut self, ctx: &Context) {
        if self.0.is_empty() {
            return;
        }
        let now = ctx.input(|input| input.time);
        let area = Area::new(Id::unique("notices")).order(Order::Foreground).fade_in(false);
        area.anchor(Align2::RIGHT_BOTTOM, [-12.0, -36.0]).show(ctx, |ui| {
            ui.set_width(380.0);
            ui.style_mut().interaction.selectable_labels = false;
            self.0.retain_mut(|notice| {
                let stroke = Stroke::new(1.0, level_color(ui, notice.level));
                let card =
                    Frame::popup(ui.style()).stroke(stroke).inner_margin(10).show(ui, |ui| {
                        ui.take_available_width();
                        ui.label(&notice.text);
                    });
                let card = card.response.interact(Sense::click());
                let seconds = if notice.level <= Level::Warn { 10.0 } else { 3.0 };
                let until = *notice.until.get_or_insert(now + seconds);
                !card.clicked() && (now < until || card.hovered())
            });
        });
    }
}

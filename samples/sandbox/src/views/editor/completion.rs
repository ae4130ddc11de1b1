//! Offers words as they are typed.

use std::{collections::BTreeSet, ops::Range};

use egui::{Area, Button, Frame, Id, Key, Modifiers, Order, Rect, RichText, Sense, Ui};

use super::{
    glsl::{Class, is_word, tokens},
    words::WORDS,
};

const ROWS: usize = 8;

/// The list that is open under the cursor.
pub(super) struct Completion {
    /// The bytes of the word so far, which ends at the cursor.
    pub(super) word: Range<usize>,
    offers: Vec<(String, Class)>,
    selected: usize,
}

impl Completion {
    /// The offers for the word that ends at byte `cursor`, from the text as it is now. Unless
    /// the user `asked`, there are none for one letter, or in a comment.
    pub(super) fn at(text: &str, cursor: usize, is_glsl: bool, asked: bool) -> Option<Self> {
        let word = text[..cursor].trim_end_matches(is_word).len()..cursor;
        let typed = text[word.clone()].to_lowercase();
        if !asked && (!is_glsl || typed.len() < 2) {
            return None;
        }
        let mut names = Vec::new();
        for (range, class) in tokens(text) {
            if range.contains(&word.start) && !word.is_empty() {
                if class > Class::Builtin && !asked {
                    return None;
                }
            } else if class == Class::Name || !is_glsl && class <= Class::Builtin {
                names.push((&text[range], Class::Name));
            }
        }
        names.extend(WORDS.iter().filter(|_| is_glsl).map(|(name, &class)| (name.as_str(), class)));

        // What is complete already comes first, so that Enter changes nothing; then the file's own.
        let exact = &text[word.clone()];
        let fits = names.into_iter().filter(|(name, _)| {
            name.get(..typed.len()).is_some_and(|start| start.to_lowercase() == typed)
        });
        let ranked: BTreeSet<_> =
            fits.map(|(name, class)| (name != exact, class != Class::Name, name, class)).collect();
        let offers =
            Vec::from_iter(ranked.into_iter().map(|(.., name, class)| (name.into(), class)));
        offers.iter().any(|(name, _)| name != exact).then_some(Self { word, offers, selected: 0 })
    }

    /// Takes its keys before the text does, and returns the offer that was accepted.
    pub(super) fn keys(&mut self, ui: &Ui, text: &str) -> Option<String> {
        let presses = |key| ui.input_mut(|input| input.count_and_consume_key(Modifiers::NONE, key));
        let count = self.offers.len();
        self.selected += presses(Key::ArrowDown) + presses(Key::ArrowUp) * (count - 1);
        self.selected %= count;
        let offer = &self.offers[self.selected].0;
        let changes = text.get(self.word.clone()) != Some(offer);
        (presses(Key::Tab) > 0 || changes && presses(Key::Enter) > 0).then(|| offer.clone())
    }

    /// Shows the list beside the place where the word starts, and returns what was clicked.
    pub(super) fn show(&self, ui: &Ui, start: Rect) -> Option<String> {
        let first = (self.selected + 1).saturating_sub(ROWS);
        let above = start.bottom() + 200.0 > ui.ctx().content_rect().bottom();
        let (corner, pivot) = match above {
            true => (start.left_top(), egui::Align2::LEFT_BOTTOM),
            false => (start.left_bottom(), egui::Align2::LEFT_TOP),
        };
        let area = Area::new(Id::unique("completion")).order(Order::Foreground).fade_in(false);
        let mut clicked = None;
        area.pivot(pivot).fixed_pos(corner - egui::vec2(12.0, 0.0)).show(ui.ctx(), |ui| {
            Frame::popup(ui.style()).inner_margin(3).show(ui, |ui| {
                ui.spacing_mut().item_spacing.y = 0.0;
                for (place, (name, class)) in self.offers.iter().enumerate().skip(first).take(ROWS)
                {
                    let kind = match class {
                        Class::Keyword => "keyword",
                        Class::Type => "type",
                        Class::Builtin => "built-in",
                        _ => "in this file",
                    };
                    let row =
                        Button::selectable(place == self.selected, RichText::new(name).monospace())
                            .right_text(RichText::new(kind).small().weak())
                            .wrap_mode(egui::TextWrapMode::Extend)
                            .sense(Sense::CLICK)
                            .min_size(egui::vec2(280.0, 20.0));
                    if ui.add(row).clicked() {
                        clicked = Some(name.clone());
                    }
                }
            });
        });
        clicked
    }
}

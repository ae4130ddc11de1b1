//! Finding a file by typing the start of its name.

use std::time::Duration;

use egui::Context;

/// Seconds without a key after which the search is forgotten.
const PAUSE: f64 = 1.5;

#[derive(Default)]
pub(super) struct Search {
    pub(super) text: String,
    last_key: f64,
}

impl Search {
    pub(super) fn expire(&mut self, ctx: &Context) {
        let left = self.last_key + PAUSE - ctx.input(|input| input.time);
        if left <= 0.0 {
            self.text.clear();
        } else if !self.text.is_empty() {
            ctx.request_repaint_after(Duration::from_secs_f64(left));
        }
    }

    pub(super) fn push(&mut self, typed: &str, now: f64) {
        self.text += if self.text.is_empty() { typed.trim_start() } else { typed };
        self.last_key = now;
    }

    /// False if there was no search to edit.
    pub(super) fn pop(&mut self, now: f64) -> bool {
        self.last_key = now;
        self.text.pop().is_some()
    }

    /// The place of the first of these lower-case names that matches.
    pub(super) fn find<'a>(&self, mut keys: impl Iterator<Item = &'a str>) -> Option<usize> {
        let prefix = Some(self.text.to_lowercase()).filter(|prefix| !prefix.is_empty())?;
        keys.position(|key| key.starts_with(&prefix))
    }
}

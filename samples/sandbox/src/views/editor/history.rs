//! Undo and redo. egui's own keeps a copy of the text for each step, and counts a move of the
//! cursor as a step.

use std::ops::Range;

/// Seconds without typing after which the next key starts a new step.
const PAUSE: f64 = 1.0;
const MOST_EDITS: usize = 10_000;

pub(super) struct History {
    /// The text after the last edit that was recorded.
    known: String,
    done: Vec<Edit>,
    undone: Vec<Edit>,
    /// When the last edit was made, if it was typed and may be continued.
    last_typed: Option<f64>,
}

struct Edit {
    /// In bytes.
    at: usize,
    removed: String,
    inserted: String,
    /// It is undone together with the one before it.
    continues: bool,
}

impl Edit {
    fn between(old: &str, new: &str) -> Self {
        let same = |(a, b): &(u8, u8)| a == b;
        let at = old.floor_char_boundary(old.bytes().zip(new.bytes()).take_while(same).count());
        let (old, new) = (&old[at..], &new[at..]);
        let tail = old.bytes().rev().zip(new.bytes().rev()).take_while(same).count();
        let [removed, inserted] =
            [old, new].map(|text| text[..text.ceil_char_boundary(text.len() - tail)].into());
        Self { at, removed, inserted, continues: false }
    }

    /// Whether this changes the place where `earlier` ended, and starts no new line.
    fn follows(&self, earlier: &Self) -> bool {
        let end = earlier.at + earlier.inserted.len();
        (self.at..=self.at + self.removed.len()).contains(&end) && !self.inserted.contains('\n')
    }
}

impl History {
    pub(super) fn new(text: &str) -> Self {
        Self { known: text.into(), done: Vec::new(), undone: Vec::new(), last_typed: None }
    }

    /// Notes how the text has changed, if it has. `typed` is the time, for a change by typing.
    pub(super) fn record(&mut self, text: &str, typed: Option<f64>) {
        if self.known == text {
            return;
        }
        let mut edit = Edit::between(&self.known, text);
        text.clone_into(&mut self.known);
        let soon = typed.zip(self.last_typed).is_some_and(|(now, then)| now - then < PAUSE);
        edit.continues = soon && self.done.last().is_some_and(|earlier| edit.follows(earlier));
        self.last_typed = typed;
        self.undone.clear();
        self.done.push(edit);
        self.done.drain(..self.done.len().saturating_sub(MOST_EDITS));
    }

    /// Takes back a step, and returns the place for the cursor, in characters.
    pub(super) fn undo(&mut self, text: &mut String) -> Option<usize> {
        let mut cursor = None;
        while let Some(edit) = self.done.pop() {
            cursor =
                Some(self.replace(text, edit.at..edit.at + edit.inserted.len(), &edit.removed));
            if !self.undone.push_mut(edit).continues {
                break;
            }
        }
        cursor.map(|end| text[..end].chars().count())
    }

    /// The opposite of [`undo`](Self::undo).
    pub(super) fn redo(&mut self, text: &mut String) -> Option<usize> {
        let mut cursor = None;
        while let Some(edit) = self.undone.pop_if(|edit| cursor.is_none() || edit.continues) {
            cursor =
                Some(self.replace(text, edit.at..edit.at + edit.removed.len(), &edit.inserted));
            self.done.push(edit);
        }
        cursor.map(|end| text[..end].chars().count())
    }

    /// Returns where the new part ends.
    fn replace(&mut self, text: &mut String, old: Range<usize>, new: &str) -> usize {
        for text in [&mut self.known, text] {
            text.replace_range(old.clone(), new);
        }
        self.last_typed = None;
        old.start + new.len()
    }
}

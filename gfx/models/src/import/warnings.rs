//! The warnings of one model.

use std::cell::{Cell, RefCell};

/// A file with more has one fault many times over.
const MOST: usize = 100;

/// Keeps each of the first warnings once, and counts the rest.
#[derive(Default)]
pub(crate) struct Warnings {
    kept: RefCell<Vec<String>>,
    dropped: Cell<usize>,
}

impl Warnings {
    pub(crate) fn push(&self, warning: String) {
        let mut kept = self.kept.borrow_mut();
        if kept.contains(&warning) {
            return;
        }
        match kept.len() < MOST {
            true => kept.push(warning),
            false => self.dropped.set(self.dropped.get() + 1),
        }
    }

    pub(crate) fn last(&self) -> Option<String> {
        self.kept.borrow().last().cloned()
    }

    pub(crate) fn into_vec(self) -> Vec<String> {
        let mut all = self.kept.into_inner();
        if let dropped @ 1.. = self.dropped.get() {
            all.push(format!("{dropped} more warnings are left out"));
        }
        all
    }
}

//! Runs as a plan would leave them.
//!
//! A plan must change nothing until the driver has accepted the work, so it works on copies. Of
//! many runs, only those that it meets are copied.

use super::{Runs, Span};

#[derive(Debug)]
pub(crate) struct Draft<T> {
    /// Has the default value where it is no copy.
    pub(super) runs: Runs<T>,
    /// The spans that were copied, unless all was.
    copied: Option<Vec<Span>>,
}

impl<T: Copy + Default + PartialEq> Draft<T> {
    pub(super) fn of(original: &Runs<T>) -> Self {
        match original.has_many() {
            true => {
                Self { runs: Runs::new(original.all().end, T::default()), copied: Some(Vec::new()) }
            }
            false => Self { runs: original.clone(), copied: None },
        }
    }

    pub(super) fn is_partial(&self) -> bool {
        self.copied.is_some()
    }

    /// Copies the whole runs that meet `span`. To be called before any change.
    pub(super) fn include(&mut self, original: &Runs<T>, span: &Span) {
        if let (Some(copied), Some(span)) = (&mut self.copied, original.widen(span)) {
            copy(original, span.clone(), &mut self.runs);
            copied.push(span);
        }
    }

    pub(super) fn fill(&mut self, value: T) {
        *self = Self { runs: Runs::new(self.runs.all().end, value), copied: None };
    }

    pub(crate) fn apply(self, original: &mut Runs<T>) {
        let Some(mut copied) = self.copied else { return *original = self.runs };
        copied.sort_unstable_by_key(|span| span.start);
        let mut done = 0;
        for span in copied {
            copy(&self.runs, span.start.max(done)..span.end, original);
            done = done.max(span.end);
        }
    }
}

fn copy<T: Copy + PartialEq>(from: &Runs<T>, span: Span, into: &mut Runs<T>) {
    from.within(span).for_each(|(piece, value)| into.fill(piece, *value));
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_draft_of_many_runs_holds_only_those_that_it_meets_and_changes_only_those() {
        let mut original = Runs::new(10_000, 0_u64);
        (0..1000).for_each(|run| original.fill(10 * run..10 * run + 10, run + 1));
        let mut expected = original.clone();
        let mut draft = Draft::of(&original);
        let spans = [5003..5005, 25..47, 41..52];
        spans.iter().for_each(|span| draft.include(&original, span));
        assert_eq!(draft.runs.iter().filter(|(_, value)| **value != 0).count(), 5);
        assert_eq!(Vec::from_iter(draft.runs.within(5000..5010)), [(5000..5010, &501)]);
        for runs in [&mut draft.runs, &mut expected] {
            spans.iter().for_each(|span| runs.update(span.clone(), |_, value| *value += 7));
        }
        draft.apply(&mut original);
        assert_eq!(original, expected);
    }
}

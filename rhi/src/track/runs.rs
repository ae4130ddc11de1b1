//! A value for every cell of a resource, stored as runs of equal values.
//!
//! Most resources have one run or a few, and those lie in a list. A buffer that a suballocator has
//! cut up has many, and they lie in a tree, so that a change costs what it touches.

use std::{
    collections::BTreeMap,
    ops::Bound::{Excluded, Included, Unbounded},
};

use smallvec::{SmallVec, smallvec};

use super::Span;

/// The most cells that [`Runs::spread`] takes: the mips of any one image.
const FEW: u64 = 16;
/// More runs than this go into a tree, and come back when a quarter of them is left.
const MOST_LISTED: usize = 64;

#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Runs<T> {
    /// Each run's end and value. Ends rise, and neighbours differ once it is tidy.
    runs: SmallVec<[(u64, T); 1]>,
    /// The same, always tidy. There is one if and only if the list is empty.
    #[expect(clippy::box_collection, reason = "few have one, and the others stay small")]
    tree: Option<Box<BTreeMap<u64, T>>>,
}

impl<T: Copy + PartialEq> Runs<T> {
    pub(crate) fn new(len: u64, value: T) -> Self {
        Self { runs: smallvec![(len, value)], tree: None }
    }

    /// Like `new`, but keeps the memory.
    #[inline]
    pub(crate) fn reset(&mut self, len: u64, value: T) {
        if let [only] = &mut self.runs[..] {
            return *only = (len, value);
        }
        self.tree = None;
        self.runs.clear();
        self.runs.push((len, value));
    }

    pub(crate) fn all(&self) -> Span {
        match &self.tree {
            Some(tree) => 0..tree.last_key_value().map_or(0, |(end, _)| *end),
            None => 0..self.runs[self.runs.len() - 1].0,
        }
    }

    /// The value, if all cells have the same.
    pub(crate) fn uniform(&self) -> Option<&T> {
        match &self.runs[..] {
            [(_, value)] => Some(value),
            _ => None,
        }
    }

    pub(crate) fn iter(&self) -> impl Iterator<Item = (Span, &T)> {
        self.within(self.all())
    }

    /// The runs that meet `span`, cut to it.
    pub(crate) fn within(&self, span: Span) -> impl Iterator<Item = (Span, &T)> {
        let mut start = span.start;
        let mut listed = self.runs[self.index_of(start)..].iter();
        let mut in_tree = self.tree.as_ref().map(|tree| tree.range((Excluded(start), Unbounded)));
        std::iter::from_fn(move || {
            let (end, value) = match listed.next() {
                Some((end, value)) => (end, value),
                None => in_tree.as_mut()?.next()?,
            };
            let piece = start..span.end.min(*end);
            start = *end;
            (!piece.is_empty()).then_some((piece, value))
        })
    }

    /// If it has many runs: `span`, widened to the whole runs that it meets.
    pub(super) fn widen(&self, span: &Span) -> Option<Span> {
        let tree = self.tree.as_ref()?;
        let start = tree.range(..=span.start).next_back().map_or(0, |(end, _)| *end);
        Some(start..*tree.range(span.end..).next()?.0)
    }

    pub(super) fn has_many(&self) -> bool {
        self.tree.is_some()
    }

    /// Changes each run within `span`, which must not be empty.
    #[inline]
    pub(crate) fn update(&mut self, span: Span, mut change: impl FnMut(Span, &mut T)) {
        match &mut self.runs[..] {
            [(end, value)] if span == (0..*end) => change(span, value),
            _ => self.update_part(span, change),
        }
    }

    /// The value of `span` if that is a run which takes no search: the first, or one cell after
    /// others that each have a run. A change to it merges with no neighbour.
    #[inline(always)]
    pub(crate) fn direct(&mut self, span: &Span) -> Option<&mut T> {
        // Ends rise, so run `n` can end at `n + 1` only if it and all before it are single cells.
        let (end, value) = self.runs.get_mut(usize::try_from(span.start).ok()?)?;
        (*end == span.end && (span.start == 0 || span.start + 1 == span.end)).then_some(value)
    }

    /// If `span` is one of a few cells that are all alike, gives each its own run and says so.
    /// Working through a chain of mips would otherwise split and merge at every step.
    #[inline]
    pub(crate) fn spread(&mut self, span: &Span) -> bool {
        let [(len @ 2..=FEW, value)] = self.runs[..] else { return false };
        let single = span.start + 1 == span.end;
        if single {
            self.runs.clear();
            self.runs.extend((1..len + 1).map(|end| (end, value)));
        }
        single
    }

    /// Merges what was spread or changed directly.
    #[inline]
    pub(crate) fn tidy(&mut self) {
        if self.runs.len() > 1 {
            self.merge(0, self.runs.len());
        }
    }

    fn update_part(&mut self, span: Span, change: impl FnMut(Span, &mut T)) {
        if self.runs.len() > MOST_LISTED {
            self.tidy();
            self.tree = Some(Box::new(self.runs.drain(..).collect()));
        }
        let Some(tree) = &mut self.tree else { return self.update_list(span, change) };
        update_tree(tree, span, change);
        if let Some(tree) = self.tree.take_if(|tree| tree.len() <= MOST_LISTED / 4) {
            self.runs.extend(*tree);
        }
    }

    fn update_list(&mut self, span: Span, mut change: impl FnMut(Span, &mut T)) {
        let index = self.index_of(span.start);
        if span.end <= self.runs[index].0 {
            let mut value = self.runs[index].1;
            change(span.clone(), &mut value);
            return self.replace(index, span, value);
        }
        let first = self.split_at(span.start);
        let last = self.split_at(span.end);
        let mut start = span.start;
        for (end, value) in &mut self.runs[first..last] {
            change(start..*end, value);
            start = *end;
        }
        self.merge(first.saturating_sub(1), self.runs.len().min(last + 1));
    }

    pub(crate) fn fill(&mut self, span: Span, value: T) {
        self.update(span, |_, old| *old = value);
    }

    /// Sets a span that lies within the run `index`, moving as little as it can.
    #[inline]
    fn replace(&mut self, index: usize, span: Span, new: T) {
        let before = index.checked_sub(1).map(|before| &self.runs[before]);
        let start = before.map_or(0, |run| run.0);
        let (end, old) = &self.runs[index];
        if *old == new {
            return;
        }
        let head = span.start > start;
        let tail = span.end < *end;
        let joins_before = !head && before.is_some_and(|run| run.1 == new);
        let joins_after = !tail && self.runs.get(index + 1).is_some_and(|run| run.1 == new);
        match (head, tail) {
            (true, true) => {
                self.runs.insert_from_slice(index, &[(span.start, *old), (span.end, new)])
            }
            (true, false) if joins_after => self.runs[index].0 = span.start,
            (true, false) => {
                self.runs[index].0 = span.start;
                self.runs.insert(index + 1, (span.end, new));
            }
            (false, true) if joins_before => self.runs[index - 1].0 = span.end,
            (false, true) => self.runs.insert(index, (span.end, new)),
            (false, false) => {
                self.runs[index].1 = new;
                if joins_after {
                    self.runs.remove(index);
                }
                if joins_before {
                    self.runs.remove(index - 1);
                }
            }
        }
    }

    #[inline]
    fn index_of(&self, cell: u64) -> usize {
        match self.runs.len() {
            ..=8 => self.runs.iter().take_while(|(end, _)| *end <= cell).count(),
            _ => self.runs.partition_point(|(end, _)| *end <= cell),
        }
    }

    /// Makes a run start at `cell`, and returns its index.
    fn split_at(&mut self, cell: u64) -> usize {
        let index = self.index_of(cell);
        let start = index.checked_sub(1).map_or(0, |before| self.runs[before].0);
        if start == cell {
            return index;
        }
        self.runs.insert(index, (cell, self.runs[index].1));
        index + 1
    }

    fn merge(&mut self, from: usize, to: usize) {
        let mut kept = from;
        for index in from + 1..to {
            if self.runs[index].1 != self.runs[kept].1 {
                kept += 1;
            }
            self.runs[kept] = self.runs[index];
        }
        self.runs.drain(kept + 1..to);
    }
}

#[inline(never)]
fn update_tree<T: Copy + PartialEq>(
    tree: &mut BTreeMap<u64, T>,
    span: Span,
    mut change: impl FnMut(Span, &mut T),
) {
    for cell in [span.start, span.end].into_iter().filter(|cell| *cell > 0) {
        if let Some((_, &value)) = tree.range(cell..).next().filter(|(end, _)| **end != cell) {
            tree.insert(cell, value);
        }
    }
    // From the run before the span to the one after it. Of two equal ones, the first goes.
    let mut merged = SmallVec::<[u64; 4]>::new();
    let mut last: Option<(u64, T)> = None;
    for (&end, value) in tree.range_mut((Included(span.start), Unbounded)) {
        if span.start < end && end <= span.end {
            change(last.map_or(0, |(start, _)| start)..end, value);
        }
        merged.extend(last.filter(|(_, before)| before == value).map(|(end, _)| end));
        last = Some((end, *value));
        if end > span.end {
            break;
        }
    }
    merged.iter().for_each(|end| _ = tree.remove(end));
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn behaves_as_an_array_and_stays_merged() {
        let mut rng = fastrand::Rng::with_seed(1);
        let mut runs = Runs::new(24, 0_u8);
        let mut array = [0_u8; 24];
        for _ in 0..5000 {
            let start = rng.u64(0..24);
            let span = start..rng.u64(start + 1..=24);
            let add = rng.u8(0..3);
            let change = |value: &mut u8| *value = (*value + add) % 4 * (add & 1);
            runs.update(span.clone(), |_, value| change(value));
            span.clone().for_each(|cell| change(&mut array[cell as usize]));

            let flat: Vec<u8> =
                runs.within(span.clone()).flat_map(|(piece, v)| piece.map(|_| *v)).collect();
            assert_eq!(flat, array[span.start as usize..span.end as usize]);
            assert_eq!(runs.iter().count(), array.chunk_by(|a, b| a == b).count());
        }
    }

    #[test]
    fn many_runs_move_into_a_tree_and_back_and_behave_as_an_array() {
        let mut rng = fastrand::Rng::with_seed(3);
        let mut runs = Runs::new(400, 0_u8);
        let mut array = [0_u8; 400];
        let mut moves = 0;
        for _ in 0..5000 {
            let had_many = runs.has_many();
            let start = rng.u64(0..400);
            let span =
                if rng.u16(..300) == 0 { 0..400 } else { start..400.min(start + rng.u64(1..6)) };
            let new = rng.u8(0..3);
            let mut seen = span.start;
            runs.update(span.clone(), |piece, value| {
                assert!(piece.clone().all(|cell| array[cell as usize] == *value));
                assert_eq!(std::mem::replace(&mut seen, piece.end), piece.start);
                *value = new;
            });
            assert_eq!(seen, span.end);
            array[span.start as usize..span.end as usize].fill(new);
            let merged = array.chunk_by(|a, b| a == b).map(|run| (run.len(), run[0]));
            assert!(runs.iter().map(|(span, value)| (span.count(), *value)).eq(merged));
            moves += usize::from(had_many != runs.has_many());
        }
        assert!(moves > 4, "it moved only {moves} times");
    }

    #[test]
    fn direct_changes_behave_as_an_array_and_tidying_merges_them() {
        let mut rng = fastrand::Rng::with_seed(2);
        for len in (1..=FEW + 2).cycle().take(500) {
            let mut runs = Runs::new(len, 0_u8);
            let mut array = vec![0_u8; len as usize];
            for _ in 0..rng.u8(1..20) {
                let start = rng.u64(0..len);
                let new = rng.u8(0..3);
                let span =
                    start..if rng.u8(..4) > 0 { start + 1 } else { rng.u64(start + 1..=len) };
                runs.spread(&span);
                match runs.direct(&span) {
                    Some(value) => *value = new,
                    None => runs.fill(span.clone(), new),
                }
                array[span.start as usize..span.end as usize].fill(new);
            }
            runs.tidy();
            let merged = array.chunk_by(|a, b| a == b).map(|run| (run.len(), run[0]));
            assert!(runs.iter().map(|(span, value)| (span.count(), *value)).eq(merged));
        }
    }
}

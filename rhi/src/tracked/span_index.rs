//! Values by span, to be searched for those that meet another span.
//!
//! Spans are sorted by their start, and a search looks back as far as the longest could reach. One
//! long span would make it look at all the short ones, so each power of two of length is kept apart.

use std::collections::BTreeMap;

use crate::track::{Span, overlap};

/// The logarithm of the length, the start, and an id.
type Key = (u32, u64, u64);

pub(super) struct SpanIndex<T>(BTreeMap<Key, (Span, T)>);

impl<T> Default for SpanIndex<T> {
    fn default() -> Self {
        Self(BTreeMap::new())
    }
}

fn key(span: &Span, id: u64) -> Key {
    ((span.end - span.start).ilog2(), span.start, id)
}

impl<T> SpanIndex<T> {
    pub(super) fn len(&self) -> usize {
        self.0.len()
    }

    pub(super) fn values(&self) -> impl Iterator<Item = &T> {
        self.0.values().map(|(_, value)| value)
    }

    /// The span must not be empty.
    pub(super) fn insert(&mut self, span: Span, id: u64, value: T) {
        self.0.insert(key(&span, id), (span, value));
    }

    pub(super) fn remove(&mut self, span: &Span, id: u64) {
        self.0.remove(&key(span, id));
    }

    pub(super) fn meeting(&self, span: &Span, mut found: impl FnMut(&T)) {
        let visit = |(own, value): &(Span, T)| {
            if overlap(own, span) {
                found(value);
            }
        };
        // Most resources have one span, and a scan of a few is quicker than a search.
        match self.len() {
            ..8 => self.0.values().for_each(visit),
            _ => self.near(span).for_each(visit),
        }
    }

    fn near(&self, span: &Span) -> impl Iterator<Item = &(Span, T)> {
        let class_from = |least| self.0.range((least, 0, 0)..).next().map(|(key, _)| key.0);
        let classes = std::iter::successors(class_from(0), move |class| class_from(class + 1));
        classes.flat_map(|class| {
            let longest = u64::MAX >> (63 - class);
            let starts = (class, span.start.saturating_sub(longest), 0)..(class, span.end, 0);
            self.0.range(starts).map(|(_, entry)| entry)
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn finds_the_spans_that_a_scan_finds() {
        let mut rng = fastrand::Rng::with_seed(1);
        let mut any = || {
            let start = rng.u64(..200);
            let most = 1 << rng.u32(..8);
            start..start + rng.u64(1..=most)
        };
        let mut index = SpanIndex::default();
        let mut all = BTreeMap::new();
        for id in 0..500 {
            let span = any();
            index.insert(span.clone(), id, id);
            all.insert(id, span);
            if let Some(span) = all.remove(&(id / 2)) {
                index.remove(&span, id / 2);
            }
            let wanted = any();
            let mut found = Vec::new();
            index.meeting(&wanted, |id| found.push(*id));
            found.sort_unstable();
            let scan = all.iter().filter(|(_, span)| overlap(span, &wanted));
            assert_eq!(found, Vec::from_iter(scan.map(|(id, _)| *id)));
        }
    }

    #[test]
    fn a_long_span_does_not_make_a_search_visit_the_short_ones() {
        let mut index = SpanIndex::default();
        (0..1000).for_each(|id| index.insert(256 * id..256 * id + 200, id, ()));
        index.insert(0..256_000, 1000, ());
        assert_eq!(index.near(&(255_744..255_748)).count(), 2);
    }
}

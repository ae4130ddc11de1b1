//! A value for every `u64`, stored as runs.

use std::collections::BTreeMap;
use std::ops::Range;

/// Each key starts a run that lasts until the next key. Key 0 is always there, and neighbouring
/// runs differ.
pub(crate) struct RangeMap<T>(BTreeMap<u64, T>);

impl<T: Clone + PartialEq> RangeMap<T> {
    pub(crate) fn new(value: T) -> Self {
        Self(BTreeMap::from([(0, value)]))
    }

    fn at(&self, index: u64) -> &T {
        self.0.range(..=index).next_back().expect("a run starts at 0").1
    }

    /// The runs in a range that is not empty, cut to it.
    pub(crate) fn runs(&self, range: Range<u64>) -> Vec<(Range<u64>, T)> {
        let later = self.0.range(range.start + 1..range.end).map(|(&start, _)| start);
        let starts = [range.start].into_iter().chain(later.clone());
        let ends = later.chain([range.end]);
        starts.zip(ends).map(|(start, end)| (start..end, self.at(start).clone())).collect()
    }

    /// Sets a range that is not empty.
    pub(crate) fn set(&mut self, range: Range<u64>, value: T) {
        let after = self.at(range.end).clone();
        self.0.extract_if(range.start..=range.end, |_, _| true).for_each(drop);
        if after != value {
            self.0.insert(range.end, after);
        }
        if range.start == 0 || *self.at(range.start - 1) != value {
            self.0.insert(range.start, value);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_three_writes_agree_with_an_array() {
        let writes: Vec<_> = (0..5u64)
            .flat_map(|start| (start + 1..=5).map(move |end| start..end))
            .flat_map(|range| [(range.clone(), 0), (range, 1)])
            .collect();
        for choice in 0..writes.len().pow(3) {
            let mut map = RangeMap::new(0);
            let mut array = [0; 6];
            for turn in 0..3 {
                let (range, value) = &writes[choice / writes.len().pow(turn) % writes.len()];
                map.set(range.clone(), *value);
                array[range.start as usize..range.end as usize].fill(*value);
            }
            let runs = map.runs(0..6);
            assert!(runs.windows(2).all(|pair| pair[0].1 != pair[1].1));
            assert!(
                runs.into_iter().flat_map(|(range, value)| range.map(move |_| value)).eq(array)
            );
        }
    }
}

//! A list of objects in the order of first use, which can also be searched by id.
//!
//! Every bind and every declared use looks an id up, so this is the hottest code of a recording.
//! Ids are mostly consecutive, and Fibonacci hashing spreads those with no collisions. That makes
//! the first probe predictable, which in a general hash map it is not.

#[derive(Debug)]
pub(crate) struct IdMap<T> {
    entries: Vec<(u64, T)>,
    /// `base` plus an index into the entries, or less if empty. A power of two of them, at most a
    /// third full.
    slots: Vec<u32>,
    base: u32,
}

/// Where a missing id belongs, until the map changes.
pub(super) struct Gap {
    slot: usize,
    id: u64,
}

impl<T> Default for IdMap<T> {
    fn default() -> Self {
        Self { entries: Vec::new(), slots: vec![0; 64], base: 1 }
    }
}

impl<T> IdMap<T> {
    /// The index of `id`, or the place to [`add`](Self::add) it.
    #[inline(always)]
    pub(super) fn find(&self, id: u64) -> Result<usize, Gap> {
        let spread = id.wrapping_mul(0x9e37_79b9_7f4a_7c15) >> 32;
        let mut slot = ((spread * self.slots.len() as u64) >> 32) as usize;
        loop {
            let index = self.slots[slot].wrapping_sub(self.base) as usize;
            match self.entries.get(index) {
                Some((known, _)) if *known == id => return Ok(index),
                Some(_) => slot = (slot + 1) & (self.slots.len() - 1),
                None => return Err(Gap { slot, id }),
            }
        }
    }

    /// The index of `id`, which is added at the end if it is new.
    #[inline(always)]
    pub(crate) fn index(&mut self, id: u64, value: impl FnOnce() -> T) -> usize {
        self.find(id).unwrap_or_else(|gap| self.add(gap, value()))
    }

    #[inline(always)]
    pub(super) fn add(&mut self, Gap { slot, id }: Gap, value: T) -> usize {
        self.slots[slot] = self.base + self.entries.len() as u32;
        self.entries.push((id, value));
        if 3 * self.entries.len() > self.slots.len() {
            self.grow();
        }
        self.entries.len() - 1
    }

    #[cold]
    #[inline(never)]
    fn grow(&mut self) {
        self.slots = vec![0; 2 * self.slots.len()];
        for index in 0..self.entries.len() {
            if let Err(gap) = self.find(self.entries[index].0) {
                self.slots[gap.slot] = self.base + index as u32;
            }
        }
    }

    /// Leaves the slots alone, and so in the cache of the thread that records.
    pub(crate) fn clear(&mut self) {
        self.base += self.entries.len() as u32;
        if self.base > u32::MAX / 2 {
            self.slots.fill(0);
            self.base = 1;
        }
        self.entries.clear();
    }

    pub(super) fn into_entries(self) -> Vec<(u64, T)> {
        self.entries
    }

    #[inline]
    pub(crate) fn entries(&self) -> &[(u64, T)] {
        &self.entries
    }

    #[inline]
    pub(crate) fn value_mut(&mut self, index: usize) -> &mut T {
        &mut self.entries[index].1
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn behaves_as_a_list_that_is_searched_from_the_start() {
        let mut rng = fastrand::Rng::with_seed(1);
        // The base starts afresh after the second round.
        let mut map = IdMap { base: u32::MAX / 2 - 100, ..IdMap::default() };
        for count in [10, 3000, 50, 500, 500] {
            let ids = Vec::from_iter((0..count).map(|_| rng.u64(..)));
            let mut list = Vec::new();
            for _ in 0..2 * count {
                let id = ids[rng.usize(..count)];
                let known = list.iter().position(|other| *other == id);
                assert_eq!(map.index(id, || ()), known.unwrap_or(list.len()));
                list.extend(known.is_none().then_some(id));
            }
            map.clear();
            assert!(ids.iter().all(|id| map.find(*id).is_err()));
        }
    }
}

//! A list of objects in the order of first use, which can also be searched by id.
//!
//! Every bind and every declared use looks an id up, so this is the hottest code of a recording.
//! Ids are mostly consecutive, and Fibonacci hashing spreads those with no collisions. That makes
//! the first probe predictable, which in a general hash map it is not.

#[derive(Debug)]
pub(crate) struct IdMap<T> {
    entries: Vec<(u64, T)>,
    /// One more than an index into the entries, or 0. A power of two of them, at most a third full.
    slots: Vec<u32>,
}

impl<T> Default for IdMap<T> {
    fn default() -> Self {
        Self { entries: Vec::new(), slots: vec![0; 64] }
    }
}

impl<T> IdMap<T> {
    /// The slot that holds `id`, or the empty one where it would go.
    #[inline(always)]
    fn slot(&self, id: u64) -> usize {
        let spread = id.wrapping_mul(0x9e37_79b9_7f4a_7c15) >> 32;
        let mut slot = ((spread * self.slots.len() as u64) >> 32) as usize;
        while self.slots[slot] != 0 && self.entries[self.slots[slot] as usize - 1].0 != id {
            slot = (slot + 1) & (self.slots.len() - 1);
        }
        slot
    }

    /// The index of `id`, which is added at the end if it is new.
    #[inline(always)]
    pub(crate) fn index(&mut self, id: u64, value: impl FnOnce() -> T) -> usize {
        let slot = self.slot(id);
        match self.slots[slot] {
            0 => self.add(slot, id, value),
            taken => taken as usize - 1,
        }
    }

    #[inline(never)]
    fn add(&mut self, slot: usize, id: u64, value: impl FnOnce() -> T) -> usize {
        self.entries.push((id, value()));
        self.slots[slot] = self.entries.len() as u32;
        if 3 * self.entries.len() > self.slots.len() {
            self.grow();
        }
        self.entries.len() - 1
    }

    #[cold]
    fn grow(&mut self) {
        self.slots = vec![0; 2 * self.slots.len()];
        for index in 0..self.entries.len() {
            let slot = self.slot(self.entries[index].0);
            self.slots[slot] = index as u32 + 1;
        }
    }

    /// Takes time for the entries, not for the memory that a larger recording once left.
    pub(crate) fn clear(&mut self) {
        // Last to first, so that no search runs into a gap.
        for index in (0..self.entries.len()).rev() {
            let slot = self.slot(self.entries[index].0);
            self.slots[slot] = 0;
        }
        self.entries.clear();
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
        let (mut rng, mut map) = (fastrand::Rng::with_seed(1), IdMap::default());
        for count in [10, 3000, 50, 500] {
            let (ids, mut list) = (Vec::from_iter((0..count).map(|_| rng.u64(..))), Vec::new());
            for _ in 0..2 * count {
                let id = ids[rng.usize(..count)];
                let known = list.iter().position(|other| *other == id);
                assert_eq!(map.index(id, || ()), known.unwrap_or(list.len()));
                list.extend(known.is_none().then_some(id));
            }
            map.clear();
            assert!(map.slots.iter().all(|slot| *slot == 0));
        }
    }
}

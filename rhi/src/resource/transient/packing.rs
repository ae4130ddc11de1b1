//! Offsets for things that live at known times, in as little memory as can quickly be found.

use std::{cmp::Reverse, ops::Range};

use crate::track::{Span, overlap};

#[derive(Clone, Debug, PartialEq)]
pub(super) struct Item {
    pub size: u64,
    pub alignment: u64,
    pub life: Range<u32>,
}

/// The lowest offset at which something misses all of `taken`, which is sorted by start.
pub(super) fn first_fit(taken: impl Iterator<Item = Span>, size: u64, alignment: u64) -> u64 {
    let mut offset = 0;
    for span in taken {
        if offset + size <= span.start {
            break;
        }
        offset = offset.max(span.end.next_multiple_of(alignment));
    }
    offset
}

/// The size that holds them all, and the offset of each. The best packing is NP-hard to find, so
/// this takes the best of first fits in a few orders.
pub(super) fn pack(items: &[Item]) -> (u64, Vec<u64>) {
    let orders: [fn(&Item) -> u64; 5] = [
        |item| item.size,
        |item| item.size.saturating_mul(item.life.len() as u64),
        |item| item.life.len() as u64,
        |item| item.life.end.into(),
        |item| (u32::MAX - item.life.start).into(),
    ];
    let packed = orders.into_iter().map(|key| {
        let mut order = Vec::from_iter(0..items.len());
        order.sort_by_key(|index| Reverse(key(&items[*index])));
        pack_in_order(items, &order)
    });
    packed.min_by_key(|(size, _)| *size).unwrap_or_default()
}

fn pack_in_order(items: &[Item], order: &[usize]) -> (u64, Vec<u64>) {
    let mut offsets = vec![0; items.len()];
    let mut placed = Vec::<(Span, &Range<u32>)>::new();
    for &index in order {
        let Item { size, alignment, life } = &items[index];
        let taken = placed.iter().filter(|(_, other)| overlap(other, life));
        let offset = first_fit(taken.map(|(span, _)| span.clone()), *size, *alignment);
        offsets[index] = offset;
        placed.insert(
            placed.partition_point(|(span, _)| span.start < offset),
            (offset..offset + size, life),
        );
    }
    (placed.iter().map(|(span, _)| span.end).max().unwrap_or(0), offsets)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn what_lives_together_lies_apart_in_little_more_than_the_most_that_is_live() {
        let mut rng = fastrand::Rng::with_seed(1);
        let mut ratios = Vec::new();
        for _ in 0..200 {
            let items = Vec::from_iter((0..40).map(|start| Item {
                size: rng.u64(1..=4) << rng.u32(14..22),
                alignment: 1 << rng.u32(8..=16),
                life: start..start + 1 + rng.u32(..4).pow(2),
            }));
            let (size, offsets) = pack(&items);
            let bytes = |index: usize| offsets[index]..offsets[index] + items[index].size;
            for (a, item) in items.iter().enumerate() {
                assert!(offsets[a].is_multiple_of(item.alignment) && bytes(a).end <= size);
                let clashes =
                    |b: usize| overlap(&item.life, &items[b].life) && overlap(&bytes(a), &bytes(b));
                assert!(!(0..a).any(clashes));
            }
            let live = |time| {
                items.iter().filter(|it| it.life.contains(&time)).map(|it| it.size).sum::<u64>()
            };
            ratios.push(size as f64 / (0..40).map(live).max().unwrap() as f64);
        }
        ratios.sort_by(f64::total_cmp);
        assert!(ratios[100] < 1.01 && ratios[190] < 1.1, "{ratios:?}");
    }
}

//! The changes towards a plan that can start now.

use super::{Item, Total};

/// The most changes that load at a time. Few enough that they soon follow a change of need.
const MOST_LOADS: usize = 256;
/// No further change starts while images of this many bytes are being filled.
const MOST_LOADING: u64 = 64 << 20;

/// What the images take now, and what they may.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Room {
    /// With those that are being filled, and those that wait to be freed.
    pub(crate) used: u64,
    pub(crate) budget: u64,
    /// The bound for a change that makes a texture smaller: more than the budget after that fell.
    pub(crate) for_shrinking: u64,
}

/// Items by their index, each with its next first mip, the most urgent first.
///
/// An item that grows must leave room for every other to shrink, or a later plan could not be
/// reached without losing resident mips.
pub(crate) fn changes(items: &[Item<'_>], targets: &[usize], room: Room) -> Vec<(usize, usize)> {
    let busy = items.iter().filter(|item| item.is_busy);
    let mut loads = busy.clone().count();
    let mut loading: u64 = busy.map(|item| item.cost(item.resident)).sum();
    let mut used = room.used;
    let mut admit = |bytes: u64, bound: u64| {
        let fits = used + bytes <= bound && loads < MOST_LOADS && loading < MOST_LOADING;
        if fits {
            used += bytes;
            loads += 1;
            loading += bytes;
        }
        fits
    };
    let idle = || (0..items.len()).filter(|&index| !items[index].is_busy);

    let mut changes = Vec::new();
    let mut blocked = None;
    for index in idle().filter(|&index| targets[index] > items[index].resident) {
        let bytes = items[index].upper(targets[index]);
        if bytes == 0 || admit(bytes, room.for_shrinking) {
            changes.push((index, targets[index]));
        } else {
            blocked.get_or_insert(index);
        }
    }
    // No memory is about to come free, so the only way down leads through a tail.
    if let Some(index) = blocked
        && changes.is_empty()
        && items.iter().all(|item| !item.is_busy)
        && room.used <= items.iter().map(|item| item.cost(item.resident)).sum()
    {
        changes.push((index, items[index].tail()));
    }

    let mut firsts: Vec<_> = items.iter().map(|item| item.resident).collect();
    changes.iter().for_each(|&(index, first)| firsts[index] = first);
    let mut total = Total::default();
    for (item, &first) in items.iter().zip(&firsts) {
        total.bytes += item.cost(first);
        total.spare = total.spare.max(item.spare(first));
    }

    let urgency = |&index: &usize| items[index].resident as f32 - items[index].lod;
    let mut growing: Vec<_> = idle().filter(|&it| targets[it] < items[it].resident).collect();
    growing.sort_by(|a, b| {
        (urgency(b) + items[*b].weight).total_cmp(&(urgency(a) + items[*a].weight))
    });
    for index in growing {
        let item = &items[index];
        let to = targets[index];
        let bytes = if item.resident > item.tail() { item.cost(to) } else { item.upper(to) };
        if let Some(grown) = total.grown(item, item.resident, to, room.budget)
            && admit(bytes, room.budget)
        {
            total = grown;
            changes.push((index, to));
        }
    }
    changes
}

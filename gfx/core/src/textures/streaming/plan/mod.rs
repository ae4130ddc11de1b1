//! Which mips each texture should have, and which changes lead there. Pure: no lock and no device.
//!
//! A texture's state is one number, its first resident mip. Its smallest mips, the *tail*, are an
//! image of their own that stays, so that giving up all the rest needs no memory. Any other change
//! makes a new image while the old one lives, and so a plan leaves room for the largest such pair.
//!
//! [`targets`] hands the budget out in this order:
//!
//! 1. Tails.
//! 2. The mips that are needed, one at a time, to whichever texture is most blurred without it.
//! 3. Mips that are resident and no longer needed, the most recently needed first.
//!
//! A resident mip counts for a little more than one that is not. So carrying out any part of a plan
//! gives the same plan again, and needs that waver change nothing.

mod changes;
#[cfg(test)]
mod tests;

use std::cmp::Reverse;

pub(super) use changes::{Room, changes};

/// By how many mips of blur a resident mip is preferred.
const HYSTERESIS: f32 = 0.25;
/// For so many frames after it was needed, a mip gives way only to those that are needed now.
const RECENT: u64 = 30;

/// What the plan knows of a texture.
#[derive(Clone, Copy, Debug)]
pub(super) struct Item<'a> {
    /// The size of the image that starts at each mip. The last one is the tail.
    pub(super) bytes: &'a [u64],
    /// Its first mip once the change that is under way has ended. Past the tail, it has nothing.
    pub(super) resident: usize,
    /// A change is under way.
    pub(super) is_busy: bool,
    /// It can have no larger mip than this, since its source cannot be read.
    pub(super) finest: usize,
    /// The level of detail that it is sampled at: infinite if it is not, and negative if enlarged.
    pub(super) lod: f32,
    /// Mips of blur that it is spared, for its priority and for how much of it is seen.
    pub(super) weight: f32,
    /// The frames since its first resident mip was needed.
    pub(super) idle: u64,
}

impl Item<'_> {
    pub(super) fn tail(&self) -> usize {
        self.bytes.len() - 1
    }

    /// The first mip that sampling reads, or the tail if that is all that it reads.
    pub(super) fn wanted(&self) -> usize {
        (self.lod as usize).min(self.tail())
    }

    /// The size of the image beside the tail.
    fn upper(&self, first: usize) -> u64 {
        if first < self.tail() { self.bytes[first] } else { 0 }
    }

    /// All that it takes with this first mip.
    pub(super) fn cost(&self, first: usize) -> u64 {
        if first <= self.tail() { self.upper(first) + self.bytes[self.tail()] } else { 0 }
    }

    /// The most that it takes besides, on the way to this first mip or down from it.
    fn spare(&self, first: usize) -> u64 {
        self.upper(first + 1)
    }

    /// How many mips too blurred it is without `mip`. It is needed if that is more than none.
    fn blur_without(&self, mip: usize) -> f32 {
        (mip + 1) as f32 - self.lod + if mip >= self.resident { HYSTERESIS } else { 0.0 }
    }
}

/// A sum of costs, and the most that one of them takes besides while it changes.
#[derive(Clone, Copy, Default)]
struct Total {
    bytes: u64,
    spare: u64,
}

impl Total {
    /// With `item` grown from one first mip to another, if that stays within `limit`.
    fn grown(self, item: &Item<'_>, from: usize, to: usize, limit: u64) -> Option<Self> {
        let bytes = self.bytes - item.cost(from) + item.cost(to);
        let spare = self.spare.max(item.spare(to));
        (bytes + spare <= limit).then_some(Self { bytes, spare })
    }
}

/// The first mip that each item should have.
pub(super) fn targets(items: &[Item<'_>], budget: u64) -> Vec<usize> {
    let mut targets: Vec<_> = items.iter().map(|item| item.tail() + 1).collect();
    let mut total = Total::default();
    let mut grant = |targets: &mut [usize], index: usize, to: usize, limit: u64| {
        if let Some(grown) = total.grown(&items[index], targets[index], to, limit) {
            total = grown;
            targets[index] = to;
        }
    };

    let mut tails: Vec<_> =
        (0..items.len()).filter(|&index| items[index].finest <= items[index].tail()).collect();
    tails.sort_by_key(|&index| {
        let item = &items[index];
        (item.lod.is_infinite(), item.resident > item.tail())
    });
    for index in tails {
        grant(&mut targets, index, items[index].tail(), budget);
    }

    let mut needed = Vec::new();
    for (index, item) in items.iter().enumerate() {
        let mips = (item.finest..item.tail()).rev().take_while(|&mip| item.blur_without(mip) > 0.0);
        needed.extend(mips.map(|mip| (item.blur_without(mip) + item.weight, index, mip)));
    }
    needed.sort_by(|a, b| b.0.total_cmp(&a.0));
    for (_, index, mip) in needed {
        if targets[index] == mip + 1 {
            grant(&mut targets, index, mip, budget);
        }
    }

    let has_more = |&index: &usize| {
        let item = &items[index];
        item.resident < targets[index] && targets[index] <= item.tail()
    };
    let mut kept: Vec<_> = (0..items.len()).filter(has_more).collect();
    kept.sort_by_key(|&index| (items[index].idle, Reverse(index)));
    for index in kept {
        // The quarter that stays free lets new needs start at once, with no wait for an eviction.
        let limit = if items[index].idle < RECENT { budget } else { budget - budget / 4 };
        grant(&mut targets, index, items[index].resident, limit);
    }
    targets
}

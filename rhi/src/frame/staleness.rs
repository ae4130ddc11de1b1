//! When the window system's word is reason to make a new swapchain.
//!
//! One that is out of date must be replaced. One that is suboptimal still works, and a new one may
//! or may not do better: a compositor that has changed its preferred tiling is satisfied, and a
//! rotated display never is. The surface does not tell which. So it is tried once, and tried again
//! only after a long run of optimal frames has shown that it helped. A change of the surface makes
//! a new swapchain in any case.

/// Some window systems find fault only after a few frames, so a short run proves nothing.
const OPTIMAL_RUN: u32 = 240;

#[derive(Default)]
pub(super) struct Staleness {
    out_of_date: bool,
    suboptimal: bool,
    /// This swapchain replaced a suboptimal one, and is not known to be any better.
    on_trial: bool,
    /// Presents since the last suboptimal result.
    optimal: u32,
}

impl Staleness {
    pub(super) fn is_stale(&self) -> bool {
        self.out_of_date || self.suboptimal
    }

    /// That of the swapchain which replaces this one.
    pub(super) fn successor(&self) -> Self {
        Self { on_trial: self.suboptimal, ..Self::default() }
    }

    pub(super) fn note_out_of_date(&mut self) {
        self.out_of_date = true;
    }

    pub(super) fn note_suboptimal(&mut self) {
        self.suboptimal |= !self.on_trial;
        self.optimal = 0;
    }

    pub(super) fn note_optimal_present(&mut self) {
        self.optimal = self.optimal.saturating_add(1);
        self.on_trial &= self.optimal < OPTIMAL_RUN;
    }
}

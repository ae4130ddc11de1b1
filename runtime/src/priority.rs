//! How soon work should run.

/// The order in which queued tasks start and permits are granted. Running work is never preempted.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[non_exhaustive]
pub enum Priority {
    /// Runs when nothing else is queued: prefetching, writing caches.
    Low,
    /// The default.
    #[default]
    Normal,
    /// Ahead of ordinary work: what is on screen.
    High,
    /// Ahead of everything: what this frame needs.
    Urgent,
}

impl Priority {
    /// From lowest to highest, so that `ALL[p as usize] == p`.
    pub(crate) const ALL: [Self; 4] = [Self::Low, Self::Normal, Self::High, Self::Urgent];
}

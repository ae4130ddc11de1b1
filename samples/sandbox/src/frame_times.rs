//! How long the render thread took over its recent frames.

use std::{
    collections::VecDeque,
    mem,
    time::{Duration, Instant},
};

/// How many frames are remembered.
pub(crate) const KEPT: usize = 240;

/// The scopes of one frame, in order. They do not nest.
pub(crate) type Scopes = Vec<(&'static str, Duration)>;

#[derive(Default)]
pub(crate) struct FrameTimes {
    pub(crate) frames: VecDeque<Scopes>,
    current: Scopes,
}

impl FrameTimes {
    /// Adds the time since `start` to a scope of this frame.
    pub(crate) fn add(&mut self, scope: &'static str, start: Instant) {
        match self.current.iter_mut().find(|(name, _)| *name == scope) {
            Some((_, time)) => *time += start.elapsed(),
            None => self.current.push((scope, start.elapsed())),
        }
    }

    /// The sum of this frame's scopes so far.
    pub(crate) fn so_far(&self) -> Duration {
        total(&self.current)
    }

    pub(crate) fn end_frame(&mut self) {
        if self.frames.len() == KEPT {
            self.frames.pop_front();
        }
        if !self.current.is_empty() {
            self.frames.push_back(mem::take(&mut self.current));
        }
    }

    /// The mean of the last few frames.
    pub(crate) fn recent(&self) -> Duration {
        let last = self.frames.iter().rev().take(20);
        last.clone().map(total).sum::<Duration>() / last.len().max(1) as u32
    }
}

pub(crate) fn total(scopes: &Scopes) -> Duration {
    scopes.iter().map(|(_, time)| *time).sum()
}

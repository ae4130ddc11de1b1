//! Happens-before between queues.

/// The `number`th batch of a queue, counting from 1.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Point {
    pub(crate) queue_index: usize,
    pub(crate) number: u64,
}

/// A vector clock: for each queue, how many of its batches come before some event.
#[derive(Clone, Debug, Default)]
pub(crate) struct Clock(Vec<u64>);

impl Clock {
    pub(crate) fn covers(&self, point: Point) -> bool {
        self.0.get(point.queue_index).copied().unwrap_or(0) >= point.number
    }

    /// The last batch of each queue that comes before.
    pub(crate) fn points(&self) -> impl Iterator<Item = Point> {
        self.0.iter().enumerate().map(|(queue_index, &number)| Point { queue_index, number })
    }

    pub(crate) fn include(&mut self, point: Point) {
        if self.0.len() <= point.queue_index {
            self.0.resize(point.queue_index + 1, 0);
        }
        self.0[point.queue_index] = self.0[point.queue_index].max(point.number);
    }

    pub(crate) fn join(&mut self, other: &Self) {
        other.points().for_each(|point| self.include(point));
    }
}

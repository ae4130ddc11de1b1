//! The tracked state of each part of a resource.

use ash::vk;

use crate::{
    Buffer, Image, Queue,
    journal::Extent,
    track::{Owner, Span},
    tracked::Tracked,
};

/// How the work submitted so far leaves a part of a resource.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct PartState {
    /// The part.
    pub extent: Extent,
    /// Its layout; `UNDEFINED` for a buffer.
    pub layout: vk::ImageLayout,
    /// The queue that used it last, if any has. One that serves several roles goes by the first.
    pub queue: Option<Queue>,
    /// The queue that it was released to, and that has not acquired it yet.
    pub released_to: Option<Queue>,
    /// Whether another API or process owns it.
    pub external: bool,
}

impl Buffer {
    /// The state of each range of bytes.
    pub fn states(&self) -> Vec<PartState> {
        states(&self.0.tracked)
    }
}

impl Image {
    /// The state of each group of subresources.
    pub fn states(&self) -> Vec<PartState> {
        states(&self.0.tracked)
    }
}

fn states(resource: &Tracked) -> Vec<PartState> {
    let role = |queue| Some(resource.context.role(queue));
    // Runs that differ only in what is not shown are joined.
    let mut runs: Vec<(Span, _)> = Vec::new();
    for (span, state) in resource.status.lock().states.iter() {
        let (queue, released_to) = match state.owner {
            Owner::Nobody | Owner::External => (None, None),
            Owner::Queue(queue) => (role(queue), None),
            Owner::Released(release) => (role(release.from.queue), role(release.to)),
        };
        let shown = (state.layout, queue, released_to, state.owner == Owner::External);
        match runs.last_mut() {
            Some((last, same)) if *same == shown => last.end = span.end,
            _ => runs.push((span, shown)),
        }
    }
    let mut parts = Vec::new();
    for (span, (layout, queue, released_to, external)) in runs {
        resource.extents(span, |extent| {
            parts.push(PartState { extent, layout, queue, released_to, external });
        });
    }
    parts
}

//! The tracked state of each part of a resource.

use std::{fmt, ops::Range};

use ash::vk;

use crate::{
    Buffer, Image, Queue,
    resource::{Handle, Tracked},
    track::{Owner, Span, Subresources},
};

/// Which part of a resource.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Extent {
    /// Bytes of a buffer.
    Bytes(Range<u64>),
    /// Subresources of an image.
    #[non_exhaustive]
    Subresources {
        /// The aspects.
        aspects: vk::ImageAspectFlags,
        /// The mip levels.
        mips: Range<u32>,
        /// The array layers.
        layers: Range<u32>,
    },
}

impl Extent {
    pub(crate) fn each(resource: &Tracked, span: Span, mut each: impl FnMut(Self)) {
        match resource.handle {
            Handle::Buffer(..) => each(Self::Bytes(span)),
            Handle::Image(_, shape) => {
                shape.boxes(span, |Subresources { aspects, mips, layers }| {
                    each(Self::Subresources { aspects, mips, layers });
                })
            }
        }
    }
}

impl fmt::Display for Extent {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Bytes(bytes) => write!(f, "bytes {bytes:?}"),
            Self::Subresources { aspects, mips, layers } => {
                write!(f, "{aspects:?}, mips {mips:?}, layers {layers:?}")
            }
        }
    }
}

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
        let shown = match state.owner {
            Owner::Nobody => (state.layout, None, None),
            Owner::Queue(queue) => (state.layout, role(queue), None),
            Owner::Released(release) => (state.layout, role(release.from.queue), role(release.to)),
        };
        match runs.last_mut() {
            Some((last, same)) if *same == shown => last.end = span.end,
            _ => runs.push((span, shown)),
        }
    }
    let mut parts = Vec::new();
    for (span, (layout, queue, released_to)) in runs {
        Extent::each(resource, span, |extent| {
            parts.push(PartState { extent, layout, queue, released_to })
        });
    }
    parts
}

//! Playback: what one frame shows.

use std::sync::Arc;
use std::time::Duration;

use bytemuck::pod_read_unaligned;
use glam::Vec3;
use kelson_gfx_core::Color;

use super::list::List;
use super::record::{Bucket, Instance, Kind, Layer, Line, Stroke};
use super::sink::Sink;
use super::state::Hidden;
use super::{Depth, Drawer, IfEnabled};

/// The shapes of one frame, collected from every thread. It needs no GPU.
///
/// Collecting empties the buffers, so each [`Drawer::new`] takes one of these or one
/// [`DebugRenderer`](super::DebugRenderer), which holds its own.
pub struct DebugFrame(pub(super) IfEnabled<Contents>);

pub(super) struct Contents {
    sink: Arc<Sink>,
    /// One-frame and timed shapes.
    own: List,
    ticks: Vec<(u64, Arc<List>)>,
    pub(super) retained: Vec<(u64, Arc<List>)>,
    pub(super) hidden: Hidden,
}

impl Contents {
    /// The lists that change from frame to frame.
    pub(super) fn changing(&self) -> impl Iterator<Item = &List> + Clone {
        self.ticks.iter().map(|(_, list)| &**list).chain([&self.own])
    }
}

/// One straight piece of an outline, from [`DebugFrame::segments`].
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct Segment {
    /// Where it starts, in the world.
    pub from: Vec3,
    /// Where it ends. For a point, this is `from`.
    pub to: Vec3,
    /// Its colour.
    pub color: Color,
    /// Its width in pixels.
    pub width: f32,
    /// Its depth mode.
    pub depth: Depth,
}

impl DebugFrame {
    /// An empty frame that collects from `drawer` and from all drawers made from it.
    #[inline]
    pub fn new(drawer: &Drawer) -> Self {
        Self(drawer.0.map(|inner| Contents {
            sink: inner.sink.clone(),
            own: List::default(),
            ticks: Vec::new(),
            retained: Vec::new(),
            hidden: Hidden::default(),
        }))
    }

    /// Becomes the next frame, `elapsed` after the last. Timed shapes age by that much, so zero
    /// holds them while a game is paused.
    #[inline]
    pub fn advance(&mut self, elapsed: Duration) {
        let Some(Contents { sink, own, ticks, retained, hidden }) = self.0.get_mut() else {
            return;
        };
        let mut persistent = sink.shared.persistent.lock();
        sink.collect_into(own, &mut persistent);
        persistent.timed.retain_mut(|timed| timed.survives(elapsed.as_secs_f64()));
        persistent.timed.iter().for_each(|timed| own.add(timed.bucket, timed.bytes()));
        ticks.clone_from(&persistent.ticks);
        retained.clone_from(&persistent.retained);
        *hidden = sink.shared.channels.hidden();
    }

    /// The frame's visible lines, points and outlines in 3D, expanded on the CPU as the GPU would.
    /// This is for tests of what your code draws, and for export; it leaves out fills and labels.
    pub fn segments(&self) -> Vec<Segment> {
        let mut segments = Vec::new();
        let Some(contents) = self.0.get() else { return segments };
        for bucket in Bucket::all() {
            let depth = match bucket.layer() {
                Layer::Tested => Depth::Tested,
                Layer::Dimmed => Depth::Dimmed,
                Layer::OnTop => Depth::OnTop,
                Layer::World2d | Layer::Screen => continue,
            };
            let mut add = |[from, to]: [Vec3; 2], color, stroke: Stroke| {
                let channel = usize::from(stroke.channel());
                let width = stroke.width();
                let hidden = contents.hidden[channel / 32] >> (channel % 32) & 1 != 0;
                if !hidden && width > 0.0 && from.is_finite() && to.is_finite() {
                    segments.push(Segment { from, to, color, width, depth });
                }
            };
            let lists =
                contents.retained.iter().map(|(_, list)| &**list).chain(contents.changing());
            let runs = lists.flat_map(|list| list.runs(bucket));
            let records = runs.flat_map(|run| run.chunks_exact(bucket.record_size()));
            match bucket.kind() {
                Kind::Line | Kind::Point => records
                    .map(pod_read_unaligned::<Line>)
                    .for_each(|line| add([line.from, line.to], line.color, line.stroke)),
                Kind::Wire(mesh) => {
                    let edges = std::cell::LazyCell::new(|| mesh.edges());
                    for shape in records.map(pod_read_unaligned::<Instance>) {
                        let placed = edges.iter().map(|ends| ends.map(|v| shape.place(mesh, v)));
                        placed.for_each(|ends| add(ends, shape.color, shape.stroke));
                    }
                }
                Kind::Solid(_) | Kind::Glyph => {}
            }
        }
        segments
    }
}

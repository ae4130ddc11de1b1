//! Playback: what one frame shows.

use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use bytemuck::pod_read_unaligned;
use glam::Vec3;
use kelson_gfx_core::Color;

use super::file::{self, Snapshot};
use super::list::{self, IDLE_FRAMES, List};
use super::record::{Bucket, Hidden, Instance, Kind, Layer, Line, Stroke, is_hidden};
use super::sink::Sink;
use super::{Depth, Drawer, IfEnabled, RecordedView};

/// The shapes of one frame, collected from every thread. It needs no GPU.
///
/// Collecting empties the buffers, so each [`Drawer::new`] takes one of these or one
/// [`DebugRenderer`](super::DebugRenderer), which holds its own.
pub struct DebugFrame(pub(super) IfEnabled<Contents>);

pub(super) struct Contents {
    pub(super) sink: Arc<Sink>,
    /// Shapes of one frame.
    own: List,
    timed: List,
    ticks: Vec<(u64, Arc<List>)>,
    pub(super) retained: Vec<(u64, Arc<List>)>,
    pub(super) hidden: Hidden,
    frames_since_trim: u32,
}

impl Contents {
    /// The lists that change from frame to frame.
    pub(super) fn changing(&self) -> impl Iterator<Item = &List> + Clone {
        self.ticks.iter().map(|(_, list)| &**list).chain([&self.own, &self.timed])
    }

    /// The records of a bucket, in the order in which they are drawn.
    pub(super) fn runs(&self, bucket: Bucket) -> impl Iterator<Item = &[u8]> {
        let lists = self.retained.iter().map(|(_, list)| &**list).chain(self.changing());
        lists.flat_map(move |list| list.runs(bucket))
    }

    fn advance(&mut self, elapsed: Duration) {
        let shared = &self.sink.shared;
        let mut persistent = shared.persistent.lock();
        self.sink.collect_into(&mut self.own, &mut persistent);
        persistent.timed.retain_mut(|timed| timed.survives(elapsed.as_secs_f64()));
        self.timed.clear(&shared.pool);
        persistent.timed.iter().for_each(|timed| self.timed.add(timed.bucket, timed.bytes()));
        self.ticks.clone_from(&persistent.ticks);
        self.retained.clone_from(&persistent.retained);
        self.hidden = shared.channels.hidden();

        self.frames_since_trim = (self.frames_since_trim + 1) % IDLE_FRAMES;
        if self.frames_since_trim == 0 {
            list::trim(&mut persistent.timed);
            self.timed.trim();
            shared.pool.trim();
        }
        drop(persistent);
        if shared.is_recorded.load(Relaxed) {
            self.record(elapsed);
        }
    }

    fn record(&self, elapsed: Duration) {
        let shared = &self.sink.shared;
        let lists = |all: &[(u64, Arc<List>)]| all.iter().map(|(_, list)| list.clone()).collect();
        let snapshot = |time, view| Snapshot {
            time,
            view,
            hidden: self.hidden,
            names: shared.channels.with_names(file::encode_names),
            retained: lists(&self.retained),
            ticks: lists(&self.ticks),
            copied: [&self.own, &self.timed].map(file::encode_list),
        };
        if let Some(feed) = &mut *shared.feed.lock()
            && !feed.frame(elapsed, &self.retained, snapshot)
        {
            shared.is_recorded.store(false, Relaxed);
        }
    }

    /// Tells a recording that the frame is being drawn through this view.
    pub(super) fn drawn(&self, view: RecordedView) {
        let shared = &self.sink.shared;
        if shared.is_recorded.load(Relaxed)
            && let Some(feed) = &mut *shared.feed.lock()
        {
            feed.drawn(view);
        }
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
            timed: List::default(),
            ticks: Vec::new(),
            retained: Vec::new(),
            hidden: Hidden::default(),
            frames_since_trim: 0,
        }))
    }

    /// Becomes the next frame, `elapsed` after the last. Timed shapes age by that much, so zero
    /// holds them while a game is paused.
    #[inline]
    pub fn advance(&mut self, elapsed: Duration) {
        if let Some(contents) = self.0.get_mut() {
            contents.advance(elapsed);
        }
    }

    /// The centre and radius of a sphere around each shape in 3D, on any channel, to aim a camera
    /// by. A label counts as a point.
    pub fn bounding_spheres(&self) -> impl Iterator<Item = (Vec3, f32)> {
        let buckets =
            Bucket::all().filter(|it| !matches!(it.layer(), Layer::World2d | Layer::Screen));
        let spheres = buckets.flat_map(|bucket| {
            let runs = self.0.get().into_iter().flat_map(move |contents| contents.runs(bucket));
            let records = runs.flat_map(move |run| run.chunks_exact(bucket.record_size()));
            records.map(move |record| bucket.kind().bounding_sphere(record))
        });
        spheres.filter(|(center, radius)| center.is_finite() && radius.is_finite())
    }

    /// The frame's visible lines, points and outlines in 3D, expanded on the CPU in full detail.
    /// This is for tests of what your code draws, and for export. It leaves out fills, labels and
    /// what shaders drew.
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
                let width = stroke.width();
                let hidden = is_hidden(&contents.hidden, stroke.channel());
                if !hidden && width > 0.0 && from.is_finite() && to.is_finite() {
                    segments.push(Segment { from, to, color, width, depth });
                }
            };
            let runs = contents.runs(bucket);
            let records = runs.flat_map(|run| run.chunks_exact(bucket.record_size()));
            match bucket.kind() {
                Kind::Line | Kind::JoinedLine | Kind::Point => records
                    .map(|record| pod_read_unaligned::<Line>(&record[..size_of::<Line>()]))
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

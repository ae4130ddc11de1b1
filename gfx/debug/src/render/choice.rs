//! Whether the strokes of a layer are drawn as quads or by the [compute rasteriser](super::tiles).
//!
//! A quad costs two triangles however small it is, and blending is serial for each pixel. Tiles cost
//! some dispatches and a copy to the target, and then one test for each tile in a segment's bounds. So
//! tiles win with many segments that are short and thin, and spread over the view.
//!
//! The choice is made from a sample of the segments. It depends on nothing but the frame and the
//! view, so one frame always gives one picture.

use bytemuck::pod_read_unaligned;
use glam::{Mat4, Vec2, Vec3};
use kelson_gfx_core::painting::Constants;

use super::geometry::Geometry;
use super::tiles::TILE;
use crate::frame::Contents;
use crate::record::{Bucket, Instance, Kind, Line};

/// With fewer segments, quads take under a millisecond even on a card with little raster hardware.
pub(super) const FEWEST_SEGMENTS: u64 = 1 << 15;
/// Each bucket of each retained group takes a dispatch and a barrier.
const FEWEST_IN_A_DISPATCH: u64 = 1 << 10;
const SAMPLES: usize = 64;
/// On average, in the bounds of one segment.
const MOST_TILES: f32 = 16.0;
/// One workgroup blends all that is in a tile, so segments that are heaped in a few leave the GPU
/// idle. This many pairs of samples share a tile if the segments are spread over 250.
const MOST_SHARING_PAIRS: usize = 8;
/// A heap of no more than this is quick all the same.
const SMALL_HEAP: u64 = 1 << 10;

/// The strokes of a layer.
pub(super) struct Load<B> {
    pub(super) buckets: B,
    pub(super) segments: u64,
    pub(super) dispatches: u64,
}

pub(super) fn prefers_tiles(
    load: Load<impl Iterator<Item = Bucket>>,
    contents: &Contents,
    geometry: &Geometry,
    constants: &Constants,
) -> bool {
    if load.segments < FEWEST_SEGMENTS.max(load.dispatches * FEWEST_IN_A_DISPATCH) {
        return false;
    }
    let view_projection = Mat4::from_cols_array(&constants.view_projection);
    let mut tiles = 0.0;
    let mut corners = [None; SAMPLES];
    let mut taken = 0;
    let mut passed = 0;
    for bucket in load.buckets {
        let each = geometry.edges_of(bucket.kind()).len() as u64;
        for run in contents.runs(bucket) {
            let end = passed + (run.len() / bucket.record_size()) as u64 * each;
            while taken < SAMPLES && sample(taken, load.segments) < end {
                let index = sample(taken, load.segments) - passed;
                let record = &run[(index / each) as usize * bucket.record_size()..];
                let (ends, width) =
                    segment(bucket.kind(), record, (index % each) as usize, geometry);
                if let Some([first, last]) =
                    bounds(ends, width, view_projection, constants.viewport)
                {
                    tiles += (last - first + 1.0).element_product();
                    corners[taken] = Some(first);
                }
                taken += 1;
            }
            passed = end;
        }
    }
    let sharing = |index: usize| {
        corners[..index].iter().flatten().filter(|it| Some(**it) == corners[index]).count()
    };
    let pairs: usize = (0..SAMPLES).map(sharing).sum();
    let heap = load.segments * pairs as u64 / (SAMPLES * (SAMPLES - 1) / 2) as u64;
    tiles <= MOST_TILES * SAMPLES as f32 && (pairs <= MOST_SHARING_PAIRS || heap <= SMALL_HEAP)
}

/// One segment from each equal part. The golden ratio keeps them out of step with any pattern.
fn sample(number: usize, segments: u64) -> u64 {
    let place = number as f64 + (number as f64 * 0.618_033_988_75).fract();
    (place / SAMPLES as f64 * segments as f64) as u64
}

/// The ends and the width of one segment of the record that `bytes` starts with.
fn segment(kind: Kind, bytes: &[u8], edge: usize, geometry: &Geometry) -> ([Vec3; 2], f32) {
    if let Kind::Wire(mesh) = kind {
        let shape: Instance = pod_read_unaligned(&bytes[..size_of::<Instance>()]);
        let ends = geometry.ends[geometry.edges_of(kind).start as usize + edge];
        return (ends.map(|vertex| shape.place(mesh, vertex)), shape.stroke.width());
    }
    let line: Line = pod_read_unaligned(&bytes[..size_of::<Line>()]);
    ([line.from, line.to], line.stroke.width())
}

/// The first tile and the last, unless the segment is out of view.
fn bounds(ends: [Vec3; 2], width: f32, view_projection: Mat4, size: Vec2) -> Option<[Vec2; 2]> {
    let [a, b] = ends.map(|end| view_projection * end.extend(1.0));
    if !a.is_finite() || !b.is_finite() || a.w.max(b.w) <= 0.0 {
        return None;
    }
    // An end behind the camera is taken to be beside it.
    let [a, b] = [a, b].map(|end| (Vec2::new(end.x, end.y) / end.w.max(1e-6) + 1.0) * 0.5 * size);
    let low = (a.min(b) - width / 2.0).max(Vec2::ZERO);
    let high = (a.max(b) + width / 2.0).min(size);
    low.cmple(high).all().then(|| [low, high].map(|pixel| (pixel / TILE as f32).floor()))
}
